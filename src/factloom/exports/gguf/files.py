"""Write, copy and read GGUF files, with llama.cpp's `gguf` library."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf import GGUFValue, GGUFValueType, Keys
from numpy.typing import NDArray

from factloom.errors import UserError
from factloom.exports.templates import serving_template
from factloom.model.encoding import Tokenizer
from factloom.model.prompts import PromptFormat

Fields = Mapping[str, GGUFValue]
Tensor = tuple[str, NDArray[Any], Kind]

LIBRARY_FORMS = ("f16", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0")
"""Those that need none of llama.cpp's programs."""
_PROMPT_FORMAT = "factloom.prompt_format"
_VOCABULARY_TENSORS = ("token_embd.weight", "output.weight")


def decoding_fields(tokenizer: Tokenizer, prompt_format: PromptFormat, name: str) -> Fields:
    """What makes a runtime decode as factloom did, with no flags."""
    # A file has room for two more stops than EOS. A Modelfile also catches the rarer line breaks.
    stops = [tokenizer.answer_end]
    if prompt_format.ends_at_line_break:
        breaks = (tokenizer.tokens(text)[-1] for text in ("\n", "\n\n"))
        stops = [token for token in breaks if "\n" in tokenizer.text([token])]
    keys = (Keys.Tokenizer.EOT_ID, Keys.Tokenizer.EOM_ID)
    template = serving_template(tokenizer, prompt_format)
    return {
        Keys.General.NAME: GGUFValue(name, GGUFValueType.STRING),
        Keys.Tokenizer.CHAT_TEMPLATE: GGUFValue(template, GGUFValueType.STRING),
        Keys.General.SAMPLING_TEMP: GGUFValue(0.0, GGUFValueType.FLOAT32),
        Keys.General.SAMPLING_PENALTY_REPEAT: GGUFValue(1.0, GGUFValueType.FLOAT32),
        Keys.Tokenizer.EOS_ID: GGUFValue(tokenizer.eos, GGUFValueType.UINT32),
        Keys.Tokenizer.ADD_BOS: GGUFValue(adds_bos(tokenizer, prompt_format), GGUFValueType.BOOL),
        Keys.Tokenizer.ADD_EOS: GGUFValue(False, GGUFValueType.BOOL),
        _PROMPT_FORMAT: GGUFValue(prompt_format.model_dump_json(), GGUFValueType.STRING),
    } | {key: GGUFValue(stop, GGUFValueType.UINT32) for key, stop in zip(keys, stops, strict=False)}


def adds_bos(tokenizer: Tokenizer, prompt_format: PromptFormat) -> bool:
    """A chat template may leave out the BOS that its tokenizer would add."""
    return tokenizer.prompt("") == tokenizer.question(prompt_format, "?")[:1]


def read_prompt_format(file: Path) -> tuple[PromptFormat | None, bool]:
    """How factloom asked this model, if it exported it, and whether it has a chat template."""
    try:
        fields = gguf.GGUFReader(file).fields
        stored = fields.get(_PROMPT_FORMAT)
        prompt_format = PromptFormat.model_validate_json(stored.contents()) if stored else None
    except (ValueError, LookupError) as error:
        raise UserError(f"{file} is damaged, or is not a GGUF file: {error}") from None
    return prompt_format, Keys.Tokenizer.CHAT_TEMPLATE in fields


def write(writer: gguf.GGUFWriter, fields: Fields, tensors: Iterable[Tensor]) -> None:
    """`fields` take the place of any that the writer was given before."""
    writer.kv_data[0].update(fields)
    for name, data, kind in tensors:
        writer.add_tensor(name, data, raw_dtype=kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def rewrite(source: Path, target: Path, fields: Fields, kind: Kind = Kind.F16) -> None:
    """Copy a file with new fields, and with its f16 matrices as `kind`."""
    reader = gguf.GGUFReader(source)
    kept = {
        name: GGUFValue(field.contents(), field.types[0], field.types[-1])
        for name, field in reader.fields.items()
        if not name.startswith("GGUF.")  # The header's own counts.
    }
    writer = gguf.GGUFWriter(target, kept[Keys.General.ARCHITECTURE].value)
    write(writer, {**kept, **fields}, _tensors(reader, kind))


def requantize(source: Path, target: Path, form: str) -> None:
    file_type = GGUFValue(gguf.LlamaFileType[f"MOSTLY_{form.upper()}"], GGUFValueType.UINT32)
    rewrite(source, target, {Keys.General.FILE_TYPE: file_type}, Kind[form.upper()])


def _tensors(reader: gguf.GGUFReader, kind: Kind) -> Iterator[Tensor]:
    for tensor in reader.tensors:
        # The logits are the most sensitive part, so llama.cpp too gives them more bits.
        own = Kind.Q8_0 if tensor.name in _VOCABULARY_TENSORS else kind
        fits = tensor.data.shape[-1] % gguf.GGML_QUANT_SIZES[own][0] == 0
        if kind != Kind.F16 and tensor.tensor_type == Kind.F16 and fits:
            yield tensor.name, gguf.quantize(tensor.data.astype(np.float32), own), own
        else:
            yield tensor.name, tensor.data, tensor.tensor_type
