"""The plain words that open a report."""

import pytest

from factloom.evaluation.summary import summarise, summarise_change
from factloom.reports.verdict import verdict_on
from factloom.run.records import (
    AnswerRecord,
    GeneralKnowledge,
    Results,
    Retention,
    Rival,
    SearchModels,
)

PAIR = SearchModels(embedder="org/meanings", reader="org/spans")


def records(count, documents=10, **right):
    """At each moment, the questions that are answered rightly."""
    return [
        AnswerRecord(
            question="Who?",
            answers=["Bo"],
            doc_id=str(n % documents),
            **{moment: "Bo" if n in places else "Al" for moment, places in right.items()},
        )
        for n in range(count)
    ]


def moments(answers):
    scores = {moment: summarise(answers, moment) for moment in ("before", "after")}
    return scores | {"change": summarise_change(answers)}


def said(answers, general=None, rise=0.047, models=PAIR):
    rival = summarise(answers, "with_search")
    results = Results(
        **moments(answers),
        search=rival and Rival(scores=rival, lead=summarise_change(answers, since="with_search")),
        search_models=models,
        general_knowledge=general and GeneralKnowledge(**moments(general)),
        retention=Retention(loss_before=2.0, loss_after=2.0 + rise, tokens=1),
        **dict.fromkeys(("train_steps", "train_tokens", "train_seconds"), 1),
    )
    return "\n".join(verdict_on(results, answers).lines())


@pytest.mark.parametrize(
    ("answers", "opening", "reason"),
    [
        (
            records(40, before=[], after=range(30)),
            "Teaching gave a measurable gain.",
            "from 0 to 75",
        ),
        (records(40, before=range(30), after=[]), "Teaching made the answers worse.", "-75.0"),
        (
            records(40, before=[0, 1], after=[2, 3, 4]),
            "There is no measurable gain.",
            "includes zero",
        ),
        (
            records(5, before=[], after=[0, 1, 2]),
            "There is no measurable gain.",
            "rule out chance",
        ),
        (records(1, before=[], after=[0]), "There is no measurable gain.", "more test questions"),
        ([], "The gain is unknown.", "--questions"),
    ],
)
def test_a_gain_is_claimed_only_beyond_chance(answers, opening, reason):
    assert said(answers).startswith(opening)
    assert reason in said(answers)


def test_search_is_recommended_where_it_wins():
    loses = said(records(40, before=[], after=range(10), with_search=range(35)))
    assert "Search does better." in loses
    assert "use --mode search" in loses
    wins = said(records(40, before=[], after=range(35), with_search=range(10)))
    assert "It beats search." in wins
    assert "(meanings), with a reader that picks the answer out (spans)" in wins
    assert "--mode search" not in wins


@pytest.mark.parametrize(
    ("models", "named"),
    [(None, "the untrained model"), (SearchModels(embedder=None, reader=None), "words alone")],
)
def test_a_win_over_a_rival_with_no_reader_is_not_called_beating_search(models, named):
    wins = said(records(40, before=[], after=range(35), with_search=range(10)), models=models)
    assert named in wins
    assert "It beats search." not in wins


def test_lost_general_answers_are_told_though_the_loss_hardly_rose():
    lost = said([], records(100, 100, before=range(90), after=range(20)))
    assert (
        "It forgot general knowledge. Of 100 general questions it answered 90 before and 20" in lost
    )
    # Gains on other questions can make a fall of a tenth look like chance.
    fallen = records(100, 100, before=range(80), after=range(28, 100))
    assert "It forgot general knowledge." in said([], fallen)
    kept = records(100, 100, before=range(90), after=range(6, 91))
    assert "It still answers general questions." in said([], kept, rise=0.5)
