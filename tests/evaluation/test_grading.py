"""The one rule for right and wrong."""

import pytest

from factloom.evaluation.scores import grade, is_right
from factloom.evaluation.summary import summarise
from factloom.run.records import AnswerRecord

WRONG = [
    ("five times", "six times"),
    ("up to five times a day", "up to six times a day"),
    ("six or seven times", "six times"),
    ("4 March 2031", "3 March 2031"),
    ("March 2031", "3 March 2031"),
    ("the second Monday of May", "the first Monday of May"),
    ("2.5 mg a day", "25 mg a day"),
    ("run sync with --force", "run sync with --dry-run"),
    ("run sync -V", "run sync -v"),
    ("members can log in", "members can't log in"),
    ("it is not free", "it is free"),
    ("er ist nicht teuer", "er ist teuer"),
    ("每天三次", "每天四次"),
    ("可以退款", "不可以退款"),
    ("Ana Pell", "Ana Roe"),
    ("", "Ana Roe"),
]
RIGHT = [
    ("6 times", "six times"),
    ("212", "212 steps"),
    ("Mayor Lucan Ferro.", "Lucan Ferro"),
    ("Ana Roe, in 1888", "Ana Roe"),
    ("members cannot log in", "members can't log in"),
    ("-5 degrees", "-5"),
    ("No.", "no"),
]


@pytest.mark.parametrize(("output", "answer"), WRONG + RIGHT)
def test_a_differing_number_flag_or_negation_is_wrong_in_grades_and_in_precision(output, answer):
    right = (output, answer) in RIGHT
    assert grade(output, ["something else", answer]) == ("right" if right else "wrong")
    record = AnswerRecord(question="?", answers=[answer], after=output)
    assert summarise([record], "after").precision == 100 * right


def test_a_refusal_is_right_only_where_there_is_no_answer():
    assert grade("I don't know", ["I don't care"]) == "withheld"
    assert (grade("I don't know", []), grade("Ana", [])) == ("right", "wrong")


def test_a_sentence_may_hold_the_answer_but_not_deny_it():
    assert is_right("Two and two make 4.", ["four"], in_a_sentence=True)
    assert not is_right("It is not Paris.", ["Paris"], in_a_sentence=True)
