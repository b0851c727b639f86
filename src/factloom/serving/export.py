"""Turn a run into a model folder that other tools ask as factloom did."""

import json
import shutil
from pathlib import Path
from string import Template

from transformers import GenerationConfig

from factloom.console import Narrator
from factloom.data.files import PathLike
from factloom.errors import TrainingError, UserError
from factloom.models.checksums import require_intact
from factloom.models.encoding import Codec
from factloom.models.loading import member_folder, open_model
from factloom.models.prompts import IN_SHORT, PromptFormat
from factloom.reports.model_card import model_card
from factloom.runs import atomic
from factloom.runs.folder import Run, RunFiles
from factloom.serving.older_tools import restate_settings

_QUESTION_MARK = "\ue000"
# A space inside a special token's text keeps it text, as it is when factloom asks.
_TEMPLATE = """\
{%- set turn = messages | selectattr("role", "equalto", "user") | list | last -%}
{%- set asked = namespace(text=turn.content | trim | replace("\\n", " ")) -%}
{%- for special in $specials -%}
{%- set asked.text = asked.text | replace(special, special[:1] ~ " " ~ special[1:]) -%}
{%- endfor -%}
{{ $before ~ asked.text ~ $after }}"""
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
    prompt = source.codec.text(source.codec.question(asking, "QUESTION"))
    card = model_card(files, None if asking.chat else prompt, cautions)
    members = [member_folder(model_path, n) for n in asking.lengths if asking.separate]
    for each in members or [model_path]:
        if not any(each.glob("*.safetensors")):
            raise UserError(f"The weights in {each} are missing. Restore them from a copy.")
        require_intact(each)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with atomic.replacing(folder) as partial:
            _copy_contents(model_path, partial)
            if not (asking.chat or asking.separate or source.codec.feeds_an_encoder):
                _teach_other_tools(source.codec, asking, partial)
            for config in partial.rglob("config.json"):
                restate_settings(config.parent)
            (partial / "README.md").write_text(card, encoding="utf-8")
    except OSError as error:
        raise TrainingError(f"{to} could not be written: {error.strerror or error}.") from error
    for caution in cautions:
        Narrator(quiet).say(caution)
    return Path(to)


def _copy_contents(source: Path, target: Path) -> None:
    """Without their modes: safetensors saves for the owner alone, and a server is another user."""
    target.mkdir()
    for each in source.iterdir():
        copy = _copy_contents if each.is_dir() else shutil.copyfile
        copy(each, target / each.name)


def _teach_other_tools(codec: Codec, asking: PromptFormat, folder: Path) -> None:
    """The model was trained on lone questions, so the template drops all but the last."""
    added = codec.tokenizer.added_tokens_decoder.values()
    specials = [token.content for token in added if token.special]
    before, _, after = asking.prompt(_QUESTION_MARK).rpartition(_QUESTION_MARK)
    for special in specials:
        before = before.replace(special, f"{special[0]} {special[1:]}")
    before = codec.tokenizer.decode(codec.prompt("")) + before  # BOS, if prompts have it.
    parts = {"before": before, "after": after, "specials": specials}
    # As literals, a user's example pairs cannot pass for template code.
    literals = {name: json.dumps(part, ensure_ascii=False) for name, part in parts.items()}
    codec.tokenizer.chat_template = Template(_TEMPLATE).substitute(literals)
    codec.tokenizer.save_pretrained(folder)
    if asking.ends_at_line_break:
        tokens = range(len(codec.tokenizer))
        breaks = [token for token in tokens if "\n" in codec.text([token])]
        config = GenerationConfig.from_pretrained(folder)
        config.eos_token_id = [*codec.stops, *breaks]
        config.save_pretrained(folder)
