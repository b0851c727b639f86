"""Where factloom keeps what it would rather not fetch, ask for or measure twice."""

import os
from pathlib import Path

CACHE_VARIABLE = "FACTLOOM_CACHE"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or Path.home() / ".cache" / "factloom")
