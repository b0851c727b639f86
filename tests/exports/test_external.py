"""Questions put to an endpoint."""

import pytest
from conftest import QUESTIONS, completion, free_port

import factloom
from factloom import TrainingError
from factloom.console import Progress
from factloom.exports.external import external_answers

QUIET = Progress(quiet=True)


def test_eval_scores_an_endpoint(mock, cli, questions):
    mock.answer = lambda _: "Ana Roe"
    shown = cli("eval", mock.name, "--questions", questions, "--json").json
    assert (shown["n"], shown["f1"]) == (4, 25)
    assert factloom.evaluate(mock.name, QUESTIONS[:2], quiet=True).f1 == 50


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["eval", "MODEL", "--mode", "search"], "takes neither --mode nor --min-confidence"),
        (["eval", "a.gguf", "--min-confidence", "0.5"], "takes neither --mode"),
        (["eval", "URL"], "An endpoint is given as MODEL@URL"),
        (["ask", "MODEL", "Who?"], "can only be scored"),
        (["ask", "a.gguf", "Who?"], "can only be scored"),
    ],
)
def test_what_needs_the_weights_is_refused_unasked(mock, cli, questions, words, said):
    given = {"MODEL": mock.name, "URL": mock.name.partition("@")[2]}
    words = [given.get(word, word) for word in words]
    done = cli(*words, *(["--questions", questions] if words[0] == "eval" else []))
    assert (done.status, said in done.stderr, mock.requests) == (2, True, [])


def test_each_question_is_sent_alone_and_answers_keep_their_order(mock, monkeypatch):
    # A server on this machine is reached directly.
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    mock.answer = lambda request: f" {request['messages'][0]['content'].upper()}\n"
    questions = [f"q{number}" for number in range(20)]
    assert external_answers(mock.name, questions, QUIET) == [each.upper() for each in questions]
    assert [(len(r["messages"]), r["temperature"]) for r in mock.requests] == [(1, 0)] * 20


def test_a_model_that_recites_gets_room_and_is_scored_on_its_short_answer(mock):
    def answer(request):
        if request["messages"][0]["content"] == "Long?" and request["max_tokens"] < 100:
            return 200, completion("A long", "length")
        return "A sentence.\nIn short: Ana"

    mock.answer = answer
    assert external_answers(mock.name, ["Short?", "Long?"], QUIET) == ["Ana", "Ana"]


def test_a_failure_is_not_taken_for_a_wrong_answer(mock):
    mock.answer = lambda _: (400, {"error": {"message": "Too long."}})
    with pytest.raises(TrainingError, match="status 400: Too long"):
        external_answers(mock.name, ["Who?"], QUIET)
