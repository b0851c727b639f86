"""Teach a language model the facts in your documents, and see what it learned.

The names here are the public API. Everything in the submodules may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from factloom.answer.answer import Answer, Source
    from factloom.answer.predictor import Predictor
    from factloom.api.asking import evaluate, load
    from factloom.api.benching import bench
    from factloom.api.comparing import compare
    from factloom.api.mapping import drill_batch, reformat_batch
    from factloom.api.preparing import prepare
    from factloom.api.previewing import Preview, preview
    from factloom.api.reporting import report
    from factloom.api.serving import serve
    from factloom.api.teaching import demo, teach
    from factloom.api.updating import update
    from factloom.data.corpus import Document, Question
    from factloom.errors import TrainingError, UserError
    from factloom.methods.sam import sharpness_aware_gradient
    from factloom.run.folder import Run
    from factloom.run.records import Comparison, Results, Scores
    from factloom.serving.export import export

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
    "api.benching": ("bench",),
    "data.corpus": ("Document", "Question"),
    "errors": ("TrainingError", "UserError"),
    "api.asking": ("evaluate", "load"),
    "api.comparing": ("compare",),
    "serving.export": ("export",),
    "api.preparing": ("prepare",),
    "api.previewing": ("Preview", "preview"),
    "api.serving": ("serve",),
    "api.teaching": ("demo", "teach"),
    "api.updating": ("update",),
    "api.mapping": ("drill_batch", "reformat_batch"),
    "methods.sam": ("sharpness_aware_gradient",),
    "answer.answer": ("Answer", "Source"),
    "answer.predictor": ("Predictor",),
    "api.reporting": ("report",),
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
