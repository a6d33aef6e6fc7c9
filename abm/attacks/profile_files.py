"""Reads fake profiles from a JSON file, to replay an attack that another tool made."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, StrictInt, ValidationError

from abm.data.tables.ids import canonical
from abm.errors import InputError

MAX_BYTES = 500_000_000
_SHAPE = '{"target_items": ["7"], "fake_users": {"a": ["7", "12"], "b": ["7", "3"]}}'
# pandas writes the id 7 as 7.0 once its column has had a gap.
_WholeFloat = Annotated[float, Field(strict=True, allow_inf_nan=False, multiple_of=1), AfterValidator(int)]
_Id = str | StrictInt | _WholeFloat


@dataclass(frozen=True)
class ProfileFile:
    """The promoted creators, and the distinct creators that each fake account likes, as the data's ids."""

    targets: tuple[str, ...]
    profiles: list[tuple[str, ...]]


class _Stored(BaseModel):
    """The format in which the authors of PamaCF published their attacks."""

    target_items: list[_Id] = Field(min_length=1)
    fake_users: dict[str, list[_Id]] = Field(min_length=1)


def read_profiles(path: str | PathLike[str]) -> ProfileFile:
    """Read a JSON file of `target_items` and `fake_users`."""
    try:
        size = Path(path).stat().st_size
        if size > MAX_BYTES:
            raise InputError(
                f"attack.file: {path} takes {size / 1e6:,.0f} MB, and the limit is "
                f"{MAX_BYTES / 1e6:,.0f} MB. Give fewer profiles."
            )
        stored = _Stored.model_validate_json(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"attack.file: cannot read {path}: {error.strerror or error}.") from None
    except UnicodeError:
        raise InputError(f"attack.file: {path} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"][:2])
        cause = first["msg"]
        if first["type"] == "string_type":
            cause = f"{first['input']!r:.40} is no id. Write ids as text or whole numbers"
        raise InputError(f"attack.file: {path}: {place}{cause}. It should look like {_SHAPE}") from None
    return ProfileFile(_ids(stored.target_items), [_ids(liked) for liked in stored.fake_users.values()])


def _ids(written: list[_Id]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(canonical(str(name).strip()) for name in written))
