"""Read a writer's quiz and a reader's answers, in the forms that models drift into."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from factloom.model.generators.generator import Reply

_MARKS = {
    **dict.fromkeys(("q", "question", "frage", "问", "问题"), "Q"),
    **dict.fromkeys(("a", "answer", "antwort", "答", "答案"), "A"),
    **dict.fromkeys(("r", "restatement"), "R"),
    **dict.fromkeys(("or", "oder", "或"), "Or"),
}
_LINE = re.compile(
    rf"[\s*>#•-]*(?:\d+[.)、\uff0e]\s*)?\**(?P<mark>{'|'.join(_MARKS)}) ?\d*\**\s*[:\uff1a]"
    r"(?:\*\*)?(?P<text>.*)",
    re.IGNORECASE,
)
_HEADING = re.compile(r"[\s*#]*[<\[](?P<first>\d{1,4})(?:\D{1,3}(?P<last>\d{1,4}))*[>\]][*:]*")
_LISTED = re.compile(r"\s*(?:[-*•]|\d+[.)]) +(?P<text>\S.*)")
_NUMBERED = re.compile(
    r"(?P<indent>\s*)\**(?P<number>\d{1,4})(?:[.:]\**\s+|[.:](?!\d)|[)、\uff0e\uff1a])(?P<text>.*)"
)
# A blank line, a rule, a heading, a fence, or a remark such as "Note: ...".
_ENDS_AN_ANSWER = re.compile(r"\W*|\s*(?:#|```).*|\w+(?: \w+)?[:\uff1a](?:\s.*)?")
_STOPS = ".,:;。\uff0c\uff1a\uff1b"
# Not a shell's pipe in backticks.
_BETWEEN_WORDINGS = re.compile(r"(?: \| |(?<=[?\uff1f])\||\uff5c)(?=[^`]*(?:`[^`]*`[^`]*)*$)")
# Code in backticks is matched first, and so stays as it is. So does 2**3**4.
_BOLD = re.compile(r"(`[^`]*`)|(?<![\w/])\*\*(?=[^\s/])([^*]+)(?<=\S)\*\*", re.ASCII)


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
    found: list[tuple[int, list[str]]] = []
    indent, is_open = 0, False
    for line in _whole_lines(reply):
        numbered = _NUMBERED.fullmatch(line)
        if numbered and not (is_open and len(numbered["indent"]) > indent + 1):
            found.append((int(numbered["number"]) - 1, [numbered["text"]]))
            indent, is_open = len(numbered["indent"]), True
        elif is_open and (marked := _LINE.fullmatch(line)) and _mark(marked) == "A":
            found[-1][1][:] = [marked["text"]]  # What stood before it was the question again.
        else:
            is_open = is_open and _goes_on(found[-1][1], line, as_prose=True)
    return {place: answer for place, texts in found if (answer := _joined(texts))}


def _marked_lines(reply: Reply) -> Iterator[tuple[range, str, str]]:
    cited = range(0)
    found: list[tuple[range, str, list[str]]] = []
    is_open = False
    for line in _whole_lines(reply):
        if heading := _HEADING.match(line):
            cited = range(int(heading["first"]) - 1, int(heading["last"] or heading["first"]))
            line, is_open = line[heading.end() :], False
        if marked := _LINE.fullmatch(line):
            found.append((cited, _mark(marked), [marked["text"]]))
            is_open = True
        else:
            is_open = is_open and _goes_on(found[-1][2], line, as_prose=found[-1][1] == "A")
    if reply.cut and is_open and found[-1][2][1:]:  # It may have gone on.
        found.pop()
    for place, mark, texts in found:
        yield place, mark, _joined(texts, " | " if mark == "Or" else "; ")


def _mark(marked: re.Match[str]) -> str:
    return _MARKS[marked["mark"].casefold()]


def _goes_on(texts: list[str], line: str, *, as_prose: bool) -> bool:
    """Add a line that goes on from those above it, and say whether more may follow."""
    is_awaited = not any(map(str.strip, texts)) or texts[-1].endswith((":", "\uff1a"))
    # Any other line is more likely a model's chatter.
    runs_on = line[:1].islower() or line[:1].isspace() or texts[-1].endswith(tuple(_STOPS))
    if listed := _LISTED.fullmatch(line):
        texts.append(listed["text"])
    elif (is_awaited or (as_prose and runs_on)) and not _ENDS_AN_ANSWER.fullmatch(line):
        texts.append(line)
    else:
        return is_awaited
    return True


def _joined(texts: list[str], between: str = "; ") -> str:
    """A line that ends in a stop or a comma, or leads up to a list, needs nothing after it."""
    lines = [each for text in texts if (each := text.strip())]
    is_prose = between == "; "
    ends = [" " if is_prose and each[-1] in _STOPS else between for each in lines[:-1]]
    return "".join(line + end for line, end in zip(lines, [*ends, ""], strict=False))


def _wordings(text: str) -> list[str]:
    return [each.strip() for each in _BETWEEN_WORDINGS.split(text)]


def _whole_lines(reply: Reply) -> list[str]:
    lines = reply.text.splitlines()[: -1 if reply.cut else None]
    return [_BOLD.sub(r"\1\2", each).rstrip() for each in lines]
