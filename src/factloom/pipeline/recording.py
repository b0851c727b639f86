"""Write a run's first records, and its last."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from factloom.console import Progress
from factloom.errors import UserError
from factloom.evaluation.asking import with_fields
from factloom.evaluation.confidence import separation
from factloom.evaluation.evaluator import Outputs
from factloom.evaluation.judging import judge_answers
from factloom.evaluation.leaks import find_repeats
from factloom.evaluation.summary import count_grades, hit_rate, summarise, summarise_change
from factloom.material.files import fingerprint_of, write_material
from factloom.pipeline.identity import describe_run
from factloom.pipeline.plan import Plan
from factloom.read.corpus import Corpus
from factloom.reports.answer_sheet import write_answer_sheet
from factloom.run import atomic
from factloom.run.folder import RunFiles, write_lines, write_record
from factloom.run.recipes import to_toml
from factloom.run.records import (
    AnswerRecord,
    Earlier,
    GeneralKnowledge,
    HeldBack,
    Leaks,
    Results,
    Rival,
    Served,
    Taught,
)
from factloom.run.settings import Scorer


def record_start(plan: Plan, files: RunFiles) -> None:
    """A start that was killed before the recipe was written is simply made again."""
    if not files.has_begun():
        manifest = describe_run(plan)
        write_record(files.manifest, manifest)
        stored = write_material(files.material, plan.material)
        write_record(files.manifest, manifest.model_copy(update={"material": stored}))
    elif not files.material.exists():
        if files.read_manifest().material not in (None, fingerprint_of(plan.material)):
            raise UserError(
                f"{files.material} is missing, and preparing the documents again gives other "
                "material. Put the file back, or choose a new --out."
            )
        write_material(files.material, plan.material)
    write_record(files.taught, _all_taught(plan.corpus))
    atomic.write_text(files.recipe, to_toml(plan.recipe))
    files.checkpoints.mkdir(exist_ok=True)


def _all_taught(corpus: Corpus) -> Taught:
    earlier = corpus.earlier or Corpus(documents=())
    return Taught(
        documents=[*earlier.documents, *corpus.documents],
        examples=[*earlier.examples, *corpus.examples],
        questions=[*earlier.questions, *corpus.questions],
        origins=list(corpus.origins),
    )


def record_results(plan: Plan, files: RunFiles, outputs: Outputs, progress: Progress) -> None:
    answers = _with_repeats(plan, outputs.answers)
    if plan.judge:
        answers = judge_answers(answers, plan.judge, progress)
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
        train_steps=plan.steps,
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
    return with_fields(answers, repeats=[repeats.get(n) for n in range(len(answers))])


def _leaks(answers: Sequence[AnswerRecord], scorer: Scorer) -> Leaks:
    others = [each for each in answers if each.repeats is None]
    count = len(answers) - len(others)
    without = summarise(others, "after", scorer)
    return Leaks(count=count, share=100 * count / len(answers), after_without=without)
