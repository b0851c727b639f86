"""What makes a run this run, and whether a folder holds the same one."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from factloom.errors import UserError
from factloom.model.devices import describe_device
from factloom.pipeline.plan import Plan
from factloom.read.corpus import group_paraphrases
from factloom.run.folder import RunFiles, fingerprint
from factloom.run.recipes import flatten, load_recipe
from factloom.run.records import Fingerprint, Manifest

# These change how the work is done or measured, and not what is learned, so a resumed run may
# alter them.
FREE_TO_CHANGE = (
    "micro_batch_tokens",
    "checkpoint_seconds",
    "cpu_bf16",
    "compile",
    "log_to",
    "weights.shard",
    "evaluation.scorer",
    "evaluation.general_questions",
)
_MOST_NAMED = 5


def describe_run(plan: Plan, remarks: Sequence[str] = ()) -> Manifest:
    corpus, blocks = plan.corpus, plan.corpus.blocks
    libraries = ("factloom", "torch", "transformers", "tokenizers")
    return Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={"python": python_version()} | {name: version(name) for name in libraries},
        device=describe_device(plan.device),
        model=plan.source.name,
        model_revision=plan.source.revision,
        seed=plan.seed,
        data={
            "documents": fingerprint(corpus.documents),
            "examples": fingerprint(corpus.examples),
            "questions": fingerprint(corpus.questions),
            **({"blocks": Fingerprint(count=len(blocks), sha256=blocks.digest)} if blocks else {}),
        },
        document_digests={
            str(group[0].id): fingerprint(group).sha256[:12]
            for group in group_paraphrases(corpus.documents)
        },
        remarks=[*remarks, *plan.remarks],
        code=code_digest(),
    )


@cache
def code_digest() -> str:
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for file in sorted([*package.rglob("*.py"), *package.rglob("*.toml")]):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def require_same_run(folder: Path, plan: Plan) -> None:
    """Refuse to go on with a run that was started otherwise, and name each difference."""
    if not (files := RunFiles(folder)).is_run():
        return
    changes = list(_changed_inputs(files.read_manifest(), describe_run(plan)))
    # Other data also moves the settings that follow from it, and naming those would only confuse.
    if not changes and files.recipe.exists():
        then, now = flatten(load_recipe(files.recipe)), flatten(plan.recipe)
        keys = [k for k in then | now if then.get(k) != now.get(k) and k not in FREE_TO_CHANGE]
        # The same steps make other epochs where an older run's material was prepared again.
        if not all(key.endswith(".epochs") for key in keys):
            changes = [
                f"{key} was {then.get(key, 'absent')} and is now {now.get(key, 'absent')}"
                for key in keys
            ]
    if changes:
        raise UserError(
            f"The run in {folder} cannot go on, because {_some_of(changes, '; ')}. "
            f"Give it what it started with (its settings are in {files.recipe}), "
            "or choose a new --out."
        )


def _changed_inputs(then: Manifest, now: Manifest) -> Iterator[str]:
    if then.model_revision != now.model_revision:
        yield (
            f"the model was {then.model} at {then.model_revision[:8]} "
            f"and is now {now.model} at {now.model_revision[:8]}"
        )
    if then.seed != now.seed:
        yield f"the seed was {then.seed} and is now {now.seed}"
    for name, old in then.data.items():
        new = now.data.get(name, fingerprint([]))
        if old != new:
            detail = f"{old.count:,} then, {new.count:,} now"
            if name == "documents":
                detail += f"; {_changed_documents(then.document_digests, now.document_digests)}"
            yield f"the {name} changed ({detail})"


def _changed_documents(then: dict[str, str], now: dict[str, str]) -> str:
    changes = [
        f'"{name}" was {"added" if name not in then else "edited" if name in now else "removed"}'
        for name in then | now
        if then.get(name) != now.get(name)
    ]
    return _some_of(changes, ", ") or "their order differs"


def _some_of(items: list[str], separator: str) -> str:
    more = len(items) - _MOST_NAMED
    return separator.join(items[:_MOST_NAMED]) + (f", and {more:,} more" if more > 0 else "")
