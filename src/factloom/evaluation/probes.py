"""The measures that give a model the start of a text, and no question."""

from collections.abc import Sequence
from statistics import fmean

from factloom.answer.answer import Answer
from factloom.answer.recall import continue_tokens
from factloom.console import Progress
from factloom.model.encoding import Tokenizer, shared_length
from factloom.model.ensemble import AnyModel, Ensemble, as_asked
from factloom.model.prompts import PromptFormat
from factloom.model.scoring import score
from factloom.read.corpus import Completion, Corpus, Question
from factloom.run.records import CompletionRecord

_SPARE_FACT_TOKENS = 2  # Room for an article or a quotation mark before the fact.

Trial = tuple[list[int], list[int]]
"""A context, and the tokens of the fact that follows it."""


def finish_facts(model: AnyModel, facts: Sequence[Question], progress: Progress) -> list[Answer]:
    """The proxy: what the model writes where each fact belongs."""
    tokenizer = model.tokenizer
    kept = tokenizer.context_length // 2  # Only a title of absurd length is cut by this.
    contexts = [tokenizer.opening(each.question)[-kept:] for each in facts]
    limits = [len(tokenizer.tokens(f" {each.answers[0]}")) + _SPARE_FACT_TOKENS for each in facts]
    with progress.track("Testing facts", len(facts)) as advance:
        return continue_tokens(model, contexts, limits, one_line=True, on_progress=advance)


def recite(model: AnyModel, titles: Sequence[Question], most_tokens: int) -> list[Answer]:
    """EpiK-Eval's test of memory: a whole document, from its title."""
    end = "" if model.tokenizer.feeds_an_encoder else "\n"
    openings = [model.tokenizer.opening(each.question + end) for each in titles]
    return continue_tokens(model, openings, [most_tokens] * len(titles), one_line=False)


def score_completion(model: AnyModel, completion: Completion) -> CompletionRecord:
    """CASCADE's measure. For an ensemble, also each length's weight, and the score without it."""
    rows, start = completion.rows, completion.start
    scored = score(model, rows, start)
    members = model.members if isinstance(model, Ensemble) and len(model.members) > 1 else {}

    def without(length: int) -> float:
        others = Ensemble({n: member for n, member in members.items() if n != length})
        return score(others, rows, start).log_probabilities.mean().item()

    return CompletionRecord(
        tag=completion.tag,
        id=completion.id,
        log_probability=scored.log_probabilities.mean().item(),
        without={length: without(length) for length in members},
        shares=dict(zip(members, scored.shares.mean(0).T.tolist(), strict=False)),
    )


def read_probe(model: AnyModel, prompt_format: PromptFormat, corpus: Corpus) -> dict[str, float]:
    """Zhu et al.'s first-token accuracy, in percent, in unseen paraphrases and after questions."""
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
