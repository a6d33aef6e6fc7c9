"""One model as the dashboard follows it: the agents drawn, where they have been, and the plane they face."""

import copy
from typing import Any, Self

import numpy as np

from abm.analysis.labels import MeasureLabels
from abm.arrays import Floats, Ints
from abm.engine.population import Population
from abm.measures.snapshots import agent_table, take
from abm.measures.window import sample
from abm.model import Model
from abm.settings.scope import Side
from abm.simulation.catalogue import MEASURES, WINDOWED, family
from abm.visualizations.projection import facing

MOST_DRAWN: dict[Side, int] = {"users": 600, "creators": 300}
_MOST_MOMENTS, _MOST_COORDINATES = 300, 4_000_000


class Track:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.labels = MeasureLabels(self._simulation.own_measures)
        self.plane: Floats = facing(self._cloud())
        self._looks: list[dict[str, float]] = []
        self._moments: list[dict[Side, tuple[Ints, Any]]] = []
        self._followed: dict[Side, list[int]] = {"users": [], "creators": []}
        self._stride = 1
        self._remember()
        self.look()

    @property
    def _simulation(self) -> Any:
        return self.model._simulation

    @property
    def notes(self) -> list[str]:
        """The warnings that the run has raised."""
        return list(self._simulation.notes)

    @property
    def event_log(self) -> list[tuple[float, str, str, str, str]]:
        """The rows of `Model.events`, without the cost of a table at every frame."""
        return list(self._simulation.interventions.log)

    @property
    def recommender_learns(self) -> bool:
        """False for the oracle, which reads the true vectors."""
        return bool(self._simulation.learning.trained)

    def recent_creators(self, user: int) -> list[int]:
        """The rows of the creators last shown to the user in this row, the latest first."""
        return list(self._simulation.traffic.recent(user).tolist())

    def scores(self, user: int) -> Floats:
        """(creators,): the platform's score of every creator, for the user in this row."""
        return self.model.platform.scores(self._simulation.user_roster[user])

    def probabilities(self, user: int) -> Floats:
        """(creators,): each creator's chance of being shown next to the user in this row."""
        return self.model.platform.probabilities(self._simulation.user_roster[user])

    def is_present(self, side: Side, row: int) -> bool:
        return bool(self.population(side).records["present"][row])

    def population(self, side: Side) -> Population:
        population: Population = getattr(self._simulation, side)
        return population

    def drawn(self, side: Side, most: int | None = None) -> Ints:
        """The rows to draw: the same ones from frame to frame, and in a twin."""
        return sample(self._simulation, self.population(side), most or MOST_DRAWN[side])

    def described(self, side: Side, rows: Ints) -> dict[str, list[Any]]:
        """The `id`, `name`, `group` and `exposure` of these rows."""
        population = self.population(side)
        table = agent_table(population, take(self._simulation, population, rows))
        return dict(table.select(["id", "name", "group", "exposure"]).to_pydict())

    def fork(self) -> Self:
        return copy.deepcopy(self)

    def step(self) -> None:
        self.model.step()
        if self.model.steps % self._stride == 0:
            self._remember()

    def look(self) -> None:
        """Measure now, and turn the plane. Looking never changes the run."""
        self.now = self.model.measures()
        self._looks.append({"time": self.model.time} | self.now)
        self.plane = facing(self._cloud(), self.plane)

    def series(self, column: str) -> Floats:
        """(points, 2): time and value at the records and, for a measure of one instant, at every frame."""
        instant = family(column) in MEASURES and family(column) not in WINDOWED
        rows = [*self._simulation.recorder.rows, *(self._looks if instant else ())]
        points = np.array([(row["time"], row.get(column, np.nan)) for row in rows], float)
        return points[np.argsort(points[:, 0], kind="stable")]

    def follow(self, side: Side, row: int) -> None:
        """Keep this agent's path from now on, even if it is not among those drawn."""
        self._followed[side].append(row)
        self._remember()

    def path(self, side: Side, row: int) -> Floats:
        """(moments, d): where the agent has been, and last where it is."""
        past = [vectors[rows == row] for rows, vectors in (moment[side] for moment in self._moments)]
        return np.concatenate([*past, self.population(side).vectors[[row]]])

    def _cloud(self) -> Floats:
        return np.concatenate([self.population(side).vectors[self.drawn(side)] for side in MOST_DRAWN])

    def _remember(self) -> None:
        moment = {}
        for side, followed in self._followed.items():
            rows = np.union1d(self.drawn(side), np.array(followed, int))
            moment[side] = rows, self.population(side).vectors[rows].astype(np.float32)
        self._moments.append(moment)
        size = sum(vectors.size for _, vectors in moment.values())
        if len(self._moments) > _MOST_MOMENTS or len(self._moments) * size > _MOST_COORDINATES:
            self._moments, self._stride = self._moments[::2], 2 * self._stride
