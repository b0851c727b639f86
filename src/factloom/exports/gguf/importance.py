"""An importance matrix: which inputs of each layer matter when the taught facts are recalled.

llama.cpp rounds the weights that meet those inputs with the most care. It is measured on what the
run trained on, and never on test or held-back questions, which would flatter the check.
"""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from random import Random

from factloom.console import Progress
from factloom.exports.gguf import llama_cpp
from factloom.material.files import read_stored
from factloom.material.items import Item
from factloom.model.encoding import Tokenizer
from factloom.model.loading import ModelSource
from factloom.run.folder import RunFiles

_TOKENS, _TOKENS_A_CHUNK = 8192, 512


def write_importance_matrix(
    files: RunFiles, source: ModelSource, model: Path, progress: Progress
) -> Path | None:
    """Write it beside the f16 file `model`, or say why there is none."""
    if not (llama_cpp.find(llama_cpp.IMATRIX) and llama_cpp.find(llama_cpp.QUANTIZE)):
        progress.say(
            "With llama.cpp installed, an importance matrix would guide the rounding, which may "
            "keep more answers as they are."
        )
        return None
    if not (text := calibration_text(files, source.tokenizer)):
        progress.say("This run stored no material, so there is no importance matrix.")
        return None
    progress.say("Measuring which weights matter most to the run's material.")
    sample, matrix = model.with_name("material.txt"), model.with_name("importance.gguf")
    sample.write_text(text, encoding="utf-8", newline="\n")
    arguments: list[object] = ["--model", model.name, "--file", sample.name, "-o", matrix.name]
    arguments += ["--ctx-size", min(_TOKENS_A_CHUNK, source.tokenizer.context_length)]
    arguments += ["--parse-special", "--no-escape", "--no-ppl", "--threads", llama_cpp.threads()]
    llama_cpp.run(llama_cpp.IMATRIX, arguments, model.parent)
    return matrix


def calibration_text(files: RunFiles, tokenizer: Tokenizer) -> str:
    """A sample of the material, as the model saw it. A small one is repeated to fill it."""
    rng, items = Random(0), list(_trained_items(files))
    rng.shuffle(items)
    tokens: list[int] = []
    for item in cycle(items):
        if len(tokens) >= _TOKENS:
            break
        if item.text:
            tokens += tokenizer.document(item.text).tokens[:_TOKENS_A_CHUNK]
        else:
            tokens += tokenizer.exchange(item.question, item.answer).tokens
    return str(tokenizer.backend.decode(tokens, clean_up_tokenization_spaces=False))


def _trained_items(files: RunFiles) -> Iterator[Item]:
    if stored := read_stored(files):
        yield from (each for each in stored if not each.held_back)
    elif taught := files.read_taught():  # Format 2 kept the documents, but no material.
        yield from (Item("passage", text=each.text) for each in taught.documents)
