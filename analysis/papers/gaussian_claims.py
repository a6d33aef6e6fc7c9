"""Zhang et al.'s claims about the Gaussian recommender, judged from the table of `gaussian_errors`."""

from collections.abc import Callable

import numpy as np
import pandas as pd

Verdict = tuple[bool, str]
"""Whether a claim holds, and what was measured."""

_CURVE = ["user_norm", "poisoned"]
_STANDARD_ERRORS = 3


def gaussian_verdicts(errors: pd.DataFrame) -> pd.DataFrame:
    """A row for each `case` and `claim`, with whether it `holds` and what was `measured`.

    A claim holds only if it does for every followed user, with and without poisoning.
    """
    claims: dict[str, Callable[[pd.DataFrame], Verdict]] = {
        "below the bound, the adversarial epoch leaves less error": lambda rows: _lowers_error(
            _below_bound(rows)
        ),
        "below the bound, the gain grows with ε": lambda rows: _gain_grows(_below_bound(rows)),
        "the largest useful ε grows with ‖u‖": _useful_epsilon_grows,
        "(ours) the first two hold until the item reverses": _holds_until_reversal,
    }
    rows = [
        (case, claim, *judge(curves.sort_values([*_CURVE, "epsilon"])))
        for case, curves in errors.groupby("case", sort=False)
        for claim, judge in claims.items()
    ]
    return pd.DataFrame(rows, columns=["case", "claim", "holds", "measured"])


def _below_bound(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["epsilon"] < rows["bound"]]


def _clearly_above(high: "pd.Series[float]", low: "pd.Series[float]", trials: int) -> "pd.Series[bool]":
    """Whether the share `high` exceeds `low` by more than three standard errors.

    The shares are treated as independent, which overstates the noise of paired trials.
    """
    noise = ((high * (1 - high) + low * (1 - low)) / trials) ** 0.5
    return high - low > _STANDARD_ERRORS * noise


def _clearly_helps(rows: pd.DataFrame) -> "pd.Series[bool]":
    return _clearly_above(rows["plain_error"], rows["adversarial_error"], rows["trials"].min())


def _lowers_error(rows: pd.DataFrame) -> Verdict:
    failed = rows[~_clearly_helps(rows)]
    if failed.empty:
        return True, f"less error at every ε tried, up to {rows['epsilon'].max():.3g}"
    first = failed.sort_values("epsilon").iloc[0]
    return False, (
        f"at ε = {first['epsilon']:.3g}, under the bound of {first['bound']:.3g}, the error is "
        f"{first['adversarial_error']:.3f} against {first['plain_error']:.3f}"
    )


def _gain_grows(rows: pd.DataFrame) -> Verdict:
    """As ε grows, the error must never rise, and must fall on some curve. Others may already be at zero."""
    error = rows["adversarial_error"]
    trials = rows["trials"].min()
    curves = rows.groupby(_CURVE)["adversarial_error"]
    rises = _clearly_above(error, curves.cummin(), trials)
    if rises.any():
        return False, f"the error rises again from ε = {rows['epsilon'][rises].min():.3g}"
    falls = _clearly_above(curves.first(), curves.last(), trials)
    measured = f"the error never rises, and clearly falls on {falls.sum()} of {len(falls)} curves"
    return bool(falls.any()), measured


def _useful_epsilon_grows(rows: pd.DataFrame) -> Verdict:
    so_far = rows.assign(useful=_clearly_helps(rows)).groupby(_CURVE)["useful"].cummin()
    largest = rows.assign(epsilon=rows["epsilon"].where(so_far, 0)).groupby(_CURVE)["epsilon"].max().unstack()
    steps = np.diff(largest.to_numpy(), axis=0)
    values, norms = (", ".join(f"{x:.3g}" for x in line) for line in (largest.iloc[:, 0], largest.index))
    holds = bool((steps >= 0).all() and (steps > 0).any(axis=0).all())
    return holds, f"clean, it is {values} at ‖u‖/‖ū‖ = {norms}"


def _holds_until_reversal(rows: pd.DataFrame) -> Verdict:
    upright = _below_bound(rows[rows["item_reversed"] == 0])
    gains, gained = _lowers_error(upright)
    grows, grown = _gain_grows(upright)
    return gains and grows, f"{gained}; {grown}"
