"""What the views remember of a run, for every agent: past vectors, and the latest impressions."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from abm.arrays import Floats, Records, Singles
from abm.kernels.layout import VISIT_RECORD
from abm.settings.scope import Side
from abm.state.log import Responses

RECENT = 10
"""How many units of time the latest impressions cover, if they fit in memory."""
_MOST_IMPRESSIONS = 2_000_000
_MOST_SNAPSHOTS = 300
_MOST_COORDINATES = 8_000_000


class PastVectors:
    """Everybody's vectors at the start and then at every `stride`-th step, which grows to bound the size."""

    def __init__(self) -> None:
        self.stride = 1
        self._steps = 0
        self._snapshots: list[tuple[float, dict[Side, Singles]]] = []

    def offer(self, time: float, vectors: Mapping[Side, Floats]) -> None:
        """Call this at the start and after each step."""
        if self._steps % self.stride == 0:
            self._snapshots.append((time, {side: each.astype(np.float32) for side, each in vectors.items()}))
            room = _MOST_COORDINATES // max(1, sum(each.size for each in vectors.values()))
            if len(self._snapshots) > max(2, min(room, _MOST_SNAPSHOTS)):
                self._snapshots = self._snapshots[::2]
                self.stride = 2 * self.stride
        self._steps += 1

    def of(self, side: Side, row: int) -> dict[float, Singles]:
        """One agent's vectors by time. A newcomer has none from before it arrived."""
        return {time: kept[side][row] for time, kept in self._snapshots if row < len(kept[side])}


class RecentImpressions:
    """A reader of the interaction log that keeps every impression of the last RECENT steps."""

    def __init__(self) -> None:
        self._steps: deque[tuple[float, Records]] = deque(maxlen=RECENT)
        self._unfinished: list[Records] = []
        self._joined: Responses | None = None

    def read(self, responses: Responses) -> None:
        self._unfinished.append(responses[:].visits)  # a copy, since the kernels reuse their array

    def end_step(self, length: float) -> None:
        self._steps.append((length, _joined(self._unfinished)))
        self._unfinished = []
        self._joined = None
        while len(self._steps) > 1 and sum(len(visits) for _, visits in self._steps) > _MOST_IMPRESSIONS:
            self._steps.popleft()

    @property
    def span(self) -> float:
        """How much time `responses` covers."""
        return sum(length for length, _ in self._steps)

    @property
    def responses(self) -> Responses:
        if self._joined is None:
            self._joined = Responses(_joined([visits for _, visits in self._steps]))
        return self._joined


def _joined(parts: list[Records]) -> Records:
    return np.concatenate(parts, dtype=VISIT_RECORD) if parts else np.zeros(0, VISIT_RECORD)
