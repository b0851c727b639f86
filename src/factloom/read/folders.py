"""Find the files under a folder, and say why each of the others is left out."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from factloom.errors import UserError
from factloom.read.tables.hub import is_dataset

_NAME_IT = "To read it, name it on the command line"
_OF_TOOLS = "__pycache__ bower_components htmlcov node_modules site-packages".split()
# These may be anyone's names for a folder, but for the file of a project beside them.
_BUILT = "_build _site build dist out site target vendor".split()
_PROJECTS = """_config.yml Cargo.toml CMakeLists.txt composer.json conf.py Gemfile go.mod Makefile
    mkdocs.yml package.json pom.xml pyproject.toml setup.py""".split()

Ignored = Sequence[tuple[Path, GitIgnoreSpec]]


def walk(
    folder: Path, suffixes: Collection[str], skipped: dict[str, str], ignored: Ignored = ()
) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir())
        if (rules := folder / ".gitignore").is_file():
            lines = rules.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            ignored = [(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))), *ignored]
    except OSError as error:
        raise UserError(f"{folder} cannot be read: {error.strerror}.") from None
    for entry in entries:
        if reason := _reason_to_skip(entry, suffixes) or _why_ignored(entry, ignored):
            skipped[str(entry)] = reason
        elif entry.is_dir() and not is_dataset(entry):
            yield from walk(entry, suffixes, skipped, ignored)
        else:
            yield entry


def _is_pattern(line: str) -> bool:
    """Git passes over the others, and pathspec refuses them."""
    return line.strip() != "!" and not line.rstrip().endswith("\\")


def _why_ignored(path: Path, ignored: Ignored) -> str | None:
    """The nearest file that has a rule for it decides."""
    for folder, rules in ignored:
        found = rules.check_file(path.relative_to(folder).as_posix() + "/" * path.is_dir())
        if found.include is not None:
            return f"ignored by {folder / '.gitignore'}. {_NAME_IT}" if found.include else None
    return None


def _reason_to_skip(path: Path, suffixes: Collection[str]) -> str | None:
    if path.name.startswith((".", "~$")):
        return "hidden"
    if not path.is_dir():
        return None if path.suffix.lower() in suffixes else "factloom does not read this format"
    if path.is_symlink():
        return "a link to a folder: name it on the command line to read it"
    is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
    is_built = path.name in _BUILT and any((path.parent / each).exists() for each in _PROJECTS)
    if path.name in _OF_TOOLS or path.suffix == ".egg-info" or is_environment or is_built:
        return f"packages or a build's output. {_NAME_IT}"
    is_run = (path / "manifest.json").exists() and (path / "recipe.toml").exists()
    is_ours = is_run or any((path / name).exists() for name in ("comparison.json", "factloom.json"))
    return "factloom's own output" if is_ours else None
