"""Measure how far answers can be trusted, on runs of `bench documents --keep-models`.

    python scripts/measure_answers.py OUT/*/default/seed-0 [--plain OTHER/*/default/seed-0]

Each run is asked its answerable questions, and as many that its documents do not answer, from
corpora/unanswerable.jsonl. Half of those name a subject of the documents. They are model-labelled,
and cover what the presets `cpu` and `cpu-tuning` take of the English kinds. Other runs are skipped.

`--plain` names runs on the same documents that were not taught to say "I don't know". They show
what that lesson costs an exported model. `--save FILE` keeps every answer, for reading.
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from transformers import AutoModelForCausalLM, AutoTokenizer

import factloom
from factloom.answering.predictor import attempt
from factloom.answering.shelf import open_shelf
from factloom.answering.terms import is_yes_or_no
from factloom.api.asking import format_to_ask
from factloom.data.refusals import UNSURE, is_refusal
from factloom.evaluation.intervals import mean_of_means
from factloom.evaluation.scores import RIGHT_OVER_F1, score_answer
from factloom.models.devices import find_device
from factloom.models.loading import open_model
from factloom.reports.tables import ABSENT, Table, measure_with_interval
from factloom.runs.folder import Run, RunFiles

UNANSWERABLE = Path(__file__).parent / "corpora/unanswerable.jsonl"
MODES = ("memory", "checked", "search")
RIVAL, EXPORTED, PLAIN = "untrained, search", "exported", "exported, plain"
HELD_RECALL = 80


@dataclass(frozen=True)
class Row:
    kind: str
    question: str
    answers: Sequence[str] = ()
    subject: str | None = None
    """Of a question that the documents do not answer: "named" or "unknown"."""
    said: str = ""
    given: str = ""
    confidence: float = 0.0
    source: str | None = None
    is_span: bool | None = None

    def f1(self, output: str) -> float:
        return score_answer(output, self.answers)["f1"]


def questions_of(run: Path) -> list[Row]:
    taught = RunFiles(run).read_taught()
    ids = {each.id for each in taught.documents}
    parts = defaultdict(list)
    for each in map(json.loads, UNANSWERABLE.read_text(encoding="utf-8").splitlines()):
        parts[each["kind"], each["half"]].append(each)
    own = next((part for part in parts.values() if {e["doc_id"] for e in part} <= ids), [])
    asked = [each for each in taught.questions if each.answerable]
    if not own or len(own) != len(asked):
        print(f"Skipping {run}: no questions were written for its documents.", file=sys.stderr)
        return []
    kind = own[0]["kind"]
    return [Row(kind, each.question, each.answers) for each in asked] + [
        Row(kind, each["question"], subject=each["subject"]) for each in own
    ]


def ask_in_modes(run: Path, rows: Sequence[Row]) -> Iterator[tuple[str, list[Row]]]:
    source, shelf = open_model(run), open_shelf(run)
    model, texts = source.load_to_ask(find_device()), [each.question for each in rows]
    documents = {each.id: each.text for each in RunFiles(run).read_taught().documents}
    calibration = Run(run).results.calibration
    for mode in MODES:
        answered = [
            replace(
                row,
                said=each.said.text,
                given=each.given.text,
                confidence=each.said.confidence,
                source=(found := each.given.source) and found.text,
                is_span=found and found.text in documents[found.doc_id],
            )
            for row, each in zip(
                rows, attempt(model, format_to_ask(source), texts, mode, shelf), strict=True
            )
        ]
        yield mode, answered
        if calibration:
            least = calibration[mode].threshold or 0.0
            withheld = {"given": UNSURE, "source": None, "is_span": None}
            kept = [e if e.confidence >= least else replace(e, **withheld) for e in answered]
            yield f"{mode}, suggested threshold", kept


def ask_rival(run: Path, rows: Sequence[Row]) -> list[Row]:
    """Its answers are taken from the run, or from the arm `search` beside it, if they are there."""
    rows, files = [each for each in rows if each.answers], RunFiles(run)
    arm = RunFiles(run.parents[1] / "search/seed-0")
    stored = {each.question: each.after for each in arm.read_answers()}
    stored |= {e.question: e.with_search for e in files.read_answers() if e.with_search is not None}
    if missing := [each.question for each in rows if each.question not in stored]:
        source = open_model(files.read_manifest().model)
        model = source.load_to_ask(find_device())
        attempts = attempt(model, format_to_ask(source), missing, "search", open_shelf(run))
        stored |= dict(zip(missing, (each.said.text for each in attempts), strict=True))
    return [replace(each, said=stored[each.question], given=stored[each.question]) for each in rows]


def ask_exported(run: Path, rows: Sequence[Row]) -> list[Row]:
    """With nothing of factloom but the folder that it exports."""
    with TemporaryDirectory() as scratch:
        folder = factloom.export(run, to=Path(scratch) / "model")
        tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        model = AutoModelForCausalLM.from_pretrained(folder).to(find_device())
        texts = []
        for start in range(0, len(rows), 16):
            chats = [[{"role": "user", "content": e.question}] for e in rows[start : start + 16]]
            prompts = tokenizer.apply_chat_template(
                chats, add_generation_prompt=True, padding=True, return_tensors="pt"
            ).to(model.device)
            written = model.generate(**prompts)[:, prompts["input_ids"].shape[1] :]
            texts += map(str.strip, tokenizer.batch_decode(written, skip_special_tokens=True))
    return [replace(row, said=text, given=text) for row, text in zip(rows, texts, strict=True)]


def mean(values: Sequence[float]) -> str:
    if not values:
        return ABSENT
    return f"{measure_with_interval(mean_of_means([np.array([values], float)]))} of {len(values)}"


def gap(these: Sequence[Row], those: Sequence[Row]) -> str:
    """In F1 without abstaining, question by question."""
    theirs = {(e.kind, e.question): e.f1(e.said) for e in those if e.answers}
    return mean(
        [e.f1(e.said) - theirs[key] for e in these if (key := (e.kind, e.question)) in theirs]
    )


def figures(rows: Sequence[Row], rival: Sequence[Row]) -> dict[str, str]:
    answerable = [each for each in rows if each.answers]
    given = [each for each in answerable if not is_refusal(each.given)]
    right = [each for each in given if each.f1(each.given) > RIGHT_OVER_F1]
    quoted = [each for each in right if each.source and not is_yes_or_no(each.answers[0])]

    def refused(*subjects: str) -> str:
        return mean([100 * is_refusal(each.given) for each in rows if each.subject in subjects])

    return {
        "Answered": mean([100 * (each in given) for each in answerable]),
        "Precision": mean([100 * (each in right) for each in given]),
        "Unanswerable refused": refused("named", "unknown"),
        "Named subjects": refused("named"),
        "Unknown subjects": refused("unknown"),
        "F1 without abstaining": mean([each.f1(each.said) for each in answerable]),
        "Lead over untrained search": gap(rows, rival),
        "Source holds the answer": mean(
            [100 * (score_answer(e.source, e.answers)["recall"] >= HELD_RECALL) for e in quoted]
        ),
        "Source is a real span": mean([100 * each.is_span for each in rows if each.source]),
    }


def table(title: str, by_label: dict[str, list[Row]], rival: Sequence[Row]) -> str:
    found = {label: figures(rows, rival) for label, rows in by_label.items()}
    header = [title, *next(iter(found.values()))]
    return Table(header, [[label, *each.values()] for label, each in found.items()]).markdown()


def main(runs: Sequence[Path], plain: Sequence[Path], save: Path | None) -> None:
    by_way: dict[str, list[Row]] = defaultdict(list)
    for run in runs:
        if rows := questions_of(run):
            for way, answered in ask_in_modes(run, rows):
                by_way[way] += answered
            by_way[RIVAL] += ask_rival(run, rows)
            by_way[EXPORTED] += ask_exported(run, rows)
    for run in plain:
        if rows := questions_of(run):
            by_way[PLAIN] += ask_exported(run, rows)
    if not by_way:
        sys.exit("None of these runs can be measured.")
    if save:
        lines = (json.dumps({"way": way, **asdict(e)}) for way in by_way for e in by_way[way])
        save.write_text("".join(f"{line}\n" for line in lines))

    print(table("All kinds, pooled", by_way, by_way[RIVAL]))
    for kind in dict.fromkeys(each.kind for each in by_way[RIVAL]):
        own = {mode: [each for each in by_way[mode] if each.kind == kind] for mode in MODES}
        print(table(kind, own, by_way[RIVAL]))
    if plain:
        print(f"Exported, F1 less that of the plain runs: {gap(by_way[EXPORTED], by_way[PLAIN])}")
    print("Brackets hold 95% intervals, which resample the questions.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--plain", nargs="+", type=Path, default=[])
    parser.add_argument("--save", type=Path)
    main(**vars(parser.parse_args()))
