"""The records of one run: its measures over time, and snapshots of its agents."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from abm.arrays import State
from abm.measures.observer import Measures, Observer
from abm.measures.snapshots import AGENT_SCHEMA, agent_table, take_snapshot, with_positions, with_treated
from abm.settings.record_keys import usual_interval
from abm.state.clock import Order
from abm.state.context import Context


class Recorder:
    def __init__(self, context: Context, measures: Measures) -> None:
        self._context, self._clock = context, context.clock
        self._clock.on("record", Order.RECORD, self.record)
        self._clock.on("snapshot", Order.RECORD, self.snapshot)
        self.observer = Observer(context, measures)
        self.rows: list[dict[str, float]] = []
        self.only: tuple[str, ...] | None = None
        """If set, the records before the last hold just these measures, which is quicker."""
        self.whole_at: float | None = None
        """A further time whose record holds every measure."""
        self._snapshots: list[State] = []
        self._duration = duration = self._clock.instant(context.scenario.duration)
        record = context.scenario.record
        self.every = record.every or usual_interval(duration, self._clock.whole_times)
        times = record.snapshots
        if isinstance(times, int):
            times = tuple(np.linspace(duration, 0, times).tolist())
        self._snapshot_times = sorted({self._clock.instant(time) for time in times})

    def start(self) -> None:
        self._clock.schedule("record", 0)
        self._schedule_snapshot(after=-1)

    def record(self) -> None:
        now = self._clock.now
        if not self.rows or self.rows[-1]["time"] < now:
            last = now >= self._duration or now == self.whole_at or self._context.notes.ended
            self.rows.append({"time": now} | self.observer.measure_only(None if last else self.only))
        tick = self._clock.next_tick(self.every)
        self._clock.schedule("record", min(tick, self._duration) if now < self._duration else tick)

    def snapshot(self) -> None:
        for population in (self._context.users, self._context.creators):
            self._snapshots.append(take_snapshot(population, population.present, self._clock.now))
        self._schedule_snapshot(after=self._clock.now)

    def finish(self) -> None:
        """The last record and snapshot of a run that ends early."""
        self.record()
        if self._clock.pending("snapshot"):
            self.snapshot()

    def columns(self) -> list[str]:
        return [name for name in self.rows[0] if name != "time"]

    def history(self) -> pd.DataFrame:
        return with_whole_times(pd.DataFrame(self.rows))

    def agents(self) -> Any:
        """The snapshots as an Arrow table of AGENT_SCHEMA, then a column for each axis, and `treated`."""
        populations = [self._context.population(taken["side"]) for taken in self._snapshots]
        pairs = list(zip(populations, self._snapshots, strict=True))
        tables = [AGENT_SCHEMA.empty_table(), *(agent_table(*pair) for pair in pairs)]
        table = with_positions(pa.concat_tables(tables), self._context.scenario)
        treated = [population.treated.values[taken["rows"]] for population, taken in pairs]
        return with_treated(table, np.concatenate([np.zeros(0, bool), *treated]))

    def state(self) -> State:
        return {"records": self.rows, "snapshots": self._snapshots, "observer": self.observer.state()}

    def restore(self, state: State) -> None:
        self.rows, self._snapshots = state["records"], state["snapshots"]
        self.observer.restore(state["observer"])

    def _schedule_snapshot(self, after: float) -> None:
        later = [time for time in self._snapshot_times if time > after]
        if later:
            self._clock.schedule("snapshot", later[0])


def with_whole_times(table: pd.DataFrame) -> pd.DataFrame:
    """Times as integers where they all are, so that tables read 30 and not 30.0."""
    return table.assign(time=table["time"].astype(int)) if (table["time"] % 1 == 0).all() else table
