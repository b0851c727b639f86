"""Teach a language model the facts in your documents, and see what it learned.

The names here are the public API. Everything in the submodules may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from factloom.answer.answer import Answer, Source
    from factloom.answer.predictor import Predictor
    from factloom.commands.asking import evaluate, load
    from factloom.commands.benching import bench
    from factloom.commands.comparing import compare
    from factloom.commands.mapping import drill_batch, reformat_batch
    from factloom.commands.preparing import prepare
    from factloom.commands.previewing import Preview, preview
    from factloom.commands.reporting import report
    from factloom.commands.serving import serve
    from factloom.commands.teaching import demo, teach
    from factloom.commands.updating import update
    from factloom.errors import TrainingError, UserError
    from factloom.exports.export import export
    from factloom.read.corpus import Document, Question
    from factloom.run.folder import Run
    from factloom.run.records import Comparison, Results, Scores
    from factloom.train.methods.sam import sharpness_aware_gradient

__all__ = [
    "Answer",
    "Comparison",
    "Document",
    "Predictor",
    "Preview",
    "Question",
    "Results",
    "Run",
    "Scores",
    "Source",
    "TrainingError",
    "UserError",
    "bench",
    "compare",
    "demo",
    "drill_batch",
    "evaluate",
    "export",
    "load",
    "prepare",
    "preview",
    "reformat_batch",
    "report",
    "serve",
    "sharpness_aware_gradient",
    "teach",
    "update",
]

# Importing torch takes seconds, so each name is imported when it is first used.
_NAMES_BY_MODULE = {
    "commands.benching": ("bench",),
    "read.corpus": ("Document", "Question"),
    "errors": ("TrainingError", "UserError"),
    "commands.asking": ("evaluate", "load"),
    "commands.comparing": ("compare",),
    "exports.export": ("export",),
    "commands.preparing": ("prepare",),
    "commands.previewing": ("Preview", "preview"),
    "commands.serving": ("serve",),
    "commands.teaching": ("demo", "teach"),
    "commands.updating": ("update",),
    "commands.mapping": ("drill_batch", "reformat_batch"),
    "train.methods.sam": ("sharpness_aware_gradient",),
    "answer.answer": ("Answer", "Source"),
    "answer.predictor": ("Predictor",),
    "commands.reporting": ("report",),
    "run.folder": ("Run",),
    "run.records": ("Comparison", "Results", "Scores"),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"factloom.{module}"), name)
    raise AttributeError(f"module 'factloom' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
