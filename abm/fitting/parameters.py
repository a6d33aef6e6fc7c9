"""Everything that a fit estimates, as views of one flat array, and the rule under which it does so."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from abm.arrays import Floats
from abm.kernels.replay import Rule
from abm.kernels.visits.impacts import Impact, stock_terms
from abm.settings.agent_keys import AgentSettings

KEYS = ("users.rate", "creators.rate", "users.like_sharpness")
"""The scenario keys of the first three numbers. The sharpness is held as its logarithm."""
USER_RATE, CREATOR_RATE, SHARPNESS = range(3)
RATES = USER_RATE, CREATOR_RATE
KNOTS = 8
"""Popularity changes along straight lines between so many points in time, with equal rows between them."""
SMOOTHING = 0.2
"""A jump in an impact is spread over this distance in affinity on either side, so that it has a gradient."""
EXACT = 1e-12
"""The smoothing that leaves the simulator's own rule."""
BLUR = 3 / math.pi**2
"""1 over the variance of the logistic distribution."""
TILT_REACH = 0.05
"""The tilt is measured at rates of 0, and fades out beyond this rate."""
FLOOR, FLOOR_SOFTNESS = -0.03, 0.003
"""A rate may go a little below 0, so that its errors can be measured there. Further down the replay turns
chaotic, and could be made to fit any noise."""
WEAK_PRIOR = np.array([1.0, 1.0, 3.0, 10.0])
"""Standard deviations around 0 for the rates, the log of the sharpness and the mean. They only keep finite
what a log says nothing about."""

Rules = tuple[Rule, Rule]


class Spreads(NamedTuple):
    """The standard deviation of each kind of offset, in log-odds."""

    trend: float = 0.3
    leniency: float = 0.5
    popularity: float = 0.5
    shifts: float = 0.3


@dataclass(frozen=True)
class Parameters:
    """`flat` is a NumPy array, or a PyTorch tensor. A gradient has the same form."""

    flat: Any
    user_count: int
    creator_count: int

    @classmethod
    def zeros(cls, user_count: int, creator_count: int, dimensions: int) -> Self:
        size = 4 + KNOTS * (1 + creator_count) + (user_count + creator_count) * (1 + dimensions)
        return cls(np.zeros(size), user_count, creator_count)

    def like(self, flat: Any) -> Self:
        return type(self)(flat, self.user_count, self.creator_count)

    def with_values(self, values: dict[int, float]) -> Self:
        """A copy with other numbers in some of the first three places."""
        flat = self.flat.copy()
        flat[list(values)] = list(values.values())
        return self.like(flat)

    @property
    def mean(self) -> Any:
        """(1,): the log-odds of a like where every other term is 0."""
        return self.flat[3:4]

    @property
    def trend(self) -> Any:
        return self.flat[4 : 4 + KNOTS]

    @property
    def own(self) -> Any:
        """(agents,): the users' leniency, and then the creators' lasting popularity."""
        return self.flat[4 + KNOTS :][: self.user_count + self.creator_count]

    @property
    def shifts(self) -> Any:
        """(creators, KNOTS): their passing popularity."""
        first = 4 + KNOTS + self.user_count + self.creator_count
        return self.flat[first : first + KNOTS * self.creator_count].reshape(-1, KNOTS)

    @property
    def raw(self) -> Any:
        """(agents, d): x, where an agent's starting vector is m = x / √(1 + ‖x‖²)."""
        agents = self.user_count + self.creator_count
        return self.flat[4 + agents + KNOTS * (1 + self.creator_count) :].reshape(agents, -1)

    @property
    def offsets(self) -> tuple[Any, ...]:
        """In the order of `Spreads`."""
        return self.trend, self.own[: self.user_count], self.own[self.user_count :], self.shifts

    @property
    def starts(self) -> Floats:
        """(agents, d): the starting vectors. Each is as long as its direction is certain, up to 1."""
        return np.asarray(self.raw / np.sqrt(1 + (self.raw**2).sum(1, keepdims=True)))


def rule_of(agents: AgentSettings) -> Rule:
    """The rule that these settings describe. Their impact must be a stock one."""
    terms = stock_terms(str(agents.impact), lambda name: getattr(agents, name))
    given = {name: float(value) for name, value in terms.items() if value is not None}
    return Rule(Impact(**given, dislike_weight=float(agents.dislike_weight)), float(agents.stubbornness))
