"""The base of every group of settings."""

import os
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

OFF = "off"


class Settings(BaseModel):
    """A table of validated keys, as a pydantic model. A field's docstring says what its key means."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        validate_default=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _read_off(cls, value: Any, info: ValidationInfo) -> Any:
        """TOML has no null, so "off" unsets an optional key."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, str) and value == OFF and type(None) in get_args(annotation):
            return None
        if isinstance(value, bool) and {int, float} & {annotation, *get_args(annotation)}:
            raise ValueError("should be a number")
        return value

    @field_validator("*", mode="after")
    @classmethod
    def _anchor_path(cls, value: Any) -> Any:
        """A scenario must mean the same file after a change of directory, and in a worker."""
        # Path.expanduser would raise on a file whose name merely starts with a tilde.
        return Path(os.path.expanduser(value)).resolve() if isinstance(value, Path) else value  # noqa: PTH111
