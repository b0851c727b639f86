"""The YAML, TOML or JSON at the top of a Markdown file, which holds facts and a site's settings."""

import re
import tomllib
from html import escape
from typing import Any

import yaml

from factloom.read.reader import Omissions

_BLOCK = re.compile(
    r"\s*(?:---[ \t]*\n(?:\n(?=(?:.+\n)+?---))?"
    r"(?P<yaml>(?:#.*\n)*[\w\"'][^\n:]{0,60}:\s(?s:.*?))^(?:---|\.\.\.)"
    r'|(?P<json>\{\s*"(?s:.{0,4000}?)^\})'
    r"|\+\+\+[ \t]*\n(?P<toml>(?s:.*?))^\+\+\+)[ \t]*$",
    re.MULTILINE,
)
_SETTING = re.compile(r"""^(\w[\w-]*) *[:=] *["']?(.*?)["']?$""", re.MULTILINE)
_PROSE = ("subtitle", "description", "summary", "abstract")
# The words of which Jekyll, Hugo, Docusaurus, Obsidian, pandoc and the like make their settings.
_SITE_WORDS = frozenset(
    """alias aliases banner bibliography canonical categories category class classes cover css
    cssclass cssclasses csl documentclass draft emoji execute favicon fontsize format geometry
    header hide icon id image images include includes jupyter jupytext kernelspec keywords lang
    lastmod layout menu meta nav og order output page pagination parent permalink position publish
    published redirect robots section seo sidebar sitemap slug style tag tags template theme
    thumbnail toc type uid url uuid weight""".split()
)
# These may as well name a fact. A site gives them a number or a name of its own.
_EVERYDAY_WORDS = (
    "class cover format order output parent position section style type weight".split()
)
_SLUG = re.compile(r"-?\d+|[a-z./][\w./-]*")
_SWITCHES = ("true", "false", "null", "~")


def take_front_matter(text: str, left_out: Omissions) -> tuple[str, str, int]:
    """Return the title, the HTML of the facts, and the place where the rest begins."""
    if not (block := _BLOCK.match(text)):
        return "", "", 0
    title, html, settings = "", "", []
    for key, value in _settings(block).items():
        listed = value if isinstance(value, list) else [value]
        is_text = not any(isinstance(each, dict | list) for each in listed)
        name, said = str(key).lower(), " ".join(", ".join(map(str, listed)).split()) * is_text
        if said and name == "title":
            title = said
        elif said and name in _PROSE:
            html += f"<p>{escape(said)}</p>"
        elif said and not _is_setting(str(key), said):
            label = str(key).replace("_", " ")
            fact = re.sub(r"\[\[(?:[^]|]*\|)?|\]\]", "", said)  # Obsidian's links.
            html += f"<p>{escape(label[:1].upper() + label[1:])}: {escape(fact)}</p>"
        else:
            settings.append(str(key))
    left_out.add("front-matter setting", settings[0] if settings else "", len(settings))
    return title, html, block.end()


def _is_setting(key: str, value: str) -> bool:
    if key.lower() in _EVERYDAY_WORDS:
        return bool(_SLUG.fullmatch(value))
    words = re.findall(r"[A-Z]?[a-z]+", key)
    return value.lower() in _SWITCHES or not _SITE_WORDS.isdisjoint(map(str.lower, words))


def _settings(block: re.Match[str]) -> dict[Any, Any]:
    source = block["yaml"] or block["json"] or block["toml"]
    try:
        # The base loader leaves every value as it was typed, and builds no objects.
        found = tomllib.loads(source) if block["toml"] else yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError):
        found = None
    return found if isinstance(found, dict) else dict(_SETTING.findall(source))
