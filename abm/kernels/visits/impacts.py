"""The impact f: how strongly a partner pulls an agent, given their affinity a."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from abm.kernels.compiling import inline
from abm.kernels.layout import AFFINE, BOUNDED, FEEDBACK

_intrinsic: Any = intrinsic


@inline
def impact(rule: Any, affinity: float, liked: bool, simple: bool = False) -> float:
    """f under a DRIFT_RULE. All but `feedback` are multiplied by the dislike weight where a < 0.

    affine     c₀·sign(a) + c₁·a, of which `inner_product` and `sign` are cases
    bounded    1 if a ≥ confidence, −1 if a ≤ rejection, else 0; `constant` has no bound
    feedback   1 for a like, and else minus the dislike weight
    """
    if simple or rule["impact"] == AFFINE:
        pull = rule["impact_sign"] * (int(affinity > 0) - int(affinity < 0)) + rule["impact_slope"] * affinity
    elif rule["impact"] == BOUNDED:
        pull = float(int(affinity >= rule["confidence"]) - int(affinity <= rule["rejection"]))
    elif rule["impact"] == FEEDBACK:
        return 1.0 if liked else -float(rule["dislike_weight"])
    else:
        pull = _call(rule["function"], affinity)
        if not math.isfinite(pull):
            rule["failed_at"], pull = affinity, 0.0
    return float(pull * (rule["dislike_weight"] if affinity < 0 else 1.0))


def _call_at_address(context: Any, address: Any, number: Any) -> Any:
    """Call the C function `double f(double)` at this address. No kernel then depends on what it computes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.float64(types.int64, types.float64), generate


_call = _intrinsic(_call_at_address)
