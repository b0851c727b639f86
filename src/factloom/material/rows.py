"""An item as a line of material.jsonl, and back."""

import hashlib
import json
from random import Random
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from factloom.material.items import USER, Item, Kind
from factloom.material.rules.facts import Fact
from factloom.material.rules.rough_questions import word_drill
from factloom.material.rules.slots import Slot

_SLOT, _FACT = TypeAdapter(Slot), TypeAdapter(Fact)
_PROSE = ("passage", "restatement")


class _StoredDrill(BaseModel):
    """Earlier releases also stored a `style`, which is passed over."""

    parts: dict[str, Any]
    seal: str
    """A digest of the parts and of the wording shown. It no longer matches once a user edits."""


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
    drill: _StoredDrill | None = None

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
    """What people read comes first in the row. A drill shows one of its wordings."""
    row: dict[str, Any] = {"kind": item.kind}
    if item.kind == "passage" or item.title:
        row["title"] = item.title
    if item.kind in _PROSE:
        row["text"] = item.text
    else:
        row["question"], row["answer"] = shown_pair(item)
    row |= {"doc_id": item.doc_id, "source": item.source, "by": item.by}
    row |= {
        name: value
        for name in ("paraphrase", "earlier", "held_back")
        if (value := getattr(item, name))
    }
    if drill := item.drill:
        parts = (
            _SLOT.dump_python(drill, exclude_defaults=True)
            if isinstance(drill, Slot)
            else _FACT.dump_python(drill)
        )
        seal = _seal(row["question"], row["answer"], parts)
        row["drill"] = {"parts": parts, "seal": seal}
    return json.dumps(row, ensure_ascii=False) + "\n"


def shown_pair(item: Item) -> tuple[str, str]:
    if item.drill is None:
        return item.question, item.answer
    return word_drill(item.drill, Random(item.source))


def from_line(line: str) -> Item:
    """Raise ValueError, with the reason in plain words, if the line is no item."""
    try:
        return _item(_Row.model_validate_json(line))
    except ValidationError as error:
        raise ValueError(_reason(error)) from None


def _item(row: _Row) -> Item:
    question, answer, stored = row.question or "", row.answer or "", row.drill
    common: dict[str, Any] = {"paraphrase": row.paraphrase, "earlier": row.earlier}
    common |= {"doc_id": row.doc_id, "source": row.source or "", "by": row.by or USER}
    common["held_back"] = row.held_back
    if (
        stored
        and row.kind == "question"
        and not row.held_back
        and stored.seal == _seal(question, answer, stored.parts)
    ):
        drill = (_SLOT if "role" in stored.parts else _FACT).validate_python(stored.parts)
        return Item(row.kind, drill=drill, **common)
    if stored or (row.kind == "passage" and row.text != row.source):
        common["by"] = USER
    text = row.text or ""
    return Item(row.kind, title=row.title, text=text, question=question, answer=answer, **common)


def _seal(question: str, answer: str, parts: dict[str, Any]) -> str:
    sealed = json.dumps([question, answer, parts], sort_keys=True)
    return hashlib.sha256(sealed.encode()).hexdigest()[:8]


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
