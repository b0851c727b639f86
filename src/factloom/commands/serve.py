"""Serve a run's model over HTTP."""

from collections.abc import Callable
from contextlib import closing, suppress
from copy import deepcopy
from pathlib import Path

from factloom.answer.predictor import Predictor
from factloom.answer.server.app import Served
from factloom.answer.server.catalogue import Catalogue, catalogue_of
from factloom.answer.server.following import Follower
from factloom.answer.server.listening import (
    KEY_VARIABLE,
    is_loopback,
    listen,
    make_server,
    read_key,
    url_of,
)
from factloom.commands.ask import format_to_ask, open_predictor
from factloom.console import Progress
from factloom.model.loading import ModelSource, open_model
from factloom.read.files import PathLike
from factloom.run.records import Mode


def serve(
    run_or_model: PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    mode: Mode | None = None,
    min_confidence: float | None = None,
    on_ready: Callable[[str], None] | None = None,
    quiet: bool = False,
) -> None:
    """Answer OpenAI's clients, and show a page to ask on, until Ctrl-C.

    If the environment variable FACTLOOM_SERVE_KEY is set, every client must send that key.
    Given a symbolic link, it moves to each run that the link comes to point at.

    Args:
        port: 0 takes any that is free.
        mode: That of `load`.
        min_confidence: That of `load`.
        on_ready: Called with the server's address, once it can be asked.
    """
    key, progress = read_key(), Progress(quiet)

    def load(run: PathLike) -> Served:
        source = open_model(run)
        return served_from(run, source, open_predictor(run, source, mode, min_confidence, progress))

    with listen(host, port) as listener:
        follower = Follower(Path(run_or_model), load, progress)
        served = load(run_or_model)
        url = url_of(listener)
        progress.say(f"Serving {served.name} in the mode {served.mode}. Ctrl-C stops it.")
        progress.say(f"The page is at {url}, and the API at {url}/v1.")
        if served.mode != "memory":
            progress.say("Sources show the documents' own text, in full, to whoever can ask.")
        elif mode is None:
            progress.say("No documents are stored with it, so its answers cannot be checked.")
        if not (key or is_loopback(listener.getsockname()[0])):
            progress.say(f"Anyone who can reach this address can ask. Set {KEY_VARIABLE}.")
        server = make_server(served, listener, key, follower)
        del served  # Or its model would stay in memory beside a later run's.
        with closing(follower), suppress(KeyboardInterrupt):
            if on_ready:
                on_ready(url)
            server.run([listener])


def served_from(run_or_model: PathLike, source: ModelSource, predictor: Predictor) -> Served:
    if knowledge := predictor.knowledge:
        knowledge.prepare(predictor.mode)
    # A copy, since a tokenizer cannot work on two threads at once.
    tokenizer, name = deepcopy(source.tokenizer), Path(run_or_model).resolve().name
    catalogue = catalogue_of(knowledge) if knowledge else Catalogue()
    asking = predictor.mode, predictor.answers, predictor.standing_alone
    return Served(name, *asking, tokenizer, format_to_ask(source), catalogue)
