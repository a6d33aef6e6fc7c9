"""Lin et al.'s synthetic results and claims, judged from the bundled `lin-…` studies."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import pandas as pd

from abm.analysis.findings import format_effect, format_number
from abm.analysis.gaussian_claims import Verdict
from abm.analysis.labels import STOCK_LABELS
from abm.analysis.tables import Tables
from abm.analysis.verdicts import verdicts

BETAS = (0, 2, 4, 6, 8, 10, math.inf)
PUBLISHED = {
    "creator_diversity": (1.00, 0.98, 0.92, 1.02, 1.19, 1.29, 1.40),
    "recommendation_diversity": (0.98, 0.08, 0.01, 0, 0, 0, 0),
    "recommendation_relevance": (0, 0.96, 1, 1, 1, 1, 1),
    "polarization": (1.00, 0.99, 0.83, 0.68, 0.48, 0.35, 0.27),
}
"""Each measure at t = 1000, for each of `BETAS`, read off the plots in the first author's talk slides."""
READING_ERROR = 0.02


def beside_published(sweep: Tables) -> pd.DataFrame:
    """For each measure and β: `published`, our `mean` with its interval, and whether they `agree`.

    The published value is a mean of random runs too, so the allowance is the reading error plus twice the
    margin of our interval.
    """
    published = pd.DataFrame(PUBLISHED, pd.Index(BETAS, name="policy.beta")).rename_axis(columns="measure")
    ours = sweep.means().query("summary == 'final'")[["measure", "policy.beta", "mean", "low", "high"]]
    ours = ours.astype({"policy.beta": float})
    table = published.melt(ignore_index=False, value_name="published").reset_index().merge(ours)
    allowance = READING_ERROR + table["high"] - table["low"]
    return table.assign(agree=(table["mean"] - table["published"]).abs() <= allowance)


def lin_verdicts(studies: Mapping[str, Tables]) -> pd.DataFrame:
    """A row for each `claim`: whether it `holds`, and what was `measured`."""
    table, rows = beside_published(studies["lin-beta"]), []
    for measure, part in table.groupby("measure", sort=False):
        gaps = (part["mean"] - part["published"]).abs()
        worst = f"the largest gap is {gaps.max():.3f}, at β = {part['policy.beta'].iloc[gaps.argmax()]:g}"
        claim = f"the published {STOCK_LABELS.in_sentence(str(measure))} against β"
        rows.append((claim, bool(part["agree"].all()), worst))
    rows += [
        (claim, *judge(studies[name])) for name, claims in CLAIMS.items() for claim, judge in claims.items()
    ]
    return pd.DataFrame(rows, columns=["claim", "holds", "measured"])


def falls(study: Tables, summary: str = "final", values: tuple[float, ...] = ()) -> Verdict:
    """Polarization is clearly lower at the last value than at the first, and no step clearly raises it."""
    key, values = _swept(study)[0], values or _swept(study)[1]
    whole = _contrast(study, values[-1], values[0], "polarization", summary)
    rises = [
        b
        for a, b in pairwise(values)
        if _contrast(study, b, a, "polarization", summary)["low"] > READING_ERROR
    ]
    what = "final polarization" if summary == "final" else "mean polarization"
    measured = f"from {key} = {values[0]:g} to {values[-1]:g}, {what} changes by {format_effect(whole)}"
    return bool(whole["high"] < 0 and not rises), measured + "".join(f"; it rises at {b:g}" for b in rises)


def lowest_diversity_at_zero(study: Tables) -> Verdict:
    gaps = {v: _contrast(study, 0, v, "creator_diversity", "final") for v in _swept(study)[1] if v != 0}
    nearest = max(gaps, key=lambda value: gaps[value]["high"])
    measured = f"against the nearest, {nearest:g}, it is {format_effect(gaps[nearest])}"
    return bool(gaps[nearest]["high"] < 0), measured


def backfires(study: Tables) -> Verdict:
    """No setting clearly lowers final polarization, and some setting clearly raises it."""
    key, (none, *doses) = _swept(study)
    effects = pd.DataFrame({dose: _contrast(study, dose, none, "polarization", "final") for dose in doses}).T
    holds = (effects["low"] > 0).any() and not (effects["high"] < -READING_ERROR).any()
    listed = ", ".join(
        f"{format_number(effect, signed=True)} at {dose:g}" for dose, effect in effects["effect"].items()
    )
    return bool(holds), f"{key} changes final polarization by {listed}"


CLAIMS: dict[str, dict[str, Callable[[Tables], Verdict]]] = {
    "lin-beta": {"a larger β reduces polarization": falls},
    "lin-top-k": {"a smaller k reduces polarization": falls},
    "lin-threshold": {
        "a high threshold reduces polarization": lambda study: falls(study, values=(-1, 0.5, 0.707)),
        "threshold 0 gives the lowest creator diversity": lowest_diversity_at_zero,
    },
    "lin-user-rate": {"slower users delay polarization": lambda study: falls(study, "time_mean")},
    "lin-creator-rate": {"slower creators delay polarization": lambda study: falls(study, "time_mean")},
    "lin-fixed-dimensions": {"more fixed dimensions reduce polarization": falls},
    "lin-diversity": {"diversity boosting does not prevent polarization, and can increase it": backfires},
    "lin-uniform-traffic": {"uniform traffic does not prevent polarization, and can increase it": backfires},
}


POLICY_CLAIMS = {
    "sharper": ("a larger β reduces polarization", -1),
    "top-5": ("a smaller k reduces it", -1),
    "threshold": ("a high threshold reduces it", -1),
    "diversity": ("diversity boosting can increase it", 1),
    "uniform-traffic": ("uniform traffic can increase it", 1),
}
"""For each arm of the study `lin-theories`, its claim and the claimed direction of its effect."""


def claims_by_theory(study: Tables) -> pd.DataFrame:
    """A row for each `measure` in the study's focus, `claim` and `theory`: the `verdict`, and the final
    `effect` with its interval."""
    rows = []
    for measure in study._data.focus:
        for verdict in verdicts(study._data, measure, "final"):
            claim, direction = POLICY_CLAIMS[verdict.label]
            for theory, state in verdict.states(direction).items():
                (change,) = verdict.changes[theory]
                rows.append((measure, claim, theory, state, change.effect, change.low, change.high))
    return pd.DataFrame(rows, columns=["measure", "claim", "theory", "verdict", "effect", "low", "high"])


def _swept(study: Tables) -> tuple[str, tuple[float, ...]]:
    """The study's first swept key, and its values."""
    cells = study._data.cells
    return cells.keys[0], tuple(cells.table[cells.keys[0]].tolist())


def _contrast(study: Tables, value: float, control: float, measure: str, summary: str) -> Any:
    key = _swept(study)[0]
    return study.contrast({key: value}, {key: control}).set_index(["measure", "summary"]).T[measure, summary]
