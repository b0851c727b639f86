"""Teach the sample that ships with factloom."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from factloom.commands.teach import teach
from factloom.model.devices import CPU_MODEL
from factloom.pipeline.running import new_folder
from factloom.read.files import PathLike
from factloom.read.sources import SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS
from factloom.run.folder import Run, RunFiles


def demo(
    *,
    model: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Run:
    """Teach eight short documents of invented facts. The arguments are those of `teach`."""
    begun = resume and out is not None and RunFiles(Path(out)).has_begun()
    return teach(
        SAMPLE_DOCUMENTS,
        questions=SAMPLE_QUESTIONS,
        model=model if begun else model or CPU_MODEL,  # A first try should be quick.
        settings=settings,
        seed=seed,
        out=new_folder("demo") if out is None and not resume else out,
        resume=resume,
        quiet=quiet,
    )
