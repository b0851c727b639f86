"""The endpoint client, against a mock that misbehaves."""

from threading import Barrier

import pytest
from conftest import completion

from factloom import TrainingError, UserError
from factloom.console import Narrator
from factloom.speakers.memory import remembered_replies
from factloom.speakers.opening import open_speaker
from factloom.speakers.speaker import Request


def refusal(status, message, param=None):
    return status, {"error": {"message": message, "param": param}}


def ask(mock, *texts):
    requests = [Request((text,), 10) for text in texts]
    return remembered_replies(open_speaker(mock.name), requests, Narrator(), "Asking")


def test_throttling_is_waited_out(mock):
    mock.answer = lambda _: refusal(429, "Slow down") if len(mock.requests) < 4 else "Bo"
    assert open_speaker(mock.name).reply("Who?", 5, 1) == "Bo"


def test_requests_go_out_together_and_come_back_in_order(mock):
    meeting = Barrier(4, timeout=20)
    mock.answer = lambda request: str(meeting.wait())[:0] + request["messages"][0]["content"]
    assert [each.text for each in ask(mock, *"abcd")] == [*"abcd"]


def test_only_our_key_is_sent_and_no_message_shows_it(mock, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "someone-elses")
    mock.answer = lambda _: "Bo"
    ask(mock, "Who?")
    assert "someone-elses" not in str(mock.headers[0])
    monkeypatch.setenv("FACTLOOM_API_KEY", "sesame-123")
    mock.answer = lambda _: refusal(401, "sesame-123 has expired")
    with pytest.raises(TrainingError, match=r"401: \[key\] has expired Check FACTLOOM_API_KEY"):
        ask(mock, "Why?")
    assert mock.headers[1]["Authorization"] == "Bearer sesame-123"
    assert "pw" not in open_speaker("mine@http://me:pw@127.0.0.1/v1?key=pw").identity


def test_a_reasoning_model_gets_its_own_parameters_and_room_to_think(mock):
    def answer(request):
        for name in request.keys() & {"max_tokens", "temperature"}:
            return refusal(400, "Unsupported", name)
        enough = request["max_completion_tokens"] > 1000
        return "<think>Al?</think>\nBo" if enough else (200, completion("<think>Al", "length"))

    mock.answer = answer
    assert open_speaker(mock.name).reply("Who?", 5, 1) == "Bo"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ((200, completion(None, "length")), "ran out of tokens"),
        ((200, "<html>"), "no chat completion"),
        ((200, {"choices": []}), "no chat completion"),
        (refusal(400, "The prompt is too long"), "400: The prompt is too long"),
        (refusal(429, "Quota is used up"), "429: Quota is used up"),
    ],
)
def test_a_bad_reply_costs_one_request_which_alone_is_sent_again(mock, bad, cause):
    mock.answer = lambda request: bad if request["messages"][0]["content"] == "b" else "fine"
    first, failed, last = ask(mock, *"abc")
    assert (first.text, last.text) == ("fine", "fine")
    assert cause in failed.failure
    assert "KEY" not in failed.failure
    mock.requests.clear()
    mock.answer = lambda _: "mended"
    assert [each.text for each in ask(mock, *"abc")] == ["fine", "mended", "fine"]
    assert len(mock.requests) == 1


def test_an_endpoint_that_only_fails_is_given_up_on(mock):
    mock.answer = lambda _: refusal(400, "No such deployment")
    with pytest.raises(TrainingError, match=r"in a row failed.*No such deployment"):
        ask(mock, *map(str, range(500)))
    assert len(mock.requests) < 500


@pytest.mark.parametrize("name", ["http://127.0.0.1/v1", "mine@http://127.0.0.1:port/v1"])
def test_a_misspelt_endpoint_is_a_users_error(name):
    with pytest.raises(UserError):
        open_speaker(name)
