"""`factloom serve` on loopback, asked by the official client and by broken ones."""

import asyncio
import io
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
from markdown_it import MarkdownIt
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

import factloom
from factloom import Answer, Document, Question, Source
from factloom.answer.knowledge import KnowledgeBase, open_knowledge
from factloom.answer.server import batching
from factloom.answer.server.app import LARGEST_BODY
from factloom.answer.server.catalogue import Catalogue, catalogue_of
from factloom.answer.server.listening import KEY_VARIABLE, listen, make_server, url_of
from factloom.answer.server.quoting import with_passage, without_passage
from factloom.commands.serve import served_from
from factloom.material.items import Item
from factloom.model.loading import open_model
from factloom.model.prompts import PromptFormat
from factloom.model.saving import save_model

STORED = Path(__file__).parents[2] / "stored"
DEEP = "How deep is Lake Orn?"
WITH_SOURCE = "40 metres\n\nSource, in b:\n> It is 40 metres deep."
UNSTATED = "Which painter loved Lake Orn?"
LAKE = {"doc_id": "b", "text": "Lake Orn lies in Tarsk. It is 40 metres deep."}
PATIENCE = 60


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    """A run as format 2 stored it, with a model that has learned its questions by heart."""
    model = open_model(tiny).load(torch.device("cpu"))
    rows = [
        model.tokenizer.exchange(each["question"], factloom.Question("", each["answer"]).answers[0])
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
    return served_from(run, open_model(run), factloom.load(run))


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
    (choice,) = ChatCompletion.model_validate(reply.to_dict()).choices
    assert (choice.message.content, choice.finish_reason) == (WITH_SOURCE, "stop")
    assert (reply.factloom["answer"], reply.factloom["nearest"]) == ("40 metres", None)
    assert LAKE["text"][reply.factloom["start"] :] == reply.factloom["source"]["text"]
    source, ((start, end),) = reply.factloom["source"], reply.factloom["marks"]
    assert (source["doc_id"], source["text"][start:end]) == ("b", "40 metres")

    with client.chat.completions.stream(**chat(DEEP), stream_options={"include_usage": True}) as s:
        chunks = [event.chunk for event in s if event.type == "chunk"]
        whole = s.get_final_completion()
    assert (whole.choices[0].message.content, whole.usage) == (WITH_SOURCE, reply.usage)
    assert chunks[-2].factloom == reply.factloom

    cut = client.chat.completions.create(**chat(DEEP, max_tokens=1))
    assert (cut.choices[0].finish_reason, cut.usage.completion_tokens) == ("length", 1)
    assert client.chat.completions.create(**chat(DEEP, max_tokens=-1)).choices == reply.choices
    parts = [{"type": "text", "text": DEEP}]
    turns = [("system", "Be brief."), ("user", "Hi"), ("assistant", None), ("user", parts)]
    messages = [{"role": role, "content": content} for role, content in turns]
    assert client.chat.completions.create(model="x", messages=messages).choices == reply.choices


def test_the_official_client_gets_responses_streaming_and_not(url):
    responses = client_of(url).responses
    reply = Response.model_validate(responses.create(model="any", input=DEEP).to_dict())
    assert (reply.output_text, reply.status) == (WITH_SOURCE, "completed")
    assert reply.factloom["source"]["doc_id"] == "b"
    turns = [
        {"role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]},
        {"type": "reasoning", "id": "1", "summary": []},
        {"role": "user", "content": [{"type": "input_text", "text": DEEP}]},
    ]
    with responses.stream(model="any", input=turns, instructions="Be brief.") as stream:
        pieces = [each.delta for each in stream if each.type == "response.output_text.delta"]
        whole = stream.get_final_response()
    assert ("".join(pieces), whole.output_text) == (WITH_SOURCE, WITH_SOURCE)
    assert whole.usage == reply.usage
    *_, cut = responses.create(model="any", input=DEEP, max_output_tokens=1, stream=True)
    assert (cut.type, cut.response.usage.output_tokens) == ("response.incomplete", 1)
    with pytest.raises(openai.BadRequestError, match="last of the messages"):
        responses.create(model="any", input=[])


@pytest.mark.filterwarnings("ignore:deprecated")
def test_the_official_client_gets_the_bare_answer_to_a_prompt(url):
    create = client_of(url).completions.create
    reply = openai.types.Completion.model_validate(create(model="any", prompt=DEEP).to_dict())
    assert (reply.choices[0].text, reply.factloom["source"]["doc_id"]) == ("40 metres", "b")
    chunks = [each.choices[0] for each in create(model="any", prompt=[DEEP], stream=True)]
    assert ("".join(each.text for each in chunks), chunks[-1].finish_reason) == (
        "40 metres",
        "stop",
    )
    with pytest.raises(openai.BadRequestError, match="one prompt"):
        create(model="any", prompt=[DEEP, DEEP])


def test_a_follow_up_is_read_by_the_messages_before_it(url):
    turns = [
        ("user", "Where is Lake Orn?"),
        ("assistant", WITH_SOURCE),
        ("user", "How deep is it?"),
    ]
    messages, client = [{"role": role, "content": text} for role, text in turns], client_of(url)
    chatted = client.chat.completions.create(model="any", messages=messages)
    for reply in (chatted, client.responses.create(model="any", input=messages)):
        assert (reply.factloom["question"], reply.factloom["answer"]) == (DEEP, "40 metres")


def test_eval_scores_the_server_as_it_scores_the_run(run, url):
    asked = [Question(DEEP, "40 metres"), Question(UNSTATED, [], answerable=False)]
    scores = factloom.evaluate(f"any@{url}/v1", asked)
    assert scores == factloom.evaluate(run, asked, mode="checked")
    assert scores.em == 100


def test_a_chat_client_shows_a_passage_as_the_text_that_it_is():
    text = r"![a](x.png) <b>2*3*4</b> __init__ `a_b` \* &amp; ~~no~~ </think>"
    message = with_passage(Answer("two\n\nlines", 1, source=Source("[a](b)", f"{text}\n\nNext.")))
    blocks = MarkdownIt().enable("strikethrough").parse(message)
    shown = [(each.type, each.content) for block in blocks for each in block.children or ()]
    assert shown == [("text", t) for t in ("two", "lines", "Source, in [a](b):", text, "Next.")]
    assert without_passage(message) == "two\n\nlines"


@pytest.mark.parametrize("mode", ["checked", "search"])
def test_a_withheld_answer_carries_the_nearest_passage(cli, run, mode):
    def nearest(question, *flags):
        return cli("ask", run, question, "--json", "--mode", mode, *flags).json["nearest"]

    assert nearest("Which painter loved the reeds of Lake Orn in winter?") == LAKE
    assert nearest(DEEP) is None
    assert nearest("How deep is Lake Orn in Tarsk?", "--min-confidence", 1) == LAKE
    assert nearest("Zembly?") is None


def test_the_nearest_passage_is_told_wherever_there_are_documents(cli, run, url):
    said = cli("ask", run, UNSTATED)
    assert (said.stdout, LAKE["text"] in said.stderr) == ("I don't know\n", True)
    reply = client_of(url).chat.completions.create(**chat(UNSTATED))
    assert (reply.factloom["nearest"], reply.factloom["source"]) == (LAKE, None)
    assert reply.choices[0].message.content.endswith(f"Nearest passage, in b:\n> {LAKE['text']}")
    (alone,) = factloom.load(run, mode="memory", min_confidence=1).answers(UNSTATED)
    assert (alone.abstained, alone.nearest) == (True, None)


def test_a_line_that_cannot_be_asked_is_named_and_loses_no_other_answer(cli, run, monkeypatch):
    lines = f"{DEEP}\n\n{'塔' * 1000}\n{DEEP}\n".encode() + b"Wh\xff?\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines), "utf-8"))
    done = cli("ask", run, "--json")
    first, refused, third, _ = map(json.loads, done.stdout.splitlines())
    assert [each["answer"] for each in (first, refused, third)] == ["40 metres", None, "40 metres"]
    assert refused["error"].startswith("Line 3: ")
    assert (done.status, "Line 3: " in done.stderr) == (2, True)


def test_the_questions_to_try_were_trained_on_and_are_no_tests():
    def item(question, doc_id="a", answer="Ana", **fields):
        return Item("question", doc_id, question=question, answer=answer, **fields)

    material = [item("Tested?"), item("Held?", held_back=True), item("held"), item("Long? " * 50)]
    material += [item("Unknown?", answer="I don't know"), item("Other?", "b")]
    knowledge = KnowledgeBase(
        [Document("Ana.", id="a")], material, tests=[Question("tested", "Ana")]
    )
    assert catalogue_of(knowledge).trained == {"Other?": "Ana"}
    knowledge.material += [item(f"Number {n}?") for n in range(200)]
    assert "Other?" in catalogue_of(knowledge).trained

    stored = STORED / "v3/default/seed-0"
    rows = map(json.loads, (stored / "material.jsonl").read_text().splitlines())
    pairs = {(each["question"], each["answer"]) for each in rows if "question" in each}
    assert set(catalogue_of(open_knowledge(stored)).trained.values()) == {each for _, each in pairs}


def test_the_questions_to_try_are_those_that_the_server_gets_right(served):
    catalogue = Catalogue(trained={UNSTATED: "Ana", DEEP: "40 metres", "Whose is Moth Hall?": "Bo"})
    with serving(replace(served, catalogue=catalogue)) as url:
        assert httpx.get(f"{url}/v1/questions").json()["data"] == [DEEP]


def test_32_clients_at_once_get_what_ask_gives_in_fewer_batches(run, served):
    asked = [f"{each['question']}{' Now.' * n}" for each in QUESTIONS for n in range(8)]
    alone = list(map(factloom.load(run, mode="checked").ask, asked))
    sizes = []

    def counting(questions):
        sizes.append(len(questions))
        return served.answer_all(questions)

    with serving(replace(served, answer_all=counting)) as url, ThreadPoolExecutor(32) as pool:
        create = client_of(url).chat.completions.create
        replies = pool.map(lambda each: create(**chat(each)).factloom["answer"], asked)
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
        (chat(DEEP, max_tokens=0), 400, "max_tokens: give 1 or more"),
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


def test_long_questions_whose_clients_hang_up_cost_one_short_batch():
    seen, started, go = [], Event(), Event()

    def held(questions):
        seen.extend(questions)
        started.set()
        go.wait(PATIENCE)
        return [Answer("", 1)] * len(questions)

    async def ask_and_leave():
        batcher = batching.Batcher(held)
        leaving = asyncio.gather(*map(batcher.answer, ["x" * 2000] * 32), return_exceptions=True)
        await asyncio.to_thread(started.wait, PATIENCE)
        leaving.cancel()
        await asyncio.wait([leaving])
        go.set()
        await batcher.answer(DEEP)

    asyncio.run(ask_and_leave())
    assert seen == ["x" * 2000, DEEP]


def test_a_question_that_fails_fails_alone_and_a_full_queue_refuses(monkeypatch):
    monkeypatch.setattr(batching, "_MOST_WAITING", 3)

    async def ask_together():
        batcher = batching.Batcher(lambda texts: [Answer(str(1 / int(each)), 1) for each in texts])
        return await asyncio.gather(*map(batcher.answer, "2045"), return_exceptions=True)

    first, failed, third, refused = asyncio.run(ask_together())
    assert (first.text, third.text) == ("0.5", "0.25")
    assert (type(failed), type(refused)) == (ZeroDivisionError, batching.Busy)


def test_a_key_guards_the_api_and_without_one_only_localhost_is_answered(served, url):
    hosts = {
        "docs.example": 403,
        "host.docker.internal.example": 403,
        "host.docker.internal:80": 200,
    }
    for host, status in hosts.items():
        assert post(url, chat(DEEP), headers={"Host": host}).status_code == status
        assert httpx.get(f"{url}/v1/documents", headers={"Host": host}).status_code == status
    with serving(served, key="sesame") as guarded:
        for path in ("documents", "document?id=a", "questions"):
            assert "key is missing" in httpx.get(f"{guarded}/v1/{path}").json()["error"]["message"]
        for path in ("completions", "responses"):
            assert httpx.post(f"{guarded}/v1/{path}").status_code == 401
        with pytest.raises(openai.AuthenticationError, match="key is wrong"):
            client_of(guarded, "sesam").models.list()
        for given in (b"", b"sesame", b"Basic sesame", "Bearer é".encode()):
            assert post(guarded, chat(DEEP), headers={"Authorization": given}).status_code == 401
        headers = {"Authorization": "Bearer sesame", "Host": "docs.example"}
        assert post(guarded, chat(DEEP), headers=headers).status_code == 200


def test_a_web_site_may_read_only_a_server_that_has_a_key(served, url):
    def may_read(address, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        headers["Access-Control-Request-Headers"] = "authorization,x-stainless-os"
        asked = httpx.options(f"{address}/v1/chat/completions", headers=headers)
        plain = httpx.get(f"{address}/v1/documents", headers={"Origin": origin})
        allowed = "Access-Control-Allow-Origin" in plain.headers
        assert asked.is_success == allowed
        return allowed

    assert may_read(url, "http://localhost:3000")
    for origin in ("https://chat.example", "http://localhost.example", "null"):
        assert not may_read(url, origin)
    with serving(served, key="sesame") as guarded:
        assert may_read(guarded, "https://chat.example")


def test_the_mode_memory_reveals_no_document(run):
    with serving(served_from(run, open_model(run), factloom.load(run, mode="memory"))) as url:
        assert httpx.get(f"{url}/v1/documents").json()["data"] == []
        assert httpx.get(f"{url}/v1/questions").json()["data"] == []
        assert httpx.get(f"{url}/v1/document?id=a").status_code == 404


def test_what_cannot_be_served_is_refused_at_once(cli, run, tiny, url, monkeypatch):
    assert "Cannot listen" in cli("serve", run, "--port", httpx.URL(url).port).stderr
    assert "Cannot listen" in cli("serve", run, "--port", 70_000).stderr
    assert "needs the documents" in cli("serve", tiny, "--port", 0, "--mode", "search").stderr
    assert factloom.load(tiny).mode == "memory"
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
