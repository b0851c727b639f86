"""Open a speaker as users name one."""

from factloom.speakers.speaker import Speaker


def open_speaker(description: str) -> Speaker:
    """Open a local model by name or folder, or an endpoint given as MODEL@URL."""
    # Each kind takes seconds to import, and neither needs the other.
    if "://" in description:
        from factloom.speakers.endpoint import Endpoint

        return Endpoint(description)
    from factloom.speakers.local import LocalSpeaker

    return LocalSpeaker(description)
