"""The dashboard's access to a model. No other dashboard module reads the model's internals."""

import copy
from typing import Any, Self

import numpy as np

from abm.analysis.labels import MeasureLabels
from abm.arrays import Floats, Ints
from abm.engine.population import Population
from abm.measures.snapshots import agent_table, take_snapshot
from abm.model import Model
from abm.platform.agent import overrides, states_probabilities
from abm.settings.scope import Side
from abm.simulation.catalogue import MEASURES, WINDOWED, family
from abm.visualizations.projection import principal_plane

MOST_DRAWN: dict[Side, int] = {"users": 600, "creators": 300}
_MOST_PATH_POINTS, _MOST_COORDINATES = 300, 4_000_000


class TrackedModel:
    """A model, with what the views keep about it: agents' past vectors, and the measures at each frame.

    Agents are given by `side` ("users" or "creators") and by their row in that side's arrays.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.labels = MeasureLabels(self._simulation.own_measures)
        self.plane: Floats = principal_plane(self.sample_vectors())
        """(2, d): the plane onto which the views project the sphere."""
        self._frame_measures: list[dict[str, float]] = []
        self._past_vectors: list[dict[Side, tuple[Ints, Any]]] = []
        self._followed: dict[Side, list[int]] = {"users": [], "creators": []}
        self._stride = 1
        self._record_vectors()
        self.measure()

    @property
    def _simulation(self) -> Any:
        return self.model._simulation

    @property
    def notes(self) -> list[str]:
        """The warnings that the run has raised."""
        return list(self._simulation.context.notes.caveats)

    @property
    def event_log(self) -> list[tuple[float, str, str, str, str]]:
        """The rows of `Model.events`, without the cost of a table at every frame."""
        return list(self._simulation.context.notes.events)

    @property
    def recommender_learns(self) -> bool:
        """False for the oracle, which reads the true vectors."""
        return self._simulation.learning.log is not None

    @property
    def ranks_by_the_truth(self) -> bool:
        return not (self.model.platform.recommender or overrides(self.model.platform, "scores", "recommend"))

    @property
    def knows_probabilities(self) -> bool:
        """False if the platform has its own `recommend`, and does not state its chances."""
        return states_probabilities(self.model.platform)

    def recent_creators(self, user: int) -> list[int]:
        """The rows of the creators last shown to the user in this row, the latest first."""
        return list(self._simulation.agents.recent(user).tolist())

    def scores(self, user: int) -> Floats:
        """(creators,): the platform's score of every creator, for the user in this row."""
        return np.asarray(self.model.platform.scores([user])[0], float)

    def probabilities(self, user: int) -> Floats:
        """(creators,): each creator's chance of being shown next to the user in this row."""
        return np.asarray(self.model.platform.probabilities([user])[0], float)

    def is_present(self, side: Side, row: int) -> bool:
        return bool(self.population(side).is_present[row])

    def population(self, side: Side) -> Population:
        population: Population = self._simulation.context.population(side)
        return population

    def sample_rows(self, side: Side, most: int | None = None) -> Ints:
        """The rows to draw: the same ones from frame to frame, and in a twin."""
        return self.population(side).sample(most or MOST_DRAWN[side])

    def describe(self, side: Side, rows: Ints) -> dict[str, list[Any]]:
        """The `id`, `name`, `group` and `exposure` of these rows."""
        population = self.population(side)
        table = agent_table(population, take_snapshot(population, rows, self.model.time))
        return dict(table.select(["id", "name", "group", "exposure"]).to_pydict())

    def fork(self) -> Self:
        return copy.deepcopy(self)

    def step(self) -> None:
        self.model.step()
        if self.model.steps % self._stride == 0:
            self._record_vectors()

    def measure(self) -> None:
        """Take the measures for a new frame, and update `plane`. This does not change the run."""
        self.latest_measures = self.model.measures()
        self._frame_measures.append({"time": self.model.time} | self.latest_measures)
        self.plane = principal_plane(self.sample_vectors(), self.plane)

    def series(self, column: str) -> Floats:
        """(points, 2): the time and the value of a measure at each record.

        A stock measure of one instant also has a point at each frame. One that counts visits does not.
        """
        instant = family(column) in MEASURES and family(column) not in WINDOWED
        rows = [*self._simulation.recorder.rows, *(self._frame_measures if instant else ())]
        points = np.array([(row["time"], row.get(column, np.nan)) for row in rows], float)
        return points[np.argsort(points[:, 0], kind="stable")]

    def follow(self, side: Side, row: int) -> None:
        """Keep this agent's path from now on, even if it is not among those drawn."""
        self._followed[side].append(row)
        self._record_vectors()

    def path(self, side: Side, row: int) -> Floats:
        """(points, d): the agent's past vectors, oldest first, and then its current one."""
        past = [vectors[rows == row] for rows, vectors in (snapshot[side] for snapshot in self._past_vectors)]
        return np.concatenate([*past, self.population(side).vectors[[row]]])

    def sample_vectors(self) -> Floats:
        """(agents, d): the vectors of the users and then the creators that are drawn."""
        return np.concatenate([self.population(side).vectors[self.sample_rows(side)] for side in MOST_DRAWN])

    def _record_vectors(self) -> None:
        """Keep the drawn and followed agents' vectors. Past a size limit, keep only every second snapshot."""
        snapshot = {}
        for side, followed in self._followed.items():
            rows = np.union1d(self.sample_rows(side), np.array(followed, int))
            snapshot[side] = rows, self.population(side).vectors[rows].astype(np.float32)
        self._past_vectors.append(snapshot)
        size = sum(vectors.size for _, vectors in snapshot.values())
        if len(self._past_vectors) > _MOST_PATH_POINTS or len(self._past_vectors) * size > _MOST_COORDINATES:
            self._past_vectors, self._stride = self._past_vectors[::2], 2 * self._stride
