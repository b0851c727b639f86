"""Bring what earlier releases stored up to date. docs/run-format.md describes the formats."""

from typing import Any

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
)
_ALWAYS_STORED = {"window", "micro_batch_tokens", "checkpoint_seconds", "evaluation", "stages"}
# What a stored recipe means by lacking a setting that came later.
_BEFORE_THE_SETTING: Fields = {
    "chat": False,
    "cpu_bf16": False,
    "weights": {"trained": "all", "pinned": 0.0, "lora": False, "rank": 32, "shard": False},
}
_BEFORE_THE_STAGES_SETTING: Fields = {
    "gpu_step_tokens": 0,
    "headings": False,
    "title_loss": True,
    "rehearsal": 0.0,
    "replay": {"share": 0.0, "questions": 0.0},
}


def migrate_recipe(fields: Fields) -> tuple[Fields, list[str]]:
    """Return a recipe file's settings as they are now named, and the removed ones that it set.

    A run's own recipe holds every setting of its day, so nobody chose the removed ones there.
    """
    stages = fields.get("stages")
    if not (isinstance(stages, list) and all(isinstance(each, dict) for each in stages)):
        return fields, []
    removed = [key for key in REMOVED_SETTINGS for table in (fields, *stages) if _pop(table, key)]
    if not fields.keys() >= _ALWAYS_STORED:
        return fields, list(dict.fromkeys(removed))
    if stages:  # Search once filled a trained model's prompt, and now answers in its place.
        _pop(fields, "evaluation.search")
    stages = [overlaid(_BEFORE_THE_STAGES_SETTING, each) for each in stages]
    return overlaid(_BEFORE_THE_SETTING, fields | {"stages": stages}), []


def overlaid(under: Fields, over: Fields) -> Fields:
    """`over`, with what it lacks taken from `under`, table by table."""
    tables = (key for key in over if all(isinstance(each.get(key), dict) for each in (under, over)))
    return under | over | {key: overlaid(under[key], over[key]) for key in tables}


def _pop(table: Any, dotted_key: str) -> Any:
    key, _, rest = dotted_key.partition(".")
    if not isinstance(table, dict):
        return None
    return _pop(table.get(key), rest) if rest else table.pop(key, None)
