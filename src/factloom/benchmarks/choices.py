"""What a caller chose for a benchmark. Each choice that is given overrules the preset."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from factloom.benchmarks.comparing import run_study
from factloom.benchmarks.study import Arm, Equal, Study
from factloom.console import Progress
from factloom.errors import UserError
from factloom.model.tiny import write_tiny_model
from factloom.read.corpus import Document
from factloom.reports.comparison_page import write_comparison
from factloom.reports.findings import Findings
from factloom.run import atomic
from factloom.run.comparisons import ComparisonFiles
from factloom.run.recipes import change
from factloom.run.records import Comparison

P = TypeVar("P")

NEVER_RUN = "This preset holds the paper's model and settings. We have not yet run it at full size."
NEVER_TUNED = "This preset has not yet run on a GPU, and its learning rates are not tuned."
_PROMPT_TOKENS = 2048


@dataclass(frozen=True)
class Choices:
    preset: str
    folder: Path
    arms: Sequence[str] | None = None
    seeds: int | None = None
    first_seed: int = 0
    data: Sequence[str] = ()
    size: int | None = None
    model: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    equal: Equal | None = None
    keep_models: bool = False
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        if self.size is not None and self.size < 1:
            raise UserError(f"--size is at least 1, not {self.size}.")
        if self.first_seed < 0:
            raise UserError(f"--first-seed is at least 0, not {self.first_seed}.")

    def preset_from(self, presets: Mapping[str, P]) -> P:
        require_known("preset", [self.preset], presets)
        return presets[self.preset]

    def arms_from(self, known: Collection[str], left_out: Collection[str] = ()) -> list[str]:
        """Those that are `left_out` run only when they are named."""
        arms = [name for name in known if name not in left_out] if self.arms is None else self.arms
        require_known("arm", arms or [""], known)
        return list(arms)

    def refuse(self, benchmark: str, *flags: str) -> None:
        """A choice that a benchmark cannot follow is not passed over."""
        given = vars(self) | {"role": self.roles, "set": self.settings}
        for flag in flags:
            if given[flag.replace("-", "_")]:
                raise UserError(f"bench {benchmark} has no use for --{flag}. Leave it out.")

    def overrule(self, arm: Arm) -> Arm:
        recipe = change(arm.recipe, self.settings)
        seeds, equal = self.seeds or arm.seeds, self.equal or arm.equal
        return replace(arm, recipe=recipe, seeds=seeds, equal=equal)

    def model_for(self, usual: str | None, documents: Iterable[Document]) -> str:
        """A preset that names no model gets a tiny one with random weights."""
        if named := self.model or usual:
            return named
        path, texts = self.folder / "tiny-model", [each.text for each in documents]
        with self.claim_folder():
            if not path.exists():
                # An open-book prompt holds a whole document, and a token is at least a byte.
                context = _PROMPT_TOKENS + max(len(text.encode()) for text in texts)
                with atomic.replacing(path) as partial:
                    write_tiny_model(partial, texts, max_position_embeddings=context)
        return str(path)

    @contextmanager
    def claim_folder(self) -> Iterator[ComparisonFiles]:
        files = ComparisonFiles(self.folder)
        files.require_available()
        with files.claim("A benchmark"):
            yield files

    def run(self, study: Study) -> Comparison:
        title, notes = self._heading(study.title, study.notes)
        study = replace(study, title=title, notes=notes, first_seed=self.first_seed)
        return run_study(study, self.folder, self.progress, keep_models=self.keep_models)

    def publish(self, title: str, notes: Sequence[str], findings: Findings) -> Comparison:
        """Write the table of a benchmark that makes no run folders."""
        comparison = findings.comparison(*self._heading(title, notes), runs={})
        with self.claim_folder() as files:
            write_comparison(files, comparison)
        return comparison

    def _heading(self, title: str, notes: Sequence[str]) -> tuple[str, list[str]]:
        notes = list(notes)
        if self.preset.endswith("smoke"):
            notes.append("This preset only proves the wiring. Its scores mean nothing.")
        if changed := ", ".join(f"{key}={value}" for key, value in self.settings.items()):
            notes.append(f"Changed: {changed}.")
        return f"{title}, {self.preset} preset", notes


def require_known(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UserError(f'Unknown {kind} "{name}". Choose from: {", ".join(known)}.')
