"""The pages of the manual that are written from the code."""

import runpy
from pathlib import Path


def test_the_reference_is_current_and_explains_everything():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/reference.py"))
    for name, text in script["pages"]().items():
        assert "| None" not in text, "A setting needs a docstring, and a flag needs its help."
        on_disk = (script["DOCS"] / name).read_text(encoding="utf-8")
        assert on_disk == text, "Run python scripts/reference.py."
