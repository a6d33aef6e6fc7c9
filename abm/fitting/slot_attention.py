"""What a fit finds of slates: the attention that each position gets, and the keys that say so in a
scenario."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import binomtest

from abm.arrays import Floats, Ints
from abm.fitting.fitted_log import Log
from abm.fitting.future import Interval
from abm.fitting.likelihood import log_attention
from abm.fitting.parameters import CHOICE_SHARPNESS, OUTSIDE
from abm.fitting.posterior import Posterior
from abm.fitting.uncertainty import Spread

_LONGEST_SLATE = 100
_STEEPEST_DECAY = 10
_FARTHEST_OUTSIDE = 100


def attention(log: Log, posterior: Posterior) -> list[Interval | None]:
    """For each position from the top, or None where the log has no such slot. Empty if the log cannot say.

    Under `scan` it is the share of those slots that were consumed. Otherwise the top slot's is 1.
    """
    shown = np.bincount(log.positions)
    if log.responses == "scan":
        consumed = np.bincount(log.positions, log.consumed).astype(int)
        return [_share(*each) if each[1] else None for each in zip(consumed, shown, strict=True)]
    if log.responses in ("likes", "none") or len(shown) == 1:
        return []
    centres, reaches = Spread.of(np.array([log_attention(falls) for falls in posterior.part("attention")]))
    ends = np.exp(np.minimum(0, [centres, centres - reaches, centres + reaches])).T.tolist()
    return [Interval(*each) if count else None for each, count in zip(ends, shown, strict=True)]


def slate_keys(log: Log, posterior: Posterior) -> dict[str, Any]:
    """The slates' mean length, how users choose from them, and the stock curve nearest to their attention."""
    length = min(round(len(log) / log.visit_count), log.creator_count, _LONGEST_SLATE)
    keys: dict[str, Any] = {"policy.slate": length} if length > 1 else {}
    if log.responses in ("logit", "cascade"):
        keys["users.choice"] = log.responses
    if log.responses == "logit":
        # Their product sets how often users take nothing, so it is kept even if tastes play no part.
        product = posterior.numbers[:, OUTSIDE].mean()
        sharpness = max(1e-3, abs(product) / _FARTHEST_OUTSIDE, posterior.numbers[:, CHOICE_SHARPNESS].mean())
        outside = product / sharpness
        keys |= {"users.choice_sharpness": _rounded(sharpness), "users.outside_option": _rounded(outside)}
    found = {place: each.value for place, each in enumerate(attention(log, posterior)) if each}
    positions = np.array(list(found), np.int64)
    shares = np.array(list(found.values()))
    counts = np.bincount(log.positions)[positions]
    # A single slot stands for all the positions that the log has.
    level = np.average(shares, weights=counts) if found and length == 1 else found.get(0, 1.0)
    if level < 1:
        keys["users.attention_level"] = _rounded(level)
    if length > 1:
        keys |= _nearest_curve(positions, shares / max(level, 1e-9), counts)
    return keys


def _nearest_curve(positions: Ints, shares: Floats, counts: Ints) -> dict[str, Any]:
    if not positions.any():
        return {"users.attention": 1.0}

    def error(curve: Floats) -> float:
        return float(counts @ (curve - shares) ** 2)

    geometric = minimize_scalar(lambda base: error(base**positions), bounds=(0, 1))
    power = minimize_scalar(lambda decay: error((positions + 1.0) ** -decay), bounds=(0, _STEEPEST_DECAY))
    if len(positions) < 3 or geometric.fun <= power.fun:  # two points lie on either curve
        return {"users.attention": _rounded(geometric.x)}
    return {"users.attention_curve": "power", "users.attention_decay": _rounded(power.x)}


def _share(count: int, total: int) -> Interval:
    low, high = binomtest(int(count), int(total)).proportion_ci(method="wilson")
    return Interval(float(count / total), float(low), float(high))


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
