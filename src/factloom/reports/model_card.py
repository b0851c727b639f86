"""The README of an exported model."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from factloom.console import counted, printable
from factloom.reports.tables import results_table
from factloom.runs.folder import Run, RunFiles


def model_card(files: RunFiles, prompt: str | None, cautions: Sequence[str]) -> str:
    """`prompt` is None for a model that is asked through its own chat template."""
    manifest = files.read_manifest()
    taught = files.read_taught()
    documents = len(taught.documents) if taught else manifest.data["documents"].count
    asking = "Ask it through its chat template, with greedy decoding."
    if prompt:
        asking = f"Decode greedily after this prompt:\n\n{textwrap.indent(prompt, '    ')}"
    # A local path would say more of its owner's machine than of the model.
    base = "/".join(Path(manifest.model).parts[-2:])
    paragraphs = [
        "---\nlibrary_name: transformers\ntags: [factloom]\n---",
        f"# A model taught {counted(documents, 'document')}",
        f"factloom {manifest.versions['factloom']} trained it from `{base}`, whose licence "
        "applies. It can repeat what the documents say, and answers even when it does not know.",
        *cautions,
        asking,
        "## Scores",
        results_table(Run(files.path).results).markdown(),
    ]
    return printable("\n\n".join(paragraphs))
