"""A chat model's own template."""

from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

from factloom.model.chat_templates import MARK, MARKED, render


class ChatTemplate:
    """Encodes turns as `apply_chat_template` does, except that users' text stays text."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self._tokenizer = tokenizer
        added = tokenizer.added_tokens_decoder
        self._special = {token: str(text) for token, text in added.items() if text.special}
        opening, *_, closing = self._pieces(2)
        self.opening = self._encode(opening)
        """What stands before the user's first words, the usual system prompt included."""
        self.turn_end = next((t for t in self._encode(closing) if t in self._special), None)
        """The token that ends the assistant's turn."""

    def prompt(self, turns: Sequence[str]) -> list[int]:
        """Encode turns that alternate from the user's to the user's, ready for the reply."""
        if not any(special in turn for turn in turns for special in self._special.values()):
            return self._encode(render(self._tokenizer, turns))
        pieces = self._pieces(len(turns))
        return [
            token
            for place, piece in enumerate(pieces)
            for token in (
                self._encode(turns[int(piece)], as_text=True) if place % 2 else self._encode(piece)
            )
        ]

    def _pieces(self, turns: int) -> list[str]:
        """The template's own texts, with each turn's number between them."""
        return MARKED.split(render(self._tokenizer, list(map(MARK.format, range(turns)))))

    def _encode(self, text: str, *, as_text: bool = False) -> list[int]:
        encoded = self._tokenizer(
            text, add_special_tokens=False, split_special_tokens=as_text, verbose=False
        )
        return list(encoded["input_ids"])
