"""Settings as a person would write them."""

from collections.abc import Mapping
from typing import Any

from abm.settings.base import OFF
from abm.settings.position_keys import is_csv

_MOST_LISTED = 10


def describe(value: Any) -> str:
    if value is None:
        return OFF
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, list | tuple):
        rest = f", … {len(value) - _MOST_LISTED} more" if len(value) > _MOST_LISTED else ""
        return f"[{', '.join(map(describe, value[:_MOST_LISTED]))}{rest}]"
    if is_csv(value):
        return f"a table of {value.count(chr(10)) - 1:,} rows"
    if callable(value):
        return str(getattr(getattr(value, "func", value), "__name__", type(value).__name__))
    return str(value)


def describe_changes(changes: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {describe(value)}" for key, value in changes.items())
