"""Which keys can change during a run, and at whom each can be aimed."""

from collections.abc import Iterable
from typing import Literal

from abm.errors import InputError

Side = Literal["users", "creators"]
SIDES: tuple[Side, Side] = ("users", "creators")

_AT_START_ONLY = (
    "name", "duration", "seed", "dimensions", "timing", "data", "record", "interventions",
    "attack.targets", "attack.file",
    *(f"{side}.{name}" for side in SIDES for name in ("count", "groups", "attributes", "attribute")),
    *(f"friends.{name}" for name in ("network", "file", "degree", "rewiring", "cross_share")),
)  # fmt: skip
SCHEDULE = ("retrain_every", "window", "warm_up")
"""The `recommender` keys that belong to the platform's loop, not to one recommender."""
_FOR_ALL_ONLY = (
    "attack",
    "users.arrival_rate",
    "creators.arrival_rate",
    *(f"recommender.{name}" for name in SCHEDULE),
)


def _under(key: str, stems: tuple[str, ...]) -> bool:
    return any(key == stem or key.startswith(f"{stem}.") for stem in stems)


def changeable(key: str) -> bool:
    return not _under(key, _AT_START_ONLY)


def check_changeable(keys: Iterable[str]) -> None:
    for key in keys:
        if not changeable(key):
            raise InputError(f"{key} cannot change during a run. Set it in the scenario, or in an arm.")


def side_of(keys: Iterable[str]) -> Side:
    """Whether `who` means users or creators for these keys."""
    sides: set[Side] = set()
    for key in keys:
        if _under(key, _FOR_ALL_ONLY):
            raise InputError(f"{key} holds for the whole platform, so it cannot be aimed with `who`.")
        sides.add("creators" if _under(key, ("creators",)) else "users")
    if len(sides) > 1:
        raise InputError("`who` means either users or creators. Change the `creators` keys separately.")
    return sides.pop()
