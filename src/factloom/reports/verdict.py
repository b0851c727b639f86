"""What a run comes to, in counts and plain words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from factloom.console import counted
from factloom.evaluation.scores import is_right, right_before
from factloom.evaluation.summary import Moment, clear_lead, count_grades
from factloom.reports.causes import Cause, Graded, grade_answers
from factloom.run.folder import Run, RunFiles
from factloom.run.lineage import base_of
from factloom.run.recipes import load_recipe
from factloom.run.records import AnswerRecord, Counts, Grade, Results

_LEAST_PERCENT_KEPT = 93
_WITHHELD = 'Withheld means "I don\'t know".'
_WAYS: dict[Moment, tuple[str, str]] = {
    "served": ("As served", "is what people get: an answer checked against the documents."),
    "search_served": ("Search alone", "needs no training: it picks words out of the documents."),
    "after": ("The model alone", "answers from memory, as it does once it is exported."),
}


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str
    tone: Literal["good", "unclear", "bad"] = "unclear"


@dataclass(frozen=True)
class Verdict:
    headline: str
    counts: dict[str, Counts]
    """For each way of answering. The headline and `answers` are about the first."""
    legend: str
    findings: Sequence[Finding]
    answers: Sequence[Graded]
    forgotten: Sequence[AnswerRecord]

    def graded(self, grade: Grade) -> list[Graded]:
        return [each for each in self.answers if each.grade == grade]

    @property
    def causes(self) -> list[tuple[Cause, int]]:
        return Counter(each.cause for each in self.answers if each.cause).most_common()


def verdict_on(files: RunFiles) -> Verdict:
    results, tests = Run(files.path).results, files.read_answers()
    records = tests or files.read_held_back_answers()
    records = [each for each in records if each.served is not None] or records
    ways = {m: way for m, way in _WAYS.items() if records and getattr(records[0], m) is not None}
    settings = load_recipe(files.recipe).evaluation
    if tests and settings.search:
        ways["after"] = "Search, made to answer", 'never says "I don\'t know".'
    elif tests and settings.open_book:
        ways["after"] = "The model, reading", "has each question's document in front of it."
    counts = {name: count_grades(records, moment) for moment, (name, _) in ways.items()}
    first: Moment = next(iter(ways)) if ways else "after"
    general = right_before(files.read_general_answers())
    earlier, trained = right_before(files.read_earlier_answers()), bool(results.train_steps)
    findings = [
        None if tests else _untested(results, has_written=bool(records)),
        _against_search(results, records, tested=bool(tests)) if trained and records else None,
        _unanswerable(records, first),
        _learning(records) if trained else None,
        _repeats(tests),
        *(_forgetting(general, earlier) if trained else ()),
        total_forgetting(files),
    ]
    return Verdict(
        headline=_headline(counts, "test question" if tests else "written question"),
        counts=counts,
        legend=" ".join([*(f"{name} {meaning}" for name, meaning in ways.values()), _WITHHELD]),
        findings=list(filter(None, findings)),
        answers=grade_answers(records, first, files, trained=trained),
        forgotten=[each for each, kept in general if not kept],
    )


def _headline(counts: dict[str, Counts], noun: str) -> str:
    if not counts:
        return "It has not been tested with questions."
    name, own = next(iter(counts.items()))
    asked = counted(own.right + own.wrong + own.withheld, noun)
    tally = f"{own.right:,} right, {own.wrong:,} wrong and {own.withheld:,} withheld"
    return f"{name}: {tally}, of {asked}."


def _untested(results: Results, *, has_written: bool) -> Finding:
    remedy = "For a real test, give `--questions` that are worded as your readers would ask."
    if has_written:
        reason = "factloom wrote these questions, and trained on other wordings of each."
        return Finding("These counts flatter it.", f"{reason} {remedy}")
    if proxy := results.proxy_after:
        share = f"{proxy.contains:.0f}% of {counted(proxy.n, 'fact')}"
        remedy = f"It finishes {share} from their first words, which is only a proxy. {remedy}"
    return Finding("What it learned is unknown.", remedy)


def _repeats(tests: Sequence[AnswerRecord]) -> Finding | None:
    repeats = sum(each.repeats is not None for each in tests)
    detail = f"Test questions that nearly repeat a trained one: {repeats:,}."
    return Finding("The counts may flatter it.", detail) if repeats else None


def _against_search(
    results: Results, records: Sequence[AnswerRecord], *, tested: bool
) -> Finding | None:
    if records[0].served is None:
        remedy = "Test them with `factloom eval` and `--mode checked`."
        return Finding("This run did not test its served answers.", remedy)
    if records[0].search_served is None:
        return None
    right, wrong = (clear_lead(records, "served", "search_served", g) for g in ("right", "wrong"))
    better = (right and right[0] > 0) or (wrong and wrong[0] < 0)
    worse = (right and right[0] < 0) or (wrong and wrong[0] > 0)
    clear = " and ".join(
        _lead(*each, g) for g, each in (("right", right), ("wrong", wrong)) if each
    )
    if worse and not better:
        remedy = "Serve it with `--mode search` until that changes."
        return Finding("It is worse than search alone.", f"It gives {clear}. {remedy}", "bad")
    if not (results.search_models and results.search_models.reader):
        reason = "The model that picks answers out of passages could not be loaded."
        return Finding("It was compared only with a weak search.", reason)
    if not tested:
        return Finding("It may or may not be better than search.", "These questions cannot tell.")
    if better and worse:
        return Finding("Against search alone, it is a trade.", f"It gives {clear}.")
    if better:
        return Finding("It is better than search alone.", f"It gives {clear}.", "good")
    reason = f"On {counted(len(records), 'question')}, the difference could be chance."
    return Finding("It is not clearly better or worse than search alone.", reason)


def _lead(count: int, interval: tuple[float, float], grade: str) -> str:
    low, high = sorted(map(abs, interval))
    answers = f"{abs(count):,} {'more' if count > 0 else 'fewer'} {grade} answers"
    return f"{answers} (between {low:,.0f} and {high:,.0f}, with 95% confidence)"


def _unanswerable(records: Sequence[AnswerRecord], moment: Moment) -> Finding | None:
    if not (traps := [each for each in records if not each.answerable]):
        return None
    refused = count_grades(traps, moment).right
    detail = (
        f'It says "I don\'t know" to {refused:,} of the {len(traps):,} that the documents do '
        "not answer. Those count as right."
    )
    if 2 * refused > len(traps):
        return Finding("It refuses most questions that it cannot know.", detail, "good")
    return Finding("It answers questions that it cannot know.", detail, "bad")


def _learning(records: Sequence[AnswerRecord]) -> Finding | None:
    if not (asked := [each for each in records if each.answerable and each.before is not None]):
        return None
    before, after = count_grades(asked, "before").right, count_grades(asked, "after").right
    detail = f"From memory it got {before:,} right before teaching, and {after:,} after."
    if not clear_lead(asked, "after", "before", "right"):
        return Finding("It is not clear that the model learned.", detail)
    if after > before:
        return Finding("The model learned.", detail, "good")
    return Finding("Teaching made the model worse.", detail, "bad")


def _forgetting(
    general: Sequence[tuple[AnswerRecord, bool]], earlier: Sequence[tuple[AnswerRecord, bool]]
) -> Iterator[Finding]:
    if not general:
        reason = "No general question was asked, or the model got none right before."
        yield Finding("What the model forgot is unknown.", reason)
    for subject, kind, known, remedy in (
        ("its general knowledge", "general", general, "Ask the original model those."),
        ("the earlier documents", "earlier", earlier, "Teach all in one run."),
    ):
        if kept := [still for _, still in known]:
            asked = f"{counted(len(kept), f'{kind} question')} that it got right before"
            yield _retention("The model", subject, asked, kept, remedy)


def total_forgetting(files: RunFiles) -> Finding | None:
    """Since the base model. None for a run that began from it, whose own forgetting is all."""
    update = files.read_manifest().update
    if not update or update.base_loss is None:
        return None
    known = (each for each in files.read_general_answers() if each.question in update.base_knew)
    if not (kept := [is_right(each.after, each.answers, in_a_sentence=True) for each in known]):
        reason = "No general question that the base model got right was asked."
        return Finding("What it forgot over all its runs is unknown.", reason)
    asked = f"{counted(len(kept), 'general question')} that the base model got right"
    return _retention("Over all its runs, it", "its general knowledge", asked, kept)


def _retention(who: str, what: str, asked: str, kept: Sequence[bool], remedy: str = "") -> Finding:
    detail = f"Of {asked}, it still gets {sum(kept):,}."
    if 100 * sum(kept) >= _LEAST_PERCENT_KEPT * len(kept):
        return Finding(f"{who} kept {what}.", detail, "good")
    return Finding(f"{who} forgot some of {what}.", f"{detail} {remedy}".strip(), "bad")


def describe_history(files: RunFiles) -> Iterator[str]:
    """Where the model came from, in sentences that name none of its documents."""
    base, update = base_of(files), files.read_manifest().update
    # A local path would say more of its owner's machine than of the model.
    name = "/".join(Path(base.model).parts[-2:])
    licence = f"licence, {base.licence}," if base.licence else "licence"
    yield f"Its base model is {name}, whose {licence} applies."
    if not update:
        return
    changes = update.changes
    yield (
        f"Since the run before it, documents added: {len(changes.added):,}, changed: "
        f"{len(changes.changed):,}, moved: {len(changes.moved):,}, deleted: {changes.deleted:,}."
    )
    if changes.removed_statements:
        yield f"The changed ones lost {counted(changes.removed_statements, 'statement')}."
    if changes.removes_text:
        yield "It was trained again from the base model, so it has never seen the deleted text."
    else:
        yield "Training went on from that run's model."
