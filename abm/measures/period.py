"""The stretch of a run that a study judges. Its visits are counted as one window, whatever the records."""

import zlib
from typing import NamedTuple

from abm.arrays import State
from abm.measures.observer import Measures
from abm.measures.people import take_people, users_counts
from abm.measures.user_outcomes import UserOutcomes
from abm.measures.window import Window
from abm.settings.record_keys import usual_interval
from abm.settings.scope import SIDES
from abm.state.clock import Order
from abm.state.context import Context


class Period(NamedTuple):
    start: float = 0.0
    end: float | None = None
    """None stands for the end of each run."""


class PeriodCounter:
    """Looks at the run three times: at the period's start, where its last stretch begins, and at its end.

    The last stretch gives the `final` value of a measure that counts visits. It is as long as the default
    time between two records.
    """

    def __init__(self, context: Context, measures: Measures, outcomes: UserOutcomes) -> None:
        self._outcomes = outcomes
        self._context, self._measures = context, measures
        context.clock.on("period", Order.RECORD, self.look)
        self.period: Period | None = None
        self.summary: State = {}
        """Empty until the period is over. Then the measures of the `whole` period and of its `last`
        stretch, and who is `present`."""
        self.people: State = {}
        self._counts: State = {}

    def follow(self, period: Period) -> None:
        """Call this at time 0."""
        self.period = period
        self.look()

    def look(self) -> None:
        if self.period is None:
            return
        clock, scenario = self._context.clock, self._context.scenario
        start = clock.instant(self.period.start)
        end = clock.instant(scenario.duration if self.period.end is None else self.period.end)
        last = max(start, clock.instant(end - usual_interval(scenario.duration, clock.whole_times)))
        if clock.now == start:
            self._counts["whole"] = self._window(None).counts
            self._counts["users"] = users_counts(self._context.users)
            if self._outcomes.wanted:
                self._counts["outcomes"] = self._outcomes.at_the_start()
        if clock.now == last:
            self._counts["last"] = self._window(None).counts
        if clock.now == end:
            self._conclude()
        if clock.now < end:
            clock.schedule("period", min(time for time in (start, last, end) if time > clock.now))

    def state(self) -> State:
        return {"period": self.period, "counts": self._counts, "summary": self.summary, "people": self.people}

    def restore(self, state: State) -> None:
        self.period = state["period"] and Period(*state["period"])
        self._counts, self.summary, self.people = state["counts"], state["summary"], state["people"]

    def _conclude(self) -> None:
        windows = {name: self._window(self._counts[name]) for name in ("whole", "last")}
        for name, window in windows.items():
            self.summary[name] = {}
            for family in self._measures.counting:
                self.summary[name] |= family(window)
        present = {side: self._context.population(side).present for side in SIDES}
        self.summary["present"] = {
            side: {"count": len(rows), "checksum": zlib.crc32(rows.tobytes())}
            for side, rows in present.items()
        }
        self.people = take_people(windows["whole"], self._counts["users"])
        if self._outcomes.wanted:
            self.people["outcomes"] = self._outcomes.at_the_end(windows["whole"], self._counts["outcomes"])

    def _window(self, since: State | None) -> Window:
        return self._measures.window(self._context, since, is_judged=True)
