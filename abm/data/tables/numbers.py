"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata

is_number = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?").fullmatch
has_thousands = re.compile(r"[1-9]\d{0,2}([\s,.'’])\d{3}(\1\d{3})*").fullmatch
_WORDS = dict.fromkeys(["true", "yes", "like", "liked", "up"], 1.0)
_WORDS |= dict.fromkeys(["false", "no", "dislike", "disliked", "down"], 0.0)


def read_number(text: str, is_count: bool = False) -> float:
    """The number that `text` spells, or NaN. In a count, `1,234` and `1.234` both mean 1234."""
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-")
    try:
        return float(re.sub(r"\D", "", text) if is_count and has_thousands(text) else text.replace(",", "."))
    except ValueError:
        return _WORDS.get(text, math.nan)
