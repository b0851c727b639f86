"""reStructuredText, with the directives and roles that Sphinx and others add to it."""

import re
import textwrap
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.frontend import get_default_settings
from docutils.parsers.rst import Parser
from docutils.utils import new_document

from factloom.read.files import LONGEST_LINE, read_text
from factloom.read.formats.visible import visible_text
from factloom.read.reader import COMMENT, Omissions

_TAGS = {
    node: tag
    for tag, names in {
        "p": "paragraph attribution caption rubric subtitle line",
        "div": "section block_quote topic sidebar figure footnote citation line_block container",
        "ul": "bullet_list field_list",
        "li": "list_item",
        "dl": "definition_list option_list",
        "dt": "term",
        "dd": "definition description",
        "pre": "literal_block doctest_block math_block",
        "code": "literal",
        "sup": "superscript",
        "sub": "subscript",
        "img": "image",
        "table": "table",
        "thead": "thead",
        "tbody": "tbody",
        "tr": "row",
    }.items()
    for node in names.split()
}
PIECE = 1 << 14
_BLANK = "\ufff9"
_HEADING = re.compile(
    r"(?:\A\n?|(?<=\n\n))(?P<above>[!-/:-@[-`{-~]{4,} *\n *)?\S.*\n"
    r"(?P<mark>[!-/:-@[-`{-~])(?P=mark){2,} *$",
    re.MULTILINE,
)
_DIRECTIVE = re.compile(r"\.\. +(?P<name>[\w:.+-]+?) ?::(?P<rest>.*)", re.DOTALL)
_OPTIONS = re.compile(r"(?m)^ *:[\w -]+:(?: .*)?$")
_ROLE = re.compile(r":(?P<name>[\w:.+-]+):`(?P<text>.*)`", re.DOTALL)
_CODE = "code code-block sourcecode doctest testcode testoutput productionlist math ipython".split()
_NOT_SHOWN = """contents csv-table currentmodule highlight include index literalinclude meta module
    raw sectionauthor moduleauthor testcleanup testsetup todo toctree""".split()
_CONDITIONS = "only ifconfig glossary hlist tabs tab-set grid".split()
_LEADS = {
    "deprecated": "Deprecated since version",
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "seealso": "See also:",
}
_PROSE_ROLES = "abbr dfn doc guilabel menuselection numref ref term".split()
_STRUCK_ROLES = "del s strike strikethrough".split()


def read(path: Path, encoding: str, left_out: Omissions) -> list[str]:
    translator = _Translator(left_out)
    trees = [translator.parse(each) for each in _pieces(read_text(path, encoding))]
    return [visible_text(translator.inside(each), left_out) for each in trees]


def _pieces(source: str) -> Iterator[str]:
    """docutils copies the rest of a text for each list in it, so a long one is cut at headings.

    A heading's level follows from the order in which the styles first appear. So each piece starts
    with a blank heading in every style that came before.
    """
    styles: dict[str, None] = {}
    start, lead = 0, ""
    for heading in _HEADING.finditer(source):
        if heading.start() - start > PIECE:
            yield lead + source[start : heading.start()]
            start, lead = heading.start(), "".join(styles)
        rule = heading["mark"] * 4
        styles[f"{rule * bool(heading['above'])}\n{_BLANK}\n{rule}\n\n"] = None
    yield lead + source[start:]


class _Translator:
    def __init__(self, left_out: Omissions) -> None:
        self._left_out = left_out
        self._substitutions: dict[str, Any] = {}
        self._settings = get_default_settings(Parser)
        # A document may name any file or address to include. Neither is opened.
        vars(self._settings).update(file_insertion_enabled=False, syntax_highlight="none")
        vars(self._settings).update(report_level=5, halt_level=5, line_length_limit=LONGEST_LINE)

    def parse(self, source: str) -> Any:
        document = new_document("", self._settings)
        Parser().parse(source, document)
        self._substitutions.update(document.substitution_defs)
        return document

    def _html(self, source: str) -> str:
        return self.inside(self.parse(source))

    def inside(self, node: Any, depth: int = 0) -> str:
        return "".join(self._node(each, depth) for each in node.children)

    def _node(self, node: Any, depth: int) -> str:
        if isinstance(node, nodes.Text):
            return escape(node.astext())
        match name := node.tagname:
            case "comment":
                self._left_out.add_text(COMMENT, node.astext())
                return ""
            case "substitution_definition" | "pending" | "meta" | "colspec" | "decoration":
                return ""
            case "system_message":
                blocks = (each for each in node.children if isinstance(each, nodes.literal_block))
                return "".join(self._rejected(each.astext(), node) for each in blocks)
            case "title" if node.astext() == _BLANK:
                return ""
            case "problematic":
                return _role(node.astext())
            case "raw":
                return str(node.astext()) if "html" in node["format"] else ""
            case "substitution_reference":
                # It is out of reach while it is spelled out, so it cannot hold itself.
                if (meant := self._substitutions.pop(node["refname"], None)) is None:
                    return escape(node.rawsource)
                html, self._substitutions[node["refname"]] = self.inside(meant, depth), meant
                return html
            case "footnote_reference" | "citation_reference" | "label":
                return f"[{escape(node.astext() or '*')}] "
            case "option_group":
                return f"<dt><code>{escape(node.astext())}</code></dt>"
        inside = self.inside(node, depth + (name == "section"))
        match name:
            case "title":
                level = f"h{min(depth, 6)}"
                tag = {"section": level, "table": "caption"}.get(node.parent.tagname, "p")
                return f"<{tag}>{inside}</{tag}>"
            case "entry":
                columns, rows = (1 + node.get(each, 0) for each in ("morecols", "morerows"))
                return f"<td colspan={columns} rowspan={rows}>{inside}</td>"
            case "enumerated_list":
                return f"<ol start={node.get('start', 1)}>{inside}</ol>"
            case "field":
                return f"<li>{inside}</li>"
            case "field_name":
                return f"{inside}: "
            case "field_body":
                return inside.removeprefix("<p>")
            case "classifier":
                return f"<dt>{inside}</dt>"
            case _ if set(node["classes"]) & set(_STRUCK_ROLES):
                return f"<del>{inside}</del>"
            case "container" | "inline":
                tag = _TAGS.get(name, "span")
                return f'<{tag} class="{escape(" ".join(node["classes"]))}">{inside}</{tag}>'
            case _ if isinstance(node, nodes.Admonition) and name != "admonition":
                return f"<div>{name.capitalize()}: {inside.removeprefix('<p>')}</div>"
        return f"<{_TAGS[name]}>{inside}</{_TAGS[name]}>" if name in _TAGS else inside

    def _rejected(self, source: str, message: Any) -> str:
        """docutils drops a block that it cannot make sense of, and quotes it in its message."""
        if not (directive := _DIRECTIVE.match(source)):
            was_kept = message["level"] < 3  # As with a heading whose line is too short.
            return "" if was_kept else f"<pre>{escape(source)}</pre>"
        name = directive["name"].lower().rpartition(":")[2]
        head, _, body = directive["rest"].partition("\n\n")
        if name in _NOT_SHOWN or name.startswith("auto"):
            self._left_out.add("build directive", f".. {name}::")
            return ""
        if name in ("image", "figure"):
            return f"<img>{self._html(textwrap.dedent(body))}"
        argument, _, more = _OPTIONS.sub("", head).partition("\n")
        argument, body = argument.strip(), textwrap.dedent(f"{more}\n\n{body}")
        if name in _CODE:
            return f"<pre>{escape(argument * (name == 'math') + body)}</pre>"
        if name in _LEADS:
            end = ":" if body.strip() and name != "seealso" else ""
            return self._html(f"{_LEADS[name]} {argument}{end}\n{body.lstrip()}")
        if name in _CONDITIONS or not argument:
            return self._html(body)
        return f"<dl><dt>{escape(argument)}</dt><dd>{self._html(body)}</dd></dl>"


def _role(source: str) -> str:
    """Give the words of a role that docutils does not know, such as :ref:`the words <place>`."""
    if not (role := _ROLE.fullmatch(source)):
        return escape(source)
    name, text = role["name"].rpartition(":")[2], role["text"]
    words, bracket, _ = text.rpartition("<")
    if bracket and text.endswith(">") and words[-1:].isspace():
        return escape(words.strip())
    text = escape(text.rpartition(".")[2] if text.startswith("~") else text.removeprefix("!"))
    if name in _STRUCK_ROLES:
        return f"<del>{text}</del>"
    return text if name in _PROSE_ROLES else f"<code>{text}</code>"
