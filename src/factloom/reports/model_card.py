"""The README of an exported model."""

import json
import textwrap
from collections.abc import Sequence

from factloom.console import counted, printable
from factloom.reports.history import describe_history
from factloom.reports.tables import results_table, with_interval
from factloom.reports.verdict import total_forgetting
from factloom.run.folder import Run, RunFiles
from factloom.run.lineage import base_of
from factloom.run.records import Record, Scores


class Check(Record):
    """What llama.cpp gave, from an exported file, to questions that the run had asked."""

    held_back: bool
    """Whether those were the held-back questions, for want of test questions."""
    recorded: Scores
    scores: Scores
    change: Scores
    changed_answers: int


class GgufFile(Record):
    """gguf.json, beside the file."""

    quantization: str
    bytes: int
    importance_matrix: bool
    check: Check | None = None
    unchecked: str | None = None
    """Why there is no check."""

    def describe(self) -> str:
        matrix = ", with an importance matrix from the run's material" * self.importance_matrix
        made = f"The file is {self.quantization}{matrix}, and takes {self.bytes / 1e6:,.1f} MB."
        if not (check := self.check):
            return f"{made} It was not tested: {self.unchecked}"
        count = check.scores.n + check.scores.n_unanswerable
        asked = counted(count, f"{'held-back' if check.held_back else 'test'} question")
        return (
            f"{made} In llama.cpp, it scores F1 {with_interval(check.scores, 'f1')} on the run's "
            f"{asked}, against {with_interval(check.recorded, 'f1')} before export: a change of "
            f"{with_interval(check.change, 'f1', '+')}. "
            f"It changes {counted(check.changed_answers, 'answer')}."
        )


def model_card(
    files: RunFiles,
    library: str,
    prompt: str | None,
    cautions: Sequence[str],
    gguf: GgufFile | None = None,
) -> str:
    """`prompt` is None for a model that is asked through its own chat template."""
    manifest = files.read_manifest()
    taught = files.read_taught()
    documents = len(taught.documents) if taught else manifest.data["documents"].count
    asking = "Ask it through its chat template, with greedy decoding."
    if prompt:
        asking = f"Decode greedily after this prompt:\n\n{textwrap.indent(prompt, '    ')}"
    licence = base_of(files).licence
    heading = f"license: {json.dumps(licence)}\n" if licence else ""
    forgetting = total_forgetting(files)
    paragraphs = [
        f"---\nlibrary_name: {library}\n{heading}tags: [factloom]\n---",
        f"# A model taught {counted(documents, 'document')}",
        f"factloom {manifest.versions['factloom']} trained it. {' '.join(describe_history(files))}",
        *([f"{forgetting.headline} {forgetting.detail}"] if forgetting else []),
        "It can repeat what the documents say, and answers even when it does not know.",
        *cautions,
        asking,
        *(["## This file", gguf.describe(), "## Scores before export"] if gguf else ["## Scores"]),
        results_table(Run(files.path).results).markdown(),
    ]
    return printable("\n\n".join(paragraphs))
