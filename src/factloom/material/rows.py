"""An item as a line of material.jsonl, and back."""

import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from factloom.material.items import USER, Item, Kind
from factloom.run.migrations import migrate_row

_PROSE = ("passage", "restatement")


class _Row(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    kind: Kind
    question: str | None = None
    answer: str | None = None
    title: str | None = None
    text: str | None = None
    doc_id: str | None = None
    source: str | None = None
    by: str | None = None
    paraphrase: int = Field(0, ge=0)
    earlier: bool = False
    held_back: bool = False

    _migrate = model_validator(mode="before")(migrate_row)

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        pair, prose = ("question", "answer"), ("text", "doc_id")
        needed, unused = (prose, pair) if self.kind in _PROSE else (pair, ("text", "title"))
        for name in needed:
            if not (getattr(self, name) or "").strip():
                raise ValueError(f'a row of kind "{self.kind}" needs "{name}"')
        for name in unused:
            if getattr(self, name):
                raise ValueError(f'a row of kind "{self.kind}" has no use for "{name}"')
        if self.held_back and self.kind in _PROSE:
            raise ValueError(f"a {self.kind} cannot be held back")
        return self


def to_line(item: Item) -> str:
    """What people read comes first in the row."""
    row: dict[str, Any] = {"kind": item.kind}
    if item.kind == "passage" or item.title:
        row["title"] = item.title
    if item.kind in _PROSE:
        row["text"] = item.text
    else:
        row["question"], row["answer"] = item.question, item.answer
    row |= {"doc_id": item.doc_id, "source": item.source, "by": item.by}
    row |= {
        name: value
        for name in ("paraphrase", "earlier", "held_back")
        if (value := getattr(item, name))
    }
    return json.dumps(row, ensure_ascii=False) + "\n"


def from_line(line: str) -> Item:
    """Raise ValueError, with the reason in plain words, if the line is no item."""
    try:
        return _item(_Row.model_validate_json(line))
    except ValidationError as error:
        raise ValueError(_reason(error)) from None


def _item(row: _Row) -> Item:
    fields = row.model_dump(exclude_none=True)
    is_edited = row.kind == "passage" and row.text != row.source
    fields["by"] = USER if is_edited else row.by or USER
    return Item(**fields)


def _reason(error: ValidationError) -> str:
    problems = error.errors()
    first = next((each for each in problems if each["loc"] == ("kind",)), problems[0])
    key, message = ".".join(map(str, first["loc"])), first["msg"]
    reasons = {
        "json_invalid": "not valid JSON",
        "model_type": "not a JSON object",
        "missing": f'"{key}" is missing, so this is no row of material',
        "extra_forbidden": f'unknown key "{key}"',
        "value_error": message.removeprefix("Value error, "),
    }
    return reasons.get(first["type"], f'"{key}" {message.removeprefix("Input ")}')
