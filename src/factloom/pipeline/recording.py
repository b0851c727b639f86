"""Write a run's first records, and its last."""

from factloom.data.corpus import Corpus, Question
from factloom.errors import UserError
from factloom.evaluation.confidence import separation
from factloom.evaluation.exam import answer_records
from factloom.evaluation.summary import summarise, summarise_change
from factloom.material.files import fingerprint_of, write_material
from factloom.pipeline.identity import describe_run
from factloom.pipeline.plan import Plan
from factloom.recipes.files import to_toml
from factloom.reports.answer_sheet import write_answer_sheet
from factloom.runs import atomic
from factloom.runs.folder import RunFiles, read_record, write_lines, write_record
from factloom.runs.records import Earlier, Reading, Results, Retention, Taught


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


def record_results(plan: Plan, files: RunFiles, after: Reading) -> None:
    before = read_record(files.first_reading, Reading)
    answers = plan.exam.answer_records(before, after)
    facts = plan.exam.fact_records(before, after)
    write_lines(files.answers, answers)
    if answers:
        write_answer_sheet(files.answer_sheet, answers)
    if facts:
        write_lines(files.facts, facts)
    if after.recitals:
        titles = [Question(str(each.title), each.text, each.id) for each in plan.corpus.recitals]
        write_lines(files.recitals, answer_records(titles, after.recitals))
    if after.completions:
        write_lines(files.completions, after.completions)
    earlier = None
    if plan.corpus.earlier and (kept := plan.exam.earlier_records(before, after)):
        write_lines(files.earlier_answers, kept)
        earlier = Earlier(
            before=summarise(kept, "before"),
            after=summarise(kept, "after"),
            change=summarise_change(kept),
            proxy=not plan.corpus.earlier.questions,
        )
    steps = files.read_steps()
    results = Results(
        before=summarise(answers, "before"),
        after=summarise(answers, "after"),
        change=summarise_change(answers),
        proxy_before=summarise(facts, "before"),
        proxy_after=summarise(facts, "after"),
        proxy_change=summarise_change(facts),
        confidence=separation(answers),
        earlier=earlier,
        retention=Retention(
            loss_before=before.general_loss,
            loss_after=after.general_loss,
            tokens=after.general_tokens,
        ),
        train_steps=plan.steps,
        train_tokens=sum(step.tokens for step in steps),
        train_seconds=sum(step.seconds for step in steps),
    )
    write_record(files.results, results)
