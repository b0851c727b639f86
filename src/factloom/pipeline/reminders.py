"""What a run replays, so that its model keeps what it knew: how much, and who writes it."""

from dataclasses import replace
from random import Random

from factloom.console import Progress
from factloom.errors import UserError
from factloom.evaluation.leaks import find_repeats
from factloom.model.encoding import Sample
from factloom.model.language_model import LanguageModel
from factloom.model.loading import open_model
from factloom.pipeline.plan import Plan
from factloom.read.corpus import Question
from factloom.read.questions import read_questions
from factloom.read.sources import GENERAL_KNOWLEDGE, GENERAL_QUESTIONS
from factloom.run.lineage import base_of, run_of
from factloom.train.methods.replay import Replay, write_replay
from factloom.train.methods.self_quiz import own_answers, write_questions

# As much is written as will be replayed: a model holds on to a small pool and forgets the rest.
_FEWEST_WRITTEN, _MOST_WRITTEN = 3072, 250_000
_TOKENS_A_PAIR = 25
# A few questions that come often hold only themselves, so a short run meets each about once.
_ENOUGH_TO_REPEAT, _MOST_REPEATS, _MOST_PAIRS = 500, 4, 3000


def replay_size(plan: Plan, length: float = 1.0) -> tuple[int, int]:
    """The tokens of text and the questions that the model writes, for `length` times the steps."""
    replays = [each.stage.replay for each in plan.curricula]
    if not (any(each.share for each in replays) or (replays and plan.recipe.weights.pinned)):
        return 0, 0
    replayed = [length * n * each.share for n, each in zip(plan.tokens, replays, strict=True)]
    asked = sum(n * each.questions for n, each in zip(replayed, replays, strict=True))
    drawn = round(asked) // _TOKENS_A_PAIR
    questions = min(drawn, max(_ENOUGH_TO_REPEAT, drawn // _MOST_REPEATS), _MOST_PAIRS)
    text = min(max(round(sum(replayed) - asked), _FEWEST_WRITTEN), _MOST_WRITTEN)
    return text, max(1, questions) if asked else 0


def replay_for(plan: Plan, model: LanguageModel, progress: Progress) -> Replay:
    """A run that goes on from another gets other texts than that one had."""
    (tokens, questions), seed = replay_size(plan), plan.seed
    if earlier := run_of(plan.source.name):
        model = _base_model(plan, base_of(earlier).model) or model
        seed = Random(f"{seed}/{plan.source.revision}").getrandbits(32)
    answers = _general_answers(model, questions, seed) if questions else []
    with progress.track("The model writes text to be reminded of", tokens) as advance:
        return replace(write_replay(model, tokens, seed, advance), answers=answers)


def _base_model(plan: Plan, name: str) -> LanguageModel | None:
    """Held to its own predictions, each update would keep what the last one had lost."""
    weights = plan.recipe.weights
    if weights.lora or weights.shard:  # These leave no room for a second model.
        return None
    try:
        source = open_model(name).with_chat(chat=bool(plan.source.tokenizer.chat))
        if source.tokenizer.backend.get_vocab() != plan.source.tokenizer.backend.get_vocab():
            return None  # Another model has taken its place.
        base = source.load(plan.device)
    except UserError:  # An update needs nothing but its run.
        return None
    base.cpu_bf16 = plan.recipe.cpu_bf16 is True
    return base


def _general_answers(model: LanguageModel, count: int, seed: int) -> list[Sample]:
    """To the model's own questions, less any like one by which its forgetting is measured."""
    written = write_questions(model, read_questions(GENERAL_QUESTIONS), count, seed)
    # They all get one answer, so that the questions alone decide what is alike.
    tests = ((each.question, "any") for each in read_questions(GENERAL_KNOWLEDGE))
    alike = find_repeats([Question(each, "any") for each in written], tests, ())
    return list(own_answers(model, [each for n, each in enumerate(written) if n not in alike]))
