"""Where a run's model came from, in plain sentences that name none of its documents."""

from collections.abc import Iterator
from pathlib import Path

from factloom.console import counted
from factloom.run.folder import RunFiles
from factloom.run.lineage import base_of


def describe_history(files: RunFiles) -> Iterator[str]:
    base, update = base_of(files), files.read_manifest().update
    # A local path would say more of its owner's machine than of the model.
    name = "/".join(Path(base.model).parts[-2:])
    licence = f"licence, {base.licence}," if base.licence else "licence"
    yield f"Its base model is {name}, whose {licence} applies."
    if not update:
        return
    changes = update.changes
    yield (
        f"Since the run before it, documents added: {len(changes.added):,}, changed: "
        f"{len(changes.changed):,}, moved: {len(changes.moved):,}, deleted: {changes.deleted:,}."
    )
    if changes.removed_statements:
        yield f"The changed ones lost {counted(changes.removed_statements, 'statement')}."
    if changes.removes_text:
        yield "It was trained again from the base model, so it has never seen the deleted text."
    else:
        yield "Training went on from that run's model."
