"""The error that a user can mend, and the warning that a user should read."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in a setting or a file. The message names the cause and the fix."""


class Damaged(InputError):
    """A stored file that was cut short or overwritten."""


class Caveat(UserWarning):
    """A run went ahead, but its numbers may not mean what they seem to."""


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices when none is near."""
    known = list(choices)
    if nearest := difflib.get_close_matches(wrong, known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    listed = ", ".join(known[:20]) + (", …" if len(known) > 20 else "")
    return f"Choose from: {listed}." if known else "There are none to choose from."
