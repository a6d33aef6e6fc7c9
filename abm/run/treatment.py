"""Whom the interventions with a `who` have reached."""

from collections.abc import Callable

import numpy as np

from abm.arrays import Ints, State
from abm.run.randomization import Assignment, assign
from abm.settings.intervention_keys import Who
from abm.settings.scope import SIDES, Side, side_of
from abm.state.context import Context
from abm.state.layers import Aim, Layer


class Treatment:
    """It keeps `Population.treated`. In a trial only the randomized change counts."""

    def __init__(self, context: Context, friendships: Callable[[], Ints]) -> None:
        self._context = context
        self._friendships = friendships
        is_trial = bool(context.scenario.record.outcomes)
        self._owners = {
            str(number)
            for number, each in enumerate(context.scenario.interventions)
            if each.who and (each.who.randomize or not is_trial)
        }
        self._rows_marked = dict.fromkeys(SIDES, 0)
        self.assignment: Assignment | None = None
        """Of the latest randomized intervention."""

    def randomized_aim(self, who: Who, side: Side) -> Aim | None:
        """Newcomers are drawn one by one."""
        context = self._context
        self.assignment = found = assign(context, who, side, self._friendships())
        context.users.treated.values[found.users[found.treated]] = True
        if who.share == 1:
            return None
        drawn = found.drawn if side == "creators" else found.users[found.treated]
        newcomers_from = len(context.population(side))
        return {"drawn": drawn.tolist(), "newcomers_from": newcomers_from, "share": [0.0, who.share]}

    def mark(self, layer: Layer, first_row: int = 0) -> None:
        if layer.owner in self._owners:
            population = self._context.population(side_of(layer.changes))
            rows = population.present[population.present >= first_row]
            population.treated.values[rows[population.reached(rows, layer.aim)]] = True

    def mark_newcomers(self) -> None:
        for side in SIDES if self._owners else ():
            first, self._rows_marked[side] = self._rows_marked[side], len(self._context.population(side))
            if first < self._rows_marked[side]:
                for layer in self._context.layers.stack:
                    if layer.owner in self._owners and side_of(layer.changes) == side:
                        self.mark(layer, first)

    def state(self) -> State:
        treated = {side: np.flatnonzero(self._context.population(side).treated.values) for side in SIDES}
        return {"treated": treated, "assignment": self.assignment and self.assignment._asdict()}

    def restore(self, state: State | None) -> None:
        """An older checkpoint has no state, and only the changes still in force are known."""
        if state:
            self.assignment = state["assignment"] and Assignment(**state["assignment"])
            for side in SIDES:
                self._context.population(side).treated.values[state["treated"][side]] = True
        self.mark_newcomers()
