"""What a run's figures come to, in plain words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from factloom.console import counted
from factloom.evaluation.summary import COLUMNS, Moment, score_rows
from factloom.reports.tables import rival_of
from factloom.run.records import AnswerRecord, Results, Scores

Tone = Literal["good", "unclear", "bad"]

_LEAST_SHARE_KEPT = 0.93
_USABLE_F1 = 50
_FEW_QUESTIONS = 50


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str
    tone: Tone


@dataclass(frozen=True)
class Verdict:
    findings: Sequence[Finding]
    advice: Sequence[str]

    def lines(self) -> list[str]:
        found = [f"{each.headline} {each.detail}" for each in self.findings]
        return [*found, *(f"Next: {each}" for each in self.advice)]


def verdict_on(results: Results, answers: Sequence[AnswerRecord]) -> Verdict:
    gain, search = _gain(results, answers), _search(results, answers)
    kept = _retention(results)
    findings = [gain, search, kept, _earlier(results), _refusals(results), _leaks(results)]
    advice = list(_advice(results, gain, search, kept))
    return Verdict([each for each in findings if each], advice)


def _gain(results: Results, answers: Sequence[AnswerRecord]) -> Finding:
    before, after, change = results.before, results.after, results.change
    if not (after and after.n):
        detail = "No test question that the documents answer was asked."
        if own := results.held_back:
            detail += (
                f" On {counted(own.after.n, 'written question')} that training did not see, F1 is "
                f"{own.after.f1:.0f} of 100. People's questions are likely to be harder."
            )
        return Finding("The gain is unknown.", detail, "unclear")
    asked = counted(after.n, "question")
    if not (before and change):
        detail = f"F1 is {after.f1:.0f} of 100 on {asked}, which were not asked before training."
        return Finding("The gain is unknown.", detail, "unclear")
    headlines = {
        "good": "Teaching gave a measurable gain.",
        "unclear": "There is no measurable gain.",
        "bad": "Teaching made the answers worse.",
    }
    tone, evidence = _paired(change, answers, "before")
    detail = f"On {asked}, F1 went from {before.f1:.0f} to {after.f1:.0f} of 100. {evidence}"
    return Finding(headlines[tone], detail, tone)


def _search(results: Results, answers: Sequence[AnswerRecord]) -> Finding | None:
    if not (results.after and results.after.n):
        return None
    if not results.search:
        detail = "To see that, run factloom compare with --arms default,search."
        return Finding("It was not compared with search.", detail, "unclear")
    tone, evidence = _paired(results.search.lead, answers, "with_search")
    detail = f"The rival was {rival_of(results)}. Its F1 is {results.search.scores.f1:.0f}. "
    detail += evidence
    if tone != "bad" and not (results.search_models and results.search_models.reader):
        detail += " Search with an extractive reader would score far more than this rival."
        return Finding("It was compared only with a weak search.", detail, "unclear")
    headlines = {
        "good": "It beats search.",
        "unclear": "It is not measurably better or worse than search.",
        "bad": "Search does better.",
    }
    return Finding(headlines[tone], detail, tone)


def _paired(change: Scores, answers: Sequence[AnswerRecord], since: Moment) -> tuple[Tone, str]:
    """An interval over a few documents is too narrow, so the questions must agree with it."""
    low, high = change.intervals["f1"]
    said = f"The difference is {change.f1:+.1f}, with a 95% interval of {low:+.1f} to {high:+.1f}"
    if low <= 0 <= high:
        return "unclear", f"{said}, which includes zero."
    asked = [each for each in answers if each.answerable and getattr(each, since) is not None]
    rows = [score_rows(asked, moment, change.scorer) for moment in ("after", since)]
    gaps = (rows[0] - rows[1])[:, COLUMNS.index("f1")] if asked else np.zeros(0)
    # If either side were as likely to win each question, the sum would vary by about this much.
    if abs(gaps.sum()) <= 1.96 * math.sqrt((gaps**2).sum()):
        return "unclear", f"{said}, but too few answers differ to rule out chance."
    return ("good" if low > 0 else "bad"), f"{said}."


def _retention(results: Results) -> Finding:
    """By the answers alone. The loss on general text says little about them."""
    if not (general := results.general_knowledge):
        detail = "It was asked no general-knowledge questions."
        return Finding("What it forgot is unknown.", detail, "unclear")
    count = general.after.n
    before, after = (round(each.contains * count / 100) for each in (general.before, general.after))
    detail = f"Of {count} general questions it answered {before} before and {after} after."
    if not before:
        return Finding("What it forgot is unknown.", detail, "unclear")
    if after < _LEAST_SHARE_KEPT * before:
        return Finding("It forgot general knowledge.", detail, "bad")
    return Finding("It still answers general questions.", detail, "good")


def _earlier(results: Results) -> Finding | None:
    earlier = results.earlier
    metric = "contains" if earlier and earlier.proxy else "f1"
    if not (earlier and earlier.change and metric in earlier.change.intervals):
        return None
    if earlier.change.intervals[metric][1] >= 0:
        return None
    detail = f"Its score on them fell by {-getattr(earlier.change, metric):.0f} of 100."
    return Finding("It forgot some of the earlier documents.", detail, "bad")


def _refusals(results: Results) -> Finding | None:
    after = results.after
    if after is None or after.refused_unanswerable is None:
        return None
    refused = round(after.refused_unanswerable * after.n_unanswerable / 100)
    detail = f"It refused {refused} of the {after.n_unanswerable} that the documents do not answer."
    if 2 * refused <= after.n_unanswerable:
        return Finding("It answers questions that it cannot know.", detail, "bad")
    return Finding("It refuses most questions that it cannot know.", detail, "good")


def _leaks(results: Results) -> Finding | None:
    if not (leaks := results.leaks) or not leaks.count:
        return None
    detail = (
        f"Of the test questions, {leaks.count:,} ({leaks.share:.0f}%) nearly repeat a trained one."
    )
    if leaks.after_without and leaks.after_without.n:
        detail += f" On the others, F1 is {leaks.after_without.f1:.0f}."
    return Finding("The score may flatter it.", detail, "unclear")


def _advice(
    results: Results, gain: Finding, search: Finding | None, kept: Finding
) -> Iterator[str]:
    after = results.after
    if not (after and after.n):
        yield "Write questions as your readers would ask them, and give them as --questions."
    elif gain.tone != "good" or after.f1 < _USABLE_F1:
        yield (
            "Have a stronger --writer make the questions that it trains on. Or mend "
            "them in a copy from factloom prepare, and teach that with --material."
        )
    else:
        yield "Read the wrong answers, and try questions from people who did not see the documents."
    if after and 0 < after.n < _FEW_QUESTIONS and gain.tone == "unclear":
        yield f"Give more test questions: {after.n} can show only a large gain."
    if search and search.tone == "bad":
        yield "If the documents can be at hand when questions are asked, use --mode search."
    if kept.tone == "bad":
        yield (
            "If it must answer general questions too, keep the untrained model for those, or teach "
            "again with a higher replay.share and see whether this improves."
        )
