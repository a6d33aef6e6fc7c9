"""The impression log: a row for every slot that showed a creator, kept compressed on disk as it grows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from abm.arrays import State
from abm.errors import InputError
from abm.measures.recorder import with_whole_times
from abm.state.context import Context
from abm.state.log import Responses
from abm.state.population import Population
from abm.storage.spool import Spool
from abm.storage.spooled_tables import append_table, tables_in

IMPRESSION_SCHEMA = pa.schema(
    {
        "time": pa.float64(),
        "user": pa.string(),
        "creator": pa.string(),
        "position": pa.int16(),
        "consumed": pa.bool_(),
        "liked": pa.bool_(),
        "propensity": pa.float64(),
    }
)
WITH_POSTS = IMPRESSION_SCHEMA.append(pa.field("post", pa.int64()))
_ROWS_IN_A_PART, _COST_OF_AN_ARRAY = 1 << 17, 32


class ImpressionLog:
    def __init__(self, context: Context) -> None:
        self._context, self._held = context, 0
        self._spool = Spool() if context.scenario.record.impressions else None
        self._schema = WITH_POSTS if context.items.are_posts else IMPRESSION_SCHEMA
        self._pending: list[list[Any]] = []
        self._ids = {side: pa.array([], pa.string()) for side in ("users", "creators")}
        if self._spool is not None:
            context.log.readers["impressions"] = self._observe
            context.log.propensities_for.add("impressions")

    def finished(self) -> Spool | None:
        """Everything so far, or None if no impressions are recorded."""
        self._flush()
        return self._spool

    def state(self) -> State:
        return {"file": self.finished()}

    def restore(self, state: State) -> None:
        self._spool = state["file"]

    def _observe(self, responses: Responses) -> None:
        for first in range(0, len(responses.visits), _ROWS_IN_A_PART):
            part = slice(first, first + _ROWS_IN_A_PART)
            some = Responses(responses.visits[part])
            columns = some.times, some.users, some.creators, some.positions, some.consumed, some.liked
            self._pending.append([*columns, responses.propensities[part][some.visits["creator"] >= 0]])
            if self._context.items.are_posts:
                self._pending[-1].append(some.posts)
            self._held += len(some) + _COST_OF_AN_ARRAY
            if self._held >= _ROWS_IN_A_PART:
                self._flush()

    def _flush(self) -> None:
        if self._spool is None or not self._pending:
            return
        times, users, creators, *rest = map(np.concatenate, zip(*self._pending, strict=True))
        ids = self._named(self._context.users, users), self._named(self._context.creators, creators)
        append_table(self._spool, pa.table([times, *ids, *rest], schema=self._schema))
        self._pending, self._held = [], 0

    def _named(self, population: Population, rows: Any) -> Any:
        known = self._ids[population.side]
        if len(known) < len(population):
            new = pa.array(map(population.id_of, range(len(known), len(population))), pa.string())
            known = self._ids[population.side] = pa.concat_arrays([known, new])
        return known.take(rows)


def impression_tables(spool: Spool, *, posts: bool) -> Iterator[Any]:
    """The log in order, as Arrow tables that each fit in memory. There is always at least one.

    With `posts` they have that column, which is empty for a run without any.
    """
    yield (WITH_POSTS if posts else IMPRESSION_SCHEMA).empty_table()
    for table in tables_in(spool):
        if posts and "post" not in table.column_names:
            table = table.append_column("post", pa.nulls(len(table), pa.int64()))
        yield table


def impression_frame(spool: Spool | None, *, posts: bool) -> pd.DataFrame:
    if spool is None:
        raise InputError("No impression has been logged. Set record.impressions to true, and run.")
    return with_whole_times(pa.concat_tables(impression_tables(spool, posts=posts)).to_pandas())
