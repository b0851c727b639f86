"""Measure how far answers can be trusted, on runs of `bench documents --keep-models`.

    python scripts/measure_answers.py OUT/*/default/seed-0 [--replies FILE] [--save FILE]

Each run is asked its answerable questions, and as many that its documents do not answer, from
corpora/unanswerable.jsonl. Half of those name a subject of the documents. They are model-labelled,
and cover what the presets `cpu` and `cpu-tuning` take of the English kinds. Other runs are skipped.

The cost of refusing is found by asking the exported model again, with the first token of "I don't
know" banned. That shows the F1 that its refusals give up, and not what learning them did to it.

`--replies` keeps what the models said, so that a second call asks only what is new. `--save` writes
every answer with its source, for reading.
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from transformers import AutoModelForCausalLM, AutoTokenizer

import factloom
from factloom import Answer
from factloom.answer import modes
from factloom.answer.modes import Attempt, Reply
from factloom.answer.predictor import answer_questions
from factloom.answer.shelf import Shelf, open_shelf
from factloom.answer.terms import is_yes_or_no
from factloom.api.asking import format_to_ask
from factloom.data.refusals import UNSURE, is_refusal
from factloom.evaluation.intervals import mean_of_means
from factloom.evaluation.scores import RIGHT_OVER_F1, score_answer
from factloom.models.devices import find_device
from factloom.models.loading import open_model
from factloom.reports.tables import ABSENT, Table, measure_with_interval
from factloom.run.folder import Run, RunFiles
from factloom.run.records import Mode

UNANSWERABLE = Path(__file__).parent / "corpora/unanswerable.jsonl"
MODES = ("memory", "checked", "search")
RIVAL, EXPORTED, FORCED = "rival", "exported", "exported, refusal banned"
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


class Replies:
    """What each model said to each prompt. With a file, that is kept, and never asked again."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._said = path, {}
        if path and path.exists():
            for *key, text, confidence in map(json.loads, path.read_text().splitlines()):
                self._said[tuple(key)] = Answer(text, confidence)

    def kept(self, name: str, reply: Reply) -> Reply:
        def reply_once(questions: Sequence[str], readings: Sequence[str | None]) -> list[Answer]:
            keys = [(name, *each) for each in zip(questions, readings, strict=True)]
            if new := [key for key in dict.fromkeys(keys) if key not in self._said]:
                said = reply([key[1] for key in new], [key[2] for key in new])
                self._said |= zip(new, said, strict=True)
                self._write(new)
            return [self._said[key] for key in keys]

        return reply_once

    def _write(self, keys: Sequence[tuple]) -> None:
        if self._path:
            with self._path.open("a") as file:
                for key in keys:
                    said = self._said[key]
                    print(json.dumps([*key, said.text, said.confidence]), file=file)


def asker(
    model: Path | str, name: str, shelf: Shelf, replies: Replies
) -> Callable[[Sequence[str], Mode], list[Attempt]]:
    """The model is loaded only if it has something new to answer."""
    source = open_model(model)
    asking, load = format_to_ask(source), cache(lambda: source.load_to_ask(find_device()))
    reply = replies.kept(name, lambda *asked: answer_questions(load(), asking, *asked))

    def ask(questions: Sequence[str], mode: Mode) -> list[Attempt]:
        if mode == "search":
            return modes.by_search(questions, shelf)
        if mode == "checked":
            return modes.checked(reply, questions, shelf)
        return modes.from_memory(reply, questions)

    return ask


def name_of(run: Path) -> str:
    """By its weights, so that a run which is trained again is asked again."""
    return sha256((Run(run).model_path / "factloom.sha256").read_bytes()).hexdigest()[:16]


def ask_in_modes(
    run: Path, rows: Sequence[Row], replies: Replies
) -> Iterator[tuple[str, list[Row]]]:
    ask = asker(run, name_of(run), open_shelf(run), replies)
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
            for row, each in zip(rows, ask([e.question for e in rows], mode), strict=True)
        ]
        yield mode, answered
        if calibration:
            least = calibration[mode].threshold or 0.0
            withheld = {"given": UNSURE, "source": None, "is_span": None}
            kept = [e if e.confidence >= least else replace(e, **withheld) for e in answered]
            yield f"{mode}, suggested threshold", kept


def ask_rival(run: Path, rows: Sequence[Row]) -> list[Row]:
    find = open_shelf(run).search.find
    return [with_text(e, find(e.question).guess(e.question).text) for e in rows if e.answers]


def ask_exported(
    run: Path, rows: Sequence[Row], replies: Replies
) -> Iterator[tuple[str, list[Row]]]:
    """As it is, and then with each refusal of an answerable question forced to be an answer."""
    with TemporaryDirectory() as scratch:
        export = cache(lambda: factloom.export(run, to=Path(scratch) / "model"))

        def ask(way: str, asked: Sequence[Row]) -> list[Row]:
            reply = replies.kept(
                f"{name_of(run)}, {way}", lambda texts, _: generate(export(), texts, way == FORCED)
            )
            said = reply([each.question for each in asked], [None] * len(asked))
            return [with_text(row, each.text) for row, each in zip(asked, said, strict=True)]

        free = ask(EXPORTED, rows)
        yield EXPORTED, free
        answerable = [each for each in free if each.answers]
        forced = ask(FORCED, [each for each in answerable if is_refusal(each.said)])
        yield FORCED, [each for each in answerable if not is_refusal(each.said)] + forced


def generate(folder: Path, questions: Sequence[str], forced: bool) -> list[Answer]:
    """With nothing of factloom but the folder that it exports."""
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(folder).to(find_device())
    openings = tokenizer([UNSURE, f" {UNSURE}"], add_special_tokens=False)["input_ids"]
    banned = {"begin_suppress_tokens": [each[0] for each in openings]} if forced else {}
    texts = []
    for start in range(0, len(questions), 16):
        chats = [[{"role": "user", "content": each}] for each in questions[start : start + 16]]
        prompts = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(model.device)
        written = model.generate(**prompts, **banned)[:, prompts["input_ids"].shape[1] :]
        texts += tokenizer.batch_decode(written, skip_special_tokens=True)
    return [Answer(each.strip(), 0.0) for each in texts]


def with_text(row: Row, text: str) -> Row:
    return replace(row, said=text, given=text)


def mean(values: Sequence[float]) -> str:
    if not values:
        return ABSENT
    return f"{measure_with_interval(mean_of_means([np.array([values], float)]))} of {len(values)}"


def gap(these: Sequence[Row], those: Sequence[Row]) -> str:
    """In F1 without abstaining, question by question."""
    theirs = {(each.kind, each.question): each.said for each in those}
    return mean([e.f1(e.said) - e.f1(theirs[e.kind, e.question]) for e in these if e.answers])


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
        "Lead over the rival": gap(rows, rival),
        "Source holds the answer": mean(
            [100 * (score_answer(e.source, e.answers)["recall"] >= HELD_RECALL) for e in quoted]
        ),
        "Source is a real span": mean([100 * each.is_span for each in rows if each.source]),
    }


def table(title: str, by_label: dict[str, list[Row]], rival: Sequence[Row]) -> str:
    found = {label: figures(rows, rival) for label, rows in by_label.items()}
    header = [title, *next(iter(found.values()))]
    return Table(header, [[label, *each.values()] for label, each in found.items()]).markdown()


def main(runs: Sequence[Path], replies: Replies, save: Path | None) -> None:
    by_way: dict[str, list[Row]] = defaultdict(list)
    for run in runs:
        if rows := questions_of(run):
            for way, answered in [
                *ask_in_modes(run, rows, replies),
                *ask_exported(run, rows, replies),
            ]:
                by_way[way] += answered
            by_way[RIVAL] += ask_rival(run, rows)
    if not by_way:
        sys.exit("None of these runs can be measured.")
    if save:
        lines = (json.dumps({"way": way, **asdict(e)}) for way in by_way for e in by_way[way])
        save.write_text("".join(f"{line}\n" for line in lines))

    print(table("All kinds, pooled", by_way, by_way[RIVAL]))
    for kind in dict.fromkeys(each.kind for each in by_way[RIVAL]):
        own = {mode: [each for each in by_way[mode] if each.kind == kind] for mode in MODES}
        print(table(kind, own, by_way[RIVAL]))
    print(f"F1 that the exported model's refusals cost: {gap(by_way[FORCED], by_way[EXPORTED])}")
    print("Brackets hold 95% intervals, which resample the questions.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--replies", type=Path)
    parser.add_argument("--save", type=Path)
    options = parser.parse_args()
    main(options.runs, Replies(options.replies), options.save)
