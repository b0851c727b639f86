"""The ways in which factloom stops short."""

from pathlib import Path


class UserError(Exception):
    """A mistake in the input. The message names the file, line or key, and the remedy."""


class TrainingError(Exception):
    """Training could not go on. The last checkpoint is untouched."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped work that `folder` can resume."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder
