"""What GitHub, Obsidian, MkDocs, Docusaurus and MDX add to Markdown, as rules for the parser."""

import re
from collections.abc import Callable
from functools import cache
from html import escape

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from factloom.read.formats.visible import PROGRAM

DEEPEST = 100
OWN_HTML = "own_html"
"""The type of the tokens that these rules make."""

Rule = tuple[str, Callable[[regex.Match[str]], str]]

_BRACES = r"\{[^{}]*+\}"
for _ in range(8):  # With no limit to their depth, braces that never close take quadratic time.
    _BRACES = rf"\{{(?:[^{{}}]++|{_BRACES})*+\}}"
_JSX_TAG = (
    r"<(?P<end>/?)(?P<name>[A-Za-z][\w.-]*+)?"
    rf"""(?P<attributes>(?:\s++(?:[\w:-]++=?)?+(?:"[^"]*+"|'[^']*+'|{_BRACES})?+)*+)(?P<alone>/?)>"""
)
_LABEL = re.compile(r"""\b(?:title|label|caption|summary|description)=(["'])(.*?)\1""")
_STYLE_OBJECT = re.compile(r"style=\{\{([^{}]*)\}\}")
# The search for a comment's end stops at the next one's start, and so stays linear.
_COMMENTS = [
    rf"(?s){start}(?P<said>(?:(?!{start}).)*?){end}"
    for start, end in (
        (r"(?<![\w%])%%", "%%"),
        (r"\{%-? *comment *-?%\}", r"\{%-? *endcomment *-?%\}"),
        (r"\{\{?\s*/\*", r"\*/\s*\}\}?"),
        (r"\{#(?=\s)", r"#\}"),
        (r"\{>>", r"<<\}"),
    )
]
COMMENT_OPENING = re.compile(r"%%|\{#\s|\{%-? *comment|\{\{?\s*/\*")


_TEMPLATE_TAG = r"\{%(?!-? *comment)[^{}]{1,500}?%\}|\{\{[<%][^{}]{1,500}?[>%]\}\}"
# A comment or a deletion that starts in mid-line, and goes on past the end of its paragraph.
_RUNS_ON = regex.compile(
    r"<!--(?<=[^\s>`\\] *<!--)(?:(?!<!--)[^`]){0,4000}?-->"
    r"|<(del|strike)>(?<=[^\s`\\] *<\w+>)(?:(?!<\1>)[^`]){0,4000}?</\1>"
)
_TABLE = regex.compile(r"(?m)^(?P<rule>[ |:-]*+)\n(?<=\|.*\n)(?<=-.*\n)(?P<rows>(?:.*\|.*\n?)++)")
_PIPE = re.compile(r"(?<!\\)\|")
_UNCUT = re.compile(r"`[^`]*`|\[\[[^][]*\]\]|\$[^$ ][^$]*(?<! )\$")


def mended(source: str) -> str:
    """The parser cuts paragraphs and cells first, and would cut these constructs in two."""

    def on_one_line(found: regex.Match[str]) -> str:
        return " ".join(found[0].split()) if re.search(r"\n\s*[\n#*-]", found[0]) else found[0]

    if "|" in source:
        source = _TABLE.sub(_with_whole_cells, source)
    if any(mark in source for mark in ("<!--", "<del>", "<strike>")):
        source = _RUNS_ON.sub(on_one_line, source)
    return source


def _with_whole_cells(table: regex.Match[str]) -> str:
    """The parser drops the cells that a row has too many of. Their bars are part of a text."""
    width = table["rule"].strip(" |").count("|") + 1

    def mend(row: str) -> str:
        if len(_PIPE.split(row.strip().removeprefix("|").removesuffix("|"))) <= width:
            return row
        row = _UNCUT.sub(lambda whole: _PIPE.sub(r"\\|", whole[0]), row)
        *cells, last = _PIPE.split(row.strip().removeprefix("|").removesuffix("|"), width - 1)
        return row[: -len(row.lstrip())] + "|".join(["", *cells, _PIPE.sub(r"\\|", last), ""])

    return "\n".join([table["rule"], *map(mend, table["rows"].split("\n"))])


def _tagged(tag: str) -> Callable[[regex.Match[str]], str]:
    return lambda found: f"<{tag}>{escape(found[1])}</{tag}>"


def _comment(found: regex.Match[str]) -> str:
    said = found["said"].rstrip(" )\"'") if found[0].startswith("[") else found["said"]
    return f"<!--{escape(said)}-->"


def _wikilink(found: regex.Match[str]) -> str:
    target, _, words = found[1].partition("|")
    page, _, place = target.partition("#")
    shown = [page.rpartition("/")[2].removesuffix(".md"), "" if place[:1] == "^" else place]
    return escape(words.strip() or " > ".join(filter(None, shown)))


def _callout(found: regex.Match[str]) -> str:
    title = found["title"].strip().removesuffix("]") or found["kind"].strip("{}").capitalize()
    return f"<p>{escape(title)}:</p>" if title else ""


def _jsx(found: regex.Match[str]) -> str:
    """A component's children and its label are read. What it would make of them is unknown."""
    name, attributes = found["name"] or "", found["attributes"]
    if not name.islower():
        if label := ": ".join(each[2] for each in _LABEL.finditer(attributes)):
            return f"{escape(label)}{'' if found['alone'] else ': '}"
        return f"<{PROGRAM}>{name}</{PROGRAM}>" if found["alone"] else ""
    attributes = _STYLE_OBJECT.sub(_as_css, attributes)
    attributes = regex.sub(_BRACES, lambda each: f'"{escape(each[0][1:-1])}"', attributes)
    attributes = attributes.replace("className=", "class=").replace('hidden="false"', "")
    is_empty = found["alone"] and name != "br"
    return f"<{found['end']}{name}{attributes}>" + (f"</{name}>" if is_empty else "")


def _as_css(style: re.Match[str]) -> str:
    css = re.sub(r"[A-Z]", r"-\g<0>", style[1]).lower().replace(",", ";")
    return 'style="{}"'.format(re.sub("""["']""", "", css))


def _expression(found: regex.Match[str]) -> str:
    literal = re.fullmatch(r"""\{\s*(?:(["'`])([^"'`]*)\1|([\d.]+))\s*\}""", found[0])
    return escape(literal[2] or literal[3] or "") if literal else _script(found)


def _script(found: regex.Match[str]) -> str:
    return f"<{PROGRAM}>{escape(found[0])}</{PROGRAM}>"


_INLINE: list[Rule] = [
    *((each, _comment) for each in _COMMENTS),
    (_TEMPLATE_TAG, _script),
    # CriticMarkup's changes, as they are once accepted.
    (r"\{--([^{}]+?)--\}", _tagged("del")),
    (r"\{\+\+([^{}]+?)\+\+\}", _tagged("ins")),
    (r"\{~~([^{}~]*+)~>([^{}~]*+)~~\}", lambda found: _tagged("del")(found) + escape(found[2])),
    # CommonMark closes no span between a full stop and a letter, as Chinese would need.
    (r"(?<!~)~~(?!\s)([^~`*_<[\n]++)(?<!\s)~~(?!~)", _tagged("del")),
    (r"(?<=[A-Za-z])~(\d\d?)~(?!~)", _tagged("sub")),
    (r"(?<=\S)\^([-+]?\w++)\^(?!\w)", _tagged("sup")),
    (r"(?<= )\^(?=\d*[a-z])[a-z\d-]{4,}$", lambda _: ""),  # Obsidian's name for a block.
    # Many editors allow a space or a size in an address.
    (r"!\[[^][]*+\]\([^()]*+\)(?:\{[^{}\n]*=[^{}\n]*+\})?", lambda _: "<img>"),
    (r"(?<!\w)\[([\w ,.'-]++)\]\([\w./-]++ [\w ./-]*\.[a-z]{2,4}\)", _tagged("span")),
    (r"\{[a-z:]++\}(?=`)", lambda _: ""),  # MyST's roles.
    (r"!\[\[[^][\n]++\]\]", lambda _: "<img>"),
    (r"\[\[(?![\s\d,.-]*+\]|\s)([^][\n]++)\]\](?!\()", _wikilink),
    (r"^\[!(\w++)\][+-]?", lambda found: f"{found[1].capitalize()}:"),
    (r"\{(?:#[\w-]++|: [^{}\n]++)\}$", lambda _: ""),
    (r"==(?<!\S==)(?=\w)([\w ,.'-]{1,200}?)(?<=\S)==(?!\w)", lambda found: escape(found[1])),
]
_BLOCK: list[Rule] = [
    *((each, _comment) for each in _COMMENTS),
    # The definition of a link that leads nowhere is how plain Markdown writes a comment.
    (r"""\[(?://|comment|_)\]: *(?:#|<>)? *[("']?(?P<said>.*)""", _comment),
    (r"""\[[^][\n]*+\]: *(?:#|<>) +[("'](?P<said>.*)""", _comment),
    (r"\[(?P<said>[^][\n]* [^][\n]*+)\]: *(?:#|<>) *(?=\n|$)", _comment),
    (r":::+ *(?P<kind>[\w{}-]*)\[?(?P<title>.*)", _callout),
]
_MDX_INLINE: list[Rule] = [(_JSX_TAG, _jsx), (_BRACES, _expression)]
_MDX_BLOCK: list[Rule] = [
    (rf"(?<=\A|\n)(?:import|export)\s(?:{_BRACES}|[^\n]|\n(?=[^\n]))*+", _script),
    (_JSX_TAG, lambda found: f"{_jsx(found)}<p></p>"),
    (_BRACES, _expression),
    (r"(?s)<!--(?P<said>(?:(?!<!--).)*?)-->", _comment),
]


@cache
def parser(*, mdx: bool) -> MarkdownIt:
    options = {"breaks": True, "maxNesting": DEEPEST, "strikethrough_single_tilde": True}
    md = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    md.use(admon_plugin).use(deflist_plugin)
    md.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    md.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    # Addresses are dropped, so none needs checking. A refused one would stay in the text.
    md.validateLink = lambda url: True  # type: ignore[method-assign]
    md.normalizeLink = lambda url: url[:8]  # type: ignore[method-assign]
    if mdx:
        md.disable(["code", "html_block", "autolink"])
    _add_inline_rules(md, _INLINE + _MDX_INLINE * mdx)
    _add_block_rules(md, _BLOCK + _MDX_BLOCK * mdx)
    return md


def _add_inline_rules(md: MarkdownIt, rules: list[Rule]) -> None:
    compiled = [(regex.compile(pattern), to_html) for pattern, to_html in rules]

    def rule(state: StateInline, silent: bool) -> bool:
        for pattern, to_html in compiled if state.src[state.pos] in "%{![=<~^" else ():
            if found := pattern.match(state.src, state.pos, state.posMax):
                if not silent:
                    state.push(OWN_HTML, "", 0).content = to_html(found)
                state.pos = found.end()
                return True
        return False

    md.inline.ruler.before("strikethrough", "dialects", rule)


def _add_block_rules(md: MarkdownIt, rules: list[Rule]) -> None:
    """Each takes whole lines, as many as it matches."""
    compiled = [(regex.compile(pattern), to_html) for pattern, to_html in rules]

    def rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
        start = state.bMarks[line] + state.tShift[line]
        for pattern, to_html in compiled if state.src[start : start + 1] in "%{:<[ie" else ():
            if not (found := pattern.match(state.src, start, state.eMarks[end_line - 1])):
                continue
            last = line + found[0].rstrip("\n").count("\n")
            breaks_in = silent and found[0][0].isalpha()  # "import" may well begin a line of prose.
            if not (breaks_in or state.src[found.end() : state.eMarks[last]].strip()):
                if not silent:
                    token = state.push(OWN_HTML, "", 0)
                    token.content, token.map = to_html(found), [line, last + 1]
                    state.line = last + 1
                return True
        return False

    md.block.ruler.after("fence", "dialects", rule, {"alt": ["paragraph", "list"]})
