"""Reduce an answer to the words that count, in each of the two ways that the scorer knows."""

import string
import unicodedata

import regex

from factloom.read.words import UNSPACED

_ARTICLES = ("a", "an", "the")
_ARTICLE = regex.compile(rf"\b(?:{'|'.join(_ARTICLES)})\b")
# As in "hepatitis A" and "vitamin A helps", but not in "Once Upon A Time".
_NAMING_A = regex.compile(r"[aA](?=\s*(?:$|[.,;:?!)]))|(?<=\w )A(?! \p{Lu})")
_LETTER = rf"[^\W{UNSPACED}]"
_ALONE = rf"(?<!{_LETTER}|[-.%)])"
_TOKEN = regex.compile(
    rf"""(?P<short_flag>{_ALONE}-[a-zA-Z](?!{_LETTER}|-))
    | {_ALONE}--?[a-zA-Z](?:{_LETTER}|-(?={_LETTER}))*
    | (?:{_ALONE}-)?\d+(?:[.,:/^]-?\d+)*
    | (?:{_ALONE}\.)?{_LETTER}+(?:\.{_LETTER}+)*(?:[+\#]+(?!{_LETTER}))?
    | [{UNSPACED}\p{{Sc}}\p{{No}}%≤≥] | [<>](?==?\ ?[-\d])""",
    regex.VERBOSE,
)
# Other spellings of the same thing, each with the one that is kept.
_SPELLINGS = [
    (regex.compile(pattern), kept)
    for pattern, kept in (
        (r"[\uff01-\uff5e]", lambda found: unicodedata.normalize("NFKC", found[0])),
        (r"\\(?=\p{P})", ""),  # Markdown's escapes
        (r"\b_+(\w+?)_+\b", r"\1"),  # and its emphasis
        (r"[\u2010-\u2013\u2212]", "-"),
        (r"(?<=\p{L})['’](?=\p{L})", ""),
        (r"(?<![\w.-])(?:\p{L}\.){2,}", lambda found: found[0].replace(".", "") + " "),
        (r"(?<![\d.,])\d{1,3}(?:,\d{3})+(?!\d)", lambda found: found[0].replace(",", "")),
        (r"(?<![\w.])\.(?=\d)", "0."),
        (r"-(\p{Sc})(?=\d)", lambda found: f"{found[1]}-" if _is_sign(found) else found[0]),
    )
]


def squad_words(text: str) -> list[str]:
    """Return the words, without case, punctuation or English articles.

    SQuAD removes ASCII punctuation only. Typographic marks go too, so that ’ equals '.
    """
    bare = "".join(
        character
        for character in unicodedata.normalize("NFC", text).lower()
        if character not in string.punctuation and unicodedata.category(character)[0] != "P"
    )
    # An answer such as "A" or "?" must not equal an empty output.
    return _ARTICLE.sub(" ", bare).split() or bare.split() or text.split()


def strict_words(text: str) -> list[str]:
    """Like `squad_words`, but a mark stays where it changes the meaning: -5, 2.5, --dry-run, C++.

    A one-letter flag keeps its case too. Text without spaces gives a word for each character.
    """
    plain = unicodedata.normalize("NFC", text)
    for pattern, kept in _SPELLINGS:
        plain = pattern.sub(kept, plain)
    tokens = list(_TOKEN.finditer(plain))
    found = [each[0] if each["short_flag"] else each[0].lower() for each in tokens]
    counted = [word for word, at in zip(found, tokens, strict=True) if not _is_article(word, at)]
    return counted or found or text.split()


def _is_article(word: str, token: regex.Match[str]) -> bool:
    return word in _ARTICLES and not _NAMING_A.match(token.string, token.start())


def _is_sign(dash: regex.Match[str]) -> bool:
    """As in "-$5", and not as in "$5-$10"."""
    return not dash.string[dash.start() - 1 : dash.start()].isalnum()
