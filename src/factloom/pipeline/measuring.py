"""What a run asks before training, and after it."""

from factloom.answer.predictor import Predictor
from factloom.answer.shelf import Shelf
from factloom.console import Narrator
from factloom.evaluation.evaluator import Outputs
from factloom.evaluation.retention import untrained_general
from factloom.evaluation.served import by_search_alone, with_served
from factloom.models.ensemble import AnyModel
from factloom.models.processes import on_first
from factloom.pipeline.identity import code_digest
from factloom.pipeline.plan import Plan
from factloom.run.records import Baseline


def measure_before(plan: Plan, model: AnyModel, narrator: Narrator, *, as_arm: bool) -> Baseline:
    """An arm of a comparison only notes what it might forget: other arms give the rest."""
    recipe, asking = plan.recipe, plan.formats[0]
    # The weights' settings and the device decide the precision that the model is held in.
    identity = repr([plan.source.revision, plan.device.type, recipe.weights, recipe.cpu_bf16])
    identity += code_digest()
    general = untrained_general(model, identity, asking, recipe.evaluation, narrator)
    return general if as_arm else plan.evaluator.before(model, asking, general, narrator)


def measure_after(
    plan: Plan, model: AnyModel, before: Baseline, narrator: Narrator, *, served: bool, as_arm: bool
) -> Outputs:
    corpus, settings, asking = plan.corpus, plan.recipe.evaluation, plan.formats[-1]
    outputs = plan.evaluator.after(model, asking, before, narrator)
    earlier = corpus.earlier.documents if corpus.earlier else ()
    shelf = Shelf([*earlier, *corpus.documents], plan.material, narrator)
    if settings.search and corpus.questions:
        return on_first(
            by_search_alone, outputs, corpus.questions, shelf, settings.search, narrator
        )
    if not (served and settings.against_search and shelf.documents) or settings.open_book:
        return outputs
    predictor = Predictor(model, asking, mode="checked", shelf=shelf)
    return with_served(outputs, predictor, shelf, narrator, rival=not as_arm)
