"""`factloom serve` on loopback, asked by the official client, by broken ones and by a browser."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event, Thread

import httpx
import openai
import pytest
import torch
from conftest import QUESTIONS
from reports.test_browser import HOSTILE, WIDTHS, browser, fits  # noqa: F401

import factloom
from factloom import Answer, Source
from factloom.api.serving import _load
from factloom.console import Narrator
from factloom.models.loading import open_model, save_model
from factloom.models.prompts import PromptFormat
from factloom.serving import batching
from factloom.serving.app import LARGEST_BODY
from factloom.serving.listening import KEY_VARIABLE, listen, make_server, url_of

STORED = Path(__file__).parents[1] / "stored"
DEEP = "How deep is Lake Orn?"
PATIENCE = 60


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    """A run as format 2 stored it, with a model that has learned its questions by heart."""
    model = open_model(tiny).load(torch.device("cpu"))
    rows = [
        model.codec.exchange(each["question"], factloom.Question("", each["answer"]).answers[0])
        for each in QUESTIONS
    ]
    optimiser = torch.optim.Adam(model.network.parameters(), lr=0.01)
    for _ in range(60):
        for tokens in (torch.tensor([row.tokens]) for row in rows):
            model.network(tokens, labels=tokens).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    folder = shutil.copytree(STORED / "v2/default/seed-0", tmp_path_factory.mktemp("v2") / "lakes")
    asking = PromptFormat(format_version=2, ends_answers=True, max_answer_tokens=12)
    save_model(model, asking, folder / "model")
    return folder


@pytest.fixture(scope="module")
def served(run):
    return _load(run, None, 0.0, Narrator())


@contextmanager
def serving(served, key=None):
    with listen("127.0.0.1", 0) as listener:
        server = make_server(served, listener, key)
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def url(served):
    with serving(served) as address:
        yield address


def chat(question, **fields):
    return {"model": "any", "messages": [{"role": "user", "content": question}], **fields}


def client_of(url, key="unused"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0, timeout=PATIENCE)


def post(url, body, **options):
    return httpx.post(f"{url}/v1/chat/completions", json=body, timeout=PATIENCE, **options)


def test_the_official_client_gets_the_answer_and_its_source_streaming_and_not(url):
    client = client_of(url)
    assert [each.id for each in client.models.list()] == [client.models.retrieve("lakes").id]
    reply = client.chat.completions.create(**chat(DEEP, temperature=0.7))
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == (
        "40 metres",
        "stop",
    )
    source, ((start, end),) = reply.factloom["source"], reply.factloom["marks"]
    assert (source["doc_id"], source["text"][start:end]) == ("b", "40 metres")

    with client.chat.completions.stream(**chat(DEEP), stream_options={"include_usage": True}) as s:
        chunks = [event.chunk for event in s if event.type == "chunk"]
        whole = s.get_final_completion()
    assert (whole.choices[0].message.content, whole.usage) == ("40 metres", reply.usage)
    assert chunks[-2].factloom == reply.factloom

    cut = client.chat.completions.create(**chat(DEEP, max_tokens=1))
    assert (cut.choices[0].finish_reason, cut.usage.completion_tokens) == ("length", 1)
    parts = [{"type": "text", "text": DEEP}]
    turns = [("system", "Be brief."), ("user", "Hi"), ("assistant", None), ("user", parts)]
    messages = [{"role": role, "content": content} for role, content in turns]
    assert client.chat.completions.create(model="x", messages=messages).choices == reply.choices


def test_32_clients_at_once_get_what_ask_gives_in_fewer_batches(run, served):
    asked = [f"{each['question']}{' Now.' * n}" for each in QUESTIONS for n in range(8)]
    alone = list(map(factloom.load(run, mode="checked").ask, asked))
    sizes = []

    def counting(questions):
        sizes.append(len(questions))
        return served.answer_all(questions)

    with serving(replace(served, answer_all=counting)) as url, ThreadPoolExecutor(32) as pool:
        create = client_of(url).chat.completions.create
        replies = pool.map(lambda each: create(**chat(each)).choices[0].message.content, asked)
        assert list(replies) == alone
    assert len(set(alone)) > 2
    assert len(sizes) < sum(sizes) == 32


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "Invalid JSON"),
        (b"\xff\xfe", 400, "Invalid JSON"),
        (b"[" * 50_000, 400, "Invalid JSON"),
        (b"[]", 400, "should be an object"),
        ({"messages": []}, 400, "messages: List should have at least 1"),
        ({"messages": [{"role": "system", "content": "x"}]}, 400, 'the role "user"'),
        (chat(7), 400, "messages.0.content"),
        (chat(" \n"), 400, "is empty"),
        (chat("\ud800"), 400, "Invalid JSON"),
        (chat([{"type": "image_url"}]), 400, 'the type "text"'),
        (chat(DEEP, n=2), 400, "n: Input should be 1"),
        (chat(DEEP, max_tokens=0), 400, "max_tokens"),
        (chat("x" * 2001), 400, "2,001 characters"),
        (chat("塔" * 1000, stream=True), 400, "the model takes 2,048"),
        (chat("x" * LARGEST_BODY), 413, "262,144 bytes"),
    ],
    ids=lambda each: ascii(each)[:30],
)
def test_a_bad_request_is_told_its_fault(url, body, status, cause):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    for sent in (content, iter([content])):  # With its length announced, and without.
        reply = httpx.post(f"{url}/v1/chat/completions", content=sent)
        assert reply.status_code == status
        assert cause in reply.json()["error"]["message"]


def send_raw(url, body, length=None):
    connection = socket.create_connection(("127.0.0.1", httpx.URL(url).port), PATIENCE)
    head = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n"
    connection.sendall(head.format(length or len(body)).encode() + body)
    return connection


def test_a_huge_request_is_refused_before_it_is_sent(url):
    with send_raw(url, b"", length=10**12) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_clients_that_hang_up_cost_no_work_and_harm_nobody(served):
    seen, started, go = [], Event(), Event()

    def held(questions):
        seen.extend(questions)
        started.set()
        go.wait(PATIENCE)
        return served.answer_all(questions)

    with serving(replace(served, answer_all=held)) as url:
        with send_raw(url, json.dumps(chat("Begun?", stream=True)).encode()):
            assert started.wait(PATIENCE)
        send_raw(url, json.dumps(chat("Waiting?")).encode()).close()
        send_raw(url, b'{"messages"', length=100).close()
        with send_raw(url, b"{", length=100):  # This one stalls.
            for _ in range(3):  # The server still listens, and so sees that the others have gone.
                assert httpx.get(f"{url}/v1/models").status_code == 200
            go.set()
            assert post(url, chat(DEEP)).json()["factloom"]["answer"] == "40 metres"
    assert seen == ["Begun?", DEEP]


def test_a_question_that_fails_fails_alone_and_a_full_queue_refuses(monkeypatch):
    monkeypatch.setattr(batching, "_MOST_WAITING", 3)

    async def ask_together():
        batcher = batching.Batcher(lambda texts: [Answer(str(1 / int(each)), 1) for each in texts])
        return await asyncio.gather(*map(batcher.answer, "2045"), return_exceptions=True)

    first, failed, third, refused = asyncio.run(ask_together())
    assert (first.text, third.text) == ("0.5", "0.25")
    assert (type(failed), type(refused)) == (ZeroDivisionError, batching.Busy)


def test_a_key_guards_the_api_and_without_one_only_localhost_is_answered(served, url):
    assert post(url, chat(DEEP), headers={"Host": "docs.example"}).status_code == 403
    with serving(served, key="sesame") as guarded:
        with pytest.raises(openai.AuthenticationError):
            client_of(guarded, "sesam").models.list()
        for given in (b"", b"sesame", b"Basic sesame", "Bearer é".encode()):
            assert post(guarded, chat(DEEP), headers={"Authorization": given}).status_code == 401
        headers = {"Authorization": "Bearer sesame", "Host": "docs.example"}
        assert post(guarded, chat(DEEP), headers=headers).status_code == 200


def test_what_cannot_be_served_is_refused_at_once(cli, run, tiny, url, monkeypatch):
    assert "Cannot listen" in cli("serve", run, "--port", httpx.URL(url).port).stderr
    assert "Cannot listen" in cli("serve", run, "--port", 70_000).stderr
    assert "needs the documents" in cli("serve", tiny, "--port", 0, "--mode", "search").stderr
    assert _load(tiny, None, 0.0, Narrator()).mode == "memory"
    monkeypatch.setenv(KEY_VARIABLE, "")
    assert f"{KEY_VARIABLE} is empty" in cli("serve", run, "--port", 0).stderr


def test_the_command_listens_on_loopback_takes_its_key_and_ends_at_ctrl_c(run):
    command = [sys.executable, "-m", "factloom", "serve", run, "--port", "0", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {KEY_VARIABLE: "sesame"}, **pipes) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            assert post(url, chat(DEEP)).status_code == 401
            assert client_of(url, "sesame").chat.completions.create(**chat(DEEP)).factloom["source"]
        finally:
            process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 0
    assert "Sources show the documents' own text" in said


def ask_on(page, question):
    page.get_by_label("Question").fill(question)
    page.get_by_role("button", name="Ask").click()
    page.locator("article:first-child[class]").wait_for()
    return page.locator("article").first


def test_the_page_marks_the_answer_in_its_source(browser, url):  # noqa: F811
    page = browser.new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    assert ask_on(page, DEEP).locator("blockquote mark").inner_text() == "40 metres"
    declined = ask_on(page, "Who painted Zembly Tower?")
    assert declined.locator(".answer").inner_text() == "I don't know"
    assert not declined.locator("figure").is_visible()
    assert "2,001 characters" in ask_on(page, "x" * 2001).inner_text()
    assert all(each.startswith(url) for each in requests)


def test_the_page_asks_for_the_key_and_hostile_text_stays_text(browser, served):  # noqa: F811
    text = f"🏰🏰 Ana Roe wrote {HOSTILE} {'x' * 300}"
    answer = Answer(f"Ana Roe {HOSTILE}", 1.0, source=Source(HOSTILE, text))
    hostile = replace(served, name=HOSTILE, answer_all=lambda each: [answer] * len(each))
    with serving(hostile, key="sesame") as url:
        page = browser.new_page(viewport={"width": WIDTHS["narrow"], "height": 800})
        page.goto(url)
        page.get_by_label("Key").fill("sesame")
        shown = ask_on(page, HOSTILE)
        page.locator("#about").get_by_text(HOSTILE).wait_for()
        texts = shown.locator("h2, .answer, blockquote, figcaption").all_text_contents()
        assert texts == [HOSTILE, answer.text, text, HOSTILE]
        assert shown.locator("mark").first.text_content() == "Ana Roe"
        assert page.locator("body img, body script").count() == 0
        assert page.title() == "Ask the documents"
        assert fits(page)
        page.close()
