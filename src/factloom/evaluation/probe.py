"""The probe of Zhu et al.: is a fact's first token the model's first choice?"""

from collections.abc import Sequence
from statistics import fmean

from factloom.answer.recall import continue_tokens
from factloom.model.encoding import Tokenizer, shared_length
from factloom.model.ensemble import AnyModel, as_asked
from factloom.model.prompts import PromptFormat
from factloom.read.corpus import Corpus

Trial = tuple[list[int], list[int]]
"""A context, and the tokens of the fact that follows it."""


def read_probe(model: AnyModel, prompt_format: PromptFormat, corpus: Corpus) -> dict[str, float]:
    """First-token accuracy from 0 to 100, inside unseen paraphrases and after questions."""
    model = as_asked(model, prompt_format)
    tokenizer = model.tokenizer
    trials = {
        "paraphrases": [
            _trial(
                tokenizer.opening(each.context), tokenizer.opening(f"{each.context} {each.answer}")
            )
            for each in corpus.clozes
        ],
        "questions": [
            tokenizer.answered(prompt_format, each.question, each.answers[0])
            for each in corpus.questions
            if each.answerable
        ],
    }
    return {name: _accuracy(model, each) for name, each in trials.items() if each}


def _trial(context: list[int], whole: list[int]) -> Trial:
    start = shared_length([context, whole])
    return whole[:start], whole[start:]


def _accuracy(model: AnyModel, trials: Sequence[Trial]) -> float:
    wanted = [_first_token(model.tokenizer, fact) for _, fact in trials]
    contexts = [context for context, _ in trials]
    outputs = continue_tokens(model, contexts, list(map(len, wanted)), one_line=True)
    texts = (model.tokenizer.text(tokens).strip() for tokens in wanted)
    return 100 * fmean(output.text == text for output, text in zip(outputs, texts, strict=True))


def _first_token(tokenizer: Tokenizer, fact: list[int]) -> list[int]:
    """The first token that says something. " 1959" may begin with a bare space, which is free."""
    end = next((n for n in range(1, len(fact)) if tokenizer.text(fact[:n]).strip()), len(fact))
    return fact[:end]
