"""A writer for the tests, which needs no model: by itself, and behind an endpoint."""

import re

from factloom.evaluation.proxy import find_facts
from factloom.material.forecast import Forecast
from factloom.material.items import Item
from factloom.read.segments import split_sentences


def quiz(text, title):
    """One question for each name or number, made of the words before it."""
    for fact in find_facts(text, title or "this"):
        opener = "When" if re.fullmatch(r"\d{4}", fact.text) else "What"
        cues = " ".join(word for word in fact.before.split()[-3:] if word not in fact.subject)
        yield " ".join(f"{opener} {cues} {fact.subject}?".split()), fact.text


class StandInWriter:
    name = "small"

    def __init__(self, progress=None, wordings=2):
        self.forecast = Forecast(wordings, restates=False)

    def seconds_for(self, documents, operations_per_second):
        return 0.0

    def write(self, documents, remarks):
        for each in documents:
            yield [
                Item("question", each.id, source, self.name, question=question, answer=answer)
                for source in map(str.strip, split_sentences(each.text))
                for question, answer in quiz(source, each.title)
            ]


def reply(request):
    """As a chat model would, both as the writer and as the reader."""
    asked = request["messages"][-1]["content"]
    lines, answers = [], {}
    for title, text in re.findall(
        r"(?m)^(?:<title>(.*)</title>\n)?(?:<before>.*\n)?<text>(.*)</text>", asked
    ):
        for number, statement in re.findall(r"(?:<(\d+)> )?((?:(?! ?<\d+> ).)+)", text):
            for question, answer in quiz(statement, title or None):
                lines += [f"<{number}>", f"Q: {question}", f"A: {answer}"]
                answers[question] = answer
    if asked.startswith("Answer"):
        numbered = re.findall(r"(?m)^(\d+)\. (.*)", asked)
        lines = [f"{n}. {answers.get(question, 'unknown')}" for n, question in numbered]
    return "\n".join(lines) or "None"
