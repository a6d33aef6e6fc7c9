"""The policy in force, as the arrays that its kernels read. kernels/policy.py states what it is."""

from functools import cached_property

import numpy as np

from abm.agents.behaviour import Behaviour
from abm.arrays import Floats, Ints, Records, State
from abm.engine.context import Context
from abm.errors import InputError
from abm.kernels.layout import BEST, NOTHING, ORACLE, POLICY_RULE, UNIFORM, Feed, Scratch
from abm.kernels.policy import fill_probabilities
from abm.kernels.rounds import choose_by_scores, choose_creators
from abm.kernels.vectors import aligned_zeros, in_blocks, padded, score_rows
from abm.platform.learning import Learning

_FALLBACKS = {"uniform": UNIFORM, "best": BEST, "nothing": NOTHING}
_STOCK_SCORES = np.zeros((0, 0))
_NO_ROWS: Ints = np.zeros(0, np.int64)


class Policy:
    def __init__(self, context: Context, behaviour: Behaviour, learning: Learning, threads: int) -> None:
        self._users, self._creators = context.users, context.creators
        self._behaviour, self._learning, self._threads = behaviour, learning, threads
        self._offsets = context.creators.column(-np.inf, float)
        self._offered = _NO_ROWS
        self._promotions: dict[str, tuple[Ints, Floats]] = {}
        self.pairs: Ints = np.zeros((0, 2), np.int64)
        """(ties, 2): the rows of users who see each other's likes."""
        self._network: list[str] = []
        """The component that set the ties, and the key that gives their share of the visits."""
        self._ties, self._friends, self._tied = context.users.column(0, np.int64, (2,)), _NO_ROWS, _NO_ROWS

    @property
    def available(self) -> Ints:
        """The rows of the creators who can be shown."""
        return self._offered.compress(np.isfinite(self._offsets.values[self._offered]))

    def promote(self, owner: str, rows: Ints, impressions: Floats) -> None:
        if len(rows) or owner in self._promotions:
            self._promotions[owner] = rows, impressions
            self._promotions = {name: owed for name, owed in sorted(self._promotions.items()) if len(owed[0])}
            vars(self).pop("_feed", None)

    def connect(self, owner: str, pairs: Ints, share: str) -> None:
        if self._network and self._network[0] != owner:
            raise InputError(f"{owner} and {self._network[0]} both tie users together. Use one of the two.")
        self._network, self.pairs = [owner, share], pairs
        ends = np.sort(np.concatenate([pairs @ [1 << 32, 1], pairs @ [1, 1 << 32]]))
        self._ties.values[self._tied] = 0
        self._friends, self._tied = ends & (2**32 - 1), self._users.present
        self._ties.values[self._tied] = np.searchsorted(ends >> 32, self._tied[:, None] + [0, 1])
        vars(self).pop("_feed", None)

    def friends_of(self, user: int) -> Ints:
        return self._friends[slice(*self._ties.values[user])]

    def refresh(self) -> None:
        """Take in new settings, arrivals and departures."""
        creators, offsets = self._creators, self._offsets.values
        offsets[self._offered], self._offered = -np.inf, creators.present
        offsets[self._offered] = np.where(
            creators.setting("creators.banned"), -np.inf, creators.setting("creators.boost")
        )
        vars(self).pop("_feed", None)

    def scores(self, users: Ints) -> Floats:
        """(users, n): the stock scores, which are the inner products of the platform's vectors."""
        feed, count = self.feed, len(self._creators)
        sources = feed.rules["source"][feed.users["rule"][users]]
        scores = np.empty((len(users), padded(count)))
        for source in np.unique(sources).tolist():
            tastes, styles, blocks = feed.tastes, feed.styles, feed.blocks
            if source != ORACLE:
                tastes, styles, blocks = (array[source] for array in feed.embeddings[:3])
            part = np.empty((np.count_nonzero(sources == source), padded(count)))
            score_rows(
                tastes[users[sources == source]],
                blocks if len(feed.pool) == count else in_blocks(styles[:count]),
                part,
            )
            scores[sources == source] = part
        return scores[:, :count]

    def draw(self, visits: Records, scores: Floats | None) -> None:
        """Choose each visit's creator, from the stock scores or from these."""
        if scores is None:
            choose_creators(self.feed, visits, self.scratch[0])
        else:
            choose_by_scores(self.feed, visits, scores, self.scratch[0])

    def probabilities(self, users: Ints, scores: Floats | None) -> Floats:
        """(users, padded pool): the chance of each creator, by place."""
        chances = np.zeros((len(users), len(self.feed.mask)))
        fill_probabilities(
            self.feed, users, _STOCK_SCORES if scores is None else scores, self.scratch[0], chances
        )
        return chances

    @property
    def feed(self) -> Feed:
        if self._feed.embeddings is not self._learning.embeddings():  # after a retraining
            del self._feed
        return self._feed

    @property
    def scratch(self) -> list[Scratch]:
        """One for each thread."""
        feed = self.feed
        size = len(feed.mask), max(feed.styles.shape[1], feed.embeddings.users.shape[2])
        if vars(self).get("_scratch_size") != size:
            self._scratch_size, self._scratch = size, [Scratch.of(*size) for _ in range(self._threads)]
        return self._scratch

    def state(self) -> State:
        return {"promotions": self._promotions, "ties": self.pairs, "network": self._network}

    def restore(self, state: State) -> None:
        self._promotions = state["promotions"]
        if state["network"]:
            self.connect(state["network"][0], state["ties"], state["network"][1])

    @cached_property
    def _feed(self) -> Feed:
        agents, offsets = self._behaviour.arrays, self._offsets.values[self._creators.pool]
        available, mask = np.isfinite(offsets), aligned_zeros((padded(len(offsets)),), np.float32)
        mask[:] = -np.inf
        mask[: len(available)][available] = 0
        return Feed(
            *(agents.tastes, agents.styles, agents.users, agents.user_pool, agents.creator_pool),
            *(agents.blocks, agents.single_blocks, agents.recent),
            rules=self._rules(),
            embeddings=self._learning.embeddings(),
            offsets=self._offsets.values,
            mask=mask,
            boosted=bool(offsets[available].any()),
            available=int(np.count_nonzero(available)),
            largest_offset=float(offsets.max(initial=-np.inf)),
            owed=self._owed_per_visit(),
            ties=self._ties.values,
            friends=self._friends,
        )

    def _rules(self) -> Records:
        value = self._users.per_rule
        rules = np.zeros(len(sources := value(self._learning.source)), POLICY_RULE)
        rules["source"], rules["fallback"] = sources, value(lambda each: _FALLBACKS[each.policy.fallback])
        for name in ("beta", "diversity", "diversity_memory", "uniform_traffic", "cold_start_share"):
            rules[name] = value(f"policy.{name}")
        rules["top_k"] = np.fmin(value("policy.top_k"), 2**62)
        # The score of an opposite camp can round to just under −1, so that threshold counts as none.
        rules["threshold"] = np.where((threshold := value("policy.threshold")) > -1, threshold, -np.inf)
        rules["friend_share"] = value(self._network[1]) if self._network else 0
        return rules

    def _owed_per_visit(self) -> Floats:
        pool = self._creators.pool
        owed = np.zeros(max(1, len(pool)))
        if not self._promotions:
            return owed
        for rows, impressions in self._promotions.values():
            shown = np.isfinite(self._offsets.values[rows])
            np.add.at(owed, pool.searchsorted(rows[shown]), impressions[shown])
        return np.cumsum(owed) / max(1.0, float(self._users.records["activity"][self._users.pool].sum()))
