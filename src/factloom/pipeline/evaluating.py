"""Test a run's model before training and after it, and store the answers and their scores."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from factloom.answer.knowledge import KnowledgeBase
from factloom.answer.predictor import Predictor
from factloom.console import Progress
from factloom.evaluation.evaluator import Outputs
from factloom.evaluation.judging import judge_answers
from factloom.evaluation.leaks import find_repeats
from factloom.evaluation.retention import untrained_general
from factloom.evaluation.served import by_search_alone, with_served
from factloom.evaluation.summary import (
    count_grades,
    hit_rate,
    separation,
    summarise,
    summarise_change,
)
from factloom.model.ensemble import AnyModel
from factloom.model.generators.generator import TextGenerator
from factloom.model.processes import on_first
from factloom.pipeline.identity import code_digest
from factloom.pipeline.plan import Plan
from factloom.reports.answer_sheet import write_answer_sheet
from factloom.run.folder import RunFiles, write_lines, write_record
from factloom.run.records import (
    AnswerRecord,
    Earlier,
    GeneralKnowledge,
    HeldBack,
    Leaks,
    Results,
    Rival,
    Served,
)
from factloom.run.settings import Scorer

BEFORE, AFTER = "Testing the untrained model", "Testing the taught model"


def evaluate_before(
    plan: Plan, model: AnyModel, files: RunFiles, progress: Progress, *, only_general: bool = False
) -> None:
    """Store the baseline. With `only_general`, it is only what the model might forget."""
    if on_first(files.baseline.exists):
        return
    recipe, asking = plan.recipe, plan.formats[0]
    # The weights' settings and the device decide the precision that the model is held in.
    identity = [plan.source.revision, plan.device.type, recipe.weights, recipe.cpu_bf16]
    key = repr(identity) + code_digest()
    # Example pairs alone change one in seven of a small model's right answers, as if forgotten.
    asked_alike = asking.model_copy(update={"shots": plan.formats[-1].shots})
    baseline = untrained_general(model, key, asked_alike, recipe.evaluation, progress)
    if not only_general:
        baseline = plan.evaluator.before(model, asking, baseline, progress)
    on_first(write_record, files.baseline, baseline)


def evaluate_after(
    plan: Plan,
    model: AnyModel,
    files: RunFiles,
    progress: Progress,
    *,
    judge: TextGenerator | None,
    served: bool = True,
    rival: bool = True,
) -> None:
    """Ask the model alone, as it is `served`, and its `rival`, search. This finishes the run."""
    progress.begin(AFTER)
    corpus, settings, asking = plan.corpus, plan.recipe.evaluation, plan.formats[-1]
    outputs = plan.evaluator.after(model, asking, on_first(files.read_baseline), progress)
    earlier = corpus.earlier.documents if corpus.earlier else ()
    knowledge = KnowledgeBase([*earlier, *corpus.documents], plan.material, progress)
    if settings.search and corpus.questions:
        outputs = on_first(
            by_search_alone, outputs, corpus.questions, knowledge, settings.search, progress
        )
    elif served and knowledge.documents and not settings.open_book:
        predictor = Predictor(model, asking, mode="checked", knowledge=knowledge)
        outputs = with_served(outputs, predictor, knowledge, progress, rival=rival)
    on_first(_store_results, plan, files, outputs, judge, progress)


def _store_results(
    plan: Plan, files: RunFiles, outputs: Outputs, judge: TextGenerator | None, progress: Progress
) -> None:
    answers = _with_repeats(plan, outputs.answers)
    if judge:
        answers = judge_answers(answers, judge, progress)
    write_lines(files.answers, answers)
    if answers:
        write_answer_sheet(files.answer_sheet, answers)
    earlier, general, held_back = outputs.earlier, outputs.general, outputs.held_back
    for path, records in (
        (files.facts, outputs.facts),
        (files.earlier_answers, earlier),
        (files.general_answers, general),
        (files.held_back_answers, held_back),
        (files.recitals, outputs.recitals),
        (files.completions, outputs.completions),
    ):
        if records:
            write_lines(path, records)

    scorer, steps = plan.recipe.evaluation.scorer, files.read_steps()
    kept = None
    if plan.corpus.earlier and earlier:
        kept = Earlier(**_moments(earlier, scorer), proxy=not plan.corpus.earlier.questions)
    rival = summarise(answers, "with_search", scorer)
    lead = summarise_change(answers, scorer, since="with_search")
    results = Results(
        **_moments(answers, scorer),
        **_moments(outputs.facts, scorer, prefix="proxy_"),
        confidence=separation(answers),
        earlier=kept,
        retention=outputs.retention,
        train_steps=plan.steps - sum(each.step > 0 and not each.tokens for each in steps),
        train_tokens=sum(step.tokens for step in steps),
        train_seconds=sum(step.seconds for step in steps),
        scorer=scorer,
        general_knowledge=GeneralKnowledge(**_moments(general, scorer)) if general else None,
        held_back=HeldBack(**_moments(held_back, scorer)) if held_back else None,
        search=Rival(scores=rival, lead=lead) if rival and lead else None,
        search_hits=hit_rate(answers),
        search_models=outputs.search_models,
        leaks=_leaks(answers, scorer) if answers else None,
        served=_served(answers or held_back, scorer, held_back=not answers),
    )
    write_record(files.results, results)


def _served(records: Sequence[AnswerRecord], scorer: Scorer, *, held_back: bool) -> Served | None:
    asked = [each for each in records if each.served is not None]
    scores, best = (summarise(asked, column, scorer) for column in ("served", "best_guess"))
    if not (scores and best):
        return None
    search = summarise(asked, "search_served", scorer)
    return Served(
        held_back=held_back,
        counts=count_grades(asked, "served"),
        scores=scores,
        best_guess=best,
        search_counts=count_grades(asked, "search_served") if search else None,
        search=search,
    )


def _moments(records: Sequence[AnswerRecord], scorer: Scorer, prefix: str = "") -> dict[str, Any]:
    return {
        f"{prefix}before": summarise(records, "before", scorer),
        f"{prefix}after": summarise(records, "after", scorer),
        f"{prefix}change": summarise_change(records, scorer),
    }


def _with_repeats(plan: Plan, answers: Sequence[AnswerRecord]) -> list[AnswerRecord]:
    # What an earlier run trained on stays in the weights, whether it is rehearsed or not.
    pairs = chain(
        ((each.question, each.answer) for each in plan.material if each.earlier and each.question),
        *(each.pairs() for each in plan.curricula),
    )
    passages = (each.text for each in plan.material if plan.curricula and each.text)
    repeats = find_repeats(plan.corpus.questions, pairs, passages)
    return [each.model_copy(update={"repeats": repeats.get(n)}) for n, each in enumerate(answers)]


def _leaks(answers: Sequence[AnswerRecord], scorer: Scorer) -> Leaks:
    others = [each for each in answers if each.repeats is None]
    count = len(answers) - len(others)
    without = summarise(others, "after", scorer)
    return Leaks(count=count, share=100 * count / len(answers), after_without=without)
