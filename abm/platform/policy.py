"""The policy in force, as the arrays that its kernels read. kernels/feed/chances.py states what it is."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from abm.agents.behaviour import Behaviour
from abm.arrays import Floats, Ints, Records
from abm.errors import InputError
from abm.kernels import layout
from abm.kernels.feed.chances import fill_probabilities
from abm.kernels.feed.reservations import reserve_slots
from abm.kernels.feed.top_lists import track_creators, update_top_lists
from abm.kernels.feed.utilities import fill_candidates
from abm.kernels.layout import NO_CREATOR, ORACLE, POLICY, UNDECIDED, Feed, Ranking, Scratch, policies_of
from abm.kernels.numeric.affinity import affinity_rows
from abm.kernels.numeric.draws import RESERVATION
from abm.kernels.numeric.simd import LANES
from abm.kernels.numeric.vectors import aligned_zeros, in_blocks, padded
from abm.kernels.visits.fused_rounds import choose_by_scores, choose_creators
from abm.kernels.visits.slate_rounds import draw_slates, show_reserved_or_followed
from abm.platform.additions import Additions
from abm.platform.learning import Learning
from abm.platform.rerankers import Candidates, Rerankers
from abm.platform.top_list_upkeep import TopListCache
from abm.state.context import Context

_FALLBACKS = {"uniform": layout.UNIFORM, "best": layout.BEST, "nothing": layout.NOTHING}
_NO_ROWS: Ints = np.zeros(0, np.int64)
STOCK_RANKING = Ranking(layout.STOCK_SCORES, np.zeros((0, 0)), _NO_ROWS)
_USERS_COMPARED = 128
"""A reserved slot goes to the best of at most so many users, so that its cost does not grow with them."""


def ranking_by(scores: Floats | None) -> Ranking:
    return STOCK_RANKING if scores is None else Ranking(layout.OWN_SCORES, scores, _NO_ROWS)


class Policy:
    def __init__(self, context: Context, behaviour: Behaviour, learning: Learning, threads: int) -> None:
        self._context = context
        self._users = context.users
        self._creators = context.creators
        self._behaviour = behaviour
        self._learning = learning
        self._threads = threads
        self._offsets = context.creators.column(-np.inf, float)
        self._offered = _NO_ROWS
        self._top_lists = TopListCache(context)
        self._version = 0
        self.additions = Additions(context)
        self.rerankers = Rerankers(context.users)
        behaviour.use_contacts(self.additions)

    @property
    def available(self) -> Ints:
        """The rows of the creators who can be shown."""
        return self._offered.compress(np.isfinite(self._offsets.values[self._offered]))

    def refresh(self) -> None:
        """Take in new settings, arrivals and departures."""
        creators = self._creators
        offsets = self._offsets.values
        offsets[self._offered] = -np.inf
        self._offered = creators.present
        offsets[self._offered] = np.where(
            creators.setting("creators.banned"), -np.inf, creators.setting("creators.boost")
        )
        self.additions.make_room()
        vars(self).pop("_feed", None)

    def scores(self, users: Ints) -> Floats:
        """(users, n): the stock scores, which are usually the inner products of the platform's vectors."""
        feed = self.feed
        count = len(self._creators)
        sources = policies_of(feed, users, "source")
        scores = np.empty((len(users), padded(count)))
        for source in np.unique(sources).tolist():
            if source != ORACLE and self._learning.trained[source].by_scores:
                own = sources == source
                scores[own, :count] = self._learning.scaled_scores(source, users[own])
                continue
            tastes = feed.tastes
            styles = feed.styles
            blocks = feed.blocks
            if source != ORACLE:
                tastes, styles, blocks = (array[source] for array in feed.embeddings[:3])
            part = np.empty((np.count_nonzero(sources == source), padded(count)))
            affinity_rows(
                self._context.space.falloff if source == ORACLE else 0.0,
                tastes[users[sources == source]],
                blocks if len(feed.pool) == count else in_blocks(styles[:count]),
                part,
            )
            scores[sources == source] = part
        return scores[:, :count]

    def reranked(self, platform: Any, users: Ints, ranking: Ranking) -> Ranking:
        """The utilities of these users' candidates, after their re-rankers."""
        feed = self.feed
        best = np.full(len(users), NO_CREATOR)
        shape = len(users), max(1, min(feed.available, feed.policies["top_k"].max()))
        rows = np.full(shape, NO_CREATOR)
        utilities = np.full(shape, -np.inf)
        fill_candidates(feed, users, ranking, self.scratch[0], rows, utilities, best)
        values = np.full((len(users), len(self._creators) + 1), -np.inf)  # the last column takes the −1s
        np.put_along_axis(values, rows, self.rerankers.apply(Candidates(platform, users, rows, utilities)), 1)
        return Ranking(layout.OWN_UTILITIES, values, best)

    def draw(self, visits: Records, ranking: Ranking) -> None:
        """Fill the slates of these visits."""
        if ranking is STOCK_RANKING:
            self.track_creators()
        self.draw_on_thread(self.feed, self.scratch[0], visits, ranking)

    def track_creators(self) -> None:
        if len(self.feed.top.lists):
            track_creators(self.feed)

    def draw_on_thread(self, feed: Feed, scratch: Scratch, visits: Records, ranking: Ranking) -> None:
        """The part of `draw` that threads can share, after `track_creators`."""
        listed = len(feed.top.lists) > 0 and ranking is STOCK_RANKING
        if listed:
            update_top_lists(feed, visits, scratch)
        if self._single_slot and ranking is STOCK_RANKING:
            if self._bypassed:
                show_reserved_or_followed(feed, visits)
            choose_creators(feed, visits, scratch, listed)
        elif self._single_slot and ranking.kind == layout.OWN_SCORES and not self._bypassed:
            choose_by_scores(feed, visits, ranking, scratch)
        else:
            draw_slates(feed, visits, ranking, scratch, listed)

    def probabilities(self, users: Ints, ranking: Ranking, slates: int) -> Floats:
        """(users, padded pool): the chance that the next slate holds each creator, by place.

        Where it is `estimated`, it is the mean over so many drawn slates of the sum of their slots' chances.
        That is rough for a creator who is in every slate, who is given 1.
        """
        feed = self.feed
        chances = np.zeros((len(users), len(self.feed.mask)))
        rehearsals = slates if self.estimated else 1
        held = np.zeros_like(chances) if rehearsals > 1 else None
        for number in range(rehearsals):
            if self.estimated:
                visits = self._behaviour.visits_of(users, rehearsal=number)
                visits["creator"][:: feed.width] = UNDECIDED
                self.draw(visits, ranking)
                if held is not None:
                    filled = np.flatnonzero(visits["creator"] >= 0)
                    held[filled // feed.width, np.searchsorted(feed.pool, visits["creator"][filled])] += 1
            else:  # an empty slate ends at its top slot
                visits = np.zeros(len(users) * feed.width, layout.VISIT_RECORD)
                visits["user"][:: feed.width] = users
                visits["creator"] = NO_CREATOR
            fill_probabilities(feed, visits, ranking, self.scratch[0], chances, np.empty(len(visits)))
        if self.estimated:
            chances /= slates
            if held is not None:
                _settle_the_certain(chances, held / slates)
        elif feed.width > 1:
            slate = policies_of(feed, users, "slate")
            chances *= np.minimum(slate, np.count_nonzero(chances, 1))[:, None]
        return chances

    def propensities(self, visits: Records, ranking: Ranking) -> Floats:
        """For each slot of these visits, the chance of its creator given the slots above."""
        found = np.zeros(len(visits))
        unread = np.zeros((1, len(self.feed.mask)))
        fill_probabilities(self.feed, visits, ranking, self.scratch[0], unread, found)
        return found

    def reserve(self, creators: Ints, hosts: Ints, scores: Callable[[Ints], Floats] | None) -> None:
        """Give each entry of `creators` a slot in a host's next slate, in place of earlier reservations.

        Hosts and entries are dealt into blocks, and an entry goes to the host in its block whom it suits
        best.
        """
        self.additions.clear_reservations(self.feed.width if len(hosts) else 0)
        blocks = -(-len(hosts) // _USERS_COMPARED)
        feed = self.feed
        room = np.empty(_USERS_COMPARED), np.zeros((_USERS_COMPARED // LANES, feed.tastes.shape[1], LANES))
        first = int(self._context.streams.uniform(RESERVATION, 0, int(self._context.clock.now))[0] * blocks)
        if scores is None:
            reserve_slots(feed, hosts, creators, blocks, first, STOCK_RANKING, *room)
            return
        for number in range(min(blocks, len(creators))):
            own = hosts[(first + number) % blocks :: blocks].copy()
            reserve_slots(feed, own, creators[number::blocks].copy(), 1, 0, ranking_by(scores(own)), *room)

    @property
    def single_slot(self) -> bool:
        """Whether the samplers for a slate of one can draw this feed by themselves."""
        _ = self.feed  # brings the two flags up to date
        return self._single_slot and not self._bypassed

    @property
    def estimated(self) -> bool:
        """Whether a creator's chance of being in a slate must be estimated from drawn slates."""
        return self.feed.width > 1 and (not self._all_alike or bool(self.rerankers))

    @property
    def feed(self) -> Feed:
        if self._version != self.additions.version:
            vars(self).pop("_feed", None)
        if self._feed.embeddings is not self._learning.embeddings():  # after a retraining
            del self._feed
        return self._feed

    @property
    def scratch(self) -> list[Scratch]:
        """One for each thread."""
        feed = self.feed
        size = len(feed.mask), max(feed.styles.shape[1], feed.embeddings.users.shape[2])
        if vars(self).get("_scratch_size") != size:
            self._scratch_size = size
            self._scratch = [Scratch.of(*size) for _ in range(self._threads)]
        return self._scratch

    @cached_property
    def _feed(self) -> Feed:
        agents = self._behaviour.arrays
        offsets = self._offsets.values[self._creators.pool]
        available = np.isfinite(offsets)
        mask = aligned_zeros((padded(len(offsets)),), np.float32)
        mask[:] = -np.inf
        mask[: len(available)][available] = 0
        added = self.additions
        policies = self._policies()
        bonuses, bonus_weights = self._bonuses(policies)
        embeddings = self._learning.embeddings()
        width = self._behaviour.width
        self._version = added.version
        self._bypassed = bool(len(added.reserved) or policies["followed_share"].any())
        self._single_slot = bool((policies["slate"] == 1).all() and not policies["has_bonus"].any())
        # At β = 0 every candidate has the same chance in every slot.
        self._all_alike = width > 1 and not (
            self._bypassed
            or added.promotions
            or any(policies[name].any() for name in ("beta", "uniform_traffic", "friend_share"))
        )
        return Feed(
            tastes=agents.tastes,
            styles=agents.styles,
            users=agents.users,
            user_pool=agents.user_pool,
            pool=agents.creator_pool,
            blocks=agents.blocks,
            single_blocks=agents.single_blocks,
            recent=agents.recent,
            policies=policies,
            embeddings=embeddings,
            offsets=self._offsets.values,
            mask=mask,
            boosted=bool(offsets[available].any()),
            available=int(np.count_nonzero(available)),
            largest_offset=float(offsets.max(initial=-np.inf)),
            owed=self._owed_per_slot(policies),
            ties=added.ties.values,
            friends=added.friends,
            creators=agents.creators,
            width=width,
            top=self._top_lists.arrays(policies, mask, embeddings),
            follows=added.follows,
            bonuses=bonuses,
            bonus_weights=bonus_weights,
            reserved=added.reserved,
            reserved_at=added.reserved_at,
        )

    def _policies(self) -> Records:
        value = self._users.per_rule
        sources = value(self._learning.source)
        policies = np.zeros(len(sources), POLICY)
        policies["source"] = sources
        policies["falloff"] = np.where(sources == ORACLE, self._context.space.falloff, 0)
        policies["fallback"] = value(lambda each: _FALLBACKS[each.policy.fallback])
        for name in ("beta", "diversity", "diversity_memory", "uniform_traffic", "cold_start_share", "slate"):
            policies[name] = value(f"policy.{name}")
        policies["top_k"] = np.fmin(value("policy.top_k"), 2**62)
        # The score of an opposite camp can round to just under −1, so that threshold counts as none.
        threshold = value("policy.threshold")
        policies["threshold"] = np.where(threshold > -1, threshold, -np.inf)
        for field, (_, key) in self.additions.keys.items():
            if key:
                policies[field] = value(key)
        for owner, key in self.additions.similarity_keys.items():
            policies["similarity_weight"] += self._weights(owner, key)
        return policies

    def _bonuses(self, policies: Records) -> tuple[Floats, Floats]:
        """Feed's `bonuses` and `bonus_weights`. It also fills in the policies' two fields on bonuses."""
        bonuses = self.additions.bonus_table()
        weights = np.zeros((len(bonuses), len(policies)))
        for number, (owner, bonus) in enumerate(self.additions.bonuses.items()):
            weights[number] = self._weights(owner, bonus.key)
            policies["largest_bonus"] += weights[number] * bonuses[number].max(initial=0)
        policies["has_bonus"] = weights.any(0)
        return bonuses, weights

    def _weights(self, owner: str, key: str) -> Floats:
        """A key's value under each policy, or 0 where it is off. The samplers' bounds need it at least 0."""
        weights: Floats = self._users.per_rule(key)
        if weights.min(initial=0) >= 0 and weights.max(initial=0) < np.inf:
            return weights
        weights[np.isnan(weights)] = 0
        wrong = weights[(weights < 0) | (weights == np.inf)]
        if len(wrong):
            raise InputError(
                f"{owner} uses {key} as a weight in the feed, so it must be finite and at least 0, not "
                f"{wrong[0]:g}."
            )
        return weights

    def _owed_per_slot(self, policies: Records) -> Floats:
        pool = self._creators.pool
        owed = np.zeros(max(1, len(pool)))
        if not self.additions.promotions:
            return owed
        for rows, impressions in self.additions.promotions.values():
            shown = np.isfinite(self._offsets.values[rows])
            np.add.at(owed, pool.searchsorted(rows[shown]), impressions[shown])
        users = self._users
        activity = users.records["activity"][users.pool]
        slate = policies["slate"][users.records["rule"][users.pool]]
        return np.cumsum(owed) / max(1.0, float((activity * slate).sum()))


def _settle_the_certain(chances: Floats, shares: Floats) -> None:
    """`shares` says how many of the drawn slates held each creator. The others divide the remaining slots."""
    for row in np.flatnonzero((shares == 1).any(1)):
        is_certain = shares[row] == 1
        estimated = chances[row, ~is_certain].sum()
        if estimated:
            chances[row] *= shares[row, ~is_certain].sum() / estimated
        chances[row, is_certain] = 1
