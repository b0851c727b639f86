"""The Modelfile from which Ollama makes a model that is asked as factloom asked it."""

import json
import re

from factloom.exports.formats import GGUF_FILE
from factloom.exports.gguf.files import adds_bos
from factloom.exports.templates import serving_template
from factloom.model.encoding import Tokenizer
from factloom.model.prompts import PromptFormat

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


def modelfile(tokenizer: Tokenizer, prompt_format: PromptFormat) -> str:
    stops = [str(tokenizer.backend.decode([token])) for token in tokenizer.stops]
    stops += ["\n"] * prompt_format.ends_at_line_break
    lines = [
        f"FROM ./{GGUF_FILE}",
        f'TEMPLATE """{_go_template(tokenizer, prompt_format)}"""',
        *(f'PARAMETER stop """{stop}"""' for stop in stops),
        "PARAMETER temperature 0",
        "PARAMETER repeat_penalty 1",
        f"PARAMETER num_predict {prompt_format.max_reply_tokens}",
    ]
    return "\n".join(lines) + "\n"


def _go_template(tokenizer: Tokenizer, prompt_format: PromptFormat) -> str:
    """Whatever the Jinja template puts around the turns, this one does too."""
    before, after = _around(tokenizer, prompt_format, 1)
    if adds_bos(tokenizer, prompt_format):  # Ollama adds it.
        before = before.removeprefix(tokenizer.backend.decode([tokenizer.bos]))
    parts = {"BEFORE": before, "AFTER": after}
    if prompt_format.chat:
        _, parts["AFTER_QUESTION"], parts["AFTER_ANSWER"], _ = _around(tokenizer, prompt_format, 3)
    template = _CONVERSATION if prompt_format.chat else _LAST_QUESTION
    return re.sub(r"\b[A-Z_]{5,}\b", lambda name: _literal(parts[name[0]]), template)


def _around(tokenizer: Tokenizer, prompt_format: PromptFormat, turns: int) -> list[str]:
    messages = [{"role": _ROLES[n % 2], "content": _MARK} for n in range(turns)]
    prompt = tokenizer.backend.apply_chat_template(
        messages,
        chat_template=serving_template(tokenizer, prompt_format),
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
    )
    return str(prompt).rsplit(_MARK, turns)


def _literal(text: str) -> str:
    """With no quotation mark inside it: three in a row would end the template."""
    inside = json.dumps(text, ensure_ascii=False)[1:-1].replace('\\"', "\\x22")
    return f'"{inside}"'
