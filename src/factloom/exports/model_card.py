"""The README of an exported model."""

import json
import textwrap

from factloom.console import counted, printable
from factloom.exports.formats import Format
from factloom.model.encoding import Tokenizer
from factloom.model.prompts import IN_SHORT, PromptFormat
from factloom.reports.tables import results_table
from factloom.reports.verdict import describe_history, total_forgetting
from factloom.run.folder import Run, RunFiles
from factloom.run.lineage import base_of

_ENSEMBLE = (
    "The scores are those of CASCADE's ensemble, which needs factloom to run. Other tools load "
    "the weights, but give other answers."
)
_RECITES = (
    f'It may first say a sentence from memory. The answer that was scored follows "{IN_SHORT}".'
)
_LIBRARIES = {"hf": "transformers", "gguf": "gguf", "adapter": "peft"}


def cautions(prompt_format: PromptFormat) -> list[str]:
    return [_ENSEMBLE] * bool(prompt_format.lengths) + [_RECITES] * prompt_format.recites


def model_card(
    files: RunFiles,
    tokenizer: Tokenizer,
    prompt_format: PromptFormat,
    format: Format,
    about_file: str | None,
) -> str:
    """`about_file` describes a GGUF file, whose answers may differ from the run's."""
    manifest, taught = files.read_manifest(), files.read_taught()
    documents = len(taught.documents) if taught else manifest.data["documents"].count
    usage = "Ask it through its chat template, with greedy decoding."
    if not prompt_format.chat:
        prompt = tokenizer.text(tokenizer.question(prompt_format, "QUESTION"))
        usage = f"Decode greedily after this prompt:\n\n{textwrap.indent(prompt, '    ')}"
    licence = base_of(files).licence
    heading = f"license: {json.dumps(licence)}\n" if licence else ""
    forgetting = total_forgetting(files)
    paragraphs = [
        f"---\nlibrary_name: {_LIBRARIES[format]}\n{heading}tags: [factloom]\n---",
        f"# A model taught {counted(documents, 'document')}",
        f"factloom {manifest.versions['factloom']} trained it. {' '.join(describe_history(files))}",
        *([f"{forgetting.headline} {forgetting.detail}"] if forgetting else []),
        "It can repeat what the documents say, and answers even when it does not know.",
        *cautions(prompt_format),
        usage,
        f"## This file\n\n{about_file}\n\n## Scores before export" if about_file else "## Scores",
        results_table(Run(files.path).results).markdown(),
    ]
    return printable("\n\n".join(paragraphs))
