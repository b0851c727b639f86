"""Carry out a study in a folder, skipping the runs that are finished."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from factloom.benchmarks.study import Study
from factloom.console import Progress, counted, duration
from factloom.errors import Interrupted, UserError
from factloom.evaluation.asking import answer_records
from factloom.material.files import fingerprint_of, read_stored
from factloom.model import processes
from factloom.model.devices import describe_device, find_device
from factloom.model.loading import open_model
from factloom.pipeline.evaluating import evaluate_after, evaluate_before
from factloom.pipeline.identity import code_digest, describe_run, require_same_run
from factloom.pipeline.model_setup import load_for_training
from factloom.pipeline.plan import Plan
from factloom.pipeline.running import finish, require_available, running
from factloom.pipeline.training import train_model
from factloom.reports.comparison import ArmOutcomes, Outcome, pool
from factloom.reports.comparison_page import write_comparison
from factloom.reports.tables import rival_of
from factloom.run import atomic
from factloom.run.comparisons import ComparisonFiles
from factloom.run.folder import Run, RunFiles
from factloom.run.records import Comparison
from factloom.train.costs import estimated_tokens, seconds_per_token

FLOOR = "floor"

Plans = Mapping[tuple[str, int], Plan]


def run_study(study: Study, folder: Path, progress: Progress, *, keep_models: bool) -> Comparison:
    """Run what is missing, and write the table and the report of the chosen arms."""
    device = find_device()
    if processes.count() > 1:
        raise UserError("compare and bench run in one process. Start them without a launcher.")
    files = ComparisonFiles(folder)
    files.require_available()
    source = cache(open_model)

    def plan_of(name: str, seed: int, start: str | None = None) -> Plan:
        arm, run = study.arms[name], RunFiles(files.run(name, seed))
        usual = arm.model[seed] if isinstance(arm.model, Mapping) else arm.model or study.model
        model = source(files.run(start, seed) if start else usual)
        return study.plan(name, seed, model, device, read_stored(run) if run.has_begun() else None)

    # Every mistake is found before any training, though an arm's start is not yet there.
    plans = {key: plan_of(*key) for key in study.runs()}
    for (name, seed), plan in plans.items():
        run = files.run(name, seed)
        require_available(run, resume=True)
        if not study.arms[name].start:
            require_same_run(run, plan)

    progress.say(f"{study.title}: {study.model} on {describe_device(device)}, in {folder}.")
    remarks = (remark for plan in plans.values() for remark in plan.remarks)
    provenance = list(_provenance_notes(study, files))
    for note in dict.fromkeys([*study.notes, *study.remarks, *remarks, *provenance]):
        progress.say(note)
    pending = [key for key in plans if not RunFiles(files.run(*key)).results.exists()]
    _announce_time({key: plans[key] for key in pending}, len(plans), progress)

    starts = {arm.start for arm in study.arms.values()}
    try:
        with files.claim(study.title):
            for (name, seed), plan in plans.items():
                run = files.run(name, seed)
                if start := study.arms[name].start:
                    plan = plan_of(name, seed, start)
                require_same_run(run, plan)
                if (name, seed) in pending:
                    place = pending.index((name, seed)) + 1
                    progress.say(f"Run {place} of {len(pending)}: {name}, seed {seed}")
                    keep = keep_models or name in starts
                    _run_arm(study, name, plan, RunFiles(run), progress, keep=keep)
            comparison = _compare(study, files, provenance)
            write_comparison(files, comparison)
    except KeyboardInterrupt:
        raise Interrupted(folder) from None
    progress.say(f"The whole table and its plots: {files.report}")
    return comparison


def _run_arm(
    study: Study, name: str, plan: Plan, files: RunFiles, progress: Progress, *, keep: bool
) -> None:
    """As `teach` does, less what other arms give: the answers before training, and search."""
    model, served = load_for_training(plan), study.arms[name].served and bool(plan.curricula)
    with running(plan, files, describe_run(plan), progress, resume=True):
        evaluate_before(plan, model, files, progress, only_general=True)
        taught = train_model(plan, model, files, progress, save=keep)
        evaluate_after(plan, taught, files, progress, judge=study.judge, served=served, rival=False)
        if not keep:
            atomic.remove(Run(files.path).model_path)
        finish(files)


def _provenance_notes(study: Study, files: ComparisonFiles) -> Iterator[str]:
    """Say when the runs that are reused are not what would be made today."""
    differing: dict[str, list[str]] = {"by other code": [], "from other material": []}
    for name, seed in study.runs():
        if (run := RunFiles(files.run(name, seed))).has_begun():
            manifest, label = run.read_manifest(), f"{name} (seed {seed})"
            if manifest.code != code_digest():
                differing["by other code"].append(label)
            if manifest.material not in (None, fingerprint_of(study.inputs(name, seed)[1])):
                differing["from other material"].append(label)
    for how, runs in differing.items():
        if runs:
            yield (
                f"These runs were made {how}, and are kept as they are: {', '.join(runs)}. "
                "For a fair table, delete their folders or choose a new --out."
            )


def _announce_time(pending: Plans, total: int, progress: Progress) -> None:
    progress.say(f"{counted(len(pending), 'run')} to do, {total - len(pending):,} finished before.")
    trained = [plan for plan in pending.values() if plan.schedules]
    if trained and not progress.quiet:
        tokens = sum(estimated_tokens(schedule) for plan in trained for schedule in plan.schedules)
        first = trained[0]
        seconds = tokens * seconds_per_token(load_for_training(first), first.schedules[0])
        progress.say(
            f"Estimated training time: {duration(seconds)}, for about {counted(tokens, 'token')}. "
            "Asking the questions adds to that."
        )


def _compare(study: Study, files: ComparisonFiles, provenance: list[str]) -> Comparison:
    runs: dict[str, dict[int, RunFiles]] = {}
    for name, seed in study.runs():
        runs.setdefault(name, {})[seed] = RunFiles(files.run(name, seed))
    results = (Run(files.run(*key)).results for key in study.runs())
    rivals = {rival_of(each) for each in results if each.search_models or each.search_hits}
    notes = [f"Model: {study.model}.", *study.notes, *provenance]
    notes += [f"The rival is {each}." for each in sorted(rivals)]
    scorer = next(iter(study.arms.values())).recipe.evaluation.scorer
    if study.findings:
        return study.findings(runs).comparison(study.title, notes, runs, scorer)

    outcomes = {}
    if study.floor:
        questions = study.corpus(study.first_seed).questions
        floor = Outcome(answer_records(questions, [study.floor] * len(questions)))
        outcomes[FLOOR] = ArmOutcomes({study.first_seed: floor})
    for name, own in runs.items():
        arm, by_seed = study.arms[name], {n: Outcome.of_run(run.path) for n, run in own.items()}
        outcomes[name] = ArmOutcomes(by_seed, arm.against, arm.published_em)
    return pool(study.title, notes, outcomes, scorer)
