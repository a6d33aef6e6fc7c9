"""The error that a user can mend, and the warning that a user should read."""

import difflib
import re
from collections.abc import Iterable

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """`text` with the characters that a terminal would obey spelled out, as in "\\x1b"."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], str(text))


class InputError(ValueError):
    """A mistake in a setting or a file. The message names the cause and the fix."""

    def __str__(self) -> str:
        return printable(super().__str__())


class Damaged(InputError):
    """A stored file that was cut short or overwritten."""


class Caveat(UserWarning):
    """A run went ahead, but its numbers may not mean what they seem to."""

    def __str__(self) -> str:
        return printable(super().__str__())


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices when none is near."""
    known = list(choices)
    if nearest := difflib.get_close_matches(wrong, known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    listed = ", ".join(known[:20]) + (", …" if len(known) > 20 else "")
    return f"Choose from: {listed}." if known else "There are none to choose from."
