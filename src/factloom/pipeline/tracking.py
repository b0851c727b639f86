"""Send each step's figures to TensorBoard or Weights & Biases, through Accelerate's trackers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from factloom.errors import UserError
from factloom.model import processes
from factloom.run.folder import RunFiles
from factloom.run.recipes import flatten
from factloom.run.records import StepRecord
from factloom.run.settings import Recipe

_FIGURES = {"loss", "gradient_norm", "learning_rate", "tokens", "seconds"}


def require_tracker(recipe: Recipe) -> None:
    if recipe.log_to != "none" and not find_spec(recipe.log_to):
        raise UserError(f"log_to={recipe.log_to} needs its package: pip install {recipe.log_to}.")


@contextmanager
def tracking(recipe: Recipe, files: RunFiles) -> Iterator[Callable[[StepRecord], None]]:
    """Only settings and numbers are sent: no document, question or answer."""
    if recipe.log_to == "none" or processes.rank():
        yield lambda _: None
        return
    from accelerate.tracking import TensorBoardTracker, WandBTracker

    if recipe.log_to == "wandb":
        tracker = WandBTracker("factloom", name=files.path.name, dir=files.path)
    else:
        tracker = TensorBoardTracker(files.tracker_logs.name, files.path)
    tracker.start()
    tracker.store_init_configuration(flatten(recipe))
    try:
        yield lambda record: tracker.log(
            record.model_dump(include=_FIGURES) | (record.probe or {}), step=record.step
        )
    finally:
        tracker.finish()
