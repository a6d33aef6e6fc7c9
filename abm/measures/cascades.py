"""Reshares as a log on disk, and their cascades as a networkx graph."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import networkx as nx
import numpy as np
import pyarrow as pa

from abm.arrays import Ints, State
from abm.errors import InputError
from abm.measures.graphs import MOST_NODES
from abm.state.rows import Rows
from abm.storage.spool import Spool
from abm.storage.spooled_tables import tables_in


def reshare_table(reshares: State, authors: Ints, users: Rows, creators: Rows) -> Any:
    """The reshares as an Arrow table, with ids in place of rows. One from the feed has no `sender`."""

    def named(population: Rows, rows: Ints) -> Any:
        return pa.array([population.id_of(row) if row >= 0 else None for row in rows.tolist()], pa.string())

    numbers = {name: reshares[name] for name in ("post", "depth", "time")}
    people = {name: named(users, reshares[name]) for name in ("user", "sender")}
    return pa.table(numbers | people | {"author": named(creators, authors)})


def logged_cascades(log: Spool, start: float | None, end: float | None) -> Any:
    return cascade_graph(lambda: tables_in(log), start, end)


def cascade_graph(tables: Callable[[], Iterable[Any]], start: float | None, end: float | None) -> Any:
    """The whole cascades of the posts that were first passed on after `start`, and no later than `end`.

    `tables` gives the reshares in the order of time. A post is the root of a tree, with a node for each user
    who passed it on.
    """
    posts = _posts_begun(tables(), -math.inf if start is None else start, math.inf if end is None else end)
    graph = nx.DiGraph()
    for table in tables():
        chosen = table.filter(np.isin(table["post"].to_numpy(), posts))
        if len(graph) + len(chosen) > MOST_NODES:
            raise InputError(
                f"These cascades have more than {MOST_NODES:,} nodes. Choose some of them with start and end."
            )
        for reshare in chosen.to_pylist():
            _add(graph, reshare)
    return graph


def _posts_begun(tables: Iterable[Any], start: float, end: float) -> Ints:
    earlier = set[int]()
    begun = set[int]()
    for table in tables:
        posts = table["post"].to_numpy()
        times = table["time"].to_numpy()
        earlier.update(posts[times <= start].tolist())
        begun.update(posts[(times > start) & (times <= end)].tolist())
    return np.array(sorted(begun - earlier), np.int64)


def _add(graph: Any, reshare: State) -> None:
    root = f"post:{reshare['post']}"
    of_post = {name: reshare[name] for name in ("post", "author")}
    graph.add_node(root, kind="post", depth=0, **of_post)
    node = f"{root}/user:{reshare['user']}"
    graph.add_node(
        node, kind="reshare", **of_post, **{name: reshare[name] for name in ("user", "depth", "time")}
    )
    graph.add_edge(root if reshare["sender"] is None else f"{root}/user:{reshare['sender']}", node)
