"""Open a model by name or folder: its tokenizer first, and its weights on demand."""

import copy
import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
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
from factloom.model.adapters import base_under, merge_adapter, without_adapter
from factloom.model.chat_templates import (
    ChatTemplate,
    settle_template,
    why_unreadable,
    why_untrainable,
)
from factloom.model.cpu_products import use_faster_products
from factloom.model.encoding import Seq2SeqTokenizer, Tokenizer
from factloom.model.ensemble import AnyModel, Ensemble
from factloom.model.hub import explained, optional_file, revision_of, trusts_remote_code
from factloom.model.language_model import LanguageModel
from factloom.model.prompts import PromptFormat
from factloom.model.quantised import loading_options, refusal
from factloom.model.saving import PROMPT_FORMAT_FILE, member_folder, require_intact
from factloom.model.weights import freeze_all_but_text
from factloom.read.files import PathLike
from factloom.run.folder import Run, RunFiles, read_record

_NO_CONTEXT_LIMIT = 1 << 30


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

    def skeleton(self) -> torch.nn.Module:
        """The model's shapes, in no memory."""
        with torch.device("meta"):
            network: torch.nn.Module = _kind_of(self.name, self.config).from_config(
                copy.deepcopy(self.config), trust_remote_code=trusts_remote_code()
            )
        # Every T5's config claims a tied head, but since version 1.1 it has weights of its own.
        if not getattr(self.config, "scale_decoder_outputs", True):
            head = network.get_submodule("lm_head")
            head.weight = torch.nn.Parameter(torch.empty_like(head.get_parameter("weight")))
        freeze_all_but_text(network)
        return network

    def with_chat(self, *, chat: bool) -> "ModelSource":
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
        options = loading_options(whole, self.config) | {"trust_remote_code": trusts_remote_code()}
        with explained(whole), without_adapter(whole) as name:
            network, loaded = _kind_of(whole, self.config).from_pretrained(
                name, dtype=dtype, output_loading_info=True, **options
            )
        if missing := sorted(loaded["missing_keys"]):
            raise UserError(
                f"{self.name} lacks weights that a language model needs, such as "
                f"{missing[0]}. Choose a model that was trained to generate text."
            )
        if self.base:
            with explained(self.name):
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


def open_model(name_or_path: PathLike) -> ModelSource:
    """Open a model or an adapter, on the hub or in a folder, or a finished run's folder."""
    name, prompt_format = _locate(str(name_or_path))
    with explained(name):
        base = base_under(name)
    whole = base or name
    config = _open_config(name) if whole == name else _open_base_config(name, whole)
    with explained(whole):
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
    return _with_settled_template(source) if backend.chat_template else source


def _locate(name: str) -> tuple[str, PromptFormat | None]:
    folder = Path(name)
    if RunFiles(folder).is_run():
        RunFiles(folder).require_finished()
        folder = Run(folder).model_path
        name = str(folder)
        if not folder.exists():
            raise UserError(f"The run in {folder.parent} kept no model. Train it with teach.")
    format_file = folder / PROMPT_FORMAT_FILE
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


def _open_config(name: str) -> PreTrainedConfig:
    """Refuse a model that could not be loaded, before its weights are fetched."""
    with explained(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=trusts_remote_code())
        loading_options(name, config)
    _kind_of(name, config)
    return config


def _open_base_config(adapter: str, base: str) -> PreTrainedConfig:
    try:
        _locate(base)
        return _open_config(base)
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
            brings_code = trusts_remote_code() and kind.__name__ in getattr(config, "auto_map", {})
            if type(config) in kind._model_mapping or brings_code:
                return kind
    raise UserError(
        f"{name} is not a causal language model or an encoder-decoder (it "
        f"is {config.model_type}). Choose one that generates text."
    )


def _open_tokenizer(name: str) -> PreTrainedTokenizerBase:
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=trusts_remote_code())
    # A multimodal model may keep its template with its processor alone.
    if not tokenizer.chat_template and (file := optional_file(name, "chat_template.json")):
        tokenizer.chat_template = json.loads(file.read_bytes()).get("chat_template")
    return tokenizer


def _with_settled_template(source: ModelSource) -> ModelSource:
    """Settle a model's chat template, and use it if the model was trained to."""
    tokenizer, known = source.tokenizer.backend, source.prompt_format
    if source.tokenizer.feeds_an_encoder:
        return source
    if fault := why_unreadable(tokenizer):
        return replace(source, template_fault=fault)
    settle_template(tokenizer, keep_cue=bool(known and known.chat))
    if known:
        return source.with_chat(chat=known.chat)
    return source.with_chat(chat=_chats(source.base or source.name, source.tokenizer))


def _chats(name: str, tokenizer: Tokenizer) -> bool:
    """Many base models ship a template too, but were never taught to stop where a turn ends."""
    try:
        stops = GenerationConfig.from_pretrained(name).eos_token_id
    except OSError:  # The file is optional.
        stops = None
    stops = stops if isinstance(stops, list) else [stops]
    return ChatTemplate(tokenizer.backend).turn_end in {*stops, tokenizer.eos} - {None}
