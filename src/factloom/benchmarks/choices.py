"""What a caller chose for a benchmark. Each choice that is given overrules the preset."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from factloom.benchmarks.study import Equal
from factloom.console import Progress
from factloom.errors import UserError

P = TypeVar("P")


@dataclass(frozen=True)
class Choices:
    preset: str
    folder: Path
    arms: Sequence[str] | None = None
    seeds: int | None = None
    data: Sequence[str] = ()
    size: int | None = None
    model: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    equal: Equal | None = None
    keep_models: bool = False
    progress: Progress = field(default_factory=Progress)

    def preset_from(self, presets: Mapping[str, P]) -> P:
        require_known("preset", [self.preset], presets)
        return presets[self.preset]

    def arms_from(self, known: Collection[str], left_out: Collection[str] = ()) -> list[str]:
        arms = [name for name in known if name not in left_out] if self.arms is None else self.arms
        require_known("arm", arms or [""], known)
        return list(arms)

    def refuse(self, benchmark: str, **flags: object) -> None:
        """A choice that a benchmark cannot follow is not passed over."""
        for flag, value in flags.items():
            if value:
                raise UserError(f"bench {benchmark} has no use for --{flag}. Leave it out.")

    def notes(self) -> list[str]:
        changed = ", ".join(f"{key}={value}" for key, value in self.settings.items())
        smoke = "This preset only proves the wiring. Its scores mean nothing."
        return [smoke] * (self.preset == "smoke") + [f"Changed: {changed}."] * bool(changed)


def require_known(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UserError(f'Unknown {kind} "{name}". Choose from: {", ".join(known)}.')
