"""Who is friends with whom. `pairs` is (ties, 2): users' rows, the lower first, each tie once."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from abm.arrays import Ints, State
from abm.errors import InputError
from abm.kernels.draws import TIE
from abm.kernels.vectors import with_room

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation


class Friends:
    def __init__(self, simulation: "Simulation") -> None:
        self._simulation, self._users = simulation, simulation.users
        self._settings = simulation.scenario.friends
        self.pairs: Ints = np.zeros((0, 2), np.int64)
        self._known = self._present = self._degree = 0
        """The users' rows and those present as of the last refresh, and the mean degree at time 0."""
        self.ties, self.friends = np.zeros((1, 2), np.int64), np.zeros(0, np.int64)
        self._linked: Ints = np.zeros(0, np.int64)

    def start(self) -> None:
        if self._settings.wanted:
            self.pairs, self._known = _tidy(self._first_pairs()), len(self._users)
            self._degree = round(2 * len(self.pairs) / self._known)

    def refresh(self) -> None:
        """A newcomer befriends as many as a founder had on average, and who leaves takes their ties along."""
        users = self._users
        if not self._settings.wanted or (self._known, self._present) == (len(users), len(users.present)):
            return
        new = self._drawn(np.arange(self._known, len(users)), self._degree)
        # Two who arrive together would otherwise have two chances to meet.
        pairs = np.concatenate([self.pairs, _tidy(new[new[:, 1] < new[:, 0]])])
        self.pairs = pairs[users.records["present"][pairs].all(1)]
        self._known, self._present = len(users), len(users.present)
        self._index()

    def of(self, user: int) -> Ints:
        return self.friends[slice(*self.ties[user])] if len(self.pairs) else self.friends

    def graph(self) -> Any:
        users, graph = self._users, nx.Graph()
        for row in users.present.tolist():
            graph.add_node(users.id_of(row), **({"group": users.group_of(row)} if users.group_names else {}))
        graph.add_edges_from((users.id_of(one), users.id_of(other)) for one, other in self.pairs.tolist())
        return graph

    def state(self) -> State:
        return {name: getattr(self, name) for name in ("pairs", "_known", "_present", "_degree")}

    def restore(self, state: State) -> None:
        vars(self).update(state)
        self._index()

    def _index(self) -> None:
        """`World.ties` and `World.friends`."""
        ends = np.sort(np.concatenate([self.pairs @ [1 << 32, 1], self.pairs @ [1, 1 << 32]]))
        self.ties, self.friends = with_room(self.ties, self._known), ends & (2**32 - 1)
        self.ties[self._linked] = 0
        self._linked = self._users.present if self._known else self._linked
        self.ties[self._linked] = np.searchsorted(ends >> 32, self._linked[:, None] + [0, 1])

    def _first_pairs(self) -> Any:
        simulation, settings, count = self._simulation, self._settings, len(self._users)
        if settings.file:
            return self._between_known(simulation.inputs.ties, "friends.file")
        if callable(settings.network):
            if not isinstance(graph := settings.network(simulation.model), nx.Graph):
                raise InputError(f"friends.network must return a networkx graph, not {graph!r}.")
            return self._between_known(graph.edges(), "friends.network")
        if settings.network == "blocks":
            if len(np.unique(self._users.records["group"])) < 2:
                raise InputError('friends.network = "blocks" needs users in two or more users.groups.')
            return self._drawn(np.arange(count), settings.degree // 2)
        seed = simulation.luck.seed(TIE, 0, slot=1)
        if settings.degree >= count:
            return list(nx.complete_graph(count).edges)
        if settings.network == "small_world":
            return list(nx.watts_strogatz_graph(count, settings.degree, settings.rewiring, seed).edges)
        return list(nx.barabasi_albert_graph(count, settings.degree // 2, seed).edges)

    def _between_known(self, ties: Iterable[Any], key: str) -> list[tuple[int, int]]:
        known, ties = self._users.rows_by_id, [(str(one), str(other)) for one, other in ties]
        pairs = [(known[one], known[other]) for one, other in ties if one in known and other in known]
        if ties and not pairs:
            raise InputError(f"{key} ties no two users, whose ids are such as {self._users.id_of(0)!r}.")
        if lost := len(ties) - len(pairs):
            self._simulation.warn(f"{key}: {lost:,} ties to users not on this platform are left out.")
        return pairs

    def _drawn(self, users: Ints, each: int) -> Ints:
        """So many ties from each of these users to a random one present: in `blocks`, mostly of its group."""
        luck, groups = self._simulation.luck, self._users.records["group"]
        sources, turns = users.repeat(each), np.tile(np.arange(1, each + 1), len(users))
        lots, present = luck.uniform(TIE, sources, turns), self._users.present
        if self._settings.network != "blocks":
            return np.stack([sources, present[(lots * len(present)).astype(int)]], 1)
        crossing = luck.uniform(TIE, sources, turns, 1) < self._settings.cross_share
        partners = sources.copy()
        for group in np.unique(groups[users]):
            for crosses in (False, True):
                among = present[(groups[present] != group) == crosses]
                chosen = (groups[sources] == group) & (crossing == crosses)
                if len(among):
                    partners[chosen] = among[(lots[chosen] * len(among)).astype(int)]
        return np.stack([sources, partners], 1)


def _tidy(ties: Any) -> Ints:
    pairs = np.sort(np.asarray(ties, np.int64).reshape(-1, 2))
    codes = np.unique(pairs[pairs[:, 0] != pairs[:, 1]] @ [1 << 32, 1])
    return np.stack([codes >> 32, codes & (2**32 - 1)], 1)
