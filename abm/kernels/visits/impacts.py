"""The impact f: how strongly a partner pulls an agent, given their affinity a.

`stock_impact` is the one statement of the stock impacts. The simulator calls it with exact jumps, and a fit
with smoothed ones, both compiled and on PyTorch's tensors.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from abm.kernels.compiling import inline

_intrinsic: Any = intrinsic


class Impact(NamedTuple):
    """A stock impact as a sum of terms, most of which are 0. A DRIFT_RULE has the same fields."""

    constant: float = 0.0
    """1 or 0."""
    sign: float = 0.0
    slope: float = 0.0
    bounded: float = 0.0
    """1 or 0."""
    feedback: float = 0.0
    """1 or 0."""
    confidence: float = 2.0
    rejection: float = -2.0
    dislike_weight: float = 1.0


def stock_terms(name: str, setting: Callable[[str], Any]) -> dict[str, Any]:
    """The fields of `Impact` that the stock impact of this name sets, besides the dislike weight.

    `setting` gives the value of one of the side's keys, as a number or an array.
    """
    if name == "affine":
        return {"sign": setting("impact_sign"), "slope": setting("impact_slope")}
    if name == "bounded":
        return {"bounded": 1.0, "confidence": setting("confidence"), "rejection": setting("rejection")}
    term = {"inner_product": "slope", "sign": "sign", "constant": "constant", "feedback": "feedback"}[name]
    return {term: 1.0}


@inline
def stock_impact(terms: Impact, affinity: Any, liked: Any, jump: Any, steepness: float) -> tuple[Any, Any]:
    """f(a) and f′(a), for numbers or tensors. `liked` is 1 or 0.

        f = (constant + slope · a + sign · sgn(a) + bounded · ([a ≥ confidence] − [a ≤ rejection]))
            · (dislike_weight if a < 0 else 1) + feedback · (1 for a like, else −dislike_weight)

    `jump` is `exact_jump`, or a smoothed function like it.
    """
    value = terms.constant
    slope = terms.slope
    if terms.slope != 0:
        value = value + terms.slope * affinity
    if terms.sign != 0:
        sign, rise = jump(affinity, -1.0, 0.0, 1.0, steepness)
        value = value + terms.sign * sign
        slope = slope + terms.sign * 2 * rise
    if terms.bounded != 0:
        pull, rise = jump(affinity - terms.confidence, 0.0, 1.0, 1.0, steepness)
        push, fall = jump(terms.rejection - affinity, 0.0, 1.0, 1.0, steepness)
        value = value + pull - push
        slope = slope + rise + fall
    if terms.dislike_weight != 1:
        weight, rise = jump(affinity, terms.dislike_weight, 1.0, 1.0, steepness)
        value, slope = value * weight, slope * weight + value * (1 - terms.dislike_weight) * rise
    if terms.feedback != 0:
        value = value + (liked - (1 - liked) * terms.dislike_weight)
    return value, slope


@inline
def exact_jump(x: float, below: float, at_zero: float, above: float, steepness: float) -> tuple[float, float]:
    """One of three values by the sign of x, and the slope that a jump of height 1 has there."""
    if at_zero == above:  # known when it is compiled, and saves a comparison
        return (above if x >= 0 else below), 0.0
    value = above if x > 0 else below
    return (at_zero if x == 0 else value), 0.0


@inline
def cubic_jump(x: Any, below: float, above: float, steepness: float) -> tuple[Any, Any]:
    """A smoothed `exact_jump`. Here x has been multiplied by the steepness, and clipped to [−1, 1]."""
    share = 0.5 + x * (0.75 - 0.25 * x * x)
    return below + (above - below) * share, 0.75 * (1.0 - x * x) * steepness


@inline
def impact(rule: Any, affinity: float, liked: bool, simple: bool = False) -> float:
    """f under a DRIFT_RULE. With `simple`, the rule is known to have only the terms of `affine`."""
    # Each branch names only its own terms, so that the compiler leaves out the others.
    if not simple:
        if rule["bounded"]:
            return _exact_impact(rule, affinity, liked, bounded=1.0)
        if rule["feedback"]:
            return _exact_impact(rule, affinity, liked, feedback=1.0)
        if rule["constant"]:
            return _exact_impact(rule, affinity, liked, constant=1.0)
        if rule["function"]:
            pull = _call(rule["function"], affinity)
            if not math.isfinite(pull):
                rule["failed_at"] = affinity
                pull = 0.0
            return own_impact(rule, affinity, pull)
    return _exact_impact(rule, affinity, liked, sign=rule["sign"], slope=rule["slope"])


@inline
def _exact_impact(
    rule: Any,
    affinity: float,
    liked: bool,
    constant: float = 0.0,
    sign: float = 0.0,
    slope: float = 0.0,
    bounded: float = 0.0,
    feedback: float = 0.0,
) -> float:
    confidence, rejection = rule["confidence"], rule["rejection"]
    terms = Impact(constant, sign, slope, bounded, feedback, confidence, rejection, rule["dislike_weight"])
    return float(stock_impact(terms, affinity, float(int(liked)), exact_jump, math.inf)[0])


@inline
def own_impact(rule: Any, affinity: float, pull: float) -> float:
    """f, where a researcher's function has given `pull` for this affinity."""
    return float(pull * (rule["dislike_weight"] if affinity < 0 else 1.0))


def _call_at_address(context: Any, address: Any, number: Any) -> Any:
    """Call the C function `double f(double)` at this address. No kernel then depends on what it computes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.float64(types.int64, types.float64), generate


_call = _intrinsic(_call_at_address)
