"""Keep every reply as it comes, so that stopped work goes on and nothing is paid for twice."""

import hashlib
import json
import sqlite3
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple

from factloom.console import Progress, counted
from factloom.errors import TrainingError, UserError
from factloom.model.generators.generator import Reply, Request, TextGenerator
from factloom.read.files import CACHE_VARIABLE, cache_folder
from factloom.read.words import words

_MOST_FAILURES_IN_A_ROW = 24
_FILE, _PHRASE_WORDS = "replies.sqlite", 5


def cached_replies(
    generator: TextGenerator, requests: Sequence[Request], progress: Progress, label: str
) -> list[Reply]:
    """A failure is not kept, so it is tried again next time."""
    with _opened() as store:
        return _replies(store, generator, requests, progress, label)


def erase_replies(before: Iterable[str], now: Iterable[str]) -> None:
    """Erase the replies to each request that may have held a phrase which is in `before` alone."""
    lost = defaultdict(list)
    for phrase in _phrases(before) - _phrases(now):
        lost[max(phrase)].append(phrase)
    if not (lost and (cache_folder() / _FILE).exists()):
        return
    with _opened() as store:
        asked = store.execute("SELECT key, words FROM requests")
        keys = [
            (key,)
            for key, stored in asked
            for held in [set(array("I", stored))]
            if any(held.issuperset(each) for word in held & lost.keys() for each in lost[word])
        ]
        with store:
            store.executemany("DELETE FROM requests WHERE key = ?", keys)
            # This also takes those of an earlier release, which may be about anything.
            store.execute("DELETE FROM replies WHERE key NOT IN (SELECT key FROM requests)")
        store.execute("VACUUM")  # A deleted row stays in the file until it is written anew.


def _phrases(texts: Iterable[str]) -> set[tuple[int, ...]]:
    return {
        tuple(each[start : start + _PHRASE_WORDS])
        for each in filter(None, map(_digests, texts))
        for start in range(max(1, len(each) - _PHRASE_WORDS + 1))
    }


def _digests(text: str) -> list[int]:
    return [zlib.crc32(word.encode(errors="surrogatepass")) for word in words(text)]


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    folder = cache_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / _FILE, timeout=60)) as store:
            store.execute("PRAGMA secure_delete = ON")
            store.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)")
            store.execute("CREATE TABLE IF NOT EXISTS requests (key TEXT PRIMARY KEY, words BLOB)")
            yield store
    except (sqlite3.Error, PermissionError) as error:
        said = f"The model's replies cannot be kept in {folder}: {error}."
        # A full disk is either of these.
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise TrainingError(f"{said} Make room there, and run the command again.") from None
        raise UserError(
            f"{said} Delete {_FILE} there, or set {CACHE_VARIABLE} to another folder."
        ) from None


def _replies(
    store: sqlite3.Connection,
    generator: TextGenerator,
    requests: Sequence[Request],
    progress: Progress,
    label: str,
) -> list[Reply]:
    identity = generator.identity + generator.version() if requests else ""
    keys = {
        each: hashlib.sha256(json.dumps([identity, astuple(each)]).encode()).hexdigest()
        for each in requests
    }
    replies = {
        request: Reply(*json.loads(stored))
        for request, key in keys.items()
        for (stored,) in store.execute("SELECT reply FROM replies WHERE key = ?", [key])
    }
    if missing := [each for each in keys if each not in replies]:
        cost = "" if progress.quiet else generator.cost(missing)
        kept = f" {len(replies):,} more were done before." if replies else ""
        progress.say(
            f"{label}: {counted(len(missing), 'request')} to {generator.name}, {cost}.{kept}"
        )
    in_a_row = failed = 0
    with progress.track(label, len(keys), len(replies)) as advance:
        for batch in generator.replies(missing):
            with store:
                for place, reply in batch.items():
                    replies[missing[place]] = reply
                    if reply.failure:
                        if not failed:
                            progress.say(f"{label}: a request failed. {reply.failure}")
                        in_a_row, failed = in_a_row + 1, failed + 1
                    else:
                        in_a_row = 0
                        _keep(store, keys[missing[place]], missing[place], reply)
            if in_a_row >= _MOST_FAILURES_IN_A_ROW:
                raise TrainingError(
                    f"{in_a_row} requests in a row failed. The last: {reply.failure} "
                    "The replies so far are kept, so run the command again to go on."
                )
            advance(len(replies) - failed, f"{failed:,} failed" if failed else "")
    return [replies[each] for each in requests]


def _keep(store: sqlite3.Connection, key: str, request: Request, reply: Reply) -> None:
    """With digests of the request's words, by which it is found if its text is deleted."""
    held = array("I", sorted(set(_digests(" ".join(request.turns))))).tobytes()
    store.execute("INSERT OR REPLACE INTO requests VALUES (?, ?)", (key, held))
    store.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", (key, json.dumps(astuple(reply))))
