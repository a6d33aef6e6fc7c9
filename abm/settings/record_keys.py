"""The `record` keys of a scenario."""

import math
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field, field_validator

from abm.settings.base import Settings

Time = Annotated[float, Field(ge=0)]
Outcome = str | Callable[[Any], float]
"""A stock one by its name, or a function from a user to a number."""


def outcome_name(outcome: Outcome) -> str:
    return outcome if isinstance(outcome, str) else getattr(outcome, "__name__", type(outcome).__name__)


def usual_interval(duration: float, whole_times: bool) -> float:
    """The default time between two records."""
    if whole_times:
        return max(1, math.floor(duration / 100))
    return duration / 100 or 1.0


class RecordSettings(Settings):
    """What is kept of a run. Recording never changes the run."""

    every: float | None = Field(None, ge=1e-6)
    """Time between records, by default a hundredth of the duration. Time 0 and the end are always
    recorded."""
    snapshots: Annotated[int, Field(ge=0, le=10_000)] | tuple[Time, ...] = 3
    """When every agent's vector is kept: a list of times, or how many times, spread evenly from the start
    to the end."""
    graphs: Annotated[float, Field(ge=1e-6)] | tuple[tuple[Time, Time], ...] | None = None
    """Log who was shown whom: in windows of this length, or in a list of `[start, end]` windows. With
    posts, every reshare of the run is logged too."""
    impressions: bool = False
    """Log every impression, with its slot, the user's reaction and its propensity."""
    radius: float = Field(0.1, gt=0, le=0.5)
    """R, the radius within which agents count as one camp or cluster."""
    quality: bool = False
    """Measure the quality shown although all creators have the same. A study sets it if any arm has
    quality."""
    measures: dict[str, Callable[[Any], float]] = Field(default_factory=dict)
    """From Python, further columns: each a function from the model to a number."""
    outcomes: tuple[Outcome, ...] = ()
    """What a study measures for each user. A [trial](trials.md) sets it."""

    @field_validator("graphs")
    @classmethod
    def _check_windows(cls, graphs: Any) -> Any:
        if isinstance(graphs, tuple):
            times = [time for window in graphs for time in window]
            if times != sorted(times) or any(start == end for start, end in graphs):
                raise ValueError("should list [start, end] windows in order, none empty and none overlapping")
        return graphs
