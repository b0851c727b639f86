"""Read a writer's quiz and a reader's answers, in the forms that models drift into."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from factloom.speakers.speaker import Reply

_MARKS = {
    **dict.fromkeys(("q", "question", "frage", "问", "问题"), "Q"),
    **dict.fromkeys(("a", "answer", "antwort", "答", "答案"), "A"),
    **dict.fromkeys(("r", "restatement"), "R"),
    **dict.fromkeys(("or", "oder", "或"), "Or"),
}
_LINE = re.compile(
    rf"[\s*>-]*(?:\d+[.)]\s*)?\**(?P<mark>{'|'.join(_MARKS)}) ?\d*\**\s*[:\uff1a]"
    r"(?:\*\*)?(?P<text>.*)",
    re.IGNORECASE,
)
_HEADING = re.compile(r"[\s*#]*[<\[](?P<first>\d{1,4})(?:\D{1,3}(?P<last>\d{1,4}))*[>\]][*:]*")
_LISTED = re.compile(r"\s*(?:[-*•]|\d+[.)]) +(?P<text>\S.*)")
_NUMBERED = re.compile(r"[\s*]*(?P<number>\d{1,4})(?:[.):]\**\s+|[.)、](?!\d))(?P<text>\S.*)")
# Not a shell's pipe in backticks.
_BETWEEN_WORDINGS = re.compile(r"(?: \| |(?<=[?\uff1f])\||\uff5c)(?=[^`]*(?:`[^`]*`[^`]*)*$)")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")


@dataclass
class Entry:
    """A restatement, or a question with its answer and its other wordings."""

    cited: range
    """The places of the statements that it is said to rest on. Empty if the reply does not say."""
    text: str
    answer: str | None = None
    others: list[str] = field(default_factory=list)


def read_quiz(reply: Reply) -> list[Entry]:
    """An "A:" answers every "Q:" since the last. An "Or:" rewords the last "Q:"."""
    entries: list[Entry] = []
    asked: list[Entry] = []
    is_answered = False
    for cited, mark, text in _marked_lines(reply):
        if mark == "R":
            entries.append(Entry(cited, text))
        elif mark == "Q":
            first, *others = _wordings(text)
            asked = [*([] if is_answered else asked), Entry(cited, first, others=others)]
            is_answered = False
        elif mark == "Or" and asked:
            asked[-1].others += _wordings(text)
        elif mark == "A" and not is_answered:
            for each in asked:
                each.answer, is_answered = text, True
            entries += asked
    return [each for each in entries if each.text and each.answer != ""]


def read_answers(reply: Reply) -> dict[int, str]:
    """By the place of their questions."""
    lines = filter(None, map(_NUMBERED.fullmatch, _whole_lines(reply)))
    return {int(line["number"]) - 1: _plain(line["text"]) for line in lines}


def _marked_lines(reply: Reply) -> Iterator[tuple[range, str, str]]:
    """A list that stands under a line is joined to it."""
    cited = range(0)
    found: list[tuple[range, str, list[str]]] = []
    is_open = False
    for line in _whole_lines(reply):
        if heading := _HEADING.match(line):
            cited = range(int(heading["first"]) - 1, int(heading["last"] or heading["first"]))
            line, is_open = line[heading.end() :], False
        if marked := _LINE.fullmatch(line):
            found.append((cited, _MARKS[marked["mark"].casefold()], [marked["text"]]))
            is_open = True
        elif is_open and (listed := _LISTED.fullmatch(line)):
            found[-1][2].append(listed["text"])
        else:
            is_open = False
    if reply.cut and is_open and found[-1][2][1:]:  # The list may have gone on.
        found.pop()
    for place, mark, texts in found:
        yield place, mark, (" | " if mark == "Or" else "; ").join(filter(None, map(_plain, texts)))


def _wordings(text: str) -> list[str]:
    return [each.strip() for each in _BETWEEN_WORDINGS.split(text)]


def _plain(text: str) -> str:
    bold = _BOLD.fullmatch(text := text.strip())
    return bold[1] if bold else text


def _whole_lines(reply: Reply) -> list[str]:
    return reply.text.splitlines()[: -1 if reply.cut else None]
