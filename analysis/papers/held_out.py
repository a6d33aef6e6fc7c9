"""The figures of two real experiments that no calibration sees, and how far predictions miss them.

Music Lab's are recomputed from the data release of Salganik, Dodds and Watts (2006) and Salganik and Watts
(2008). YouTube's are from Liu et al. (2025) and their replication data.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from abm.arrays import State

WEIGHTED = "all, by weight"
"""What stands for a theory where the theories' predictions are averaged by their weights."""


class Figure(NamedTuple):
    experiment: str
    figure: str
    name: str
    """That of its entry in the scenario's `calibrate.predictions`."""
    observed: float = math.nan
    error: float = math.nan
    """The standard error of what was observed."""
    no_effect: float | str = 0.0
    """What it would be if the feed did nothing: an observed number, or the name of another prediction."""


HELD_OUT = {
    "music-lab": (
        Figure("music-lab-3", "gini_social", "Experiment 3, social: Gini", 0.461, 0.027, no_effect=0.270),
        Figure(
            "music-lab-3",
            "unpredictability_social",
            "Experiment 3, social: unpredictability",
            0.0089,
            no_effect="Experiment 3, without influence: unpredictability",
        ),
        Figure(
            "music-lab-3",
            "likes_per_visitor_social",
            "Experiment 3, social: downloads per visitor",
            1.39,
            no_effect=1.16,
        ),
        Figure("music-lab-4", "gini_unchanged", "Experiment 4, unchanged: Gini"),
        Figure("music-lab-4", "gini_inverted", "Experiment 4, inverted: Gini"),
        Figure(
            "music-lab-4", "likes_per_visitor_unchanged", "Experiment 4, unchanged: downloads per visitor"
        ),
        Figure("music-lab-4", "likes_per_visitor_inverted", "Experiment 4, inverted: downloads per visitor"),
        Figure(
            "music-lab-4",
            "former_top_song_share_unchanged",
            "Experiment 4, unchanged: the former top song's share",
        ),
        Figure(
            "music-lab-4",
            "former_top_song_share_inverted",
            "Experiment 4, inverted: the former top song's share",
        ),
    ),
    "youtube": (
        Figure(
            "youtube-3",
            "opinion_pro_slanted_minus_balanced",
            "Opinion of the pro third: slanted minus balanced",
            0.0053,
            0.0052,
        ),
        Figure(
            "youtube-3",
            "opinion_anti_slanted_minus_balanced",
            "Opinion of the anti third: slanted minus balanced",
            0.0312,
            0.0099,
        ),
        Figure(
            "youtube-3",
            "opinion_moderate_pro_seed_slanted_minus_balanced",
            "Opinion of moderates with a pro seed: slanted minus balanced",
            0.0036,
            0.0136,
        ),
        Figure(
            "youtube-3",
            "opinion_moderate_anti_seed_slanted_minus_balanced",
            "Opinion of moderates with an anti seed: slanted minus balanced",
            0.0464,
            0.0152,
        ),
        Figure(
            "youtube-3",
            "opinion_moderate_slanted_anti_seed_minus_pro_seed",
            "Opinion of moderates with slanted lists: anti seed minus pro seed",
            0.0623,
            0.0149,
        ),
        Figure(
            "youtube-3",
            "opinion_moderate_balanced_anti_seed_minus_pro_seed",
            "Opinion of moderates with balanced lists: anti seed minus pro seed",
            0.0195,
            0.0139,
        ),
        Figure(
            "youtube-3",
            "diet_pro_slanted_minus_balanced",
            "Diet of the pro third: slanted minus balanced",
            0.0488,
            0.0181,
        ),
        Figure(
            "youtube-3",
            "diet_anti_slanted_minus_balanced",
            "Diet of the anti third: slanted minus balanced",
            -0.1242,
            0.0207,
        ),
        Figure(
            "youtube-3",
            "diet_moderate_pro_seed_slanted_minus_balanced",
            "Diet of moderates with a pro seed: slanted minus balanced",
            0.0965,
            0.0277,
        ),
        Figure(
            "youtube-3",
            "diet_moderate_anti_seed_slanted_minus_balanced",
            "Diet of moderates with an anti seed: slanted minus balanced",
            -0.0770,
            0.0307,
        ),
        Figure(
            "youtube-3",
            "diet_moderate_slanted_anti_seed_minus_pro_seed",
            "Diet of moderates with slanted lists: anti seed minus pro seed",
            -0.2099,
            0.0325,
        ),
        Figure(
            "youtube-3",
            "diet_moderate_balanced_anti_seed_minus_pro_seed",
            "Diet of moderates with balanced lists: anti seed minus pro seed",
            -0.0364,
            0.0255,
        ),
    ),
}
"""By the bundled scenario that predicts them."""


class Score(NamedTuple):
    """A set of figures whose misses are summed up in one number."""

    label: str
    experiment: str
    prefix: str
    is_relative: bool
    """Whether a miss counts as a share of the observed figure, since the figures' units differ."""

    def rows(self, predictions: pd.DataFrame) -> pd.DataFrame:
        chosen = predictions["figure"].str.startswith(self.prefix)
        return predictions[chosen & (predictions["experiment"] == self.experiment)]


MUSIC_LAB = Score("Music Lab, experiment 3", "music-lab-3", "", is_relative=True)
YOUTUBE = Score("YouTube, study 3", "youtube-3", "", is_relative=False)
OPINIONS = Score("YouTube, opinions", "youtube-3", "opinion", is_relative=False)
DIETS = Score("YouTube, diets", "youtube-3", "diet", is_relative=False)


def predictions(records: Mapping[str, State]) -> pd.DataFrame:
    """From each scenario's calibration.json: a row for each figure under each theory that is allowed."""
    rows = []
    for scenario, figures in HELD_OUT.items():
        record = records[scenario]
        names = [each["name"] for each in record["predictions"]]
        for figure in figures:
            for theory in (each for each in record["theories"] if each["allowed"]):
                found = dict(zip(names, theory["predictions"], strict=True))
                baseline = figure.no_effect
                if isinstance(baseline, str):
                    baseline = found[baseline]["value"]
                rows.append(
                    (
                        figure.experiment,
                        figure.figure,
                        theory["name"] or "none",
                        *(found[figure.name][end] for end in ("value", "low", "high")),
                        figure.observed,
                        figure.error,
                        math.nan if math.isnan(figure.observed) else baseline,
                        theory["weight"],
                        figure.name,
                    )
                )
    numbers = ["predicted", "low", "high", "observed", "error", "no_effect", "weight"]
    table = pd.DataFrame(rows, columns=["experiment", "figure", "theory", *numbers, "name"])
    return table.astype(dict.fromkeys(numbers, float))


def by_weight(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each figure. `low` and `high` span the intervals of all theories."""
    figures = rows.assign(predicted=rows["predicted"] * rows["weight"]).groupby("name", sort=False)
    ways = {"predicted": "sum", "low": "min", "high": "max"}
    shared = dict.fromkeys(("experiment", "figure", "observed", "error", "no_effect"), "first")
    return figures.agg(ways | shared).reset_index()


def errors(predictions: pd.DataFrame) -> pd.DataFrame:
    """The root-mean-square `error` of each `score` under each `theory`, and that of `no_effect`."""
    found = []
    for score in (MUSIC_LAB, YOUTUBE, OPINIONS, DIETS):
        rows = score.rows(predictions)
        theories = {str(name): own for name, own in rows.groupby("theory", sort=False)}
        for theory, own in ({WEIGHTED: by_weight(rows)} | theories).items() if theories else ():
            unit = own["observed"] if score.is_relative else 1
            misses = ((own[column] - own["observed"]) / unit for column in ("predicted", "no_effect"))
            found.append((score.label, theory, *(np.sqrt(np.mean(each**2)) for each in misses)))
    return pd.DataFrame(found, columns=["score", "theory", "error", "no_effect"])


def is_missed(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Whether what was observed lies outside the interval, once that is widened for its own error."""
    gap = rows["observed"] - rows["predicted"]
    reach = (rows["high"] - rows["predicted"]).where(gap > 0, rows["predicted"] - rows["low"])
    missed: pd.Series[bool] = gap.abs() > np.hypot(reach, 1.96 * rows["error"].fillna(0))
    return missed
