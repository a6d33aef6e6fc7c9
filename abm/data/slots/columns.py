"""Which columns describe a slot. Their roles are `position`, `consumed`, `visit` and `propensity`."""

from collections.abc import Mapping

from abm.data.tables.first_lines import Layout
from abm.data.tables.roles import ADVICE, is_impression_log, keys, named_columns, position
from abm.errors import InputError
from abm.settings.data_keys import NO_COLUMN

SlotNames = Mapping[str, str | None]
"""The column that the user gave for each role, if any."""
_NAMES = {
    "position": [keys("position pos slot displayposition slotposition slotindex"), keys("rank displayrank")],
    "consumed": [keys("consumed isconsumed"), keys("seen isseen wasseen viewed isviewed wasviewed examined")],
    "visit": [keys("request slate pageview visit"), keys("impression"), keys("session")],
    "propensity": [keys("propensity propensityscore pscore actionprob")],
}
SLOT_ROLES = tuple(_NAMES)


def key_of(role: str) -> str:
    return f"fit.{role}_column"


def advice_on(role: str) -> str:
    return f'Mend the file, or set {key_of(role)} to another column, or to "{NO_COLUMN}" for none.'


def slot_columns(layout: Layout, names: SlotNames, taken: Mapping[str, int]) -> dict[str, int]:
    """The place of each role that the file has. `taken` holds those of the user, item, rating and time."""
    chosen = dict(taken)
    for role, name in names.items():
        if name and name != NO_COLUMN:
            at = position(layout, name, key_of(role))
            if other := next((other for other in chosen if chosen[other] == at), None):
                raise InputError(
                    f"{key_of(role)}: {layout.label(at)} is already read as the {other}. Give another "
                    f"column. {ADVICE if other in taken else ''}".strip()
                )
            chosen[role] = at
    for role in SLOT_ROLES:
        groups = [] if names.get(role) else _candidates(layout, role, chosen)
        if groups and len(groups[0]) > 1:
            listed = ", ".join(map(layout.label, groups[0]))
            raise layout.error(f"cannot tell which column is the {role} among {listed}. Set {key_of(role)}.")
        if groups:
            chosen[role] = groups[0][0]
    posts = named_columns(layout, keys("post"), taken=taken["item"])
    if posts and "propensity" in chosen and is_impression_log(layout):  # A propensity is then the post's.
        chosen["post"] = posts[0]
    return {role: at for role, at in chosen.items() if role not in taken}


def named_like_slots(layout: Layout, taken: Mapping[str, int]) -> list[int]:
    """The columns whose names say that they describe a slot, whether or not they are read."""
    return [at for role in SLOT_ROLES for group in _candidates(layout, role, taken) for at in group]


def _candidates(layout: Layout, role: str, taken: Mapping[str, int]) -> list[list[int]]:
    """The free columns with one of the role's usual names, in groups from the likeliest."""
    if role == "consumed" and "rating" not in taken:  # It may be the only feedback, and the reader asks.
        return []
    groups = [
        [at for at in named_columns(layout, group) if at not in taken.values()] for group in _NAMES[role]
    ]
    if role == "visit":  # A bare `impression` or `visit` may be a count or a mark.
        groups = [[at for at in group if _names_an_id(layout.names[at])] for group in groups]
    return list(filter(None, groups))


def _names_an_id(name: str) -> bool:
    return name.strip().casefold().partition(":")[0].endswith(("id", "session"))
