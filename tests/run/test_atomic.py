"""Writes that meet another process, a kill or a full disk."""

import errno
import os
import sqlite3
import subprocess
import sys

import pytest

from factloom.run import atomic

WRITING = """
import sys, pathlib
from factloom.run import atomic
with atomic.replacing(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_leftover_is_cleared_once_its_process_is_dead(tmp_path):
    command = [sys.executable, "-c", WRITING, tmp_path / "export"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        atomic.write_text(tmp_path / "a", "")
        assert len(list(tmp_path.glob(atomic.LEFTOVERS))) == 1
        process.kill()
        process.wait()
    atomic.write_text(tmp_path / "a", "")
    assert list(tmp_path.iterdir()) == [tmp_path / "a"]


def test_a_folder_that_was_filled_meanwhile_is_kept(tmp_path):
    def export(text, meanwhile=lambda: None):
        with atomic.replacing(tmp_path / "to", overwrite=False) as partial:
            partial.mkdir()
            (partial / "card").write_text(text)
            meanwhile()

    (tmp_path / "to").mkdir()
    with pytest.raises(OSError, match="not empty"):
        export("slower", lambda: export("quicker"))
    assert (tmp_path / "to/card").read_text() == "quicker"


def test_prepare_keeps_a_file_that_appeared_while_it_worked(mock, cli, documents, tmp_path):
    def answer(request):
        (tmp_path / "m.jsonl").write_text("edited")
        return "1. Ana Roe\nQ: Who built Vell Bridge?\nA: Ana Roe"

    mock.answer = answer
    done = cli("prepare", documents, "--writer", mock.name, "--out", "m.jsonl")
    assert (done.status, "may hold your edits" in done.stderr) == (2, True)
    assert (tmp_path / "m.jsonl").read_text() == "edited"


def test_a_full_disk_is_not_the_users_mistake(mock, cli, documents, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def cramped(*_, connect=sqlite3.connect, **__):
        store = connect(":memory:")
        store.execute("PRAGMA max_page_count = 1")
        return store

    monkeypatch.setattr(os, "fsync", fail)
    monkeypatch.setattr(sqlite3, "connect", cramped)
    for writer, said in (("rules", "No space left"), (mock.name, "disk is full")):
        done = cli("prepare", documents, "--writer", writer, "--out", "m.jsonl")
        assert (done.status, said in done.stderr) == (1, True)
