"""Read the small writer's examples. README.md gives their format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent / "examples"
_WORDINGS = 3


@dataclass
class Example:
    kind: str
    heading: str
    before: str
    text: str
    facts: dict[str, list[str]] = field(default_factory=dict)
    """The wordings for each answer."""

    def takes(self, answer: str, wordings: list[str]) -> bool:
        is_given = answer in self.text or answer in self.heading
        is_whole = len(wordings) == _WORDINGS and all([answer, *wordings])
        return is_given and is_whole and answer not in self.facts


def read_examples(folder: Path = FOLDER) -> list[Example]:
    return [each for file in sorted(folder.glob("*.txt")) for each in _examples_in(file)]


def _examples_in(file: Path) -> Iterator[Example]:
    kind, heading, last = file.stem.rpartition("-")[0], None, None
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), start=1):
        mark, _, rest = line.partition(" ")
        answer, *wordings = rest.split(" | ")
        if mark == "#":
            heading, last = rest, None
        elif mark == "T:" and heading:
            yield (last := Example(kind, heading, last.text if last else "", rest))
        elif mark == "=" and last and last.takes(answer, wordings):
            last.facts[answer] = wordings
        elif line:
            raise ValueError(f"Line {number} of {file} does not keep to the format: {line}")
