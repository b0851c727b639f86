"""Keep every reply as it comes, so that stopped work goes on and nothing is paid for twice."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple

from factloom.console import Narrator, counted
from factloom.data.cache import CACHE_VARIABLE, cache_folder
from factloom.errors import TrainingError, UserError
from factloom.speakers.speaker import Reply, Request, Speaker

_MOST_FAILURES_IN_A_ROW = 24


def remembered_replies(
    speaker: Speaker, requests: Sequence[Request], narrator: Narrator, label: str
) -> list[Reply]:
    """A failure is not kept, so it is tried again next time."""
    folder = cache_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "replies.sqlite", timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)")
            return _replies(store, speaker, requests, narrator, label)
    except (sqlite3.Error, PermissionError) as error:
        said = f"The model's replies cannot be kept in {folder}: {error}."
        # A full disk is either of these.
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise TrainingError(f"{said} Make room there, and run the command again.") from None
        raise UserError(
            f"{said} Delete replies.sqlite there, or set {CACHE_VARIABLE} to another folder."
        ) from None


def _replies(
    store: sqlite3.Connection,
    speaker: Speaker,
    requests: Sequence[Request],
    narrator: Narrator,
    label: str,
) -> list[Reply]:
    keys = {
        each: hashlib.sha256(json.dumps([speaker.identity, astuple(each)]).encode()).hexdigest()
        for each in requests
    }
    replies = {
        request: Reply(*json.loads(stored))
        for request, key in keys.items()
        for (stored,) in store.execute("SELECT reply FROM replies WHERE key = ?", [key])
    }
    if missing := [each for each in keys if each not in replies]:
        cost = "" if narrator.quiet else speaker.cost(missing)
        kept = f" {len(replies):,} more were done before." if replies else ""
        narrator.say(
            f"{label}: {counted(len(missing), 'request')} to {speaker.name}, {cost}.{kept}"
        )
    in_a_row = failed = 0
    with narrator.track(label, len(keys), len(replies)) as advance:
        for batch in speaker.replies(missing):
            with store:
                for place, reply in batch.items():
                    replies[missing[place]] = reply
                    if reply.failure:
                        if not failed:
                            narrator.say(f"{label}: a request failed. {reply.failure}")
                        in_a_row, failed = in_a_row + 1, failed + 1
                    else:
                        in_a_row = 0
                        row = keys[missing[place]], json.dumps(astuple(reply))
                        store.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", row)
            if in_a_row >= _MOST_FAILURES_IN_A_ROW:
                raise TrainingError(
                    f"{in_a_row} requests in a row failed. The last: {reply.failure} "
                    "The replies so far are kept, so run the command again to go on."
                )
            advance(len(replies) - failed, f"{failed:,} failed" if failed else "")
    return [replies[each] for each in requests]
