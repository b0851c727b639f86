"""Say when the runs that a comparison reuses are not what it would make today."""

from collections.abc import Iterator

from factloom.benchmarks.study import Study
from factloom.material.files import fingerprint_of
from factloom.pipeline.identity import code_digest
from factloom.run.comparisons import ComparisonFiles
from factloom.run.folder import RunFiles


def provenance_notes(study: Study, files: ComparisonFiles) -> Iterator[str]:
    differing: dict[str, list[str]] = {"by other code": [], "from other material": []}
    for name, seed in [*study.runs(), *study.shown]:
        if (run := RunFiles(files.run(name, seed))).has_begun():
            manifest, label = run.read_manifest(), f"{name} (seed {seed})"
            if manifest.code != code_digest():
                differing["by other code"].append(label)
            if (name, seed) in study.shown:  # This command need not have its writer.
                continue
            if manifest.material not in (None, fingerprint_of(study.inputs(name, seed)[1])):
                differing["from other material"].append(label)
    for how, runs in differing.items():
        if runs:
            yield (
                f"These runs were made {how}, and are kept as they are: {', '.join(runs)}. "
                "For a fair table, delete their folders or choose a new --out."
            )
