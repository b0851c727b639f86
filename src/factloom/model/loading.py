"""Open a model by name or folder: its tokenizer first, and its weights on demand."""

import copy
import hashlib
import json
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    GenerationConfig,
    PreTrainedConfig,
    PreTrainedTokenizerBase,
)

from factloom.errors import UserError
from factloom.model.adapters import KEPT_ADAPTER, base_under, merge_adapter, without_adapter
from factloom.model.chat import ChatTemplate
from factloom.model.chat_templates import settle_template, why_unreadable, why_untrainable
from factloom.model.checksums import require_intact, write_checksums
from factloom.model.cpu_products import use_faster_products
from factloom.model.encoding import Seq2SeqTokenizer, Tokenizer
from factloom.model.ensemble import AnyModel, Ensemble
from factloom.model.hub import optional_file
from factloom.model.language_model import LanguageModel
from factloom.model.older_tools import restate_settings
from factloom.model.prompts import PromptFormat
from factloom.model.quantised import loading_options, refusal
from factloom.model.weights import freeze_all_but_text
from factloom.read.files import PathLike
from factloom.run import atomic
from factloom.run.folder import Run, RunFiles, read_record, write_record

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
    tokenizer: Tokenizer
    prompt_format: PromptFormat | None
    """How factloom asked this model, if factloom trained it."""
    base: str | None = None
    """If `name` holds an adapter, the model that it is merged into as it loads."""
    template_fault: str | None = None
    """Why its chat template cannot even be read."""

    @property
    def width(self) -> int:
        return int(self.config.get_text_config().hidden_size)

    @property
    def layers(self) -> int:
        return int(self.config.get_text_config().num_hidden_layers)

    @cached_property
    def weights(self) -> int:
        return sum(each.numel() for each in self.skeleton().parameters())

    @property
    def _kind(self) -> Any:
        return _kind_of(self.name, self.config)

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
        freeze_all_but_text(network)
        return network

    def speaking(self, *, chat: bool) -> "ModelSource":
        """The same model, asked through its chat template or in plain text."""
        backend = self.tokenizer.backend
        if chat == bool(self.tokenizer.chat):
            return self
        if chat and (self.tokenizer.feeds_an_encoder or not backend.chat_template):
            raise UserError(f"{self.name} has no chat template. Set chat=false, or choose another.")
        if chat and self.template_fault:
            raise self._bad_template(self.template_fault)
        template = ChatTemplate(backend) if chat else None
        return replace(self, tokenizer=Tokenizer(backend, self.tokenizer.context_length, template))

    def require_sound_template(self) -> None:
        """Refuse to train on prompts that the model would not meet when it is used."""
        if self.prompt_format and self.prompt_format.chat == bool(self.tokenizer.chat):
            return  # It is asked as it was trained.
        fault = (
            why_untrainable(self.tokenizer.backend) if self.tokenizer.chat else self.template_fault
        )
        if fault:
            raise self._bad_template(fault)

    def _bad_template(self, fault: str) -> UserError:
        return UserError(
            f"The chat template of {self.name} cannot be used: {fault}. Add --set chat=false to "
            "train in plain text, or choose another model."
        )

    def load(self, device: torch.device, dtype: torch.dtype = torch.float32) -> LanguageModel:
        whole = self.base or self.name
        for folder in {self.name, whole}:
            require_intact(Path(folder))
        options = loading_options(whole, self.config)
        with _explained(whole), without_adapter(whole) as name:
            network, loaded = self._kind.from_pretrained(
                name, dtype=dtype, trust_remote_code=_trusts(), output_loading_info=True, **options
            )
        if missing := sorted(loaded["missing_keys"]):
            raise UserError(
                f"{self.name} lacks weights that a language model needs, such as "
                f"{missing[0]}. Choose a model that was trained to generate text."
            )
        if self.base:
            with _explained(self.name):
                network = merge_adapter(network, self.name)
        freeze_all_but_text(network)
        # Dropout stays off, even in training: an update must not depend on how it is split.
        model = LanguageModel(network.to(device).eval(), self.tokenizer)
        if model.device.type == "cpu":
            use_faster_products(network)
        return model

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
    """Open a model or an adapter, on the hub or in a folder, or a finished run's folder."""
    name, prompt_format = _locate(str(name_or_path))
    with _explained(name):
        base = base_under(name)
    if base not in (None, name):
        _require_base(name, base)
    whole = base or name
    with _explained(whole):
        config = AutoConfig.from_pretrained(whole, trust_remote_code=_trusts())
        loading_options(whole, config)
        _kind_of(whole, config)
        own_tokenizer = base and optional_file(name, "tokenizer_config.json")
        backend = _open_tokenizer(name if own_tokenizer else whole)
    text_config = config.get_text_config()
    limits = (getattr(text_config, key, None) for key in ("max_position_embeddings", "max_seq_len"))
    limit = next(filter(None, limits), _NO_CONTEXT_LIMIT)
    tokenizer = Tokenizer(backend, limit)
    if config.is_encoder_decoder:
        start = getattr(config, "decoder_start_token_id", None)
        tokenizer = Seq2SeqTokenizer(
            backend, limit, config.pad_token_id if start is None else start
        )
    if not tokenizer.text(tokenizer.tokens("a")):
        raise UserError(f"{name} has no tokenizer. Save the model's tokenizer in the same folder.")
    revision = revision_of(whole, "config.json")
    if whole != name:
        both = revision_of(name, "adapter_config.json") + revision
        revision = hashlib.sha256(both.encode()).hexdigest()
    source = ModelSource(name, revision, config, tokenizer, prompt_format, base)
    return _as_it_speaks(source) if backend.chat_template else source


def _locate(name: str) -> tuple[str, PromptFormat | None]:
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
    if not any((folder / each).exists() for each in ("config.json", "adapter_config.json")):
        if name.lower().endswith("gguf") or any(folder.glob("*.gguf")):
            raise refusal(name, "GGUF")
        if folder.exists():
            raise UserError(f"{name} is not a model's folder: it has no config.json.")
        if folder.is_absolute() or name.startswith("."):
            raise UserError(f"The model folder {name} does not exist. Check the path.")
    return name, prompt_format


def _require_base(adapter: str, base: str) -> None:
    try:
        _locate(base)
        with _explained(base):
            loading_options(base, AutoConfig.from_pretrained(base, trust_remote_code=_trusts()))
    except UserError as error:
        raise UserError(
            f"{adapter} is an adapter, and base_model_name_or_path in its adapter_config.json must "
            f"name another model. {error}"
        ) from None


def _kind_of(name: str, config: PreTrainedConfig) -> Any:
    """The first of transformers' classes that makes text from text with this model."""
    kinds: list[Any] = [AutoModelForCausalLM, AutoModelForImageTextToText]
    if config.is_encoder_decoder:
        kinds = [AutoModelForSeq2SeqLM]
    if not any(each.endswith("MaskedLM") for each in config.architectures or ()):
        for kind in kinds:
            brings_code = _trusts() and kind.__name__ in getattr(config, "auto_map", {})
            if type(config) in kind._model_mapping or brings_code:
                return kind
    raise UserError(
        f"{name} is not a causal language model or an encoder-decoder (it "
        f"is {config.model_type}). Choose one that generates text."
    )


def _open_tokenizer(name: str) -> PreTrainedTokenizerBase:
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=_trusts())
    # A multimodal model may keep its template with its processor alone.
    if not tokenizer.chat_template and (file := optional_file(name, "chat_template.json")):
        tokenizer.chat_template = json.loads(file.read_bytes()).get("chat_template")
    return tokenizer


def _as_it_speaks(source: ModelSource) -> ModelSource:
    """Settle a model's chat template, and use it if the model was trained to."""
    tokenizer, known = source.tokenizer.backend, source.prompt_format
    if source.tokenizer.feeds_an_encoder:
        return source
    if fault := why_unreadable(tokenizer):
        return replace(source, template_fault=fault)
    settle_template(tokenizer, keep_cue=bool(known and known.chat))
    if known:
        return source.speaking(chat=known.chat)
    return source.speaking(chat=_chats(source.base or source.name, source.tokenizer))


def save_model(model: LanguageModel, prompt_format: PromptFormat, folder: Path) -> None:
    """Write a folder from which plain `generate` decodes as factloom did."""
    stops = model.tokenizer.stops
    model.network.generation_config = GenerationConfig(
        eos_token_id=stops if stops[1:] else stops[0],
        pad_token_id=model.tokenizer.eos,
        decoder_start_token_id=model.tokenizer.bos if model.tokenizer.feeds_an_encoder else None,
        max_new_tokens=prompt_format.max_reply_tokens,
    )
    with atomic.replacing(folder) as partial, quiet_transformers():
        model.network.save_pretrained(partial)
        model.tokenizer.backend.save_pretrained(partial)
        restate_settings(partial)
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


def _chats(name: str, tokenizer: Tokenizer) -> bool:
    """Whether a model was trained to chat: it has a template, and stops where a turn ends."""
    try:
        stops = GenerationConfig.from_pretrained(name).eos_token_id
    except OSError:  # The file is optional.
        stops = None
    stops = stops if isinstance(stops, list) else [stops]
    return ChatTemplate(tokenizer.backend).ends_turns_with([*stops, tokenizer.eos])


def revision_of(name: str, fetched: str) -> str:
    """The hub's cache keeps each file in a folder that is named after the commit."""
    if Path(name).exists():
        return _digest(Path(name))
    file = transformers.utils.cached_file(name, fetched, local_files_only=True)
    return Path(str(file)).parent.name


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
