"""The endpoint client, against a mock that misbehaves."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from threading import Barrier, Event
from types import SimpleNamespace

import pytest
from conftest import completion, free_port

from factloom import TrainingError, UserError
from factloom.console import Progress
from factloom.model.generators import endpoint, service
from factloom.model.generators.cache import cached_replies
from factloom.model.generators.generator import Request
from factloom.model.generators.opening import open_generator


def refusal(status, message, param=None):
    return status, {"error": {"message": message, "param": param}}


def ask(mock, *texts):
    requests = [Request((text,), 10) for text in texts]
    return cached_replies(open_generator(mock.name, Progress()), requests, Progress(), "Asking")


def test_throttling_is_waited_out(mock):
    mock.answer = lambda _: refusal(429, "Slow down") if len(mock.requests) < 4 else "Bo"
    assert open_generator(mock.name).reply("Who?", 5, 1) == "Bo"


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
    assert "pw" not in open_generator("mine@http://me:pw@127.0.0.1/v1?key=pw").identity


def test_a_reasoning_model_gets_its_own_parameters_and_room_to_think(mock):
    def answer(request):
        for name in request.keys() & {"max_tokens", "temperature"}:
            return refusal(400, "Unsupported", name)
        enough = request["max_completion_tokens"] > 1000
        return "<think>Al?</think>\nBo" if enough else (200, completion("<think>Al", "length"))

    mock.answer = answer
    assert open_generator(mock.name).reply("Who?", 5, 1) == "Bo"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ((200, completion(None, "length")), "ran out of tokens"),
        ((200, completion("[THINK]Q: Who?\nA: Al\nNo", "length")), "ran out of tokens"),
        ((200, completion("<think>Al")), "ran out of tokens"),
        ((200, completion("Al", "error")), "no chat completion"),
        ((200, '{"choices": [', {"Content-Length": "900"}), "broke off its reply"),
        ((200, "not gzip", {"Content-Encoding": "gzip"}), "broke off its reply"),
        ((400, [{"error": {"message": "Blocked"}}]), "400: Blocked"),
        ((502, "<h1>Bad gateway</h1>"), "502: <h1>Bad gateway"),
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


@pytest.mark.parametrize(
    "name",
    [
        "http://127.0.0.1/v1",
        "mine@http://127.0.0.1:port/v1",
        "mine@http:///v1",
        "mine@httpz://127.0.0.1",
    ],
)
def test_a_misspelt_endpoint_is_a_users_error(name):
    with pytest.raises(UserError):
        open_generator(name)


REJECTIONS = {
    "422 with details": lambda name: (422, {"detail": [{"loc": ["body", name], "msg": "Extra"}]}),
    "400 with a list": lambda name: (400, [{"error": {"message": f'Unknown name "{name}"'}}]),
    "400 with no param": lambda name: refusal(400, f"`{name}` is deprecated for this model."),
    "400 that names nothing": lambda _: (400, "Invalid argument"),
}


@pytest.mark.parametrize("rejection", REJECTIONS)
@pytest.mark.parametrize("refused", [{"seed"}, {"temperature"}, {"seed", "temperature"}])
def test_only_the_options_that_a_service_rejects_are_given_up(mock, rejection, refused):
    def answer(request):
        bad = request.keys() & refused
        return REJECTIONS[rejection](max(bad)) if bad else "Bo"

    mock.answer, generator = answer, open_generator(mock.name)
    assert [generator.reply("Who?", 5, 1) for _ in range(2)] == ["Bo", "Bo"]
    mock.requests.clear()
    generator.reply("Who?", 5, 1)
    (request,) = mock.requests
    assert request.keys() == {"model", "messages", "max_tokens", "seed", "temperature"} - refused


def test_a_bad_request_costs_later_ones_no_option(mock):
    mock.answer = lambda request: refusal(400, "No") if "bad" in str(request) else "Bo"
    generator = open_generator(mock.name)
    with pytest.raises(TrainingError, match="400: No"):
        generator.reply("bad", 5, 1)
    generator.reply("Who?", 5, 7)
    assert [mock.requests[-1][each] for each in ("max_tokens", "temperature", "seed")] == [5, 1, 7]


def test_room_to_think_keeps_within_a_servers_context(mock):
    def answer(request):
        most = request.get("max_tokens") or request.get("max_completion_tokens") or 4000
        if most > 4000:
            return refusal(400, "This model's maximum context length is 4096 tokens.")
        return "<think>Al?</think>Bo" if most > 100 else (200, completion("<think>Al", "length"))

    mock.answer, generator = answer, open_generator(mock.name)
    assert generator.reply("Who?", 5, 7) == "Bo"
    assert mock.requests[-1]["seed"] == 7
    generator.reply("Who?", 200, 7)
    assert mock.requests[-1]["max_tokens"] == 200


THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "Al?"}]}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ([{"type": "text", "text": "B"}, {"type": "text", "text": "o"}], "Bo"),
        ([THOUGHT, {"type": "reasoning", "text": "Al?"}, {"type": "text", "text": "Bo"}], "Bo"),
        ("[THINK]Al?\nNo.[/THINK]Bo", "Bo"),
        ("\n<thought>Al?</thought>\n\nBo", "Bo"),
        ("Al?\n</think>\nBo", "Bo"),
        ("A: between <think> and </think>", "A: between <think> and </think>"),
        ("<think>Hm</think>A: with </think>", "A: with </think>"),
    ],
)
def test_the_answer_is_parted_from_the_thoughts(mock, content, text):
    mock.answer = lambda _: (200, completion(content))
    assert open_generator(mock.name).reply("Who?", 5, 1) == text


@pytest.mark.parametrize("cut", ["[THINK]Al", "Al, or", "<think>Al</think>B", [THOUGHT]])
def test_a_reply_that_thoughts_cut_short_gets_more_room(mock, cut):
    mock.answer = lambda request: (
        "Al, or Bo?</think>Bo" if request["max_tokens"] > 100 else (200, completion(cut, "length"))
    )
    assert ask(mock, "Who?")[0].text == "Bo"


@pytest.mark.parametrize(("whole", "text"), [("Hm</think>yes", ""), ("yes", "Al, or")])
def test_unmarked_thoughts_that_never_end_are_no_answer(mock, whole, text):
    cut = 200, completion("Al, or", "length")
    mock.answer = lambda request: cut if "Who" in str(request) else whole
    replies = ask(mock, "Who?", "Who else?")
    assert [(each.text, not each.failure) for each in replies] == [(text, bool(text))] * 2
    assert sum("Who" not in str(each) for each in mock.requests) == 1


@pytest.mark.parametrize(("asked", "pause"), [("7", 7), ("9999", 60), ("Friday", 0)])
def test_a_pause_that_the_service_asks_for_is_kept(mock, asked, pause):
    mock.answer = lambda _: "Bo" if mock.requests[1:] else (429, {}, {"Retry-After": asked})
    pauses = []
    open_generator(mock.name)._service.post({}, SimpleNamespace(wait=pauses.append))
    assert pauses == [0, pause]


def test_an_address_where_nothing_listens_stops_the_command(monkeypatch):
    monkeypatch.setattr(service, "_FIRST_PAUSE_SECONDS", 0)
    with pytest.raises(TrainingError, match="cannot be reached"):
        ask(SimpleNamespace(name=f"mine@http://127.0.0.1:{free_port()}/v1"), "Who?")


def test_failures_are_told_and_are_not_progress(mock, monkeypatch, capfd):
    shown = []

    @contextmanager
    def track(*_):
        yield lambda *state: shown.append(state)

    monkeypatch.setattr(Progress, "track", track)
    mock.answer = lambda _: refusal(500, "Out of memory")
    ask(mock, *"abc")
    assert shown == [(0, "1 failed"), (0, "2 failed"), (0, "3 failed")]
    said = capfd.readouterr().err
    assert (said.count("Trying again"), said.count("500: Out of memory")) == (1, 2)


@pytest.fixture
def hanging(mock):
    """It answers once it is `freed`."""
    mock.asked, mock.freed = Event(), Event()
    mock.answer = lambda _: (mock.asked.set(), mock.freed.wait(), "Bo")[-1]
    yield mock
    mock.freed.set()


def test_a_long_wait_is_told(hanging, monkeypatch):
    monkeypatch.setattr(endpoint, "time", SimpleNamespace(monotonic=count(0, 20).__next__))
    monkeypatch.setattr(endpoint, "_SECONDS_BETWEEN_LOOKS", 0)
    said = []
    progress = SimpleNamespace(say=lambda message: (said.append(message), hanging.freed.set()))
    generator = open_generator(hanging.name, progress)
    assert generator.reply("Who?", 5, 1) == "Bo"
    assert said[0] == f"No reply from {generator.name} for 60 s."


def test_a_silent_endpoint_is_waited_for_once(hanging, monkeypatch):
    monkeypatch.setattr(service, "_PATIENCE_SECONDS", 0.001)
    with pytest.raises(TrainingError, match=r"^mine at \S+ did not reply in .* Check the server"):
        ask(hanging, *map(str, range(100)))
    assert len(set(map(str, hanging.requests))) == len(hanging.requests)


def test_a_reply_that_trickles_has_the_same_deadline(mock, monkeypatch):
    monkeypatch.setattr(service, "time", SimpleNamespace(monotonic=count(0, 601).__next__))
    mock.answer = lambda _: (200, " ")
    assert "did not reply in 10 min" in ask(mock, "Who?")[0].failure
    assert len(mock.requests) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal.")
def test_ctrl_c_ends_the_wait_at_once(hanging, documents, tmp_path):
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from factloom.commands.cli.main import main; main()"
    )
    words = ["prepare", documents, "--writer", hanging.name, "--out", tmp_path / "m.jsonl"]
    with subprocess.Popen([sys.executable, "-c", program, *words], stderr=subprocess.PIPE) as run:
        try:
            assert hanging.asked.wait(120)
            run.send_signal(signal.SIGINT)
            said = run.communicate(timeout=120)[1]
        finally:
            run.kill()
    assert (run.returncode, b"Traceback" in said) == (130, False)
