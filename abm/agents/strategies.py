"""Where creators go when they do not simply follow their audience.

At every whole time each of them plans its step, which the kernels take when it next acts.
"""

import math
from collections.abc import Callable

import numpy as np

from abm.arrays import Floats, Ints, Records, State
from abm.kernels.layout import GRADIENT, IMITATE, TRIAL
from abm.kernels.numeric.draws import STRATEGY
from abm.state.context import Context
from abm.state.rows import Column
from abm.state.space import unit

Gradients = Callable[[], Floats]
"""Gives `exposure_gradients` under the policy in force."""

_RECORD = np.dtype(
    [
        ("strategy", "i8"),  # as of the last plan
        ("counted", "i8"),  # its audience so far, as of the last plan
        ("recent", "f8"),  # a running mean of its audience in a unit of time
        ("stepping", "?"),  # this and the rest are for `trial`: a step is planned, and not yet judged
        ("trying", "?"),  # it stands at a style that it may give up
        ("age", "i8"),  # units of time at this style
        ("audience", "i8"),  # in those units
        ("baseline", "f8"),  # per unit, at the style that it came from
    ]
)


class Strategies:
    def __init__(self, context: Context) -> None:
        self._clock, self._streams = context.clock, context.streams
        self._creators = context.creators
        self._space = context.space
        self._items = context.items
        self._columns: dict[str, Column] = {}
        self._planned_at = -math.inf

    @property
    def plans(self) -> Floats:
        """(n, d): what pulls each creator or, under `trial`, the step itself."""
        return self._values("plans") if self._columns else np.zeros((0, self._space.dimensions))

    def make_room(self) -> None:
        """A run in which everybody follows keeps none of these arrays."""
        shape = (self._space.dimensions,)
        self._columns = self._columns or {
            "plans": self._creators.column(0, float, shape),
            "earlier_styles": self._creators.column(0, float, shape),
            "records": self._creators.column(0, _RECORD),
        }

    def plan(self, strategies: Ints, gradients: Gradients) -> None:
        """`strategies` has that of each creator present. `gradients` is called only if somebody needs it."""
        now = math.floor(self._clock.now)
        rows = self._creators.present
        records = self._values("records")
        switched = rows[records["strategy"][rows] != strategies]
        self.plans[switched] = 0
        records["strategy"][rows] = strategies
        records["stepping"][switched] = True
        records["trying"][switched] = False
        if now == self._planned_at:
            return
        audience = self._count_audiences(rows, resumed=now > self._planned_at + 1)
        self._planned_at = now
        climbing = rows[strategies == GRADIENT]
        if len(climbing):
            self.plans[climbing] = self._climbs(climbing, gradients())
        imitating = rows[strategies == IMITATE]
        if len(imitating):
            self.plans[imitating] = self._role_models(imitating, now)
        trying = strategies == TRIAL
        if trying.any():
            self._plan_trials(rows[trying], audience[trying], now)

    def state(self) -> State:
        if not self._columns:
            return {}
        records = {name: self._values("records")[name] for name in _RECORD.names or ()}
        styles = {name: self._values(name) for name in ("plans", "earlier_styles")}
        return {"planned_at": self._planned_at, "records": records, **styles}

    def restore(self, state: State) -> None:
        if state:
            self.make_room()
            self._planned_at = state["planned_at"]
            self.plans[:] = state["plans"]
            self._values("earlier_styles")[:] = state["earlier_styles"]
            for name, values in state["records"].items():
                self._values("records")[name] = values

    def _values(self, name: str) -> Records:
        values: Records = self._columns[name].values
        return values

    def _count_audiences(self, rows: Ints, *, resumed: bool) -> Ints:
        """Each one's audience in the last unit of time. After a time without strategies, counting starts
        anew."""
        records = self._values("records")
        total = self._creators.audience(rows)
        if resumed:
            records["counted"][rows] = total
            records["recent"][rows] = 0
            records["stepping"][rows] = True
        audience: Ints = total - records["counted"][rows]
        records["counted"][rows] = total
        records["recent"][rows] += (audience - records["recent"][rows]) / self._creators.setting(
            "creators.audience_memory"
        )
        return audience

    def _climbs(self, rows: Ints, sums: Floats) -> Floats:
        """Σ_j p_j (1 − p_j) · u_j, scaled to unit length. If flat, the way to the weighted mean."""
        creators = self._creators
        space = self._space
        gradients = self._items.summed_by_author(sums).T[creators.pool.searchsorted(rows)]
        if space.is_flat:
            weights = gradients[:, -1:]
            means = gradients[:, :-1] / np.maximum(weights, 1e-300)
            return np.where(weights > 1e-300, means - creators.coordinates[rows], 0.0)
        # A sharp softmax gives sums so small that their squares would vanish.
        return unit(gradients / np.maximum(abs(gradients).max(1, keepdims=True), 1e-300))

    def _role_models(self, rows: Ints, now: int) -> Floats:
        """The pull of one random other creator, if that one had the larger audience lately, and else 0."""
        present = self._creators.present
        recent = self._values("records")["recent"]
        shifts = 1 + (self._streams.uniform(STRATEGY, rows, now) * (len(present) - 1)).astype(int)
        others = present[(present.searchsorted(rows) + shifts) % len(present)]
        styles = self._creators.coordinates
        pulls = styles[others] - styles[rows] if self._space.is_flat else styles[others]
        return np.where((recent[others] > recent[rows])[:, None], pulls, 0.0)

    def _plan_trials(self, rows: Ints, audience: Ints, now: int) -> None:
        """Count the audience at one style for `trial_length`. Then go back if it was a trial that did not
        gain, and otherwise try a random step of length `rate`."""
        records = self._values("records")[rows]
        creators = self._creators
        earlier = self._values("earlier_styles")
        settled = ~records["stepping"]
        records["stepping"] &= self.plans[rows].any(1)
        records["age"] = np.where(settled, records["age"] + 1, 0)
        records["audience"] = np.where(settled, records["audience"] + audience, 0)
        due = records["age"] >= creators.setting("creators.trial_length", rows)
        mean = records["audience"] / np.maximum(1, records["age"])
        back = due & records["trying"] & (mean <= records["baseline"])
        self.plans[rows[back]] = earlier[rows[back]] - creators.coordinates[rows[back]]
        onwards = due & ~back
        going = rows[onwards]
        if len(going):
            earlier[going] = creators.coordinates[going]
            records["baseline"][onwards] = mean[onwards]
            steps = unit(self._streams.normal(STRATEGY, going, now, earlier.shape[1]))
            if self._space.is_flat:
                steps /= math.sqrt(2 * self._space.falloff)
            self.plans[going] = creators.setting("creators.rate", going)[:, None] * steps
        records["stepping"] |= due
        records["trying"][due] = ~back[due]
        self._values("records")[rows] = records
