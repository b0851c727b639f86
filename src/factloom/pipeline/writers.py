"""Open the writer that a user names, or choose the best that this machine runs quickly."""

import os
from collections.abc import Iterable, Sequence

from factloom.console import Progress
from factloom.errors import UserError
from factloom.material.large.writer import LargeModelWriter
from factloom.material.small.writer import SmallWriter
from factloom.material.writer import ModelWriter
from factloom.model.generators.keys import require_own_keys
from factloom.model.generators.opening import open_generator
from factloom.read.corpus import Document
from factloom.run.settings import Recipe

AUTO, WRITER_VARIABLE = "auto", "FACTLOOM_WRITER"
SMALL = ("small", "rules")
GPU_WRITER = "Qwen/Qwen3-4B-Instruct-2507"
_GIB_FOR_GPU_WRITER, _LONGEST_SECONDS_ON_A_GPU = 20, 600
_FEWEST_WEIGHTS_TO_ANSWER = 5e7


def open_writer(
    name: str,
    recipes: Iterable[Recipe],
    documents: Sequence[Document],
    student: str | None,
    progress: Progress,
    longest: float = _LONGEST_SECONDS_ON_A_GPU,
) -> ModelWriter | None:
    """None if no question would be learned. `student` is the model that is taught, if any is.

    "auto" takes a better writer than the small one only if it needs at most `longest` seconds.
    """
    is_named = name != AUTO
    if not any(each.reads_questions for each in recipes):
        return None
    if (name := _named(name)) == AUTO:
        return _choose(documents, student, progress, longest)
    if name in SMALL:
        return SmallWriter(progress)
    if name == "self" and student is None:
        raise UserError("prepare teaches no model, so name the model itself as --writer.")
    generator = open_generator(student if student and name == "self" else name, progress)
    return LargeModelWriter(generator, progress, must_succeed=is_named)


def require_use_for(writer: str, recipe: Recipe) -> None:
    if writer not in (AUTO, *SMALL) and not recipe.reads_questions:
        raise UserError(
            "This recipe trains on no questions, so it has no use for --writer. "
            "Leave that out, or set drills.per_fact."
        )


def check_writer(writer: str, material: object = None, *, judge: str | None) -> None:
    if material is not None and writer != AUTO:
        raise UserError("--material is already written, so it has no use for --writer. Give one.")
    require_own_keys(_named(writer), judge)


def _named(writer: str) -> str:
    return os.environ.get(WRITER_VARIABLE) or AUTO if writer == AUTO else writer


def _choose(
    documents: Sequence[Document], student: str | None, progress: Progress, longest: float
) -> ModelWriter | None:
    from factloom.model.loading import open_model  # An endpoint needs no torch.

    if student and open_model(student).weights < _FEWEST_WEIGHTS_TO_ANSWER:
        progress.say(
            "This model is too small to answer questions, so none are written, and it only reads "
            "the passages. --writer small writes them all the same."
        )
        return None
    if writer := _quick_on_a_gpu(documents, progress, longest):
        progress.say(
            f"{GPU_WRITER} will write the questions. Its first use downloads 8 GB. "
            "--writer small is quicker, but teaches less."
        )
        return writer
    progress.say(
        "The small writer will write the questions. Its first use downloads 1 GB. "
        "An endpoint, as --writer MODEL@URL, teaches more."
    )
    return SmallWriter(progress)


def _quick_on_a_gpu(
    documents: Sequence[Document], progress: Progress, longest: float
) -> ModelWriter | None:
    from factloom.model.devices import find_device, free_memory, has_bf16
    from factloom.model.speed import training_rate

    device = find_device()
    if not has_bf16(device) or free_memory(device) < _GIB_FOR_GPU_WRITER * 2**30:
        return None
    try:
        writer = LargeModelWriter(open_generator(GPU_WRITER), progress)
    except UserError:  # It cannot be downloaded.
        return None
    seconds = writer.seconds_for(documents, training_rate(device))
    return writer if seconds <= longest else None
