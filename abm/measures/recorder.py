"""The records of one run: its measures over time, and snapshots of its agents."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from abm.arrays import State
from abm.engine.clock import Order
from abm.measures.observer import Observer
from abm.measures.snapshots import AGENT_SCHEMA, agent_table, take

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation


class Recorder:
    def __init__(self, simulation: "Simulation") -> None:
        self._simulation, self._clock = simulation, simulation.clock
        self.observer = Observer(simulation)
        self.rows: list[dict[str, float]] = []
        self._snapshots: list[State] = []
        self._duration = duration = self._clock.instant(simulation.scenario.duration)
        record = simulation.scenario.record
        usual = (
            max(1, math.floor(duration / 100))
            if simulation.scenario.timing.mode == "rounds"
            else duration / 100
        )
        self._every = record.every or usual or 1.0
        times = record.snapshots
        if isinstance(times, int):
            times = tuple(np.linspace(duration, 0, times).tolist())
        self._snapshot_times = sorted({self._clock.instant(time) for time in times})

    def start(self) -> None:
        self._clock.schedule("record", 0, Order.RECORD)
        self._book_snapshot(after=-1)

    def record(self) -> None:
        now = self._clock.now
        if not self.rows or self.rows[-1]["time"] < now:
            self.rows.append({"time": now} | self.observer.measure_all(remember=True))
        tick = self._clock.next_tick(self._every)
        self._clock.schedule(
            "record", min(tick, self._duration) if now < self._duration else tick, Order.RECORD
        )

    def snapshot(self) -> None:
        simulation = self._simulation
        for population in (simulation.users, simulation.creators):
            self._snapshots.append(take(simulation, population, population.present))
        self._book_snapshot(after=self._clock.now)

    def finish(self) -> None:
        """The last record and snapshot of a run that ends early."""
        self.record()
        if self._snapshot_times and self._snapshot_times[-1] >= self._clock.now:
            self.snapshot()

    def columns(self) -> list[str]:
        return [name for name in self.rows[0] if name != "time"]

    def history(self) -> pd.DataFrame:
        return with_whole_times(pd.DataFrame(self.rows))

    def agents(self) -> Any:
        """The snapshots as an Arrow table of AGENT_SCHEMA."""
        simulation = self._simulation
        tables = [agent_table(getattr(simulation, taken["side"]), taken) for taken in self._snapshots]
        return pa.concat_tables([AGENT_SCHEMA.empty_table(), *tables])

    def state(self) -> State:
        return {"rows": self.rows, "snapshots": self._snapshots, "observer": self.observer.state()}

    def restore(self, state: State) -> None:
        self.rows, self._snapshots = state["rows"], state["snapshots"]
        self.observer.restore(state["observer"])

    def _book_snapshot(self, after: float) -> None:
        if later := [time for time in self._snapshot_times if time > after]:
            self._clock.schedule("snapshot", later[0], Order.RECORD)


def with_whole_times(table: pd.DataFrame) -> pd.DataFrame:
    """Times as integers where they all are, so that tables read 30 and not 30.0."""
    return table.assign(time=table["time"].astype(int)) if (table["time"] % 1 == 0).all() else table
