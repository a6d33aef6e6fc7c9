"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata

is_number = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?").fullmatch
has_thousands = re.compile(r"[1-9]\d{0,2}([\s,.'’])\d{3}(\1\d{3})*").fullmatch
REJECTIONS = ("dislike", "disliked", "down")
_WORDS = dict.fromkeys(["true", "t", "yes", "like", "liked", "up"], 1.0)
_WORDS |= dict.fromkeys(["false", "f", "no", *REJECTIONS], 0.0)


def read_numeral(text: str, is_count: bool = False) -> float:
    """The number that `text` gives in digits, or NaN. In a count, `1,234` and `1.234` both mean 1234."""
    text = _plain(text).replace("−", "-")
    try:
        return float(re.sub(r"\D", "", text) if is_count and has_thousands(text) else text.replace(",", "."))
    except ValueError:
        return math.nan


def read_number(text: str, is_count: bool = False) -> float:
    """As `read_numeral`, but words such as yes and no are 1 and 0."""
    number = read_numeral(text, is_count)
    return _WORDS.get(_plain(text), math.nan) if math.isnan(number) else number


def value_key(text: str) -> str | float:
    """The form in which a cell is compared with a setting: `1.0` is `1`, and `Like` is `like`."""
    number = read_numeral(text)
    return _plain(text).strip().replace("’", "'") if math.isnan(number) else number


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()
