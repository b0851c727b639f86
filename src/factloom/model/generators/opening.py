"""Open a generator as users name one."""

from factloom.console import Progress
from factloom.model.generators.endpoint import Endpoint
from factloom.model.generators.generator import TextGenerator
from factloom.model.generators.keys import is_endpoint


def open_generator(description: str, progress: Progress | None = None) -> TextGenerator:
    """Open a local model by name or folder, or an endpoint given as MODEL@URL."""
    if is_endpoint(description):
        return Endpoint(description, progress)
    from factloom.model.generators.local import LocalGenerator  # It takes seconds to import.

    return LocalGenerator(description)
