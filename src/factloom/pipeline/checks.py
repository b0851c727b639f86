"""What is wrong with a plan, or worth knowing about it, before any training."""

from collections import Counter
from collections.abc import Iterator, Sequence

from factloom.console import counted
from factloom.errors import UserError
from factloom.material.items import Material, examples_in
from factloom.model.encoding import Tokenizer
from factloom.run.settings import Recipe
from factloom.train.curriculum import Curriculum


def check_evaluation(recipe: Recipe) -> None:
    if recipe.stages and recipe.evaluation.search:
        raise UserError(
            "With evaluation.search, search answers in the model's place, so training would go "
            "unmeasured. Leave it out: a run is compared with search anyway."
        )


def check_lengths(recipe: Recipe, material: Material, tokenizer: Tokenizer) -> None:
    """A passage can be cut to fit the model, but a question and its answer cannot."""
    trained = {
        "example": any(stage.reads_examples for stage in recipe.stages),
        "question": recipe.reads_questions,
    }
    seen: Counter[str] = Counter()
    for item in material:
        seen[item.kind] += 1
        if item.question and trained[item.kind] and not item.earlier:
            length = len(tokenizer.exchange(item.question, item.answer))
            if length > tokenizer.context_length:
                raise UserError(
                    f'{item.kind.capitalize()} {seen[item.kind]} ("{item.question[:60]}") has '
                    f"{length:,} tokens, and the model takes {tokenizer.context_length:,}. "
                    "Shorten it or remove it."
                )


def remarks_on_plan(
    recipe: Recipe, material: Material, curricula: Sequence[Curriculum], tokenizer: Tokenizer
) -> Iterator[str]:
    stages = [each.stage for each in curricula]
    if len(stages) < len(recipe.stages):
        yield "There are no --examples, so the recipe's instruction tuning is left out."
    if stages:
        if examples_in(material) and not any(each.reads_examples for each in stages):
            yield "No stage of this recipe trains on the examples. They only serve in the prompt."
        asked = any(each.kind == "question" and not each.earlier for each in material)
        if asked and not any(each.reads_questions for each in stages):
            yield "No stage of this recipe trains on the material's questions: see drills.per_fact."
    for number, curriculum in enumerate(curricula):
        if not curriculum.reaches_everything:
            yield f"Stage {number} ends before every text has been drawn once. Raise its epochs."
    texts = (f"{each.title or ''}{each.text}{each.question}{each.answer}" for each in material)
    if unknown := tokenizer.unknown_characters(texts):
        yield (
            f"The model has no token for {counted(len(unknown), 'character')} of your text, such "
            f"as {' '.join(unknown[:8])}, and cannot learn them. If they matter, choose another."
        )
