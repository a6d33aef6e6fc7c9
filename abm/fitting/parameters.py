"""Everything that a fit estimates, as views of one flat array, and the rule under which it does so."""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats
from abm.kernels.fit.exposures import TERMS
from abm.kernels.fit.log_arrays import KNOTS
from abm.kernels.fit.replay import Rule
from abm.kernels.visits.impacts import Impact, stock_terms
from abm.settings.agent_keys import AgentSettings

KEYS = ("users.rate", "creators.rate", "users.like_sharpness")
"""The scenario keys of the first three numbers, which are held as `raw_values` gives them."""
USER_RATE, CREATOR_RATE, SHARPNESS, MEAN, CHOICE_SHARPNESS, OUTSIDE, FOLLOWS = range(7)
RATES = USER_RATE, CREATOR_RATE
RATE_UNIT = 0.05
"""A rate is this times the hyperbolic sine of its number, so its prior is flat near 0 and logarithmic
above."""
LOWEST_RATE, HIGHEST_RATE = -0.03, 1.0
"""A rate may go a little below 0, so that it can be told from 0. Further down the replay turns chaotic."""
WALL = 0.05
"""How softly a rate's number is kept within those limits."""
_PRIORS = (100.0, 100.0, 2.0, 10.0, 10.0, 10.0, 2.0)
"""Standard deviations around 0. They only keep finite what a log says nothing about."""
_FEED_PRIOR = 10.0
_ATTENTION_PRIOR = 3.0
_NO_TASTE = -30.0
"""The logarithm of a sharpness that is as good as 0."""

Rules = tuple[Rule, Rule]
STILL: Rules = Rule(), Rule()


class Layout:
    """Where each part lies in the flat array.

    An *effect* is a standard normal number times the spread of its part. So a part that the log does not need
    shrinks to nothing.
    """

    def __init__(self, user_count: int, creator_count: int, dimensions: int, positions: int) -> None:
        self.dimensions = dimensions
        self.effects = {
            "trend": (KNOTS,),
            "leniency": (user_count,),
            "popularity": (creator_count,),
            "shifts": (creator_count, KNOTS),
            "feed_shifts": (KNOTS, TERMS),
            "reach": (creator_count,),
            "reach_shifts": (creator_count, KNOTS),
            "errors": (creator_count, dimensions),
        }
        self.shapes: dict[str, tuple[int, ...]] = {
            "numbers": (len(_PRIORS),),
            "feed": (TERMS,),
            "attention": (positions - 1,),
            "spreads": (len(self.effects),),
            **self.effects,
            "starts": (user_count + creator_count, dimensions),
        }
        ends = np.cumsum([math.prod(shape) for shape in self.shapes.values()]).tolist()
        self.slices = dict(zip(self.shapes, map(slice, [0, *ends[:-1]], ends), strict=True))
        self.size: int = ends[-1]
        self.all_effects = slice(self.slices["trend"].start, self.slices["starts"].start)
        self.effect_sizes = np.array([math.prod(shape) for shape in self.effects.values()])

    def part(self, flat: Any, name: str) -> Any:
        """A view of a NumPy array, or of a tensor."""
        return flat[self.slices[name]].reshape(self.shapes[name])

    def spread_of(self, effect: str) -> int:
        """The place of an effect's spread."""
        return int(self.slices["spreads"].start) + list(self.effects).index(effect)

    def without_tastes(self) -> dict[int, float]:
        """The numbers to hold, by their places, for a model of popularity and leniency alone."""
        feed = range(self.slices["feed"].start, self.slices["feed"].stop)
        of_shifts = self.spread_of("feed_shifts")
        return dict.fromkeys([*RATES, CHOICE_SHARPNESS, *feed, of_shifts], 0.0) | {SHARPNESS: _NO_TASTE}

    def precisions(self) -> Floats:
        """Of each number's normal prior. The unit vectors have a uniform one."""
        deviations = np.ones(self.size)
        deviations[self.slices["numbers"]] = _PRIORS
        deviations[self.slices["feed"]] = _FEED_PRIOR
        deviations[self.slices["attention"]] = _ATTENTION_PRIOR
        deviations[self.slices["starts"]] = np.inf
        return deviations**-2


def raw_values(values: Any) -> Floats:
    """From (…, 3) values of KEYS to the numbers that stand for them."""
    values = np.asarray(values, float)
    return np.concatenate([np.arcsinh(values[..., :2] / RATE_UNIT), np.log(values[..., 2:])], -1)


def key_values(raw: Floats) -> Floats:
    return np.concatenate([RATE_UNIT * np.sinh(raw[..., :2]), np.exp(raw[..., 2:3])], -1)


def rule_of(agents: AgentSettings) -> Rule:
    """The rule that these settings describe. Their impact must be a stock one."""
    terms = stock_terms(str(agents.impact), lambda name: getattr(agents, name))
    given = {name: float(value) for name, value in terms.items() if value is not None}
    return Rule(Impact(**given, dislike_weight=float(agents.dislike_weight)), float(agents.stubbornness))
