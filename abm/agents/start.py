"""Where agents stand when they join: the founders at time 0, and newcomers later."""

from collections.abc import Callable, Sequence

from abm.arrays import Floats, Ints
from abm.kernels.numeric.draws import START
from abm.settings.scope import Side
from abm.state.population import Population
from abm.state.rows import unit
from abm.state.streams import RandomStreams


class Admission:
    """`fitted` has each side's vectors from a file or a table. The hooks are the components' methods."""

    def __init__(self, streams: RandomStreams, fitted: dict[Side, Floats]) -> None:
        self._streams = streams
        self._fitted = fitted
        self.on_arrival: Sequence[Callable[[Population, Ints], None]] = ()
        self.adjustments: Sequence[Callable[[Population, Ints, Floats], Floats]] = ()

    def admit_founders(self, population: Population, count: int) -> None:
        population.founders = len(self._fitted.get(population.side, range(count)))
        self._place(population, population.append(population.founders))

    def admit_newcomers(self, population: Population, count: int) -> Ints:
        """Each takes after a random founder: it has that one's group and, with data, starts where it did."""
        if count < 1:
            return population.present[:0]
        rows = population.append(count)
        population.records["group"][rows] = population.groups[population.founder_of(rows)]
        self._place(population, rows)
        return rows

    def starting_vectors(self, population: Population, rows: Ints) -> Floats:
        """Where these agents started, worked out again. Without data, it is uniform on the sphere."""
        if population.side in self._fitted:
            vectors = self._fitted[population.side][population.founder_of(rows)]
        else:
            vectors = unit(self._streams.normal(START, rows, population.number, population.vectors.shape[1]))
        for adjust in self.adjustments:
            vectors = adjust(population, rows, vectors)
        return vectors

    def _place(self, population: Population, rows: Ints) -> None:
        for arrive in self.on_arrival:
            arrive(population, rows)
        new = slice(len(population) - len(rows), None)
        population.writable_vectors[new] = self.starting_vectors(population, rows)
        if len(population.origins):
            population.origins[new] = population.vectors[new]
