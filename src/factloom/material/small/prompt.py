"""What the small writer reads and writes, in tokens. Training and writing share it.

A reply is a series of pieces, such as the wordings of one question. Each begins with a marker,
which is given to the model, and goes on until the model ends it.
"""

from collections.abc import Sequence
from functools import cache
from textwrap import shorten
from typing import Any

import regex

BASE_MODEL = "google/flan-t5-base"
START, CASUAL = "<pad>", "▁Chat"
WORDINGS = (START, "▁Search", CASUAL)
"""In the text's own words, as keywords, and casually. Its keywords are too poor to be asked for."""

_CHARACTERS_BEFORE, _LONGEST_HEADING = 140, 160
_SENTINELS = 100
_UNKNOWN = "{"


class Alphabet:
    """T5's tokens for one text, in which it lacks such characters as {, < and ñ.

    Each run of those gets a sentinel token of its own, so that the model can still copy it.
    """

    def __init__(self, tokenizer: Any, text: str) -> None:
        self._tokenizer, self._sentinels = tokenizer, dict[str, int]()
        for token, start, end in self._split(text):
            if token == tokenizer.unk_token_id and len(self._sentinels) < _SENTINELS:
                spare = tokenizer.convert_tokens_to_ids(f"<extra_id_{len(self._sentinels)}>")
                self._sentinels.setdefault(text[start:end], spare)

    def placed(self, text: str) -> list[tuple[int, int, int]]:
        """Each token, with its start and end in `text`."""
        return [
            (self._sentinels.get(text[start:end], token), start, end)
            if token == self._tokenizer.unk_token_id
            else (token, start, end)
            for token, start, end in self._split(text)
        ]

    def tokens(self, text: str) -> list[int]:
        return [token for token, _, _ in self.placed(text)]

    def text(self, tokens: Sequence[int]) -> str:
        """Empty if a token stands for nothing in this text."""
        runs = {token: run for run, token in self._sentinels.items()}
        pieces = self._tokenizer.convert_ids_to_tokens(list(tokens))
        # Only special tokens have a "<", and the model has some outputs that are no token at all.
        if any(t not in runs and "<" in (p or "<") for t, p in zip(tokens, pieces, strict=True)):
            return ""
        said = (runs.get(t) or p.replace("▁", " ") for t, p in zip(tokens, pieces, strict=True))
        return " ".join("".join(said).split())

    def _split(self, text: str) -> list[tuple[int, int, int]]:
        # The model knows quotation marks, and they set code apart as well as backticks do.
        seen = (each if knows(self._tokenizer, each) else _UNKNOWN for each in quoted(text))
        found = self._tokenizer(
            "".join(seen), add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        places = zip(found["input_ids"], found["offset_mapping"], strict=True)
        return [(token, start, end) for token, (start, end) in places]


class Prompts:
    """What the encoder is given for one excerpt."""

    def __init__(self, tokenizer: Any, heading: str, before: str, text: str) -> None:
        # It is read again for each fact, and its opening most often names the subject.
        before = shorten(before, _CHARACTERS_BEFORE, placeholder=".", break_on_hyphens=False)
        self.heading, self.before, self.text = heading[-_LONGEST_HEADING:], before, text
        self.alphabet = Alphabet(tokenizer, f"{text} {heading} {before}")
        self._end = tokenizer.eos_token_id

    def for_answers(self) -> list[int]:
        return self._prompt("Extract an answer.", before="")

    def for_wordings(self, answer: str) -> list[int]:
        """The answer goes to the encoder, where Flan-T5 heeds it even before it is trained."""
        return self._prompt(f'Write a question with the answer "{answer}".', self.before)

    def for_reading(self, question: str) -> list[int]:
        return self._prompt(f"Answer this question: {question}", self.before)

    def _prompt(self, task: str, before: str) -> list[int]:
        parts = {"Title": self.heading, "Before": before, "Text": self.text}
        given = " ".join(f"{name}: {text}" for name, text in parts.items() if text)
        return [*self.alphabet.tokens(f"{task} {given}"), self._end]

    def answer_tokens(self, answer: str) -> list[int]:
        """As they stand in the text or the heading, where a neighbour may change them."""
        for text in (self.text, self.heading):
            if found := regex.search(rf"(?<!\w){regex.escape(answer)}(?!\w)", text):
                placed = self.alphabet.placed(text)
                return [
                    t for t, start, end in placed if found.start() < end and start < found.end()
                ]
        return self.alphabet.tokens(answer)


def quoted(text: str) -> str:
    return text.replace("`", '"')


@cache
def knows(tokenizer: Any, character: str) -> bool:
    """Whether it comes back unchanged. The tokenizer would make 10² into 102."""
    tokens = tokenizer(character, add_special_tokens=False)["input_ids"]
    pieces = "".join(tokenizer.convert_ids_to_tokens(tokens)).replace("▁", "")
    return character == " " or (pieces == character and tokenizer.unk_token_id not in tokens)
