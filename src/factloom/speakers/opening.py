"""Open a speaker as users name one."""

from factloom.console import Narrator
from factloom.speakers.endpoint import Endpoint
from factloom.speakers.keys import is_endpoint
from factloom.speakers.speaker import Speaker


def open_speaker(description: str, narrator: Narrator | None = None) -> Speaker:
    """Open a local model by name or folder, or an endpoint given as MODEL@URL."""
    if is_endpoint(description):
        return Endpoint(description, narrator)
    from factloom.speakers.local import LocalSpeaker  # It takes seconds to import.

    return LocalSpeaker(description)
