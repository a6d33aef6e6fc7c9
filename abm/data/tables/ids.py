"""Ids as text: giving those that look the same one spelling, and noticing those that were rounded."""

import re
import unicodedata

# Excel saves a long number as 9.78E+12, and pandas one of over 16 digits likewise. R's 1e+05 is exact.
is_rounded = re.compile(r"\d([.,]\d{1,5})?(E\+\d+|e\+[1-9]\d)|\d[.,]\d+[eE]\+(1[6-9]|[2-9]\d)").fullmatch


def canonical(text: str) -> str:
    """The id with its accents composed, no-break spaces as spaces, and no padding of spaces or NULs."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\0 ") or text
