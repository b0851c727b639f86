"""The presets and arms of `bench crossmode`."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, islice
from typing import Any

from factloom.benchmarks.choices import NEVER_RUN, NEVER_TUNED, Choices
from factloom.benchmarks.crossmode.findings import find
from factloom.benchmarks.crossmode.knowledge import ALPHABET, Design, Streams, make_corpus
from factloom.benchmarks.crossmode.modes import Mode, open_modes, tokenised
from factloom.benchmarks.recipes import paper_evaluation, plain_recipe, plain_stage
from factloom.benchmarks.study import Arm, Study
from factloom.model.tiny import fit_tokenizer, write_untrained_model
from factloom.run import atomic
from factloom.run.records import Comparison
from factloom.run.settings import Cascade
from factloom.train.methods.cascade import doubling

_PASS_TOKENS = 65_536
_TEXTS_FOR_THE_TOKENIZER = 5000
RATIOS = {"rewrite": 1, "rewrite-2": 2, "rewrite-4": 4, "rewrite-8": 8}
_WINDOWS: Mapping[str, dict[str, Any]] = {
    "direct": {"overlap": False},
    "direct-overlap": {},
    **{name: {"overlap": False} for name in RATIOS},
    "cascade": {"shortest": 8},
    "cascade-tiled": {"shortest": 8, "overlap": False},
    "original": {"shortest": 8, "form": "original"},
    "original-tiled": {"shortest": 8, "form": "original", "overlap": False},
}
"""How each arm differs from one model that reads overlapping windows of a whole block."""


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
    """The arms that take another rate."""
    data: Sequence[str] = ()
    notes: Sequence[str] = ()

    def shape(self) -> dict[str, Any]:
        heads = max(2, self.width // 64)
        return {
            "hidden_size": self.width,
            "intermediate_size": 3 * self.width,
            "num_hidden_layers": self.layers,
            "num_attention_heads": heads,
            "num_key_value_heads": heads,
        }


PRESETS = {
    "smoke": Preset(Design(16, 24, 2, (8, 10), 4, 2), 300, 16, 1, 8, 0.5, 3e-3, seeds=1),
    "cpu": Preset(
        Design(block=64, blocks=4500, pieces=8, piece_lengths=(8, 32), repeats=360, contexts=16),
        vocabulary=512,
        width=128,
        layers=2,
        batch=64,
        epochs=17,
        learning_rate=5e-3,
        seeds=3,
        tuned={"direct": 1.5e-2, "direct-overlap": 1.5e-2},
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
        notes=[NEVER_TUNED],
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
        notes=[NEVER_RUN],
    ),
}


def run_crossmode(choices: Choices) -> Comparison:
    choices.refuse("crossmode", "model", "role", "equal")
    preset = choices.preset_from(PRESETS)
    design = replace(preset.design, blocks=choices.size or preset.design.blocks)
    modes = open_modes(choices.data or preset.data)
    steps = max(1, round(preset.epochs * len(modes) * design.blocks / preset.batch))
    arms = {name: choices.overrule(_arm(name, preset, steps)) for name in _WINDOWS}
    chosen = choices.arms_from(arms)
    streams, first_id, models = _prepare(modes, preset, design, choices)
    corpus = cache(partial(make_corpus, streams, design, first_id))
    notes = [
        f"Modes: {', '.join(streams)}. Each has {design.blocks:,} blocks of {design.block:,} "
        f"tokens, and {design.pieces} pieces that stand in {design.repeats:,} blocks each.",
        "Every arm trains on the same number of tokens.",
        *preset.notes,
    ]
    if not (choices.data or preset.data):
        notes.append("No --data was given, so the two modes are generated text, not real text.")
    study = Study(
        title="Knowledge across modes",
        corpus=partial(corpus, ratio=None),
        model=f"a Llama of width {preset.width} and depth {preset.layers}, from scratch",
        arms={
            name: replace(arm, corpus=partial(corpus, ratio=RATIOS.get(name)), model=models)
            for name, arm in arms.items()
        },
        chosen=chosen,
        notes=notes,
        findings=partial(find, list(streams), RATIOS),
    )
    return choices.run(study)


def _arm(name: str, preset: Preset, steps: int) -> Arm:
    """Every arm has the tokens of `steps` of `direct`, in steps of about the same size."""
    block = preset.design.block
    cascade = Cascade.model_validate({"form": "shared", "shortest": block} | _WINDOWS[name])
    passes = len(doubling(cascade.shortest, block)) * (2 if cascade.overlap else 1)
    batch = max(1, round(preset.batch / passes))
    stage = plain_stage(
        steps=round(steps * preset.batch / (batch * passes)),
        batch_size=batch,
        learning_rate=preset.tuned.get(name, preset.learning_rate),
    )
    recipe = plain_recipe(
        stage,
        cpu_bf16=False,
        window=block,
        micro_batch_tokens=_PASS_TOKENS,
        cascade=cascade,
        evaluation=paper_evaluation(),
    )
    return Arm(recipe, seeds=preset.seeds if name in ("direct", "rewrite", "cascade") else 1)


def _prepare(
    modes: Sequence[Mode], preset: Preset, design: Design, choices: Choices
) -> tuple[Streams, int, dict[int, str]]:
    """Return each mode's tokens, the first id that they never use, and a model for each seed."""
    samples = (islice(mode.texts(), _TEXTS_FOR_THE_TOKENIZER) for mode in modes)
    tokenizer = fit_tokenizer(list(chain.from_iterable(samples)), preset.vocabulary)
    inputs = [mode.identity for mode in modes], design, preset.vocabulary, preset.shape()
    prepared = choices.folder / f"prepared-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]}"
    seeds = range(choices.first_seed, choices.first_seed + (choices.seeds or preset.seeds))
    models = {seed: prepared / f"untrained-{seed}" for seed in seeds}
    with choices.claim_folder():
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
    return streams, len(tokenizer), {seed: str(path) for seed, path in models.items()}
