"""Finds installed fonts for characters that Matplotlib's own lacks, such as Chinese and Japanese ones."""

from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_USUAL = "DejaVu Sans"


def add_fallback_fonts(figure: Figure) -> None:
    """Give each text of the figure the installed fonts that its characters need."""
    for text in figure.findobj(Text):
        families = dict.fromkeys(map(_family_with, _unusual(text.get_text())))
        extra = [family for family in families if family and family not in text.get_fontfamily()]
        if extra:
            text.set_fontfamily([*text.get_fontfamily(), *extra])


def font_caveats(names: Iterable[str]) -> list[str]:
    """A warning, if these names hold characters that no installed font can draw."""
    missing = [each for each in _unusual("".join(names)) if not _family_with(each)]
    if not missing:
        return []
    return [
        f"No installed font has the characters {''.join(missing[:12])}{'…' if len(missing) > 12 else ''}, "
        "so the figures show boxes in their place. Install a font that has them, such as Noto Sans CJK, "
        "and run `abm report` again."
    ]


def _unusual(text: str) -> list[str]:
    usual = () if text.isascii() else _characters(font_manager.findfont(_USUAL))
    return [c for c in dict.fromkeys(text) if not c.isascii() and c.isprintable() and ord(c) not in usual]


@cache
def _family_with(character: str) -> str | None:
    for font in _installed():
        if ord(character) in _characters(font.fname):
            return font.name
    return None


@cache
def _installed() -> list[font_manager.FontEntry]:
    """Upright fonts, sans-serif ones first. Matplotlib's stored list lacks any installed since it was
    made."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        try:
            manager.addfont(path)
        except (OSError, RuntimeError, ValueError):  # such as a font of bitmaps
            continue
    fonts = [
        font
        for font in manager.ttflist
        if font.style == "normal"
        and font.weight in (400, "normal")
        and "lastresort" not in font.name.lower().replace(" ", "")
    ]
    return sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name))


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()
