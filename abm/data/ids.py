"""Spellings of an id or a name that nobody could tell apart."""

import unicodedata


def canonical(text: str) -> str:
    """macOS may store é as e and an accent, pasted text has no-break spaces, and databases pad with NUL."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\0 ") or text
