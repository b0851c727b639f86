"""The ways in which factloom stops short."""

from pathlib import Path


class UserError(Exception):
    """A mistake in the input. The message names the file, line or key, and the remedy."""


class TrainingError(Exception):
    """Training could not go on. The last checkpoint is untouched."""

    @classmethod
    def diverged(cls, what: str, step: int) -> "TrainingError":
        return cls(
            f"{what} is not finite at step {step}, so the run has stopped. The last good "
            "checkpoint, if one was saved, is kept. Start again with a lower learning_rate."
        )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped work that `folder` can resume."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder
