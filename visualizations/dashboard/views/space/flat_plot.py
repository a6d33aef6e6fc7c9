"""What the drawings of a line and of a plane share: named axes, on the scenario's own scale."""

from collections.abc import Sequence

import numpy as np

from abm.arrays import Floats
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.charts import format_value, scale_ticks
from abm.visualizations.dashboard.views.space.base import SpacePlot
from abm.visualizations.dashboard.views.space.clusters import shares_of_clusters


class FlatPlot(SpacePlot):
    def __init__(self, tracked: TrackedModel, width: int, height: int, names: Sequence[str]) -> None:
        """`names` are those of the axes that are drawn."""
        super().__init__(tracked, width, height)
        scenario = tracked.model.scenario
        self._names = names
        self._columns = [scenario.axes.index(name) for name in names]
        self._ticks = scale_ticks(*scenario.data.position_range)

    def journey(self, path: dict[float, Floats]) -> str:
        times = list(path)
        first, last = path[times[0]], path[times[-1]]
        places = zip(self._names, last[self._columns], strict=True)
        where = " and ".join(f"{format_value(place)} on {name}" for name, place in places)
        distance = format_value(float(np.linalg.norm(last - first)))
        if len(last) > len(self._columns):
            distance += f", over all {len(last)} axes,"
        return f"It stands at {where}. It is {distance} from where it was at time {times[0]:g}"

    def user_clusters(self) -> list[tuple[Floats, float]]:
        """Each cluster's position on the axes that are drawn, and the share of all users who lie near it."""
        space = self._tracked.model.space
        users = self._tracked.population("users")
        places = space.coordinates(users.vectors[:, self._columns])
        found = shares_of_clusters(places[self._tracked.sample_rows("users")], places[users.present])
        return [(space.positions(centre), share) for centre, share in found]
