"""What a run asks before training, and after it."""

from factloom.answer.knowledge import KnowledgeBase
from factloom.answer.predictor import Predictor
from factloom.console import Progress
from factloom.evaluation.evaluator import Outputs
from factloom.evaluation.retention import untrained_general
from factloom.evaluation.served import by_search_alone, with_served
from factloom.model.ensemble import AnyModel
from factloom.model.processes import on_first
from factloom.pipeline.identity import code_digest
from factloom.pipeline.plan import Plan
from factloom.run.records import Baseline


def measure_before(plan: Plan, model: AnyModel, progress: Progress, *, as_arm: bool) -> Baseline:
    """An arm of a comparison only notes what it might forget: other arms give the rest."""
    recipe, asking = plan.recipe, plan.formats[0]
    # The weights' settings and the device decide the precision that the model is held in.
    identity = repr([plan.source.revision, plan.device.type, recipe.weights, recipe.cpu_bf16])
    identity += code_digest()
    general = untrained_general(model, identity, asking, recipe.evaluation, progress)
    return general if as_arm else plan.evaluator.before(model, asking, general, progress)


def measure_after(
    plan: Plan, model: AnyModel, before: Baseline, progress: Progress, *, served: bool, as_arm: bool
) -> Outputs:
    corpus, settings, asking = plan.corpus, plan.recipe.evaluation, plan.formats[-1]
    outputs = plan.evaluator.after(model, asking, before, progress)
    earlier = corpus.earlier.documents if corpus.earlier else ()
    knowledge = KnowledgeBase([*earlier, *corpus.documents], plan.material, progress)
    if settings.search and corpus.questions:
        return on_first(
            by_search_alone, outputs, corpus.questions, knowledge, settings.search, progress
        )
    if not (served and knowledge.documents) or settings.open_book:
        return outputs
    predictor = Predictor(model, asking, mode="checked", knowledge=knowledge)
    return with_served(outputs, predictor, knowledge, progress, rival=not as_arm)
