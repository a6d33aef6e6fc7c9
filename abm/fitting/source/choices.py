"""How a log's users chose from their slates, as far as the log shows it."""

import numpy as np
from scipy.optimize import isotonic_regression

from abm.arrays import Bools, Floats, Ints
from abm.data.interactions import Interactions, Slots
from abm.data.tables.table import counted
from abm.errors import InputError
from abm.fitting.fitted_log import Responses

_TELLING_VISITS = 5
"""If users who scan would take several slots in so many visits, and none does, they do not scan."""


def responses_of(data: Interactions, choice: str | None) -> tuple[Responses, str | None]:
    """What the rows say that users did, and a note on it. `choice` is `users.choice`, if it was given."""
    slots = data.slots
    if choice in ("logit", "cascade"):
        _check_choice(data, choice)
        given: Responses = "logit" if choice == "logit" else "cascade"
        return given, f"Users are taken to choose by {choice}, as users.choice says."
    if data.liked.all():
        return "none", "Every row is a like, so the fit rests only on who met whom, and when."
    if slots is None:
        return "likes", None
    if slots.consumed is None:
        return _of_clicks(slots)
    if slots.consumed.all():
        return "likes", "Every slot was consumed, so each is a like or a dislike."
    takes_one = choice is None and np.bincount(slots.visits, slots.consumed).max() <= 1
    if data.liked[slots.consumed].all():
        if takes_one:
            return "cascade", _taken(
                "cascade", "No visit consumed several slots, and every such slot was liked"
            )
        return _of_clicks(slots)
    if not takes_one:
        return "scan", _taken("scan", "Some slots were passed over, and several may be consumed in a visit")
    if _visits_that_would_take_several(slots, slots.consumed) >= _TELLING_VISITS:
        return "logit", _taken(
            "logit", "No visit consumed several slots, and some consumed slots were disliked"
        )
    return "scan", _taken("scan", "Too few visits could have consumed several slots to tell scan from logit")


def chances_of_being_seen(positions: Ints, clicked: Bools) -> Floats:
    """1 for a click, and otherwise A(1 − p) / (1 − A · p).

    p is the top slot's rate of clicks, and A · p that of the row's position, made to fall down the slate.
    """
    shown = np.bincount(positions) + 1
    rates = isotonic_regression(
        (np.bincount(positions, clicked) + 0.5) / shown, weights=shown, increasing=False
    ).x
    chances = rates / rates[0] * (1 - rates[0]) / (1 - rates)
    return np.where(clicked, 1.0, chances[positions])


def _taken(choice: str, because: str) -> str:
    return f"{because}, so users are taken to choose by {choice} (users.choice)."


def _of_clicks(slots: Slots) -> tuple[Responses, str]:
    if slots.positions is None or not slots.positions.any():
        return "likes", "No position sets one slot apart from another, so a slot with no like is a dislike."
    return "clicks", (
        "A slot with no like may have been disliked or never seen. The top slot is taken to be seen always, "
        "and the attention for the others is estimated."
    )


def _visits_that_would_take_several(slots: Slots, consumed: Bools) -> float:
    """Their expected number, if each slot were consumed by itself, as often as its position is."""
    positions = np.zeros(len(consumed), np.int64) if slots.positions is None else slots.positions
    chances = (np.bincount(positions, consumed) / (np.bincount(positions) + 1))[positions]
    of_none = np.exp(np.bincount(slots.visits, np.log1p(-chances)))
    of_one = of_none * np.bincount(slots.visits, chances / (1 - chances))
    return float((1 - of_none - of_one).sum())


def _check_choice(data: Interactions, choice: str) -> None:
    slots = data.slots
    fault = f"users.choice cannot be {choice} for this log"
    if slots is None or data.liked.all():
        raise InputError(f"{fault}: it does not hold the slots that users passed over. Leave the key out.")
    consumed = data.liked if slots.consumed is None else slots.consumed
    if several := int((np.bincount(slots.visits, consumed) > 1).sum()):
        raise InputError(
            f"{fault}: several slots were consumed in {counted(several, 'visit')}. Leave the key out."
        )
    disliked = int((consumed & ~data.liked).sum())
    if choice == "cascade" and disliked:
        raise InputError(
            f"{fault}: it has {counted(disliked, 'slot')} consumed and not liked. Leave the key out."
        )
    if choice == "logit" and not disliked:
        raise InputError(
            f"{fault}: no slot was consumed and not liked, so choices cannot be told from likes. Leave the "
            "key out, or set fit.consumed_column."
        )
