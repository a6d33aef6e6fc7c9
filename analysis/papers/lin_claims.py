"""Lin et al.'s synthetic results and claims, judged from the bundled `lin-…` studies."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import pandas as pd

from abm.analysis.comparisons import FALLS, RISES
from abm.analysis.contrasts import EFFECT
from abm.analysis.papers.gaussian_claims import Verdict
from abm.analysis.tables import Tables, data_of, findings_of
from abm.run.catalogue import label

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
    table = beside_published(studies["lin-beta"])
    rows = []
    for measure, part in table.groupby("measure", sort=False):
        gaps = (part["mean"] - part["published"]).abs()
        worst = f"the largest gap is {gaps.max():.3f}, at β = {part['policy.beta'].iloc[gaps.argmax()]:g}"
        claim = f"the published {label(str(measure)).lower()} against β"
        rows.append((claim, bool(part["agree"].all()), worst))
    rows += [
        (claim, *judge(studies[name])) for name, claims in CLAIMS.items() for claim, judge in claims.items()
    ]
    return pd.DataFrame(rows, columns=["claim", "holds", "measured"])


def falls(study: Tables, summary: str = "final", values: tuple[float, ...] = ()) -> Verdict:
    """Polarization is clearly lower at the last value than at the first, and no step clearly raises it."""
    key = _swept(study)[0]
    values = values or _swept(study)[1]
    whole = _effects(study, summary).loc[values[-1]]
    rises = [
        b
        for a, b in pairwise(values)
        if _contrast(study, b, a, "polarization", summary)["low"] > READING_ERROR
    ]
    what = "final polarization" if summary == "final" else "mean polarization"
    measured = f"from {key} = {values[0]:g} to {values[-1]:g}, {what} changes by {_figures(whole)}"
    measured += "".join(f"; it rises at {b:g}" for b in rises)
    return bool(whole["clear"] and whole["effect"] < 0 and not rises), measured


def lowest_diversity_at_zero(study: Tables) -> Verdict:
    gaps = {v: _contrast(study, 0, v, "creator_diversity", "final") for v in _swept(study)[1] if v != 0}
    nearest = max(gaps, key=lambda value: gaps[value]["high"])
    measured = f"against the nearest, {nearest:g}, it is {_figures(gaps[nearest])}"
    return bool(gaps[nearest]["high"] < 0), measured


def backfires(study: Tables) -> Verdict:
    """No setting clearly lowers final polarization, and some setting clearly raises it."""
    effects = _effects(study, "final")
    clear = effects.loc[effects["clear"], ["effect", "high"]]
    holds = (clear["effect"] > 0).any() and not (clear["high"] < -READING_ERROR).any()
    listed = ", ".join(f"{effect:+z.3f} at {dose:g}" for dose, effect in effects["effect"].items())
    return bool(holds), f"{_swept(study)[0]} changes final polarization by {listed}"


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
    "sharper": ("a larger β reduces polarization", FALLS),
    "top-5": ("a smaller k reduces it", FALLS),
    "threshold": ("a high threshold reduces it", FALLS),
    "diversity": ("diversity boosting can increase it", RISES),
    "uniform-traffic": ("uniform traffic can increase it", RISES),
}
"""For each arm of the study `lin-theories`, its claim and the claimed direction of its effect."""


def claims_by_theory(study: Tables) -> pd.DataFrame:
    """A row for each `measure` in the study's focus, `claim` and `theory`: the direction of the final
    `effect` as its `verdict`, its interval, and whether that direction is `as_claimed`."""
    cells = data_of(study).cells
    rows = []
    for measure in data_of(study).focus:
        found = findings_of(study).rows(EFFECT, measure, "final")
        for row in sorted(found, key=lambda row: cells.arms.index(cells.arm(row.cell))):
            claim, direction = POLICY_CLAIMS[cells.arm(row.cell)]
            rows.append(
                {
                    "measure": measure,
                    "claim": claim,
                    "theory": cells.theory(row.cell),
                    "verdict": row.direction,
                    "effect": row.effect,
                    "low": row.low,
                    "high": row.high,
                    "as_claimed": row.direction == direction,
                }
            )
    return pd.DataFrame(rows)


def _effects(study: Tables, summary: str) -> Any:
    """Those on polarization, by the swept key's value."""
    effects = study.effects()
    chosen = effects[(effects["measure"] == "polarization") & (effects["summary"] == summary)]
    return chosen.set_index(_swept(study)[0])


def _figures(row: Any) -> str:
    return f"{row['effect']:+z.3f} ({row['low']:+z.3f} to {row['high']:+z.3f})"


def _swept(study: Tables) -> tuple[str, tuple[float, ...]]:
    """The study's first swept key, and its values."""
    cells = data_of(study).cells
    return cells.keys[0], tuple(cells.table[cells.keys[0]].tolist())


def _contrast(study: Tables, value: float, control: float, measure: str, summary: str) -> Any:
    key = _swept(study)[0]
    return study.contrast({key: value}, {key: control}).set_index(["measure", "summary"]).T[measure, summary]
