"""Questions put to an endpoint."""

import pytest
from conftest import completion, free_port

from factloom import TrainingError
from factloom.console import Narrator
from factloom.serving.served_answers import served_answers

QUIET = Narrator(quiet=True)


def test_each_question_is_sent_alone_and_answers_keep_their_order(mock, monkeypatch):
    # A server on this machine is reached directly.
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    mock.answer = lambda request: f" {request['messages'][0]['content'].upper()}\n"
    questions = [f"q{number}" for number in range(20)]
    assert served_answers(mock.name, questions, QUIET) == [each.upper() for each in questions]
    assert [(len(r["messages"]), r["temperature"]) for r in mock.requests] == [(1, 0)] * 20


def test_a_model_that_recites_gets_room_and_is_scored_on_its_short_answer(mock):
    def answer(request):
        if request["messages"][0]["content"] == "Long?" and request["max_tokens"] < 100:
            return 200, completion("A long", "length")
        return "A sentence.\nIn short: Ana"

    mock.answer = answer
    assert served_answers(mock.name, ["Short?", "Long?"], QUIET) == ["Ana", "Ana"]


def test_a_failure_is_not_taken_for_a_wrong_answer(mock):
    mock.answer = lambda _: (400, {"error": {"message": "Too long."}})
    with pytest.raises(TrainingError, match="status 400: Too long"):
        served_answers(mock.name, ["Who?"], QUIET)
