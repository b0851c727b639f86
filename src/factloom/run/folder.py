"""The run folder: where each record lives, and how it is read and written."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from factloom.errors import UserError
from factloom.run import atomic
from factloom.run.records import (
    FORMAT_VERSION,
    AnswerRecord,
    Baseline,
    CompletionRecord,
    FactRecord,
    Fingerprint,
    Manifest,
    Record,
    Results,
    StepRecord,
    Taught,
)

R = TypeVar("R", bound=Record)

_RESTORE = "Restore it from a copy."


def inside(name: str) -> "cached_property[Path]":
    """An attribute that gives the path of `name` in its owner's folder."""
    return cached_property(lambda owner: owner.path / name)


@dataclass(frozen=True)
class Run:
    """A run folder, finished or not."""

    path: Path

    @property
    def model_path(self) -> Path:
        """The folder that `transformers` loads."""
        return self.path / "model"

    @property
    def report_path(self) -> Path:
        return self.path / "report.html"

    @property
    def results(self) -> Results:
        """The scores and costs of a finished run."""
        files = RunFiles(self.path)
        files.require_finished()
        return read_record(files.results, Results)


@dataclass(frozen=True)
class RunFiles:
    """The inside of a run folder. manifest.json is written first, and results.json ends the run."""

    path: Path

    manifest = inside("manifest.json")
    recipe = inside("recipe.toml")
    material = inside("material.jsonl")
    metrics = inside("metrics.jsonl")
    answers = inside("answers.jsonl")
    answer_sheet = inside("answers.csv")
    tracker_logs = inside("logs")
    facts = inside("facts.jsonl")
    earlier_answers = inside("earlier.jsonl")
    general_answers = inside("general.jsonl")
    held_back_answers = inside("held_back.jsonl")
    completions = inside("completions.jsonl")
    recitals = inside("recitals.jsonl")
    taught = inside("taught.json")
    results = inside("results.json")
    checkpoints = inside("checkpoints")
    baseline = inside("checkpoints/before.json")

    def is_run(self) -> bool:
        """Other programs write a manifest.json too, so look inside."""
        try:
            return "factloom" in json.loads(self.manifest.read_bytes())["versions"]
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def has_begun(self) -> bool:
        """The recipe is the last of the records that a run writes before it trains."""
        return self.is_run() and self.recipe.exists()

    def require_finished(self) -> None:
        self.read_manifest()
        if not self.results.exists():
            raise UserError(f"The run in {self.path} is unfinished. Run it again with --resume.")

    def read_manifest(self) -> Manifest:
        if not self.is_run():
            raise UserError(f"{self.path} is not a factloom run: it has no manifest.json of ours.")
        return read_record(self.manifest, Manifest)

    def read_steps(self) -> list[StepRecord]:
        return _read_lines(self.metrics, StepRecord, "It is only a log, so you may delete it.")

    def read_answers(self) -> list[AnswerRecord]:
        return _read_lines(self.answers, AnswerRecord)

    def read_facts(self) -> list[FactRecord]:
        return _read_lines(self.facts, FactRecord)

    def read_earlier_answers(self) -> list[AnswerRecord]:
        return _read_lines(self.earlier_answers, AnswerRecord)

    def read_general_answers(self) -> list[AnswerRecord]:
        return _read_lines(self.general_answers, AnswerRecord)

    def read_held_back_answers(self) -> list[AnswerRecord]:
        return _read_lines(self.held_back_answers, AnswerRecord)

    def read_completions(self) -> list[CompletionRecord]:
        return _read_lines(self.completions, CompletionRecord)

    def read_recitals(self) -> list[AnswerRecord]:
        return _read_lines(self.recitals, AnswerRecord)

    def read_baseline(self) -> Baseline:
        remedy = "Delete it and go on with --resume, and the model is measured again."
        return read_record(self.baseline, Baseline, remedy)

    def read_taught(self) -> Taught | None:
        """Format 1 did not store it."""
        return read_record(self.taught, Taught) if self.taught.exists() else None

    def append_step(self, record: StepRecord) -> None:
        with self.metrics.open("a", encoding="utf-8") as log:
            log.write(record.model_dump_json(exclude_none=True) + "\n")

    def read_log(self) -> bytes:
        """metrics.jsonl as it stands, for a checkpoint to keep."""
        return self.metrics.read_bytes() if self.metrics.exists() else b""

    def restore_log(self, log: bytes, last_step: int) -> None:
        """Start metrics.jsonl again with the whole rows of `log`, up to a step."""
        with atomic.replacing(self.metrics) as partial, partial.open("wb") as file:
            for line in log.splitlines():
                with suppress(ValueError):
                    if StepRecord.model_validate_json(line).step <= last_step:
                        file.write(line + b"\n")


def write_record(path: Path, record: Record) -> None:
    atomic.write_text(path, record.model_dump_json(indent=2) + "\n")


def write_lines(path: Path, records: Iterable[Record]) -> None:
    atomic.write_text(path, "".join(record.model_dump_json() + "\n" for record in records))


def read_record(path: Path, kind: type[R], remedy: str = _RESTORE) -> R:
    return _parse(path.read_bytes(), kind, path, remedy)


def fingerprint(items: Sequence[Any]) -> Fingerprint:
    """Digest a sequence of dataclasses."""
    digest = hashlib.sha256()
    for item in items:
        # Defaults are left out, so that a new field does not change an older run's digest.
        given = {
            f.name: value
            for f in fields(item)
            if f.compare and (value := getattr(item, f.name)) != f.default
        }
        digest.update(json.dumps(given, sort_keys=True).encode())
    return Fingerprint(count=len(items), sha256=digest.hexdigest())


def _read_lines(path: Path, kind: type[R], remedy: str = _RESTORE) -> list[R]:
    if not path.exists():
        return []
    with path.open("rb") as lines:
        return [_parse(line, kind, path, remedy) for line in lines]


def _parse(content: bytes, kind: type[R], path: Path, remedy: str) -> R:
    try:
        stored = json.loads(content)
        version = stored.get("format_version") if isinstance(stored, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer factloom. Upgrade to open it.")
        return kind.model_validate(stored)
    except ValueError as error:
        raise UserError(f"{path} is damaged. {remedy} The cause: {error}") from None
