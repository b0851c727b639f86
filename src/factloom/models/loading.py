"""Open a model by name or folder: its tokenizer first, and its weights on demand."""

import copy
import hashlib
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    GenerationConfig,
    PreTrainedConfig,
)
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
)

from factloom.data.files import PathLike
from factloom.errors import UserError
from factloom.models.adapters import KEPT_ADAPTER
from factloom.models.chat import ChatTemplate
from factloom.models.checksums import require_intact, write_checksums
from factloom.models.encoding import Codec, Seq2SeqCodec
from factloom.models.ensemble import AnyModel, Ensemble
from factloom.models.language_model import LanguageModel
from factloom.models.prompts import PromptFormat
from factloom.runs import atomic
from factloom.runs.folder import Run, RunFiles, read_record, write_record

_PROMPT_FORMAT_FILE = "factloom.json"
_TRUST_VARIABLE = "FACTLOOM_TRUST_REMOTE_CODE"
_NO_CONTEXT_LIMIT = 1 << 30
_DIGEST_BLOCKS, _DIGEST_BLOCK_BYTES = 64, 1 << 16


@dataclass(frozen=True)
class ModelSource:
    """All that planning a run needs to know of a model. Opening one reads no weights."""

    name: str
    revision: str
    config: PreTrainedConfig
    codec: Codec
    prompt_format: PromptFormat | None
    """How factloom asked this model, if factloom trained it."""

    @property
    def width(self) -> int:
        return int(self.config.get_text_config().hidden_size)

    @property
    def layers(self) -> int:
        return int(self.config.get_text_config().num_hidden_layers)

    @property
    def _kind(self) -> Any:
        return AutoModelForSeq2SeqLM if self.codec.feeds_an_encoder else AutoModelForCausalLM

    def skeleton(self) -> torch.nn.Module:
        """The model's shapes, in no memory."""
        with torch.device("meta"):
            network: torch.nn.Module = self._kind.from_config(
                copy.deepcopy(self.config), trust_remote_code=_trusts()
            )
        # Every T5's config claims a tied head, but since version 1.1 it has weights of its own.
        if not getattr(self.config, "scale_decoder_outputs", True):
            head = network.get_submodule("lm_head")
            head.weight = torch.nn.Parameter(torch.empty_like(head.get_parameter("weight")))
        return network

    def speaking(self, *, chat: bool) -> "ModelSource":
        """The same model, asked through its chat template or in plain text."""
        tokenizer = self.codec.tokenizer
        if chat == bool(self.codec.chat):
            return self
        if chat and (self.codec.feeds_an_encoder or not tokenizer.chat_template):
            raise UserError(f"{self.name} has no chat template. Set chat=false, or choose another.")
        template = ChatTemplate(tokenizer) if chat else None
        return replace(self, codec=Codec(tokenizer, self.codec.context_length, template))

    def load(self, device: torch.device, dtype: torch.dtype = torch.float32) -> LanguageModel:
        require_intact(Path(self.name))
        with _explained(self.name):
            network, loaded = self._kind.from_pretrained(
                self.name, dtype=dtype, trust_remote_code=_trusts(), output_loading_info=True
            )
        if missing := sorted(loaded["missing_keys"]):
            raise UserError(
                f"{self.name} lacks weights that a language model needs, such as "
                f"{missing[0]}. Choose a model that was trained to generate text."
            )
        # Dropout stays off, even in training: an update must not depend on how it is split.
        return LanguageModel(network.to(device).eval(), self.codec)

    def load_members(self, device: torch.device) -> Ensemble:
        """Load the model of each length. `load` gives only that of the longest."""
        assert self.prompt_format is not None
        folder = Path(self.name).parent
        names = {n: str(member_folder(folder, n)) for n in self.prompt_format.lengths}
        return Ensemble({n: replace(self, name=name).load(device) for n, name in names.items()})

    def load_to_ask(self, device: torch.device) -> AnyModel:
        separate = self.prompt_format and self.prompt_format.separate
        return self.load_members(device) if separate else self.load(device)


def member_folder(folder: Path, length: int) -> Path:
    return folder / f"length-{length}"


def open_model(name_or_path: PathLike) -> ModelSource:
    """Open a model on the hub, a model's folder, or a finished run's folder."""
    name = str(name_or_path)
    folder = Path(name)
    if RunFiles(folder).is_run():
        RunFiles(folder).require_finished()
        folder = Run(folder).model_path
        name = str(folder)
        if not folder.exists():
            raise UserError(f"The run in {folder.parent} kept no model. Train it with teach.")
    format_file = folder / _PROMPT_FORMAT_FILE
    prompt_format = read_record(format_file, PromptFormat) if format_file.exists() else None
    if prompt_format and prompt_format.separate:
        folder = member_folder(folder, max(prompt_format.lengths))
        name = str(folder)
    if folder.exists() and not (folder / "config.json").exists():
        raise UserError(f"{name} is not a model's folder: it has no config.json.")
    if not folder.exists() and (folder.is_absolute() or name.startswith(".")):
        raise UserError(f"The model folder {name} does not exist. Check the path.")
    with _explained(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=_trusts())
        masked = any(kind.endswith("MaskedLM") for kind in config.architectures or ())
        seq2seq = config.is_encoder_decoder
        known = MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING if seq2seq else MODEL_FOR_CAUSAL_LM_MAPPING
        kind = AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
        brings_code = _trusts() and kind.__name__ in getattr(config, "auto_map", {})
        if masked or not (type(config) in known or brings_code):
            raise UserError(
                f"{name} is not a causal language model or an encoder-decoder (it "
                f"is {config.model_type}). Choose one that generates text."
            )
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=_trusts())
    text_config = config.get_text_config()
    limits = (getattr(text_config, key, None) for key in ("max_position_embeddings", "max_seq_len"))
    limit = next(filter(None, limits), _NO_CONTEXT_LIMIT)
    codec = Codec(tokenizer, limit)
    if seq2seq:
        start = getattr(config, "decoder_start_token_id", None)
        codec = Seq2SeqCodec(tokenizer, limit, config.pad_token_id if start is None else start)
    if not codec.text(codec.tokens("a")):
        raise UserError(f"{name} has no tokenizer. Save the model's tokenizer in the same folder.")
    source = ModelSource(
        name=name,
        revision=_digest(folder) if folder.exists() else _hub_commit(name),
        config=config,
        codec=codec,
        prompt_format=prompt_format,
    )
    return source.speaking(chat=prompt_format.chat if prompt_format else _chats(name, codec))


def save_model(model: LanguageModel, prompt_format: PromptFormat, folder: Path) -> None:
    """Write a folder from which plain `generate` decodes as factloom did."""
    stops = model.codec.stops
    model.network.generation_config = GenerationConfig(
        eos_token_id=stops if stops[1:] else stops[0],
        pad_token_id=model.codec.eos,
        decoder_start_token_id=model.codec.bos if model.codec.feeds_an_encoder else None,
        max_new_tokens=prompt_format.max_reply_tokens,
    )
    with atomic.replacing(folder) as partial, quiet_transformers():
        model.network.save_pretrained(partial)
        model.codec.tokenizer.save_pretrained(partial)
        save_prompt_format(prompt_format, partial)
        write_checksums(partial)
        if model.adapter:
            model.adapter.save(partial / KEPT_ADAPTER)


def save_prompt_format(prompt_format: PromptFormat, folder: Path) -> None:
    write_record(folder / _PROMPT_FORMAT_FILE, prompt_format)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide the bars for reading and writing weights, and leave the setting as it was."""
    previous = transformers.logging.set_tqdm_hook(
        lambda make_bar, args, kwargs: make_bar(*args, **{**kwargs, "disable": True})
    )
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(previous)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        with quiet_transformers():
            yield
    except pickle.UnpicklingError:
        raise UserError(
            f"The weights of {name} are a pickle that holds more than tensors, so they were not "
            "loaded. Use a copy in the safetensors format."
        ) from None
    except (OSError, ValueError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise UserError(
                f"{name} needs code from its own repository. If you trust that code, set the "
                f"environment variable {_TRUST_VARIABLE}=1."
            ) from None
        cause = str(error).strip().split("\n")[0]
        raise UserError(
            f'The model "{name}" could not be loaded. Give a model\'s name on the Hugging Face '
            f"hub, or a folder that holds one. The cause: {cause}"
        ) from error


def _trusts() -> bool:
    return os.environ.get(_TRUST_VARIABLE) == "1"


def _chats(name: str, codec: Codec) -> bool:
    """Whether a model was trained to chat: it has a template, and stops where a turn ends."""
    if codec.feeds_an_encoder or not codec.tokenizer.chat_template:
        return False
    try:
        stops = GenerationConfig.from_pretrained(name).eos_token_id
    except OSError:  # The file is optional.
        stops = None
    stops = stops if isinstance(stops, list) else [stops]
    return ChatTemplate(codec.tokenizer).ends_turns_with([*stops, codec.eos])


def _hub_commit(name: str) -> str:
    """The hub's cache keeps each file in a folder that is named after the commit."""
    config_file = transformers.utils.cached_file(name, "config.json", local_files_only=True)
    return Path(str(config_file)).parent.name


def _digest(folder: Path) -> str:
    """Tell one set of weights from another by blocks from all over each file, not by every byte."""
    digest = hashlib.sha256()
    for file in sorted(folder.iterdir()):
        if file.suffix in (".safetensors", ".bin", ".json", ".model"):
            size = file.stat().st_size
            with file.open("rb") as content:
                for start in range(0, size, max(size // _DIGEST_BLOCKS, _DIGEST_BLOCK_BYTES)):
                    content.seek(start)
                    digest.update(content.read(_DIGEST_BLOCK_BYTES))
    return digest.hexdigest()
