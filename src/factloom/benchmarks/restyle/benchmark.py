"""The presets of `bench restyle`, and its table."""

from collections.abc import Sequence
from functools import cache

from factloom.benchmarks.choices import Choices, require_known
from factloom.benchmarks.restyle.passages import PASSAGES
from factloom.benchmarks.restyle.trials import ATTEMPTS, VERSIONS, Roles, Trial
from factloom.benchmarks.tables import mean, table
from factloom.errors import UserError
from factloom.evaluation.intervals import clusters_of
from factloom.model.generators.keys import require_own_keys
from factloom.model.generators.opening import open_generator
from factloom.read.corpus import Document
from factloom.reports.findings import Findings
from factloom.reports.tables import ABSENT
from factloom.run.folder import write_lines
from factloom.run.records import Comparison, Measure, StoredTable

_PRESETS = {"smoke": (1, 2), "cpu": (len(PASSAGES), 10), "paper": (len(PASSAGES), 100)}
"""Passages, and fills of each version."""
_CPU_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def run_restyle(choices: Choices) -> Comparison:
    choices.refuse("restyle", "arms", "seeds", "first-seed", "data", "set", "equal")
    passages, fills = choices.preset_from(_PRESETS)
    roles = _open_roles(choices)
    with choices.claim_folder():
        trials = roles.run(dict(list(PASSAGES.items())[:passages]), choices.size or fills)
        write_lines(choices.folder / "trials.jsonl", trials)
    judge = roles.judge.name if roles.judge else "token F1"
    notes = [f"Writer: {roles.writer.name}. Reader: {roles.reader.name}. Judge: {judge}."]
    return choices.publish("Restyling", notes, _find(trials))


def _open_roles(choices: Choices) -> Roles:
    def usual_model() -> str:
        if choices.preset == "paper" and not choices.model:
            raise UserError("The poster used GPT-4o. Name a model, or an endpoint, with --model.")
        usual = _CPU_MODEL if choices.preset == "cpu" else None
        return choices.model_for(usual, map(Document, PASSAGES.values()))

    require_known("role", list(choices.roles), ("writer", "reader", "judge"))
    writer, reader = (choices.roles.get(role) or usual_model() for role in ("writer", "reader"))
    judge = choices.roles.get("judge")
    require_own_keys(writer, reader, judge)
    opened = cache(lambda name: open_generator(name, choices.progress))
    return Roles(opened(writer), opened(reader), opened(judge) if judge else None, choices.progress)


def _find(trials: Sequence[Trial]) -> Findings:
    lost = Measure(value=sum(trial.story is None for trial in trials), n=len(trials))
    measures, rows = {}, {}
    for version in VERSIONS:
        fills = [(t.answer, fill) for t in trials for fill in t.fills if fill.version == version]
        passages = clusters_of([answer for answer, fill in fills if fill.score is not None])
        score = mean([fill.score for _, fill in fills if fill.score is not None], passages)
        unread = Measure(value=len(fills) - score.n, n=len(fills))
        measures[version] = {"score": score, "lost_passages": lost, "unread_verdicts": unread}
        rows[version] = measures[version] | {"fills": Measure(value=score.n, n=score.n)}
    columns = (
        ("Score", "score"),
        ("Fills", "fills", ".0f"),
        ("Unread verdicts", "unread_verdicts", ".0f"),
    )
    caption = (
        f"Scores from 0 to 100, with 95% intervals over passages. {lost.value:.0f} of {lost.n} "
        f"passages are left out: {ATTEMPTS} rewrites had no end, no blank, or the answer."
    )
    each = [[t.answer, str(len(t.rejected)), t.story or ABSENT] for t in trials]
    stories = StoredTable(
        header=["Answer", "Rejected rewrites", "Story"], rows=each, text_columns=3
    )
    return Findings(measures, [table("Version", rows, columns, caption), stories])
