"""The server moves to a new run while it is being asked."""

from concurrent.futures import ThreadPoolExecutor
from queue import Queue
from threading import Event

import httpx

import factloom
from factloom import Document
from factloom.commands import serve as serving

PATIENCE = 120


def test_it_follows_a_link_and_drops_no_request(tiny, tmp_path, monkeypatch):
    brief = {"model": tiny, "recipe": "base", "settings": {"evaluation.max_answer_tokens": 2}}
    for name in ("one", "two"):
        factloom.teach(Document("Bo ran.", id=name), out=tmp_path / name, **brief)
    (tmp_path / "broken").mkdir()
    link, urls, servers, refused = tmp_path / "current", Queue(), [], Event()

    def point_at(name):
        link.unlink(missing_ok=True)
        link.symlink_to(name)

    def make_server(*arguments, make=serving.make_server):
        servers.append(make(*arguments))
        return servers[0]

    point_at("one")
    monkeypatch.setattr(serving, "make_server", make_server)
    monkeypatch.setattr("factloom.answer.server.following._SECONDS_BETWEEN_LOOKS", 0.01)
    monkeypatch.setattr(serving.Progress, "say", lambda _, m: "cannot be" in m and refused.set())
    with ThreadPoolExecutor(2) as pool:
        pool.submit(factloom.serve, link, port=0, mode="checked", on_ready=urls.put)
        url = urls.get(timeout=PATIENCE)
        client = httpx.Client(base_url=f"{url}/v1", timeout=PATIENCE, trust_env=False)

        def answered_by():
            reply = client.post("/completions", json={"model": "any", "prompt": "Who ran?"})
            return reply.raise_for_status().json()["model"]

        try:
            point_at("broken")
            assert refused.wait(PATIENCE)
            assert answered_by() == "one"
            asking = pool.submit(lambda: any(answered_by() == "two" for _ in range(2000)))
            point_at("two")
            assert asking.result()
            assert [each["id"] for each in client.get("/documents").json()["data"]] == ["two"]
        finally:
            servers[0].should_exit = True
            client.close()
