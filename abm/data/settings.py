"""The `data` keys of a scenario."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from abm.settings.base import Settings

NO_COLUMN = "-"


class DataSettings(Settings):
    """Starting from an interaction file."""

    interactions: Path | None = None
    """The file of who rated, played or visited what. Without it, agents start at random."""
    item_creators: Path | None = None
    """A file that maps items to creators. Without it, each item is a creator."""
    names: Path | None = None
    """A file of the creators' display names."""
    encoding: str = "utf-8"
    """The encoding of the text files, such as `latin-1`, `cp1252` or `utf-16`."""
    format: Literal["table", "adjacency"] | None = None
    """`table` has one interaction a row; `adjacency` has lines of `user item item …`. By default, the
    first lines decide."""
    separator: str | None = Field(default=None, min_length=1)
    """What stands between the interaction file's fields. `" "` is any run of spaces and tabs. By default,
    the first lines decide."""
    header: bool | None = None
    """Whether the interaction file's first row names its columns. By default, the first lines decide."""
    columns: tuple[str, ...] | None = None
    """The user, item, rating and time columns, in that order, by name or by number from 1. The last two
    may be left off, and `"-"` skips the rating. By default, the header decides."""
    like_threshold: float | None = None
    """The lowest rating that is a like. By default, 70% of the file's highest rating."""
    time_format: str | None = None
    """How dates are written, such as `%d/%m/%Y`. Needed only where day and month could be confused."""

    @field_validator("encoding")
    @classmethod
    def _is_a_text_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError("should be a text encoding, such as utf-8, latin-1 or utf-16") from None
        return encoding

    @field_validator("separator")
    @classmethod
    def _read_tab(cls, separator: str | None) -> str | None:
        """A real tab is hard to type in a shell."""
        return "\t" if separator in ("tab", r"\t") else separator

    @field_validator("columns", mode="before")
    @classmethod
    def _read_list(cls, columns: Any) -> Any:
        if isinstance(columns, str) and columns != "off":
            return [name.strip() for name in columns.split(",")]
        return columns

    @field_validator("columns")
    @classmethod
    def _names_a_user_and_an_item(cls, columns: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if columns is not None and not (2 <= len(columns) <= 4 and NO_COLUMN not in columns[:2]):
            raise ValueError("should list the user and item columns, then optionally the rating and the time")
        return columns
