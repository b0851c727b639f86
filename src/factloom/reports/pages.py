"""Fill an HTML template. Everything that goes in is escaped."""

from pathlib import Path
from typing import Any

import jinja2

from factloom.console import printable
from factloom.errors import UserError
from factloom.run import atomic

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("factloom.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    # A document's control characters are shown, since a browser would hide or drop them.
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_MARK = '<meta name="generator" content="factloom">'


def write_page(path: Path, template: str, **values: Any) -> Path:
    """Write a report, over an earlier report but over nothing else."""
    try:
        if path.exists() and (path.is_dir() or _MARK.encode() not in path.read_bytes()):
            raise UserError(f"{path} exists and is not a factloom report. Choose another --out.")
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic.write_text(path, _TEMPLATES.get_template(template).render(values))
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from None
    return path
