"""A comparison's folder: a run folder for each arm and seed, and the table beside them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from factloom.errors import UserError
from factloom.run import claims
from factloom.run.folder import RunFiles, inside, read_record, write_record
from factloom.run.records import Comparison


@dataclass(frozen=True)
class ComparisonFiles:
    path: Path

    json = inside("comparison.json")
    markdown = inside("comparison.md")
    text = inside("comparison.txt")
    report = inside("report.html")

    def run(self, arm: str, seed: int) -> Path:
        return self.path / arm / f"seed-{seed}"

    def model(self) -> str | None:
        """The one that its runs started from, if it has any."""
        runs = map(RunFiles, sorted(self.path.glob("*/seed-*")))
        return next((run.read_manifest().model for run in runs if run.is_run()), None)

    def read(self) -> Comparison:
        comparison = read_record(self.json, Comparison)
        if not comparison.arms:
            raise UserError(f"The comparison in {self.path} is unfinished. Run its command again.")
        return comparison

    def require_available(self) -> None:
        """Refuse a folder that holds anything but a comparison."""
        if self.json.exists():
            read_record(self.json, Comparison)
        else:
            claims.require_unused(self.path)

    @contextmanager
    def claim(self, title: str) -> Iterator[None]:
        """Lock the folder, and mark it as ours with a table that has no arms yet."""
        with claims.exclusive(self.path):
            if not self.json.exists():
                write_record(self.json, Comparison(title=title, notes=[], arms={}))
            yield
