"""Turn texts and question-answer pairs into tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from transformers import PreTrainedTokenizerBase

from factloom.errors import UserError
from factloom.models.prompts import question_prompt


@dataclass(frozen=True, slots=True)
class Sample:
    """One sequence to train on. `weights[i]` is the loss weight of predicting `tokens[i + 1]`."""

    tokens: Sequence[int]
    weights: Sequence[float]

    def __len__(self) -> int:
        """The tokens that pass through the model: the last one is only a target."""
        return len(self.weights)


class Encoder:
    """A tokenizer, with the rules for BOS and EOS and the longest sequence the model takes."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, context_length: int) -> None:
        if tokenizer.eos_token_id is None:
            raise UserError(
                f"The tokenizer of {tokenizer.name_or_path} has no end-of-text token, "
                "so its model cannot learn to stop. Choose another model."
            )
        self.tokenizer = tokenizer
        self.context_length = context_length
        self.eos: int = tokenizer.eos_token_id
        self.bos: int = self.eos if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        # Prompts start as the tokenizer starts them, so that plain transformers asks alike.
        adds_bos = tokenizer.encode("a")[0] == self.bos
        self._prompt_start = [self.bos] if adds_bos else []

    def tokens(self, text: str) -> list[int]:
        """Encode text as text: a literal "<|endoftext|>" in it ends nothing."""
        encoded = self.tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(encoded["input_ids"])

    def text(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(tokens), skip_special_tokens=True))

    def prompt(self, text: str) -> list[int]:
        return self._prompt_start + self.tokens(text)

    def opening(self, text: str) -> list[int]:
        """The start of a document. It always has BOS, or its first token would get no loss."""
        return [self.bos, *self.tokens(text)]

    def document(self, text: str) -> Sample:
        tokens = [*self.opening(text), self.eos]
        return Sample(tokens, [1.0] * (len(tokens) - 1))

    def exchange(self, question: str, answer: str) -> Sample:
        """A question and its answer, with loss on the answer and on the EOS after it."""
        prompt = question_prompt(question)
        tokens = [*self.prompt(f"{prompt} {answer}"), self.eos]
        start = shared_length([self.prompt(prompt), tokens])
        return Sample(tokens, [0.0] * (start - 1) + [1.0] * (len(tokens) - start))


def shared_length(sequences: Sequence[Sequence[int]]) -> int:
    """The length of the start that all the sequences have in common."""
    for position, tokens in enumerate(zip(*sequences, strict=False)):
        if len(set(tokens)) > 1:
            return position
    return min(map(len, sequences))
