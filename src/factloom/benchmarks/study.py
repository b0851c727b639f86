"""What a comparison runs: arms by seeds, each on the budget of the arm it is held against."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import torch

from factloom.errors import UserError
from factloom.material.building import build_material
from factloom.material.items import Material
from factloom.material.writer import Writer
from factloom.model.generators.generator import TextGenerator
from factloom.model.loading import ModelSource
from factloom.pipeline.plan import Plan, make_plan
from factloom.read.corpus import Corpus
from factloom.read.files import PathLike
from factloom.reports.findings import Findings, Runs
from factloom.run.recipes import change
from factloom.run.settings import Recipe
from factloom.train.costs import exact_tokens, steps_for
from factloom.train.curriculum import stages_with_data

Equal = Literal["steps", "compute"]


@dataclass(frozen=True)
class Arm:
    recipe: Recipe
    against: str | None = None
    """The arm that sets this one's budget, and from which its paired difference is taken."""
    equal: Equal = "steps"
    start: str | None = None
    """The arm whose trained model this one goes on from. That training is done once."""
    seeds: int = 1
    published_em: float | None = None
    corpus: Callable[[int], Corpus] | None = None
    model: str | Mapping[int, str] | None = None
    """These two stand in for the study's. Each seed may have a model of its own."""
    narrow: Callable[[Material], Material] | None = None
    """Takes the part of the material that this arm trains on."""
    served: bool = False
    """Whether it is also tested in the mode `checked`, if it trains."""


@dataclass(frozen=True)
class Study:
    title: str
    corpus: Callable[[int], Corpus]
    """The corpus for a seed."""
    model: str
    arms: Mapping[str, Arm]
    """Every arm that the study knows, each after the one that it starts from."""
    chosen: Sequence[str]
    first_seed: int = 0
    floor: str | None = None
    """The one answer of the arm "floor", which uses no model."""
    notes: Sequence[str] = ()
    findings: Callable[[Runs], Findings] | None = None
    """Measures the finished runs, in place of scoring their answers."""
    material: PathLike | None = None
    """A file for every arm, in place of what each would prepare."""
    writer: Writer | None = None
    """For the arms that train on questions."""
    remarks: list[str] = field(default_factory=list)
    """On the material, once it is built."""
    judge: TextGenerator | None = None
    _prepared: dict[tuple[int, Writer | None], tuple[Corpus, Material]] = field(
        default_factory=dict
    )

    def runs(self) -> list[tuple[str, int]]:
        """The arm and seed of each run, a whole seed at a time, with the arms they start from."""
        counts = {name: self.arms[name].seeds for name in self.chosen}
        for name, arm in reversed(list(self.arms.items())):
            if name in counts and arm.start:
                counts[arm.start] = max(counts.get(arm.start, 0), counts[name])
        return [
            (name, self.first_seed + offset)
            for offset in range(max(counts.values(), default=0))
            for name in self.arms
            if offset < counts.get(name, 0)
        ]

    def inputs(self, name: str, seed: int) -> tuple[Corpus, Material]:
        """Arms and seeds that can share material do."""
        arm = self.arms[name]
        corpus = (arm.corpus or self.corpus)(seed)
        writer = self.writer if arm.recipe.reads_questions else None
        if (key := (id(corpus), writer)) not in self._prepared:
            items, remarks = build_material(corpus, writer, self.material)
            self.remarks.extend(remarks)
            self._prepared[key] = corpus, items
        _, material = self._prepared[key]
        return corpus, arm.narrow(material) if arm.narrow else material

    def plan(
        self,
        name: str,
        seed: int,
        source: ModelSource,
        device: torch.device,
        stored: Material | None = None,
    ) -> Plan:
        """A run that has begun is planned on the material that it `stored`."""
        arm = self.arms[name]
        corpus, material = self.inputs(name, seed)
        material = material if stored is None else stored
        recipe = arm.recipe
        if seed != self.first_seed:  # The probe costs about as much as the training.
            recipe = change(recipe, {"evaluation.probes": 0})
        plan = make_plan(recipe, corpus, material, source, device, seed)
        if not (plan.schedules and arm.against):
            return plan
        theirs = self.inputs(arm.against, seed)
        reference = make_plan(self.arms[arm.against].recipe, *theirs, source, device, seed)
        lengths = _matching_steps(plan, reference, arm.equal)
        if lengths == [schedule.steps for schedule in plan.schedules]:
            return plan
        matched = {
            f"stages.{number}.steps": steps
            for number, steps in zip(
                stages_with_data(recipe.stages, material), lengths, strict=True
            )
        }
        return make_plan(change(recipe, matched), corpus, material, source, device, seed)


def check_choices(equal: str | None, seeds: int | None) -> None:
    if equal not in ("steps", "compute", None):
        raise UserError(f'--equal is "steps" or "compute", not "{equal}".')
    if seeds is not None and seeds < 1:
        raise UserError(f"--seeds is how many seeds to run, so it is at least 1, not {seeds}.")


def _matching_steps(plan: Plan, reference: Plan, equal: Equal) -> list[int]:
    """Stretch all the stages alike until they cost what the reference does."""
    if equal == "steps":
        return [max(1, round(each.steps * reference.steps / plan.steps)) for each in plan.schedules]
    own = [exact_tokens(schedule) for schedule in plan.schedules]
    stretch = sum(map(exact_tokens, reference.schedules)) / sum(own)
    return [
        steps_for(each, tokens * stretch) for each, tokens in zip(plan.schedules, own, strict=True)
    ]
