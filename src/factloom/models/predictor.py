"""A model that answers questions."""

from collections.abc import Callable, Sequence

from factloom.errors import UserError
from factloom.models.decoding import decode_greedily
from factloom.models.encoding import Encoder
from factloom.models.language_model import LanguageModel
from factloom.models.prompts import PromptFormat

OnProgress = Callable[[int], None]


class Predictor:
    """Answers from memory, by greedy decoding. Get one from `factloom.load`."""

    def __init__(self, model: LanguageModel, prompt_format: PromptFormat) -> None:
        self._model = model
        self._format = prompt_format

    def ask(self, question: str) -> str:
        """Answer one question."""
        return self.ask_many([question])[0]

    def ask_many(self, questions: Sequence[str]) -> list[str]:
        """Answer several questions, much faster than one at a time."""
        if not all(question.strip() for question in questions):
            raise UserError("A question is empty. Ask something.")
        prompts = [self._format.prompt(question.strip()) for question in questions]
        return answer_prompts(self._model, self._format, prompts)


def answer_prompts(
    model: LanguageModel,
    prompt_format: PromptFormat,
    prompts: Sequence[str],
    on_progress: OnProgress | None = None,
) -> list[str]:
    encoded = encode_prompts(model.encoder, prompts)
    limits = [prompt_format.max_answer_tokens] * len(encoded)
    one_line = not prompt_format.ends_answers
    return continue_tokens(model, encoded, limits, one_line=one_line, on_progress=on_progress)


def encode_prompts(encoder: Encoder, prompts: Sequence[str]) -> list[list[int]]:
    """Encode prompts, and refuse one that leaves no room for an answer."""
    encoded = [encoder.prompt(prompt) for prompt in prompts]
    for prompt, tokens in zip(prompts, encoded, strict=True):
        if len(tokens) >= encoder.context_length:
            raise UserError(
                f'The prompt that ends "{prompt[-80:]}" has {len(tokens):,} tokens, and the model '
                f"takes {encoder.context_length:,}. Shorten it, or lower evaluation.shots."
            )
    return encoded


def continue_tokens(
    model: LanguageModel,
    prompts: Sequence[list[int]],
    limits: Sequence[int],
    *,
    one_line: bool,
    on_progress: OnProgress | None = None,
) -> list[str]:
    """Return the text that follows each prompt."""
    room = [model.encoder.context_length - len(prompt) for prompt in prompts]
    finished = decode_greedily(model, prompts, list(map(min, limits, room)), one_line=one_line)
    texts = [""] * len(prompts)
    for done, (index, tokens) in enumerate(finished, start=1):
        text = model.encoder.text(tokens)
        # The token that holds the line break may hold more after it.
        texts[index] = (text.split("\n")[0] if one_line else text).strip()
        if on_progress:
            on_progress(done)
    return texts
