"""The graph log: for each window of time, its pairs' counts and its agents, as Parquet parts in one file."""

import io
import tempfile
import weakref
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from abm.arrays import Ints, State
from abm.errors import InputError
from abm.measures.snapshots import agent_table, take_snapshot
from abm.state.clock import Order
from abm.state.context import Context
from abm.state.log import Responses

_VISITS_IN_MEMORY = 1 << 19
_COST_OF_AN_ARRAY = 16
_KINDS = ("user", "creator")


class GraphLog:
    """Closed windows. Each is {start, end, edges: [part], agents: part}, and a part is [offset, length]."""

    def __init__(self, file: IO[bytes], windows: list[State], radius: float, space: State | None) -> None:
        self._file, self.windows, self.radius = file, windows, radius
        self.space = space
        """The `state` of the agents' space."""

    @classmethod
    def from_state(cls, state: State) -> "GraphLog":
        return cls(io.BytesIO(state["file"].tobytes()), state["windows"], state["radius"], state.get("space"))

    def spans(self) -> list[tuple[float, float]]:
        return [(window["start"], window["end"]) for window in self.windows]

    def tables(
        self, start: float | None, end: float | None
    ) -> tuple[pd.DataFrame, pd.DataFrame, list[float]]:
        """The edges of the windows from `start` to `end`, the agents at their end, and the span itself.

        An edge names its user and its creator by their places in the table of agents.
        """
        spans = self.spans()
        if not spans:
            raise InputError("No graph has been logged. Set record.graphs to a window's length, and run.")
        if end is None:
            end = spans[-1][1] if start is None else dict(spans).get(start, start)
        if start is None:
            start = next((first for first, last in spans if last == end), end)
        chosen = [n for n, (first, last) in enumerate(spans) if start <= first and last <= end]
        bounds = [time for n in chosen for time in spans[n]]
        if not chosen or [bounds[0], bounds[-1]] != [start, end] or bounds[1:-1:2] != bounds[2::2]:
            listed = ", ".join(f"{first:g} to {last:g}" for first, last in spans[:12])
            raise InputError(
                "That span is not made of logged windows. They are: "
                f"{listed}{', …' if len(spans) > 12 else ''}."
            )
        parts = [_with_consumed(part) for n in chosen for part in self._edges(n)]
        edges = pa.concat_tables([_counted(np.zeros(0, np.int64)), *parts]).to_pandas()
        edges = edges.groupby(["user", "creator"], as_index=False).sum()
        agents = _with_rows(self._agents(chosen[-1]).to_pandas())
        for window in reversed(chosen[:-1]):  # for those who left before the last window
            if all(edges[kind].isin(agents["row"][agents["kind"] == kind]).all() for kind in _KINDS):
                break
            earlier = _with_rows(self._agents(window).to_pandas()).assign(present=False)
            agents = pd.concat([agents, earlier]).drop_duplicates(["kind", "row"])
        agents = agents.sort_values(["kind", "row"], ascending=[False, True], ignore_index=True)
        for kind in _KINDS:
            own = agents["row"][agents["kind"] == kind]
            edges[kind] = own.index[own.searchsorted(edges[kind])]
        return edges, agents, [bounds[0], bounds[-1]]

    def _edges(self, window: int) -> list[Any]:
        return [self._read(part) for part in self.windows[window]["edges"]]

    def _agents(self, window: int) -> Any:
        return self._read(self.windows[window]["agents"])

    def _read(self, part: list[int]) -> Any:
        self._file.seek(part[0])
        return pq.read_table(pa.BufferReader(self._file.read(part[1])))


class LiveGraphLog(GraphLog):
    """The log of a running model, which may have one window still open."""

    def __init__(self, context: Context) -> None:
        record = context.scenario.record
        file = tempfile.TemporaryFile() if record.graphs else io.BytesIO()  # noqa: SIM115
        super().__init__(file, [], record.radius, context.space.state())
        weakref.finalize(self, self._file.close)
        self._context, self._clock = context, context.clock
        self._clock.on("graph", Order.RECORD, self.turn)
        self.open: State | None = None
        self._visits: list[Ints] = []
        """Each packed as user · 2³² + skipped · 2³¹ + creator · 2 + liked."""
        self._held = 0

    def turn(self) -> None:
        """Close the open window, open the next if it starts now, and schedule the next turn."""
        self.close()
        now, wanted = self._clock.now, self._context.scenario.record.graphs
        if isinstance(wanted, float):
            windows = [(now, self._clock.next_tick(wanted))]
        else:
            windows = [(self._clock.instant(start), self._clock.instant(end)) for start, end in wanted or ()]
        for start, end in windows:
            if start <= now < end:
                self.open = {"start": now, "edges": []}
                self._context.log.readers["graph"] = self._observe
                duration = self._clock.instant(self._context.scenario.duration)
                self._clock.schedule("graph", duration if now < duration < end else end)
                return
            if now < start:
                self._clock.schedule("graph", start)
                return

    def _observe(self, responses: Responses) -> None:
        upper = 2 * responses.users.astype(np.int64) + ~responses.consumed
        self._visits.append((upper << 31) + 2 * responses.creators + responses.liked)
        self._held += len(responses) + _COST_OF_AN_ARRAY
        if self.open is not None and self._held > _VISITS_IN_MEMORY:
            self._flush(self.open)

    def close(self) -> None:
        if self.open is not None and self.open["start"] < self._clock.now:
            self._flush(self.open)
            self.windows.append(
                self.open | {"end": self._clock.now, "agents": self._write(self._agents_now())}
            )
        self.open = None
        self._context.log.readers.pop("graph", None)

    def spans(self) -> list[tuple[float, float]]:
        begun = self.open is not None and self.open["start"] < self._clock.now
        return super().spans() + ([(self.open["start"], self._clock.now)] if self.open and begun else [])

    def state(self) -> State:
        self._file.seek(0)
        file = np.frombuffer(self._file.read(), np.uint8)
        return {
            "file": file,
            "windows": self.windows,
            "radius": self.radius,
            "space": self.space,
            "open": self.open,
            "visits": self._pending(),
        }

    def restore(self, state: State) -> None:
        self._file.write(state["file"].tobytes())
        self.windows, self.open, self._visits = state["windows"], state["open"], [state["visits"]]
        if self.open is not None:
            self._context.log.readers["graph"] = self._observe

    def _edges(self, window: int) -> list[Any]:
        if window < len(self.windows) or self.open is None:
            return super()._edges(window)
        return [*map(self._read, self.open["edges"]), _counted(self._pending())]

    def _agents(self, window: int) -> Any:
        return super()._agents(window) if window < len(self.windows) else self._agents_now()

    def _agents_now(self) -> Any:
        """Those present, and those who have left but have an edge in the open window."""
        context, tables = self._context, []
        for kind, population in zip(_KINDS, (context.users, context.creators), strict=True):
            rows = population.present
            if len(rows) < len(population):
                ends = [part[kind].to_numpy() for part in self._edges(len(self.windows))]
                rows = np.unique(np.concatenate([rows, *ends]))
            table = agent_table(population, take_snapshot(population, rows, self._clock.now)).append_column(
                "row", [rows]
            )
            tables.append(table.append_column("present", [population.records["present"][rows]]))
        return pa.concat_tables(tables)

    def _pending(self) -> Ints:
        return np.concatenate([np.zeros(0, np.int64), *self._visits])

    def _flush(self, window: State) -> None:
        window["edges"].append(self._write(_counted(self._pending())))
        self._visits, self._held = [], 0

    def _write(self, table: Any) -> list[int]:
        part = pa.BufferOutputStream()
        pq.write_table(table, part, compression="zstd")
        try:
            return [self._file.seek(0, io.SEEK_END), self._file.write(part.getvalue())]
        except OSError as error:
            raise InputError(
                f"Cannot write the graph log in {tempfile.gettempdir()}: {error.strerror}."
            ) from error


def _with_rows(agents: pd.DataFrame) -> pd.DataFrame:
    """Format 1 lists everybody, in the order of their rows."""
    return agents if "row" in agents else agents.assign(row=agents.groupby("kind").cumcount())


def _counted(visits: Ints) -> Any:
    pairs, pair, shown = np.unique((visits & ~(1 << 31)) >> 1, return_inverse=True, return_counts=True)
    likes = np.bincount(pair[visits & 1 == 1], minlength=len(pairs))
    consumed = shown - np.bincount(pair[visits & (1 << 31) > 0], minlength=len(pairs))
    ends = {"user": pairs >> 31, "creator": pairs & (2**31 - 1)}
    return pa.table(ends | {"weight": shown, "likes": likes, "consumed": consumed})


def _with_consumed(edges: Any) -> Any:
    """In format 1 everything shown was consumed."""
    return edges if "consumed" in edges.column_names else edges.append_column("consumed", edges["weight"])
