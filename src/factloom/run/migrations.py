"""Bring what earlier releases stored up to date. docs/run-format.md describes the formats."""

import hashlib
import json
from typing import Any

from factloom.read.corpus import Corpus
from factloom.run import atomic
from factloom.run.folder import RunFiles, fingerprint, write_record
from factloom.run.records import Manifest, Taught

Fields = dict[str, Any]

REMOVED_SETTINGS = (
    "reviews",
    "refusals",
    "readings",
    "recitals",
    "drills.varied",
    "drills.careful",
    "drills.reword",
    "weights.pin_lora",
    "weights.aim_lora",
    "min_steps",
    "gpu_step_tokens",
    "max_gradient_norm",
    "title_loss",
    "rehearsal",
    "replay.weight",
    "sam.start",
    "sam.ascent_share",
    "formatting.wrapping",
    "formatting.padding",
    "formatting.spaces",
    "gradient_checkpointing",
    "evaluation.against_search",
)
_ALWAYS_STORED = {"window", "micro_batch_tokens", "checkpoint_seconds", "evaluation", "stages"}
# What a stored recipe means by lacking a setting that came later.
_BEFORE_THE_SETTING: Fields = {
    "chat": False,
    "cpu_bf16": False,
    "weights": {"trained": "all", "pinned": 0.0, "lora": False, "rank": 32, "shard": False},
}
_BEFORE_THE_STAGES_SETTING: Fields = {"headings": False, "replay": {"share": 0.0, "questions": 0.0}}


def migrate_recipe(fields: Fields) -> tuple[Fields, list[str]]:
    """Return a recipe file's settings as they are now named, and the removed ones that it set.

    A run's own recipe holds every setting of its day, so nobody chose the removed ones there.
    """
    stages = fields.get("stages")
    if not (isinstance(stages, list) and all(isinstance(each, dict) for each in stages)):
        return fields, []
    for stage in stages:
        if isinstance(switches := stage.get("formatting"), dict):
            kinds = [kind for kind, is_on in switches.items() if is_on]
            stage["formatting"] = bool(kinds) if len(kinds) != 1 else kinds[0]
    removed = [key for key in REMOVED_SETTINGS for table in (fields, *stages) if _pop(table, key)]
    if not fields.keys() >= _ALWAYS_STORED:
        return fields, list(dict.fromkeys(removed))
    if stages:  # Search once filled a trained model's prompt, and now answers in its place.
        _pop(fields, "evaluation.search")
    stages = [overlaid(_BEFORE_THE_STAGES_SETTING, each) for each in stages]
    return overlaid(_BEFORE_THE_SETTING, fields | {"stages": stages}), []


def is_removed(dotted_key: str) -> bool:
    return any(f".{setting}." in f".{dotted_key}." for setting in REMOVED_SETTINGS)


def migrate_row(row: Any) -> Any:
    """A drill of material.jsonl becomes the one question that its row shows.

    Its seal is a digest of that question and its parts, and no longer matches once a user edits.
    """
    if not (isinstance(row, dict) and "drill" in row):
        return row
    drill = row["drill"] if isinstance(row["drill"], dict) else {}
    sealed = json.dumps(
        [row.get("question"), row.get("answer"), drill.get("parts")], sort_keys=True
    )
    is_edited = drill and drill.get("seal") != hashlib.sha256(sealed.encode()).hexdigest()[:8]
    dropped = {"drill", "by"} if is_edited else {"drill"}
    return {key: value for key, value in row.items() if key not in dropped}


def had_other_readers(manifest: Manifest) -> bool:
    """Whether any file at all may now read otherwise than when the run began."""
    return manifest.format_version < 3


def earlier_of_older_run(files: RunFiles) -> Corpus | None:
    """What it rehearses, if it began before there were updates, which sort that out otherwise."""
    manifest, taught = files.read_manifest(), files.read_taught()
    if manifest.base or not taught:
        return None
    stored = {name: entries for name, entries in taught if name in manifest.data}
    return Corpus(**{n: each[: len(each) - manifest.data[n].count] for n, each in stored.items()})


def remove_old_leftovers(files: RunFiles) -> None:
    """Formats 1 and 2 saved a model under these names first."""
    for pattern in ("model.partial", "model/length-*.partial"):
        for leftover in files.path.glob(pattern):
            atomic.remove(leftover)


def store_input_of_format_1(files: RunFiles, corpus: Corpus) -> list[str]:
    """Such a run stored no input, so a killed one takes its files as they now read."""
    manifest = files.read_manifest()
    if manifest.format_version > 1 or files.taught.exists() or files.results.exists():
        return []
    documents = [each for each in corpus.documents if each.id in manifest.document_digests]
    has_all = {each.id for each in documents} == manifest.document_digests.keys()
    taught = Taught(
        documents=documents, examples=list(corpus.examples), questions=list(corpus.questions)
    )
    data = {name: fingerprint(entries) for name, entries in taught if name != "origins"}
    if data == manifest.data or not has_all:
        return []
    files.baseline.unlink(missing_ok=True)  # It may have asked other questions.
    write_record(files.manifest, manifest.model_copy(update={"data": data}))
    write_record(files.taught, taught)
    return ["This run is too old to have stored its input, so it takes its files as they now read."]


def overlaid(under: Fields, over: Fields) -> Fields:
    """`over`, with what it lacks taken from `under`, table by table."""
    tables = (key for key in over if all(isinstance(each.get(key), dict) for each in (under, over)))
    return under | over | {key: overlaid(under[key], over[key]) for key in tables}


def _pop(table: Any, dotted_key: str) -> Any:
    key, _, rest = dotted_key.partition(".")
    if not isinstance(table, dict):
        return None
    return _pop(table.get(key), rest) if rest else table.pop(key, None)
