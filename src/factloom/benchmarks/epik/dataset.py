"""The benchmark's data: generated, or in the authors' folder format."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import product
from pathlib import Path
from random import Random

from factloom.benchmarks.epik.names import draw_names
from factloom.benchmarks.epik.tasks import TASKS
from factloom.errors import UserError
from factloom.read.corpus import Document
from factloom.read.files import read_text
from factloom.read.tables.rows import Row

_WHOLE, _SEGMENTS = "unsegmented_documents", "segmented_documents"
_EXAMPLES, _QUESTIONS = "qa_examples.csv", "eval_questions.csv"


@dataclass(frozen=True)
class Asked:
    part: str
    """val, test, or example."""
    story: str
    task: int
    question: str
    answer: str


@dataclass(frozen=True)
class Dataset:
    stories: Sequence[Document]
    segments: Sequence[Document]
    """A segment's id is its story's, then "part" and a number."""
    examples: Sequence[Asked]
    questions: Sequence[Asked]


def generate(
    tasks: Sequence[int], stories: int, examples: int, seed: int, *, examples_are_told: bool = False
) -> Dataset:
    """For each task: that many stories to validate, as many to test, and examples about others."""
    rng = Random(f"epik/{seed}")
    parts = ["val"] * stories + ["test"] * stories + ["example"] * examples
    wanted = list(product(tasks, parts))
    whole: list[Document] = []
    segments, asked = [], []
    for (task, part), who in zip(wanted, draw_names(len(wanted), rng), strict=True):
        tale, story = TASKS[task](rng, who), f"{len(whole):04d}"
        title, size = f"[Task {task}] About {who}", len(tale.sentences)
        reply = filter(None, [*tale.sentences, tale.reasoning, f"The answer is {tale.answer}."])
        about, question = "" if part == "example" else story, f"[Task {task}] {tale.question}"
        asked.append(Asked(part, about, task, question, " ".join(reply)))
        if about or examples_are_told:
            whole.append(Document(" ".join(tale.sentences), title, story))
            segments += [
                Document(sentence, f"{title}, Part {n + 1}/{size}", f"{story}part{n:02d}")
                for n, sentence in enumerate(tale.sentences)
            ]
    return Dataset(
        whole, segments, [a for a in asked if not a.story], [a for a in asked if a.story]
    )


def write_folder(dataset: Dataset, folder: Path) -> None:
    for name, documents in ((_WHOLE, dataset.stories), (_SEGMENTS, dataset.segments)):
        (folder / name).mkdir(parents=True)
        for each in documents:
            (folder / name / f"{each.id}.txt").write_text(f"{each.title}\n{each.text}", "utf-8")
    header = ("set", "story id", "task", "question", "answer")
    for name, rows, skipped in (
        (_EXAMPLES, dataset.examples, 2),
        (_QUESTIONS, dataset.questions, 0),
    ):
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            lines = (header, *map(astuple, rows))
            csv.writer(file, delimiter="|").writerows(line[skipped:] for line in lines)


def read_folder(folder: Path) -> Dataset:
    def asked(row: Row, part: str, story: str) -> Asked:
        return Asked(part, story, task_of(row), row.required("question"), row.required("answer"))

    examples = [asked(row, "example", "") for row in read_bars(folder / _EXAMPLES)]
    rows = read_bars(folder / _QUESTIONS)
    questions = [asked(row, part_of(row), row.required("story id")) for row in rows]
    return Dataset(_documents(folder / _WHOLE), _documents(folder / _SEGMENTS), examples, questions)


def read_bars(path: Path) -> Iterator[Row]:
    """Read a table whose cells are parted by "|"."""
    reader = csv.DictReader(io.StringIO(read_text(path)), delimiter="|")
    for cells in reader:
        if None in cells:
            raise UserError(f"{path}, line {reader.line_num}: more cells than columns. Mend it.")
        yield Row(path, reader.line_num, dict(cells))


def task_of(row: Row) -> int:
    task = row.required("task")
    if not task.isdecimal():
        raise row.error(f'"task" must be a number, not "{task}".')
    return int(task)


def part_of(row: Row, known: Sequence[str] = ("val", "test")) -> str:
    part = row.required("set")
    if part not in known:
        raise row.error(f'"set" must be {" or ".join(known)}, not "{part}".')
    return part


def _documents(folder: Path) -> list[Document]:
    parted = {
        path: read_text(path).strip().partition("\n") for path in sorted(folder.glob("*.txt"))
    }
    if not parted:
        raise UserError(f"{folder} holds no .txt files. Give the decrypted data folder.")
    if bare := next((path for path, (_, _, text) in parted.items() if not text), None):
        raise UserError(f"{bare} has no text under its title line. Mend it.")
    return [Document(text, title, path.stem) for path, (title, _, text) in parted.items()]
