"""Turn texts and question-answer pairs into tokens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from transformers import PreTrainedTokenizerBase

from factloom.errors import UserError
from factloom.model.chat_templates import ChatTemplate
from factloom.model.prompts import PromptFormat, one_line

_NO_SHOTS = PromptFormat()


@dataclass(frozen=True, slots=True)
class SoftTargets:
    """A row for each position with loss: the likeliest next tokens, and their probabilities."""

    tokens: torch.Tensor
    probabilities: torch.Tensor


@dataclass(frozen=True, slots=True)
class Sample:
    """One sequence to train on. `weights[i]` is the loss weight of predicting `tokens[i + 1]`."""

    tokens: Sequence[int]
    weights: Sequence[float]
    soft: SoftTargets | None = None
    """What to predict, if not the next token itself."""
    source: Sequence[int] = ()
    """What the encoder of an encoder-decoder model reads."""

    def __len__(self) -> int:
        """The tokens that pass through the model: the last one is only a target."""
        return len(self.weights) + len(self.source)


class Tokenizer:
    """A tokenizer, with the rules for BOS and EOS and the longest sequence the model takes."""

    feeds_an_encoder = False

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        context_length: int,
        chat: ChatTemplate | None = None,
    ) -> None:
        if tokenizer.eos_token_id is None:
            raise UserError(
                f"The tokenizer of {tokenizer.name_or_path} has no end-of-text token, "
                "so its model cannot learn to stop. Choose another model."
            )
        self.backend = tokenizer
        self.context_length = context_length
        self.eos: int = tokenizer.eos_token_id
        self.bos: int = self.eos if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        self.chat = chat
        self.answer_end = self.eos if chat is None or chat.turn_end is None else chat.turn_end
        self.stops = list(dict.fromkeys([self.answer_end, self.eos]))
        # Prompts start as the tokenizer starts them, so that plain transformers asks alike.
        adds_bos = tokenizer.encode("a")[0] == self.bos
        self._prompt_start = [self.bos] if adds_bos else []

    def tokens(self, text: str) -> list[int]:
        """Encode text as text: a literal "<|endoftext|>" in it ends nothing."""
        encoded = self.backend(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(encoded["input_ids"])

    def text(self, tokens: Sequence[int]) -> str:
        """What the tokens say, with every space that the model wrote."""
        decoded = self.backend.decode(
            list(tokens), skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return str(decoded)

    def unknown_characters(self, texts: Iterable[str]) -> list[str]:
        """Those that have no token. Tokenizers that fall back on bytes know them all."""
        characters = sorted(set(chain.from_iterable(texts)))
        return [each for each in characters if self.backend.unk_token_id in self.tokens(each)]

    def prompt(self, text: str) -> list[int]:
        return self._prompt_start + self.tokens(text)

    def opening(self, text: str) -> list[int]:
        """The start of a document. It always has BOS, or its first token would get no loss."""
        return [self.bos, *self.tokens(text)]

    def document(self, text: str, title_lines: int = 0, *, title_loss: bool = True) -> Sample:
        """A text to learn, of which the first lines may be a title."""
        tokens = [*self.opening(text), self.eos]
        given = "" if title_loss else _part_title(text, title_lines)[0]
        read = shared_length([self.opening(given), tokens]) - 1 if given else 0
        return Sample(tokens, [0.0] * read + [1.0] * (len(tokens) - 1 - read))

    def question(
        self, prompt_format: PromptFormat, question: str, reading: str | None = None
    ) -> list[int]:
        """The whole prompt. With `reading`, the model may look the answer up in that text."""
        if self.chat:
            return self.chat.prompt(prompt_format.turns(question, reading))
        return self.prompt(prompt_format.prompt(question, reading))

    def answered(
        self, prompt_format: PromptFormat, question: str, answer: str
    ) -> tuple[list[int], list[int]]:
        """A prompt, and the tokens of the answer after it."""
        prompt = self.question(prompt_format, question)
        if self.chat:
            return prompt, self.tokens(answer)
        whole = self.prompt(f"{prompt_format.prompt(question)} {answer}")
        start = shared_length([prompt, whole])
        return whole[:start], whole[start:]

    def exchange(self, question: str, answer: str) -> Sample:
        """A question and its answer, with loss on the answer and on the token that ends it."""
        prompt, reply = self.answered(_NO_SHOTS, question, answer)
        weights = [0.0] * (len(prompt) - 1) + [1.0] * (len(reply) + 1)
        return Sample([*prompt, *reply, self.answer_end], weights)


class Seq2SeqTokenizer(Tokenizer):
    """For models such as T5: a title or a question goes to the encoder, the rest to the decoder."""

    feeds_an_encoder = True

    def __init__(self, tokenizer: PreTrainedTokenizerBase, context_length: int, start: int) -> None:
        super().__init__(tokenizer, context_length)
        self.bos = start

    def tokens(self, text: str) -> list[int]:
        return super().tokens(one_line(text))

    def prompt(self, text: str) -> list[int]:
        return [*self._prompt_start, *self.tokens(text), self.eos]

    def opening(self, text: str) -> list[int]:
        return self.prompt(text)

    def document(self, text: str, title_lines: int = 0, *, title_loss: bool = True) -> Sample:
        title, body = _part_title(text, title_lines)
        return self._pair(self.prompt(title), self.tokens(body))

    def answered(
        self, prompt_format: PromptFormat, question: str, answer: str
    ) -> tuple[list[int], list[int]]:
        return self.question(prompt_format, question), self.tokens(answer)

    def exchange(self, question: str, answer: str) -> Sample:
        return self._pair(*self.answered(_NO_SHOTS, question, answer))

    def _pair(self, source: list[int], target: list[int]) -> Sample:
        return Sample([self.bos, *target, self.eos], [1.0] * (len(target) + 1), source=source)


def encode_question(
    tokenizer: Tokenizer, prompt_format: PromptFormat, question: str, reading: str | None = None
) -> list[int]:
    """Encode a prompt, and refuse one that leaves no room for an answer."""
    tokens = tokenizer.question(prompt_format, question, reading)
    if len(tokens) >= tokenizer.context_length:
        remedy = (
            "Split the document that it holds, or choose a model with a longer context."
            if reading
            and len(tokenizer.question(prompt_format, question)) < tokenizer.context_length
            else "Shorten it, or lower evaluation.shots."
        )
        raise UserError(
            f'The prompt that ends "{question[-80:]}" has {len(tokens):,} tokens, and the model '
            f"takes {tokenizer.context_length:,}. {remedy}"
        )
    return tokens


def _part_title(text: str, title_lines: int) -> tuple[str, str]:
    lines = text.split("\n")
    return "\n".join(lines[:title_lines]), "\n".join(lines[title_lines:])


def shared_length(sequences: Sequence[Sequence[int]]) -> int:
    """The length of the start that all the sequences have in common."""
    for position, tokens in enumerate(zip(*sequences, strict=False)):
        if len(set(tokens)) > 1:
            return position
    return min(map(len, sequences))
