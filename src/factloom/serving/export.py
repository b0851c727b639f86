"""Turn a run into a model folder that other tools ask as factloom did."""

import json
import shutil
from pathlib import Path

from transformers import GenerationConfig

from factloom.console import Narrator
from factloom.data.files import PathLike
from factloom.errors import UserError
from factloom.models.encoding import Codec
from factloom.models.loading import open_model
from factloom.models.prompts import IN_SHORT, PromptFormat
from factloom.reports.model_card import model_card
from factloom.runs import atomic
from factloom.runs.folder import Run, RunFiles

_QUESTION_MARK = "\ue000"
_LAST_QUESTION = (
    '(messages | selectattr("role", "equalto", "user") | list | last).content'
    ' | trim | replace("\\n", " ")'
)
_ENSEMBLE = (
    "The scores are those of CASCADE's ensemble, which needs factloom to run. Other tools load "
    "the weights, but give other answers."
)
_RECITES = (
    f'It may first say a sentence from memory. The answer that was scored follows "{IN_SHORT}".'
)


def export(run: PathLike, *, to: PathLike, quiet: bool = False) -> Path:
    """Write a run's model, with its prompt format, stop tokens and scores, and return the folder.

    `to` must be new or empty. The run's documents and questions are not copied.
    """
    files, folder = RunFiles(Path(run)), Path(to).resolve()
    files.require_finished()
    source, model_path = open_model(run), Run(files.path).model_path
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{to} is in use. Choose a new or empty --to.")
    if folder.is_relative_to(model_path.resolve()) or folder == Path.cwd():
        raise UserError(f"{to} is the current folder, or inside the model. Choose another --to.")
    asking = source.prompt_format or PromptFormat()
    cautions = [_ENSEMBLE] * bool(asking.lengths) + [_RECITES] * asking.recites
    folder.parent.mkdir(parents=True, exist_ok=True)
    with atomic.replacing(folder) as partial:
        shutil.copytree(model_path, partial)
        if not (asking.chat or asking.separate or source.codec.feeds_an_encoder):
            _teach_other_tools(source.codec, asking, partial)
        prompt = source.codec.text(source.codec.question(asking, "QUESTION"))
        card = model_card(files, None if asking.chat else prompt, cautions)
        (partial / "README.md").write_text(card, encoding="utf-8")
    for caution in cautions:
        Narrator(quiet).say(caution)
    return Path(to)


def _teach_other_tools(codec: Codec, asking: PromptFormat, folder: Path) -> None:
    """The model was trained on lone questions, so the template drops all but the last."""
    before, _, after = asking.prompt(_QUESTION_MARK).rpartition(_QUESTION_MARK)
    before = codec.tokenizer.decode(codec.prompt("")) + before  # BOS, if prompts have it.
    # As literals, a user's example pairs cannot pass for template code.
    opening, closing = (json.dumps(text, ensure_ascii=False) for text in (before, after))
    codec.tokenizer.chat_template = f"{{{{ {opening} ~ ({_LAST_QUESTION}) ~ {closing} }}}}"
    codec.tokenizer.save_pretrained(folder)
    if asking.ends_at_line_break:
        tokens = range(len(codec.tokenizer))
        breaks = [token for token in tokens if "\n" in codec.text([token])]
        config = GenerationConfig.from_pretrained(folder)
        config.eos_token_id = [*codec.stops, *breaks]
        config.save_pretrained(folder)
