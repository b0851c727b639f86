"""Ask the model about each fact of the coming epoch, and find which it misses."""

from collections.abc import Iterable

from factloom.answer.predictor import answer_prompts
from factloom.evaluation.scores import RIGHT_OVER_F1, score_answer
from factloom.methods.review import choose
from factloom.models.language_model import LanguageModel
from factloom.models.prompts import PromptFormat
from factloom.run.records import Review, StepRecord
from factloom.training.curriculum import Curriculum


def reviews_in(steps: Iterable[StepRecord], stage: int) -> list[Review]:
    return [each.review for each in steps if each.review and each.stage == stage]


def take_review(
    model: LanguageModel, asking: PromptFormat, curriculum: Curriculum, epoch: int
) -> Review:
    """It uses no held-back question, so those still test the run fairly."""
    codec, quiz = model.codec, curriculum.quiz(epoch)
    prompts = {fact: codec.question(asking, each.text) for fact, each in enumerate(quiz)}
    prompts = {fact: each for fact, each in prompts.items() if len(each) < codec.context_length}
    answers = answer_prompts(model, asking.without_ensemble(), list(prompts.values()))
    sureness = {}
    for fact, answer in zip(prompts, answers, strict=True):
        is_right = score_answer(answer.text, [quiz[fact].answer or ""])["f1"] > RIGHT_OVER_F1
        sureness[fact] = answer.confidence if is_right else -1 - answer.confidence
    return choose(epoch, sureness)
