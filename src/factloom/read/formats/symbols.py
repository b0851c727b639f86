"""Fonts such as Symbol and Wingdings show other signs than the letters that are stored."""

import re

from mammoth.docx.dingbats import dingbats

_FONTS = {font.lower().replace(" ", ""): font for font, _ in dingbats}
PRIVATE = range(0xF020, 0xF100)
"""Where Office stores such a sign, if not as a plain letter."""


def as_shown(text: str, font: str | None) -> str:
    family = _FONTS.get(re.sub(r" |mt$|-regular$", "", (font or "").lower()))
    codes = (code - 0xF000 * (code in PRIVATE) for code in map(ord, text))
    return "".join(chr(dingbats.get((family, code), code)) for code in codes) if family else text
