"""Which keys can change during a run, and at whom each can be aimed with `who`.

A field with `frozen=True` can be set only at the start, and so can every key under it. The keys of
`users`, `creators`, `policy` and `recommender` can be aimed, and those of other tables cannot, unless a field
says otherwise with `json_schema_extra=AIMED` or `json_schema_extra=FOR_ALL`.
"""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

from abm.errors import InputError
from abm.settings.explain import field_of

Side = Literal["users", "creators"]
SIDES: tuple[Side, Side] = ("users", "creators")
AIMED: dict[str, Any] = {"who": True}
FOR_ALL: dict[str, Any] = {"who": False}


def changeable(scenario: type[BaseModel], key: str) -> bool:
    parts = key.split(".")
    fields = (field_of(scenario, ".".join(parts[:end])) for end in range(1, len(parts) + 1))
    return not any(field and field.frozen for field in fields)


def check_aimable(scenario: type[BaseModel], keys: Iterable[str]) -> None:
    for key in keys:
        mark = getattr(field_of(scenario, key), "json_schema_extra", None) or {}
        if not mark.get("who", key.partition(".")[0] in (*SIDES, "policy", "recommender")):
            raise InputError(f"{key} holds for the whole platform, so it cannot be aimed with `who`.")
    side_of(keys)


def side_of(keys: Iterable[str]) -> Side:
    """Whether `who` means users or creators for these keys."""
    sides: set[Side] = {"creators" if key.startswith("creators.") else "users" for key in keys}
    if len(sides) > 1:
        raise InputError("`who` means either users or creators. Change the `creators` keys separately.")
    return sides.pop()
