"""Where agents stand when they join: the founders at time 0, and newcomers later."""

from collections.abc import Callable, Sequence

import numpy as np

from abm.arrays import Floats, Ints
from abm.kernels.numeric.draws import START
from abm.settings.scope import Side
from abm.state.context import Context
from abm.state.population import Population


class Admission:
    """`fitted` has each side's vectors from a file or a table. Vectors without a coordinate say only how
    many agents there are. The hooks are the components' methods."""

    def __init__(self, context: Context, fitted: dict[Side, Floats]) -> None:
        self._context = context
        self._fitted = fitted
        self.on_arrival: Sequence[Callable[[Population, Ints], None]] = ()
        self.adjustments: Sequence[Callable[[Population, Ints, Floats], Floats]] = ()

    def admit_founders(self) -> None:
        context = self._context
        for population in (context.users, context.creators):
            side = population.side
            fitted = self._fitted.get(side)
            population.founders = getattr(context.scenario, side).count if fitted is None else len(fitted)
            self._place(population, population.append(population.founders))
        context.space.settle(context.users.coordinates, context.scenario.space.neutral_distance)

    def admit_newcomers(self, population: Population, count: int) -> Ints:
        """Each takes after a random founder: it has that one's group and, with data, starts where it did."""
        if count < 1:
            return population.present[:0]
        rows = population.append(count)
        population.records["group"][rows] = population.groups[population.founder_of(rows)]
        self._place(population, rows)
        return rows

    def starting_vectors(self, population: Population, rows: Ints) -> Floats:
        """Where these agents started, worked out again.

        Without data it is uniform in the space, but in a flat one a creator starts where a random user did.
        """
        context = self._context
        if population.side in self._fitted and self._fitted[population.side].size:
            vectors = self._fitted[population.side][population.founder_of(rows)]
        elif context.space.is_flat and population.side == "creators":
            draws = context.streams.uniform(START, rows, population.number)
            vectors = self.starting_vectors(context.users, (draws * context.users.founders).astype(np.int64))
        else:
            vectors = context.space.random_positions(population.start_streams, rows, population.number)
        for adjust in self.adjustments:
            vectors = adjust(population, rows, vectors)
        return vectors

    def _place(self, population: Population, rows: Ints) -> None:
        if population.side == "creators":
            self._context.items.admit(rows)
        for arrive in self.on_arrival:
            arrive(population, rows)
        new = slice(len(population) - len(rows), None)
        population.coordinates[new] = population.space.coordinates(self.starting_vectors(population, rows))
        if len(population.origins):
            population.origins[new] = population.coordinates[new]
