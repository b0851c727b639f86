"""The Modelfile from which Ollama makes a model that is asked as factloom asked it."""

import json
import re

from factloom.models.encoding import Codec
from factloom.models.prompts import PromptFormat
from factloom.serving.formats import GGUF_FILE
from factloom.serving.gguf.files import adds_bos
from factloom.serving.templates import serving_template

_MARK = "\ue000"
_ROLES = ("user", "assistant")
# Ollama's templates are Go's. Each name in capitals becomes a string literal.
_LAST_QUESTION = """\
{{- $question := "" }}
{{- range .Messages }}{{ if eq .Role "user" }}{{ $question = .Content }}{{ end }}{{ end }}
{{- BEFORE }}{{ $question }}{{ AFTER }}"""
_CONVERSATION = """\
{{- BEFORE }}
{{- range $place, $turn := .Messages }}
{{- if eq .Role "assistant" }}{{ .Content }}{{ AFTER_ANSWER }}
{{- else if eq .Role "user" }}{{ .Content }}
{{- if eq (len (slice $.Messages $place)) 1 }}{{ AFTER }}{{ else }}{{ AFTER_QUESTION }}{{ end }}
{{- end }}
{{- end }}"""


def modelfile(codec: Codec, asking: PromptFormat) -> str:
    stops = [str(codec.tokenizer.decode([token])) for token in codec.stops]
    stops += ["\n"] * asking.ends_at_line_break
    lines = [
        f"FROM ./{GGUF_FILE}",
        f'TEMPLATE """{_go_template(codec, asking)}"""',
        *(f'PARAMETER stop """{stop}"""' for stop in stops),
        "PARAMETER temperature 0",
        "PARAMETER repeat_penalty 1",
        f"PARAMETER num_predict {asking.max_reply_tokens}",
    ]
    return "\n".join(lines) + "\n"


def _go_template(codec: Codec, asking: PromptFormat) -> str:
    """Whatever the Jinja template puts around the turns, this one does too."""
    before, after = _around(codec, asking, 1)
    if adds_bos(codec, asking):  # Ollama adds it.
        before = before.removeprefix(codec.tokenizer.decode([codec.bos]))
    parts = {"BEFORE": before, "AFTER": after}
    if asking.chat:
        _, parts["AFTER_QUESTION"], parts["AFTER_ANSWER"], _ = _around(codec, asking, 3)
    template = _CONVERSATION if asking.chat else _LAST_QUESTION
    return re.sub(r"\b[A-Z_]{5,}\b", lambda name: _literal(parts[name[0]]), template)


def _around(codec: Codec, asking: PromptFormat, turns: int) -> list[str]:
    messages = [{"role": _ROLES[n % 2], "content": _MARK} for n in range(turns)]
    prompt = codec.tokenizer.apply_chat_template(
        messages,
        chat_template=serving_template(codec, asking),
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
    )
    return str(prompt).rsplit(_MARK, turns)


def _literal(text: str) -> str:
    """With no quotation mark inside it: three in a row would end the template."""
    inside = json.dumps(text, ensure_ascii=False)[1:-1].replace('\\"', "\\x22")
    return f'"{inside}"'
