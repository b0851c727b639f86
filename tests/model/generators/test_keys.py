"""Each service gets only its own key and headers."""

from urllib.parse import urlsplit

import pytest
from conftest import mock_endpoint

from factloom import TrainingError, UserError
from factloom.model.generators.keys import key_for
from factloom.model.generators.opening import open_generator


@pytest.fixture
def other(mock):
    with mock_endpoint() as second:
        mock.answer = second.answer = lambda _: "yes"
        yield second


def address(mock):
    return mock.name.partition("@")[2]


def variable(mock):
    return f"FACTLOOM_API_KEY_127_0_0_1_{urlsplit(address(mock)).port}"


def keys_sent(mock):
    return {each["Authorization"] for each in mock.headers}


@pytest.mark.parametrize(
    "command",
    [
        "teach DOCS --questions ASKED --writer ONE --judge TWO",
        "teach DOCS --questions ASKED --judge TWO",
        "compare DOCS --arms default,plain --questions ASKED --writer ONE --judge TWO",
        "eval ONE --questions ASKED --judge TWO",
        "bench restyle --preset smoke --model ONE --role JUDGE",
        "bench documents --preset smoke --role JUDGE",
    ],
)
def test_a_key_that_may_be_anothers_is_sent_to_nobody(
    mock, other, cli, documents, questions, monkeypatch, command
):
    monkeypatch.setenv("FACTLOOM_API_KEY", "sesame")
    monkeypatch.setenv(variable(mock), "sesame")
    if "ONE" not in command:
        monkeypatch.setenv("FACTLOOM_WRITER", mock.name)
    given = {"DOCS": documents, "ASKED": questions, "ONE": mock.name, "TWO": other.name}
    given["JUDGE"] = f"judge={other.name}"
    done = cli(*(given.get(word, word) for word in command.split()))
    assert (done.status, variable(other) in done.stderr) == (2, True)
    assert mock.requests == other.requests == []


@pytest.mark.parametrize("judges_key", ["two", None])
def test_two_services_get_their_own_keys(mock, other, cli, questions, monkeypatch, judges_key):
    monkeypatch.setenv(variable(mock), "one")
    if judges_key:
        monkeypatch.setenv(variable(other), judges_key)
        monkeypatch.setenv("FACTLOOM_API_KEY", "a third's")
    assert cli("eval", mock.name, "--questions", questions, "--judge", other.name).status == 0
    assert (keys_sent(mock), keys_sent(other)) == (
        {"Bearer one"},
        {f"Bearer {judges_key or 'none'}"},
    )


def test_two_models_of_one_service_share_the_plain_key(mock, cli, questions, monkeypatch):
    monkeypatch.setenv("FACTLOOM_API_KEY", "sesame")
    mock.answer = lambda _: "yes"
    judge = f"another@{address(mock)}/"
    assert cli("eval", mock.name, "--questions", questions, "--judge", judge).status == 0
    assert keys_sent(mock) == {"Bearer sesame"}


@pytest.mark.parametrize(
    ("url", "key"),
    [
        *[("https://API.a.example/v1", "one"), ("https://me@api.a.example:443", "one")],
        *[("https://api-a.example/v1", "two"), ("https://api.a.example:8443", "")],
    ],
)
def test_a_variable_is_named_for_a_host_and_port(monkeypatch, url, key):
    monkeypatch.setenv("FACTLOOM_API_KEY_API_A_EXAMPLE", "one")
    monkeypatch.setenv("FACTLOOM_API_KEY_API__A_EXAMPLE", "two")
    assert key_for(urlsplit(url)) == key


def test_openais_variables_go_only_where_its_own_client_would_go(mock, other, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private")
    open_generator(other.name).reply("Who?", 5, 1)
    monkeypatch.setenv("OPENAI_BASE_URL", address(mock))
    for each in (mock, other):
        open_generator(each.name).reply("Who?", 5, 1)
    assert not any("private" in str(each) for each in other.headers)
    assert mock.headers[0]["OpenAI-Organization"] == "private-ORG_ID"


def test_no_key_follows_a_redirect_to_another_service(mock, other, monkeypatch):
    monkeypatch.setenv("FACTLOOM_API_KEY", "private")
    monkeypatch.setenv("OPENAI_BASE_URL", address(mock))
    monkeypatch.setenv("OPENAI_ORG_ID", "private")
    mock.answer = lambda _: (307, "", {"Location": f"{address(other)}/chat/completions"})
    assert open_generator(mock.name).reply("Who?", 5, 1) == "yes"
    assert "private" not in str(other.headers[0])


def test_a_missing_or_garbled_key_is_named_by_its_variable(mock, monkeypatch):
    mock.answer = lambda _: (401, {})
    with pytest.raises(TrainingError, match=f"Check {variable(mock)}"):
        open_generator(mock.name).reply("Who?", 5, 1)
    monkeypatch.setenv(variable(mock), "ses\name")
    with pytest.raises(UserError, match=f"^{variable(mock)} has a character"):
        open_generator(mock.name)
