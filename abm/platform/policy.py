"""The policy in force, as the arrays that its kernels read. kernels/feed/chances.py states what it is."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from abm.agents.behaviour import Behaviour
from abm.arrays import Bools, Floats, Ints, Records
from abm.kernels import layout
from abm.kernels.feed.chances import fill_probabilities, fill_showable
from abm.kernels.feed.reservations import reserve_slots
from abm.kernels.feed.seen import fill_popularity, remember_visits
from abm.kernels.feed.top_lists import track_creators, update_top_lists
from abm.kernels.feed.utilities import fill_candidates
from abm.kernels.feed.weight_table import may_need_a_table
from abm.kernels.layout import (
    NO_CREATOR,
    NO_ITEM,
    ORACLE,
    UNDECIDED,
    Feed,
    Ranking,
    Scratch,
    policies_of,
)
from abm.kernels.numeric.affinity import affinity_rows
from abm.kernels.numeric.draws import RESERVATION
from abm.kernels.numeric.simd import LANES
from abm.kernels.numeric.vectors import aligned_zeros, in_blocks, padded
from abm.kernels.visits.fused_rounds import choose_by_scores, choose_creators
from abm.kernels.visits.slate_rounds import draw_slates, show_reserved_or_followed
from abm.platform.additions import Additions
from abm.platform.learning import Learning
from abm.platform.policy_table import PolicyTable, bonus_lines, policy_table
from abm.platform.rerankers import Candidates, Rerankers
from abm.platform.top_list_upkeep import TopListCache
from abm.state.context import Context
from abm.state.log import Responses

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
        self._items = context.items
        self._behaviour = behaviour
        self._learning = learning
        self._threads = threads
        self._offsets = context.creators.column(-np.inf, float)
        self._offered = _NO_ROWS
        self._top_lists = TopListCache(context)
        self._version = 0, 0
        self.additions = Additions(context)
        self.rerankers = Rerankers(context.users)
        behaviour.use_contacts(self.additions)

    @property
    def available(self) -> Ints:
        """The rows of the items that can be shown."""
        if self._items.are_posts:
            return np.flatnonzero(np.isfinite(self.feed.offsets))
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
        for cached in ("_feed", "_table"):
            vars(self).pop(cached, None)
        self._follow_the_crowd()

    def _follow_the_crowd(self) -> None:
        context = self._context
        consumption = context.consumption
        hides = not all(self._users.values_of("policy.repeats"))
        if hides and not consumption.is_tracked and context.clock.now > 0:
            context.notes.warn(
                f"policy.repeats was turned off at time {context.clock.now:g}, and what users consumed "
                "before then is not known. To keep it from the start, set record.items."
            )
        if hides or consumption.is_tracked or self._items.are_posts:
            consumption.track()
        if consumption.is_tracked or self._users.anybody_has("policy.popularity"):
            context.log.readers["crowd"] = self._take_in
        else:
            context.log.readers.pop("crowd", None)

    def _take_in(self, responses: Responses) -> None:
        """Keep what users have consumed, and the items' popularity, up to date."""
        consumption = self._context.consumption
        visits = responses.visits
        while consumption.is_tracked and len(visits) and not responses.remembered:
            visits = visits[remember_visits(self.feed, visits, self.scratch[0]) :]
            if len(visits):
                consumption.grow()
        self.show_likes()

    def show_likes(self) -> None:
        """Bring the items' popularity up to date with their likes."""
        feed = self.feed
        if feed.shows_likes:
            fill_popularity(feed.items, feed.bonuses[0])
            feed.bonus_peaks[0] = feed.bonuses[0].max(initial=0)

    def make_room_for_consumption(self) -> None:
        self._context.consumption.grow()

    def showable(self, users: Ints) -> Bools:
        """(users, items): whether each user may be shown each item."""
        showable = np.empty((len(users), len(self._items)), bool)
        fill_showable(self.feed, users, self.scratch[0], showable)
        return showable

    def scores(self, users: Ints) -> Floats:
        """(users, n): the stock scores, which are usually the inner products of the platform's vectors."""
        feed = self.feed
        count = len(self._items)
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
        rows = np.full(shape, NO_ITEM)
        utilities = np.full(shape, -np.inf)
        fill_candidates(feed, users, ranking, self.scratch[0], rows, utilities, best)
        values = np.full((len(users), len(self._items) + 1), -np.inf)  # the last column takes the −1s
        authors = np.append(self._items.authors, NO_CREATOR)[rows] if self._items.are_posts else rows
        np.put_along_axis(
            values, rows, self.rerankers.apply(Candidates(platform, users, authors, utilities, rows)), 1
        )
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
                show_reserved_or_followed(feed, visits, scratch)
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
        chances = np.zeros((len(users), len(feed.mask)))
        rehearsals = slates if self.estimated else 1
        held = np.zeros_like(chances) if rehearsals > 1 else None
        for number in range(rehearsals):
            if self.estimated:
                visits = self._behaviour.visits_of(users, rehearsal=number)
                visits["creator"][:: feed.width] = UNDECIDED
                self.draw(visits, ranking)
                if held is not None:
                    filled = np.flatnonzero(visits["creator"] >= 0)
                    held[
                        filled // feed.width,
                        np.searchsorted(feed.pool, visits["item"][filled].astype(np.int64) - feed.shift),
                    ] += 1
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
        tastes = np.zeros((_USERS_COMPARED // LANES, feed.tastes.shape[1], LANES))
        room = np.empty(_USERS_COMPARED), tastes, np.zeros(0, layout.VISIT_RECORD), self.scratch[0]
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
        version = self.additions.version, self._items.version
        if self._version != version:
            vars(self).pop("_feed", None)
            if self._version[0] != version[0]:
                vars(self).pop("_table", None)
            self._version = version
        feed = self._feed
        if feed.embeddings is not self._learning.embeddings():  # after a retraining
            del self._feed
        elif feed.seen is not self._context.consumption.arrays:
            self._feed = feed._replace(seen=self._context.consumption.arrays)
        return self._feed

    @property
    def scratch(self) -> list[Scratch]:
        """One for each thread."""
        feed = self.feed
        width = max(feed.styles.shape[1], feed.embeddings.users.shape[2])
        size = len(feed.mask), width, 1 << len(feed.items).bit_length(), feed.width
        if vars(self).get("_scratch_size") != size:
            self._scratch_size = size
            self._scratch = [Scratch.of(*size) for _ in range(self._threads)]
        return self._scratch

    @cached_property
    def _table(self) -> PolicyTable:
        return policy_table(self._context, self._learning, self.additions)

    @cached_property
    def _feed(self) -> Feed:
        agents = self._behaviour.arrays
        items = self._items
        offsets = items.of_authors(self._offsets.values)
        pooled = offsets[items.pool]
        available = np.isfinite(pooled)
        mask = aligned_zeros((padded(len(pooled)),), np.float32)
        mask[:] = -np.inf
        mask[: len(available)][available] = 0
        added = self.additions
        policies = self._table.policies
        bonuses = bonus_lines(self._context, self._table, added)
        embeddings = self._learning.embeddings()
        width = self._behaviour.width
        self._bypassed = bool(len(added.reserved) or policies["followed_share"].any())
        is_plain = (
            (policies["slate"] == 1) & policies["repeats"] & ~policies["has_bonus"] & ~policies["by_likes"]
        )
        # Only the sampler of slates has one.
        is_plain &= ~may_need_a_table(policies, len(pooled), items.are_posts)
        self._single_slot = bool(is_plain.all()) and not items.are_posts
        # At β = 0 every candidate has the same chance in every slot.
        self._all_alike = width > 1 and not (
            self._bypassed
            or added.promotions
            or any(policies[name].any() for name in ("beta", "uniform_traffic", "friend_share"))
        )
        return Feed(
            tastes=agents.tastes,
            styles=items.coordinates,
            users=agents.users,
            user_pool=agents.user_pool,
            pool=items.pool,
            blocks=items.blocks[0],
            single_blocks=items.blocks[1],
            recent=agents.recent,
            policies=policies,
            embeddings=embeddings,
            offsets=offsets,
            mask=mask,
            boosted=bool(pooled[available].any()),
            available=int(np.count_nonzero(available)),
            largest_offset=float(pooled.max(initial=-np.inf)),
            owed=self._owed_per_slot(policies),
            ties=added.ties.values,
            friends=added.friends,
            creators=agents.creators,
            width=width,
            top=self._top_lists.arrays(policies, mask, embeddings),
            has_posts=items.are_posts,
            shift=items.shift,
            items=items.records,
            newest=items.newest,
            seen=self._context.consumption.arrays,
            follows=added.follows,
            inbox_starts=added.inbox_starts,
            inbox=added.inbox,
            shows_likes=self._table.popularity,
            bonuses=bonuses,
            bonus_peaks=bonuses.max(1, initial=0),
            bonus_weights=self._table.weights,
            reserved=added.reserved,
            reserved_at=added.reserved_at,
        )

    def _owed_per_slot(self, policies: Records) -> Floats:
        """What a creator is owed is split evenly among its items."""
        items = self._items
        if not (self.additions.promotions and len(items.pool)):
            return np.zeros(max(1, len(items.pool)))
        owed = np.zeros(len(self._creators))
        for rows, impressions in self.additions.promotions.values():
            shown = np.isfinite(self._offsets.values[rows])
            np.add.at(owed, rows[shown], impressions[shown])
        if items.are_posts:
            owed /= np.maximum(1, np.bincount(items.authors, minlength=len(owed)))
        owed = items.of_authors(owed)[items.pool]
        users = self._users
        activity = users.records["activity"][users.pool]
        slate = policies["slate"][users.records["rule"][users.pool]]
        return np.asarray(np.cumsum(owed) / max(1.0, float((activity * slate).sum())))


def _settle_the_certain(chances: Floats, shares: Floats) -> None:
    """`shares` says how many of the drawn slates held each creator. The others divide the remaining slots."""
    for row in np.flatnonzero((shares == 1).any(1)):
        is_certain = shares[row] == 1
        estimated = chances[row, ~is_certain].sum()
        if estimated:
            chances[row] *= shares[row, ~is_certain].sum() / estimated
        chances[row, is_certain] = 1
