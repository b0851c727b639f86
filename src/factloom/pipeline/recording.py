"""Write a run's first records, and its last."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from factloom.console import Narrator
from factloom.data.corpus import Corpus, Question
from factloom.errors import UserError
from factloom.evaluation.asking import answer_records
from factloom.evaluation.confidence import separation
from factloom.evaluation.judging import judge_answers
from factloom.evaluation.leaks import find_repeats
from factloom.evaluation.retention import general_records
from factloom.evaluation.summary import hit_rate, summarise, summarise_change
from factloom.material.files import fingerprint_of, write_material
from factloom.pipeline.identity import describe_run
from factloom.pipeline.plan import Plan
from factloom.reports.answer_sheet import write_answer_sheet
from factloom.run import atomic
from factloom.run.folder import RunFiles, write_lines, write_record
from factloom.run.recipes import to_toml
from factloom.run.records import (
    AnswerRecord,
    Calibration,
    Earlier,
    GeneralKnowledge,
    HeldBack,
    Leaks,
    Mode,
    Reading,
    Results,
    Retention,
    Rival,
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
    )


def record_results(
    plan: Plan,
    files: RunFiles,
    after: Reading,
    calibration: dict[Mode, Calibration] | None,
    narrator: Narrator,
) -> None:
    before = files.read_first_reading()
    steps = files.read_steps()
    answers = _with_repeats(plan, plan.exam.answer_records(before, after))
    if plan.judge:
        answers = judge_answers(answers, plan.judge, narrator)
    facts = plan.exam.fact_records(before, after)
    earlier = plan.exam.earlier_records(before, after)
    held_back = plan.exam.held_back_records(before, after)
    general = general_records(before, after)
    titles = [Question(str(each.title), each.text, each.id) for each in plan.corpus.recitals]

    write_lines(files.answers, answers)
    if answers:
        write_answer_sheet(files.answer_sheet, answers)
    for path, records in (
        (files.facts, facts),
        (files.earlier_answers, earlier),
        (files.general_answers, general),
        (files.held_back_answers, held_back),
        (files.recitals, answer_records(titles, after.recitals)),
        (files.completions, after.completions),
    ):
        if records:
            write_lines(path, records)

    scorer = plan.recipe.evaluation.scorer
    kept = None
    if plan.corpus.earlier and earlier:
        kept = Earlier(**_moments(earlier, scorer), proxy=not plan.corpus.earlier.questions)
    rival = summarise(answers, "with_search", scorer)
    lead = summarise_change(answers, scorer, since="with_search")
    results = Results(
        **_moments(answers, scorer),
        **_moments(facts, scorer, prefix="proxy_"),
        confidence=separation(answers),
        earlier=kept,
        retention=Retention(
            loss_before=before.general_loss,
            loss_after=after.general_loss,
            tokens=after.general_tokens,
        ),
        train_steps=plan.steps,
        train_tokens=sum(step.tokens for step in steps),
        train_seconds=sum(step.seconds for step in steps),
        scorer=scorer,
        general_knowledge=GeneralKnowledge(**_moments(general, scorer)) if general else None,
        held_back=HeldBack(**_moments(held_back, scorer)) if held_back else None,
        search=Rival(scores=rival, lead=lead) if rival and lead else None,
        search_hits=hit_rate(answers),
        search_models=before.search_models or after.search_models,
        leaks=_leaks(answers, scorer) if answers else None,
        calibration=calibration,
    )
    write_record(files.results, results)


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
