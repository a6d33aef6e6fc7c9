"""Friends: a network of ties between users, along which likes spread."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import networkx as nx
import numpy as np
from pydantic import field_validator, model_validator

from abm.arrays import Ints, State
from abm.components.contract import Component
from abm.components.declarations import StateVariable
from abm.data.edges import read_edges
from abm.errors import InputError
from abm.kernels.numeric.draws import TIE
from abm.measures.descriptions import SIGNED, Measure
from abm.measures.window import Window, ratio
from abm.settings.base import OFF, Settings
from abm.settings.core import draws_a_sample
from abm.settings.data_keys import NO_COLUMN
from abm.settings.key_declaration import Idle, Key, Not, Sentence
from abm.settings.scope import AIMED

_BYTES_PER_TIE = 500  # in networkx
_BYTES_PER_PAIR = 100


class FriendSettings(Settings):
    """Ties between users, along which likes spread."""

    network: Literal["small_world", "scale_free", "blocks", "complete"] | Callable[[Any], Any] | None = Key(
        None,
        frozen=True,
        method=[
            Sentence("Users have {.degree} friends on average in a {} network", Not((None, "complete"))),
            Sentence("All users are friends", "complete"),
        ],
    )
    """Watts and Strogatz's ring, Barabási and Albert's hubs, ties mostly within each of `users.groups`, or
    all with all. From Python, a function from the model to a networkx graph whose nodes are users' ids."""
    file: Path | None = Key(
        None,
        frozen=True,
        method="Friendships come from {}",
    )
    """An edge list, adjacency lists or a matrix, in place of `network`. Ties hold both ways."""
    format: Literal["edges", "adjacency", "matrix"] | None = Key(None, frozen=True, idle={".file": None})
    """Whether a line of `file` is one tie, a user and all their friends, or a row of a matrix. By default,
    the first lines decide."""
    columns: tuple[str, ...] | None = Key(None, frozen=True, idle={".file": None})
    """An edge list's two ends and then, optionally, its weight or sign, by name or by number from 1. Only
    ties with a weight above 0 are friendships. By default, the header decides."""
    degree: int = Key(
        6,
        ge=2,
        le=10_000,
        frozen=True,
        idle=[Idle({".network": None, ".file": None}), Idle({".network": "complete"})],
    )
    """The mean number of friends in a generated network. It is even."""
    rewiring: float = Key(0.1, ge=0, le=1, frozen=True, idle={".network": Not("small_world")})
    """For `small_world`: the share of ties that lead to anybody instead of a neighbour on the ring."""
    cross_share: float = Key(
        0.1,
        ge=0,
        le=1,
        frozen=True,
        words="the share of friendships across groups",
        method=Sentence("A share of {} of the friendships joins two groups", ..., {".network": "blocks"}),
        idle={".network": Not("blocks")},
    )
    """For `blocks`: the share of ties that join two groups."""
    share: float = Key(
        0.2,
        ge=0,
        le=1,
        json_schema_extra=AIMED,
        words="the share of visits that friends decide",
        method=[
            Sentence(
                f"A share of {{}} of the slots shows {what}",
                given={name: Not(None), "creators.post_rate": post_rate},
            )
            for name in (".network", ".file")
            for what, post_rate in (("what a friend last liked", None), ("what friends passed on", Not(None)))
        ],
        idle={".network": None, ".file": None},
    )
    """The chance that a slot shows what a friend last liked or, with posts, what friends passed on."""
    influence: float = Key(
        0,
        ge=0,
        le=1,
        json_schema_extra=AIMED,
        words="the chance of meeting a friend in a visit",
        says={...: "a visit also meets a friend with the chance {}", 0: "users do not meet their friends"},
        method=Sentence(
            "With the chance {} a visit also meets one random friend, whose position pulls the user as a "
            "creator's would",
            source="Deffuant et al.",
        ),
        idle=[Idle({".network": None, ".file": None}), Idle({"users.rate": 0})],
    )
    """The chance that a visit also meets one random friend, who pulls the user by the user's own rule."""

    @property
    def wanted(self) -> bool:
        return self.network is not None or self.file is not None

    @field_validator("columns", mode="before")
    @classmethod
    def _read_list(cls, value: Any) -> Any:
        return list(map(str.strip, value.split(","))) if isinstance(value, str) and value != OFF else value

    @field_validator("columns")
    @classmethod
    def _names_two_ends(cls, columns: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if columns is not None and not (2 <= len(columns) <= 3 and NO_COLUMN not in columns[:2]):
            raise ValueError("should list the columns of a tie's two ends, then optionally of its weight")
        return columns

    @field_validator("degree")
    @classmethod
    def _is_even(cls, degree: int) -> int:
        if degree % 2:
            raise ValueError("should be even, since each user makes half so many ties")
        return degree

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.network is not None and self.file is not None:
            raise InputError("give either `network` or `file`.")
        if self.columns and self.format in ("adjacency", "matrix"):
            raise InputError("only an edge list has `columns`.")
        return self


class Friends(Component):
    """A tie is a pair of users' rows, the lower first."""

    name = "friends"
    settings: FriendSettings
    measures: ClassVar[Mapping[str, Measure]] = {
        "friend_similarity": Measure(
            "Friends' similarity", "How alike two friends' tastes are, from −1 to 1", range=SIGNED
        ),
        "user_similarity": Measure(
            "Users' similarity", "How alike any two users' tastes are, from −1 to 1", range=SIGNED
        ),
    }
    known_rows = StateVariable("known_rows", 0)
    known_present = StateVariable("known_present", 0)
    founders_degree = StateVariable("founders_degree", 0)

    @classmethod
    def check(cls, scenario: Any) -> None:
        if scenario.friends.file and draws_a_sample(scenario):
            raise InputError(
                "friends.file ties the people of users.positions, and users.count draws others in each "
                "run. Leave users.count out, or choose a friends.network."
            )

    @classmethod
    def read_files(cls, scenario: Any) -> State:
        if not scenario.friends.file:
            return {}
        edges = read_edges(
            scenario.friends.file,
            format=scenario.friends.format,
            columns=scenario.friends.columns,
            **scenario.data.model_dump(include={"encoding", "multiline_fields"}),
        )
        return {"ties": edges.pairs, "notes": edges.notes}

    @classmethod
    def memory(cls, scenario: Any, users: int, creators: int) -> dict[str, float]:
        if scenario.friends.network == "complete":
            return {"users.count, since all users are friends": users**2 / 2 * _BYTES_PER_PAIR}
        ties = users * min(users, scenario.friends.degree) / 2 if scenario.friends.network else 0
        return {"friends.degree": ties * _BYTES_PER_TIE}

    def start(self) -> None:
        if self.settings.wanted:
            self._keep(_tidy(self._first_pairs()))
            self.founders_degree = round(2 * len(self.ties) / len(self.users))

    def refresh(self) -> None:
        """A newcomer befriends as many as a founder had on average, and who leaves takes their ties along."""
        users = self.users
        if self.settings.wanted and (self.known_rows, self.known_present) != (len(users), len(users.present)):
            newcomers = np.arange(self.known_rows, len(users))
            if self.settings.network == "complete":
                new = np.stack(
                    [newcomers.repeat(len(users.present)), np.tile(users.present, len(newcomers))], 1
                )
            else:
                new = self._drawn(newcomers, self.founders_degree)
            # Two who arrive together would otherwise have two chances to meet.
            pairs = np.concatenate([self.ties, _tidy(new[new[:, 1] < new[:, 0]])])
            self._keep(pairs[users.is_present[pairs].all(1)])

    def measure(self, window: Window) -> dict[str, float]:
        if not self.settings.wanted:
            return {}
        space = self.users.space
        tastes = self.users.vectors
        count = len(window.sampled_users)
        pairs = self.ties[np.isin(self.ties[:, 0], window.sampled_users)]
        of_friends = space.paired_affinities(tastes[pairs[:, 0]], tastes[pairs[:, 1]]).sum()
        if space.is_flat:
            of_all = space.affinities(window.tastes, window.tastes).sum()
        else:
            of_all = (window.tastes.sum(0) ** 2).sum()
        return {
            "friend_similarity": ratio(of_friends, len(pairs)),
            "user_similarity": ratio(of_all - count, count * (count - 1)),
        }

    def _keep(self, pairs: Ints) -> None:
        self.connect(pairs, share="friends.share")
        self.known_rows, self.known_present = len(self.users), len(self.users.present)

    def _first_pairs(self) -> Any:
        settings, count = self.settings, len(self.users)
        if settings.file:
            return self._between_known(self.files["ties"], "friends.file")
        if callable(settings.network):
            graph = self.call(settings.network)
            if not isinstance(graph, nx.Graph):
                raise InputError(f"friends.network must return a networkx graph, not {graph!r}.")
            return self._between_known(graph.edges(), "friends.network")
        if settings.network == "blocks":
            if len(np.unique(self.users.groups)) < 2:
                raise InputError('friends.network = "blocks" needs users in two or more users.groups.')
            return self._drawn(np.arange(count), settings.degree // 2)
        seed = self.random.seed(TIE, 0, slot=1)
        if settings.network == "complete" or settings.degree >= count:
            return np.stack(np.triu_indices(count, 1), 1)
        if settings.network == "small_world":
            return list(nx.watts_strogatz_graph(count, settings.degree, settings.rewiring, seed).edges)
        return list(nx.barabasi_albert_graph(count, settings.degree // 2, seed).edges)

    def _between_known(self, ties: Iterable[Any], key: str) -> list[tuple[int, int]]:
        known, ties = self.users.rows_by_id, [(str(one), str(other)) for one, other in ties]
        pairs = [(known[one], known[other]) for one, other in ties if one in known and other in known]
        if ties and not pairs:
            raise InputError(f"{key} ties no two users, whose ids are such as {self.users.id_of(0)!r}.")
        if lost := len(ties) - len(pairs):
            self.warn(f"{key}: {lost:,} ties to users not on this platform are left out.")
        return pairs

    def _drawn(self, users: Ints, each: int) -> Ints:
        """So many ties from each of these users to a random one present: in `blocks`, mostly of its group."""
        groups = self.users.groups
        sources, turns = users.repeat(each), np.tile(np.arange(1, each + 1), len(users))
        draws, present = self.random.uniform(TIE, sources, turns), self.users.present
        if self.settings.network != "blocks":
            return np.stack([sources, present[(draws * len(present)).astype(int)]], 1)
        crossing = self.random.uniform(TIE, sources, turns, 1) < self.settings.cross_share
        partners = sources.copy()
        for group in np.unique(groups[users]):
            for crosses in (False, True):
                among = present[(groups[present] != group) == crosses]
                chosen = (groups[sources] == group) & (crossing == crosses)
                if len(among):
                    partners[chosen] = among[(draws[chosen] * len(among)).astype(int)]
        return np.stack([sources, partners], 1)


def _tidy(ties: Any) -> Ints:
    pairs = np.sort(np.asarray(ties, np.int64).reshape(-1, 2))
    codes = np.unique(pairs[pairs[:, 0] != pairs[:, 1]] @ [1 << 32, 1])
    return np.stack([codes >> 32, codes & (2**32 - 1)], 1)
