"""The presets and arms of `bench crossmode`."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from factloom.benchmarks.choices import Choices
from factloom.benchmarks.comparing import run_study
from factloom.benchmarks.crossmode.findings import judge
from factloom.benchmarks.crossmode.knowledge import ALPHABET, Design, Streams, make_corpus
from factloom.benchmarks.crossmode.modes import Mode, open_modes, tokenised
from factloom.benchmarks.presets import paper_evaluation, plain_recipe, plain_stage
from factloom.benchmarks.study import Arm, Study
from factloom.model.loading import open_model
from factloom.model.tiny import fit_tokenizer, write_untrained_model
from factloom.run import atomic
from factloom.run.comparisons import ComparisonFiles
from factloom.run.recipes import change
from factloom.run.records import Comparison
from factloom.run.settings import Cascade, Recipe
from factloom.train.methods.cascade import doubling

_SHORTEST_WINDOW = 8
_PASS_TOKENS = 16_384
_TEXTS_FOR_THE_TOKENIZER = 5000
RATIOS = {"rewrite": 1, "rewrite-2": 2, "rewrite-4": 4, "rewrite-8": 8}


@dataclass(frozen=True)
class Preset:
    design: Design
    vocabulary: int
    width: int
    layers: int
    batch: int
    """Blocks in a step of `direct`. An arm that reads each block more often takes fewer."""
    epochs: float
    """Of `direct`."""
    learning_rate: float
    seeds: int
    tuned: Mapping[str, float] = field(default_factory=dict)
    """The arms that take another rate. scripts/tune_crossmode.py searches for one."""
    data: Sequence[str] = ()
    notes: Sequence[str] = ()
    earlier: "Preset | None" = None
    """What the name meant in an earlier release, whose model had another width."""

    def shape(self) -> dict[str, Any]:
        heads = max(2, self.width // 64)
        return {
            "hidden_size": self.width,
            "intermediate_size": 3 * self.width,
            "num_hidden_layers": self.layers,
            "num_attention_heads": heads,
            "num_key_value_heads": heads,
        }


_NARROW_CPU = Preset(
    Design(block=64, blocks=4500, pieces=8, piece_lengths=(8, 32), repeats=360, contexts=16),
    vocabulary=512,
    width=64,
    layers=2,
    batch=64,
    epochs=17,
    learning_rate=1.5e-2,
    seeds=3,
)
PRESETS = {
    "smoke": Preset(Design(16, 24, 2, (8, 10), 4, 2), 300, 16, 1, 8, 0.5, 3e-3, seeds=1),
    "cpu": replace(
        _NARROW_CPU,
        width=128,
        learning_rate=5e-3,
        tuned={"direct": 1.5e-2, "direct-overlap": 1.5e-2},
        earlier=_NARROW_CPU,
    ),
    "gpu": Preset(
        Design(block=256, blocks=8000, pieces=16, piece_lengths=(8, 128), repeats=240, contexts=16),
        vocabulary=4096,
        width=256,
        layers=4,
        batch=128,
        epochs=12,
        learning_rate=2e-3,
        seeds=3,
        notes=["This preset has not yet run on a GPU, and its learning rate is not tuned."],
    ),
    "paper": Preset(
        Design(
            block=1024, blocks=420_000, pieces=32, piece_lengths=(8, 512), repeats=8192, contexts=16
        ),
        vocabulary=50_000,
        width=768,
        layers=12,
        batch=1024,
        epochs=16,
        learning_rate=6e-4,
        seeds=5,
        data=["wikimedia/wikipedia:20231101.en", "roneneldan/TinyStories"],
        notes=["This preset has the poster's sizes. We have not yet run it."],
    ),
}


def run_crossmode(choices: Choices) -> Comparison:
    choices.refuse("crossmode", model=choices.model, role=choices.roles, equal=choices.equal)
    study = make_study(_as_begun(choices.preset_from(PRESETS), choices.folder), choices)
    return run_study(study, choices.folder, choices.progress, keep_models=choices.keep_models)


def make_study(preset: Preset, choices: Choices, first_seed: int = 0) -> Study:
    design = preset.design if choices.size is None else replace(preset.design, blocks=choices.size)
    modes = open_modes(choices.data or preset.data)
    steps = max(1, round(preset.epochs * len(modes) * design.blocks / preset.batch))
    recipes = {
        name: change(each, choices.settings) for name, each in _recipes(preset, steps).items()
    }
    chosen = choices.arms_from(recipes)
    seeds = choices.seeds or preset.seeds
    numbers = range(first_seed, first_seed + seeds)
    streams, first_id, models = _prepare(modes, preset, design, numbers, choices.folder)
    corpus = cache(partial(make_corpus, streams, design, first_id))
    repeated = recipes if choices.seeds else ("direct", "rewrite", "cascade")
    notes = [
        f"Modes: {', '.join(streams)}. Each has {design.blocks:,} blocks of {design.block:,} "
        f"tokens, and {design.pieces} pieces that stand in {design.repeats:,} blocks each.",
        "Every arm trains on the same number of tokens.",
    ]
    if not (choices.data or preset.data):
        notes.append("No --data was given, so the two modes are generated text, not real text.")
    return Study(
        title=f"Knowledge across modes, {choices.preset} preset",
        corpus=partial(corpus, ratio=None),
        model=f"a Llama of width {preset.width} and depth {preset.layers}, from scratch",
        model_of_seed=lambda seed: str(models[seed]),
        arms={
            name: Arm(
                recipe,
                seeds=seeds if name in repeated else 1,
                corpus=partial(corpus, ratio=RATIOS.get(name)),
            )
            for name, recipe in recipes.items()
        },
        chosen=chosen,
        first_seed=first_seed,
        notes=[*notes, *choices.notes(), *preset.notes],
        findings=partial(judge, list(streams), RATIOS),
    )


def _as_begun(preset: Preset, folder: Path) -> Preset:
    """A comparison goes on with the model and rates that it began with, new arms included."""
    widths = (open_model(path).width for path in folder.glob("prepared-*/untrained-*"))
    if preset.earlier is None or preset.earlier.width not in widths:
        return preset
    note = (
        "This folder was begun with an earlier release's model and learning rate, and keeps them. "
        "A new --out gets today's."
    )
    return replace(preset.earlier, notes=[*preset.earlier.notes, note])


def _recipes(preset: Preset, steps: int) -> Mapping[str, Recipe]:
    """Every arm has the same number of tokens, in steps of about the same size."""
    block = preset.design.block

    def recipe(cascade: Cascade) -> Recipe:
        passes = len(doubling(cascade.shortest, block)) * (2 if cascade.overlap else 1)
        batch = max(1, round(preset.batch / passes))
        own_steps = round(steps * preset.batch / (batch * passes))
        stage = plain_stage(
            steps=own_steps,
            batch_size=batch,
            learning_rate=preset.learning_rate,
        )
        return plain_recipe(
            stage,
            cpu_bf16=False,
            window=block,
            micro_batch_tokens=_PASS_TOKENS,
            cascade=cascade,
            evaluation=paper_evaluation(),
        )

    direct = recipe(Cascade(form="shared", shortest=block, overlap=False))
    recipes = {
        "direct": direct,
        "direct-overlap": recipe(Cascade(form="shared", shortest=block)),
        **dict.fromkeys(RATIOS, direct),
        "cascade": recipe(Cascade(form="shared", shortest=_SHORTEST_WINDOW)),
        "cascade-tiled": recipe(Cascade(form="shared", shortest=_SHORTEST_WINDOW, overlap=False)),
        "original": recipe(Cascade(form="original", shortest=_SHORTEST_WINDOW)),
        "original-tiled": recipe(
            Cascade(form="original", shortest=_SHORTEST_WINDOW, overlap=False)
        ),
    }
    return recipes | {
        name: change(recipes[name], {"learning_rate": rate}) for name, rate in preset.tuned.items()
    }


def _prepare(
    modes: Sequence[Mode], preset: Preset, design: Design, seeds: range, folder: Path
) -> tuple[Streams, int, dict[int, Path]]:
    """Return each mode's tokens, the first id that they never use, and a model for each seed."""
    files = ComparisonFiles(folder)
    files.require_available()
    samples = (islice(mode.texts(), _TEXTS_FOR_THE_TOKENIZER) for mode in modes)
    tokenizer = fit_tokenizer(list(chain.from_iterable(samples)), preset.vocabulary)
    inputs = [mode.identity for mode in modes], design, preset.vocabulary, preset.shape()
    prepared = folder / f"prepared-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]}"
    models = {seed: prepared / f"untrained-{seed}" for seed in seeds}
    with files.claim("Knowledge across modes"):
        prepared.mkdir(exist_ok=True)
        streams = {
            mode.name: tokenised(mode, tokenizer, design.stream_tokens, prepared / f"mode-{n}.bin")
            for n, mode in enumerate(modes)
        }
        shape = preset.shape() | {"vocab_size": len(tokenizer) + ALPHABET}
        for seed, path in models.items():
            if not path.exists():
                with atomic.replacing(path) as partial_path:
                    write_untrained_model(partial_path, tokenizer, "llama", seed, **shape)
    return streams, len(tokenizer), models
