"""Cut a Markdown text at its headings."""

import re
from dataclasses import dataclass

# Code comes first, so that a comment in it is not taken for a heading.
_CODE_OR_HEADING = re.compile(
    r"^(?P<fence>```|~~~).*?^(?P=fence)"
    r"|^(?P<marks>#{1,6}) +(?P<atx>[^\n]*?\S)(?: +#+)? *$"
    r"|(?:\A|(?<=\n\n))(?P<setext>\w[^\n]*)\n(?P<rule>={3,}|-{3,}) *$",
    re.MULTILINE | re.DOTALL,
)
_NUMBERING = re.compile(r"^\d{1,2}(?:\.\d+)*[.)]?\s+(?=[^\W\d_])")


@dataclass(frozen=True, slots=True)
class Section:
    headings: tuple[str, ...]
    """Its own heading last, after those that it stands under. Empty before the first heading."""
    text: str

    @property
    def topic(self) -> str:
        """Its own heading, without the number that nobody would ask by."""
        return _NUMBERING.sub("", self.headings[-1]).strip("*_ ") if self.headings else ""


def split_sections(text: str) -> list[Section]:
    """Return the sections in order. Every heading is in the path of at least one."""
    sections = []
    path: dict[int, str] = {}
    start = 0
    for found in _CODE_OR_HEADING.finditer(text):
        if found["fence"]:
            continue
        level = len(found["marks"]) if found["marks"] else 1 + (found["rule"][0] == "-")
        body = text[start : found.start()].strip()
        if body or level <= max(path, default=0):
            sections.append(Section(tuple(path.values()), body))
        path = {depth: name for depth, name in path.items() if depth < level}
        path[level] = (found["atx"] or found["setext"]).strip()
        start = found.end()
    return [*sections, Section(tuple(path.values()), text[start:].strip())]
