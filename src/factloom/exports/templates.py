"""The chat template of an exported model: it gives the prompt that the model was tested with."""

import json
from collections.abc import Sequence
from string import Template

from factloom.model.encoding import Tokenizer
from factloom.model.prompts import PromptFormat

_QUESTION_MARK = "\ue000"
# A space inside a special token's text keeps it text, as it is when factloom asks.
_AS_TEXT = """\
{%- if message.content is string -%}
{%- set asked.text = message.content -%}
{%- else -%}
{%- set parts = message.content | selectattr("type", "equalto", "text") | list -%}
{%- set asked.text = parts | map(attribute="text") | join("\\n") -%}
{%- endif -%}
{%- for special in $specials -%}
{%- set asked.text = asked.text | replace(special, special[:1] ~ " " ~ special[1:]) -%}
{%- endfor -%}
"""
# A model that does not chat was trained on lone questions, so all but the last are dropped.
_PLAIN = (
    """\
{%- set message = messages | selectattr("role", "equalto", "user") | list | last -%}
{%- set asked = namespace(text="") -%}
"""
    + _AS_TEXT
    + '{{ $before ~ (asked.text | trim | replace("\\n", " ")) ~ $after }}'
)
# This goes before a chat model's own template, and hands it other messages. Example pairs are shown
# only until the conversation has answers of its own.
_CHAT = (
    """\
{%- set asked = namespace(messages=[], shots=$shots, text="") -%}
{%- if messages | selectattr("role", "equalto", "assistant") | list -%}
{%- set asked.shots = [] -%}
{%- endif -%}
{%- for message in messages -%}
{%- if message.role == "user" -%}
"""
    + _AS_TEXT
    + """\
{%- set turn = {"role": "user", "content": asked.text} -%}
{%- set asked.messages = asked.messages + asked.shots + [turn] -%}
{%- set asked.shots = [] -%}
{%- else -%}
{%- set asked.messages = asked.messages + [message] -%}
{%- endif -%}
{%- endfor -%}
{%- set messages = asked.messages %}
"""
)


def serving_template(tokenizer: Tokenizer, prompt_format: PromptFormat) -> str:
    added = tokenizer.backend.added_tokens_decoder.values()
    specials = [token.content for token in added if token.special]
    if not prompt_format.chat:
        start = tokenizer.backend.decode(tokenizer.prompt(""))  # BOS, if prompts have it.
        return plain_template(prompt_format, specials, start)
    shots = [
        {"role": role, "content": _as_text(turn, specials)}
        for shot in prompt_format.shots
        for role, turn in zip(("user", "assistant"), shot, strict=True)
    ]
    return _filled(_CHAT, shots=shots, specials=specials) + str(
        tokenizer.backend.get_chat_template()
    )


def plain_template(
    prompt_format: PromptFormat, specials: Sequence[str] = (), start: str = ""
) -> str:
    before, _, after = prompt_format.prompt(_QUESTION_MARK).rpartition(_QUESTION_MARK)
    before = start + _as_text(before, specials)
    return _filled(_PLAIN, before=before, after=after, specials=list(specials))


def _as_text(text: str, specials: Sequence[str]) -> str:
    for special in specials:
        text = text.replace(special, f"{special[0]} {special[1:]}")
    return text


def _filled(template: str, **parts: object) -> str:
    """As literals, a user's example pairs cannot pass for template code."""
    literals = {name: json.dumps(part, ensure_ascii=False) for name, part in parts.items()}
    return Template(template).substitute(literals)
