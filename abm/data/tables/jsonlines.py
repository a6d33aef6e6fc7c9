"""JSON lines: one object on each line, as the Amazon and Yelp reviews come."""

import json
from pathlib import Path

from abm.errors import InputError

# Numbers stay as they are written, so that a long id loses no digit.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def json_records(path: Path, text: str, first_line: int = 1) -> dict[int, dict[str, str]]:
    """Each line's values as text, by line number. Nulls, lists and inner objects give empty text."""
    records = {}
    for number, line in enumerate(text.split("\n"), first_line):
        try:
            if line.strip():
                values = _DECODER.decode(line).items()
                records[number] = {k: str(v).strip() if isinstance(v, str | bool) else "" for k, v in values}
        except (ValueError, AttributeError, RecursionError):
            raise InputError(
                f"{path}: line {number:,} is not one whole JSON object. Write one object on each line "
                "(JSON lines), or save the file as CSV or Parquet."
            ) from None
    return records
