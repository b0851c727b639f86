"""Follow a run back to the model that the first of its line began from."""

from pathlib import Path

from factloom.read.files import PathLike
from factloom.run.folder import Run, RunFiles
from factloom.run.records import Base


def run_of(run_or_model: PathLike) -> RunFiles | None:
    """The run in this folder, or the one whose model this is."""
    folder = Path(run_or_model)
    files = RunFiles(folder.parent if folder == Run(folder.parent).model_path else folder)
    return files if files.is_run() else None


def first_of(files: RunFiles) -> RunFiles:
    """The nearest run that knows its base, or else the earliest that can still be found."""
    seen = {files.path.resolve()}
    while not (manifest := files.read_manifest()).base:
        earlier = run_of(manifest.model)
        if earlier is None or earlier.path.resolve() in seen:
            break
        files = earlier
        seen.add(files.path.resolve())
    return files


def base_of(files: RunFiles) -> Base:
    manifest = first_of(files).read_manifest()
    return manifest.base or Base(model=manifest.model)
