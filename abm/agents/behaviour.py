"""What users and creators do in a round, for all of them at once."""

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from abm.agents.cache import AgentCache
from abm.agents.drift_tables import drift_rules, is_simple
from abm.agents.given_slates import checked_slates
from abm.agents.members import Audience, Contacts, Creator, User
from abm.agents.own_impacts import OwnImpacts, call_impact
from abm.agents.scripted import ScriptedAgents, pull_of
from abm.agents.start import Admission
from abm.agents.strategies import Gradients, Strategies
from abm.arrays import Floats, Ints, Records, State
from abm.errors import InputError
from abm.kernels.layout import NO_CREATOR, NO_ITEM, NO_VISIT, SCAN, VISIT_RECORD, AgentArrays, Friendships
from abm.kernels.numeric.draws import ESTIMATE, WAIT
from abm.kernels.numeric.vectors import aligned_zeros, padded, with_room
from abm.kernels.visits.fused_continuous import QUEUED
from abm.kernels.visits.fused_rounds import begin_visits, move_creators, move_users, respond_to_all
from abm.kernels.visits.slate_rounds import begin_slates, move_after_slates, respond_to_slates
from abm.settings.core import CoreScenario
from abm.settings.wording import describe
from abm.state.context import Context
from abm.state.log import Responses
from abm.state.population import Population
from abm.state.streams import turn_at

_USERS_IN_A_PART = 4096
_MOST_PARTS = 16


class Behaviour:
    def __init__(
        self, context: Context, users: AgentCache[User], creators: AgentCache[Creator], admission: Admission
    ) -> None:
        self._caches: tuple[AgentCache[Any], ...] = users, creators
        self.users = context.users
        self.creators = context.creators
        self.items = context.items
        self._admission = admission
        self.clock = context.clock
        self._streams = context.streams
        self.warn = context.notes.warn
        self._strategies = Strategies(context)
        self._own_impacts = OwnImpacts(context.notes.warn)
        self._scripted = ScriptedAgents(users, creators, context.clock, context.streams)
        self._recent: Ints = np.zeros((0, 1), np.int32)
        self._pulls: Floats = np.zeros((1, 0, context.space.dimensions))
        self._audiences: Ints = np.zeros((1, 0), np.int64)
        self._consumed_means: Floats = np.zeros(
            (0, context.space.dimensions + (2 if context.space.is_flat else 0))
        )
        for cache in self._caches:
            cache.stock_rules = self

    def use_contacts(self, contacts: Contacts) -> None:
        """Let the agents look up their friends, follows and followers here."""
        self._contacts = contacts
        for cache in self._caches:
            cache.contacts = contacts

    # The steps of a round

    def plan_strategies(self, gradients: Gradients) -> None:
        """Creators who do not simply follow their audience choose their next step."""
        if self.strategic:
            rules = self.creators.records["rule"][self.creators.present]
            self._strategies.plan(self.arrays.creator_rules["strategy"][rules], gradients)

    def active_users(self) -> Ints:
        """The rows of the users who visit in the round that starts now."""
        acting = self.visits_of(self.users.pool)["creator"][:: self.width] != NO_VISIT
        self.users.records["fell_back"][self.users.pool] = False
        return self.users.pool.compress(acting)

    def respond(self, visitors: Ints, slates: Any) -> Responses:
        """Each visitor consumes some of its slate, and likes some of that. Nobody moves yet."""
        visits = self.visits_of(visitors)
        fell_back = self.users.records["fell_back"]
        slots = visits.reshape(-1, self.width)
        shown = checked_slates(slates, visitors, self.width, self.items, self.creators)
        authors = (
            np.append(self.items.records["author"], NO_CREATOR)[shown] if self.items.are_posts else shown
        )
        slots["item"][:, : shown.shape[1]] = shown + self.items.shift
        slots["creator"][:, : shown.shape[1]] = np.where(shown == NO_ITEM, NO_VISIT, authors)
        slots["creator"][:, 0] = authors[:, 0]
        slots["fell_back"][:, 0] = fell_back[visitors] | (shown[:, 0] == NO_ITEM)
        fell_back[visitors] = False
        return self.respond_to(visits)

    def respond_to(self, visits: Records) -> Responses:
        if self.choosing:
            respond_to_slates(self.arrays, visits, self.width)
        else:
            respond_to_all(self.arrays, visits)
        return Responses(visits)

    def drift_users(self, responses: Responses) -> None:
        """Each visitor joins the audience of what it consumed, and then moves."""
        visits = responses.visits
        pool = self.users.pool
        starts = [0, *(visits["user"].searchsorted(pool[first]) for first, _ in self.parts[1:]), len(visits)]
        friendships = self.friendships()
        for part, (first, last) in enumerate(pairwise(starts)):
            self.move_part(part, visits[first:last], friendships, responded=True)

    def friendships(self) -> Friendships:
        """For the round that starts now, in which users meet their friends as they stood before it."""
        tastes = self.arrays.tastes
        if self.meeting and self.clock.whole_times:
            tastes = tastes.copy()
        return Friendships(self._contacts.ties.values, self._contacts.friends, tastes)

    def move_part(self, part: int, visits: Records, friendships: Friendships, *, responded: bool) -> None:
        if self.choosing:
            move_after_slates(self.arrays, friendships, part, visits, self.width, responded)
        else:
            move_users(self.arrays, part, visits, responded)

    def adapt_creators(self) -> None:
        """Each creator who acts in this round moves towards its audience, or takes its planned step."""
        move_creators(self.arrays, int(self.clock.now))

    # Python code of the researcher's own

    def own_rules(self, responses: Responses) -> AbstractContextManager[None]:
        """Ask the agents with Python rules where they go before anybody moves, and move them afterwards."""
        return self._scripted.moving(self.arrays, responses) if self.scripted else nullcontext()

    def update_scripted_creator(self, row: int) -> None:
        self._scripted.update_creator(self.arrays, row)

    def stock_taste(self, user: User, creator: Creator) -> Floats:
        return self._scripted.stock_taste(self.arrays, user, creator)

    def consumed_style(self, user: User, creator: Creator) -> Floats:
        return self.users.space.positions(self._scripted.consumed_style(self.arrays, user, creator).copy())

    def stock_style(self, creator: Creator, audience: Audience) -> Floats:
        return self._scripted.stock_style(self.arrays, creator, audience)

    def check_own_impacts(self) -> None:
        """Raise the error of a compiled impact that failed, and compile again one whose values have
        changed."""
        if not self._own_impacts:
            return
        for cache, rules in zip(
            self._caches, (self.arrays.user_rules, self.arrays.creator_rules), strict=True
        ):
            population = cache.population
            for rule in np.flatnonzero(~np.isnan(rules["failed_at"]))[:1]:
                row = population.present[population.records["rule"][population.present] == rule][0]
                function = getattr(population.settings_of(row), population.side).impact
                affinity = float(rules["failed_at"][rule])
                call_impact(function, affinity)
                raise InputError(f"The compiled impact {describe(function)} gave no number for {affinity!r}.")
        if self._own_impacts.drop_changed():
            self._rules_changed()

    # The kernels' arrays

    def visits_of(self, users: Ints, rehearsal: int | None = None) -> Records:
        """The VISIT_RECORDs of these users now. A `rehearsal`, by its number, has other random streams."""
        visits = np.empty(len(users) * self.width, VISIT_RECORD)
        arrays = self.arrays
        if rehearsal is not None:
            arrays = arrays._replace(key=self._streams.stream(ESTIMATE, 0, rehearsal))
        self.begin(users, visits, arrays)
        return visits

    def begin(self, users: Ints, visits: Records, arrays: AgentArrays) -> None:
        now = self.clock.now
        turn = int(now) if self.clock.whole_times else -1
        if self.width > 1:
            begin_slates(arrays, users, now, turn, visits, self.width)
        else:
            begin_visits(arrays, users, now, turn, visits)

    @cached_property
    def width(self) -> int:
        """The slots of the longest slate."""
        return int(max([1, *self.users.values_of("policy.slate")]))

    @cached_property
    def choosing(self) -> bool:
        """Whether a visit can be more than a user taking one creator, and so needs the slates' kernels."""
        rules = self.arrays.user_rules
        passes_over = self.width > 1 or (rules["choice"] != SCAN).any() or len(self.arrays.attention)
        return bool(passes_over or self.meeting or self.items.are_posts or not rules["returns"].all())

    @cached_property
    def meeting(self) -> bool:
        """Whether some users meet their friends."""
        rules = self.arrays.user_rules
        if rules["scripted"][rules["influence"] > 0].any():
            raise InputError(
                "friends.influence cannot move a user with its own `next_taste`, or with an impact that "
                "cannot be compiled. Let that code read `self.friends`, or turn the key off for those "
                "users."
            )
        return bool(rules["influence"].any())

    @property
    def arrays(self) -> AgentArrays:
        arrays = self._arrays
        if arrays.items is not self.items.records:  # posts have come or gone
            arrays = self._arrays = arrays._replace(**self._item_arrays())
        return arrays

    def _item_arrays(self) -> dict[str, Any]:
        items = self.items
        return {
            "has_posts": items.are_posts,
            "shift": items.shift,
            "items": items.records,
            "item_styles": items.coordinates,
        }

    def _attention(self) -> Floats:
        users = self.users
        if set(users.values_of("users.attention_level")) == {1} and not users.anybody_has(
            "users.attention_spread"
        ):
            return np.zeros(0)
        attention = np.zeros(len(users))
        attention[users.present] = users.attention(users.present)
        return attention

    @cached_property
    def _arrays(self) -> AgentArrays:
        users, creators = self.users, self.creators
        user_rules, creator_rules = map(self._rules, self._caches)
        return AgentArrays(
            key=self._streams.key,
            tastes=users.coordinates,
            styles=creators.coordinates,
            users=users.records,
            creators=creators.records,
            user_pool=users.pool,
            creator_pool=creators.pool,
            blocks=creators.blocks[0],
            single_blocks=creators.blocks[1],
            user_rules=user_rules,
            creator_rules=creator_rules,
            recent=self._recent,
            pulls=self._pulls,
            audiences=self._audiences,
            simple=is_simple(user_rules) and is_simple(creator_rules),
            room=aligned_zeros((len(self._pulls), 2, padded(users.space.dimensions))),
            user_origins=users.origins,
            creator_origins=creators.origins,
            consumed_means=self._consumed_means,
            plans=self._strategies.plans,
            attention=self._attention(),
            **self._item_arrays(),
        )

    @cached_property
    def queue(self) -> Records:
        """For continuous time: a heap of everybody's next action, as fused_continuous.py describes."""
        users, creators = self.users, self.creators
        due = np.concatenate([each.records["due"][each.pool] for each in (users, creators)])
        agents = np.concatenate([users.pool, len(users) + np.arange(len(creators.pool))])
        queue = np.empty(len(due), QUEUED)
        order = np.argsort(due, kind="stable")  # a sorted array is a heap
        queue["agent"], queue["due"] = agents[order], due[order]
        return queue

    @cached_property
    def scripted(self) -> bool:
        """Whether anybody moves by Python code."""
        return bool(self.arrays.user_rules["scripted"].any() or self.arrays.creator_rules["scripted"].any())

    @cached_property
    def strategic(self) -> bool:
        """Whether any creator has another strategy than to follow its audience."""
        return self.creators.anybody_has(lambda each: each.creators.strategy != "follow")

    @property
    def parts(self) -> list[tuple[int, int]]:
        """The places in the users' pool at which each part starts and ends. They never depend on threads."""
        size = len(self.users.pool)
        return cut(size, min(max(1, size // _USERS_IN_A_PART), _MOST_PARTS) if self.clock.whole_times else 1)

    def recent(self, user: int) -> Ints:
        """The rows of the items last shown to a user, latest first. Posts that have expired are left out."""
        width = self._recent.shape[1]
        shown = self._recent[user, (self.users.exposure[user] - 1 - np.arange(width)) % width]
        rows = shown.astype(np.int64) - self.items.shift
        return np.asarray(rows[(rows >= 0) & (rows < len(self.items))])

    def refresh(self) -> None:
        """Take in new settings, arrivals and departures."""
        for population in (self.users, self.creators):
            self._set_activity(population)
        vars(self).pop("strategic", None)
        self._make_room()
        self._make_room_for_rules()
        vars(self).pop("queue", None)
        self._rules_changed()
        if self.users.anybody_has("friends.influence"):
            _ = self.meeting  # a refusal comes now, while the change can still be taken back

    def state(self) -> State:
        m, n = len(self.users), len(self.creators)
        return {
            "recently_shown": self._recent[:m],
            "consumed_means": self._consumed_means[:m],
            "audiences": self._scripted.visitors,
            "pulls": self._pulls[0, :n],
            "audience_sizes": self._audiences[0, :n],
            "strategies": self._strategies.state(),
        }

    def restore(self, state: State) -> None:
        self._recent = state["recently_shown"]
        self._scripted.visitors = state["audiences"]
        self._pulls, self._audiences = state["pulls"][None], state["audience_sizes"][None]
        self._consumed_means = np.reshape(state["consumed_means"], (-1, self._consumed_means.shape[1]))
        self._strategies.restore(state["strategies"])

    def _rules(self, cache: AgentCache[Any]) -> Records:
        def function(settings: CoreScenario) -> Any:
            return getattr(settings, cache.population.side).impact

        def address(settings: CoreScenario) -> int:
            wanted = callable(function(settings)) and not cache.has_own_rule(settings)
            return self._own_impacts.address(function(settings)) if wanted else 0

        def scripted(settings: CoreScenario) -> bool:
            return cache.has_own_rule(settings) or (callable(function(settings)) and not address(settings))

        return drift_rules(cache.population, scripted, address)

    def _rules_changed(self) -> None:
        for cached in ("_arrays", "scripted", "width", "choosing", "meeting"):
            vars(self).pop(cached, None)
        # In continuous time, a creator who is no longer scripted hands its audience to the kernels.
        for row in list(self._scripted.visitors):
            rule = self.arrays.creator_rules[self.creators.records["rule"][row]]
            present = self.creators.records["present"][row]
            if not present or not rule["scripted"]:
                _, tastes, liked = zip(*self._scripted.visitors.pop(row), strict=True)
                if present and rule["function"]:
                    self._pulls[0, row] = pull_of(
                        self._caches[1][row], rule, self.creators.coordinates[row], np.array(tastes), liked
                    )

    def _set_activity(self, population: Population) -> None:
        rows = population.present
        records = population.records
        now = self.clock.now
        activity = population.usual_activity(rows) * records["activity_factor"][rows]
        if self.clock.whole_times:
            records["activity"][rows] = np.minimum(activity, 1.0)
            return
        # A Poisson process has no memory, so an agent whose rate changes simply draws a new wait.
        changed = records["activity"][rows] != activity
        rows, activity = rows[changed], activity[changed]
        waits = -np.log(self._streams.uniform(WAIT, rows, turn_at(now), population.number))
        with np.errstate(divide="ignore", over="ignore"):
            records["activity"][rows] = activity
            records["due"][rows] = now + waits / activity

    def _make_room(self) -> None:
        parts = max(len(self.parts), len(self._pulls))
        rows = len(with_room(self._audiences[0], len(self.creators)))
        self._pulls = _grown(self._pulls, (parts, rows, self._pulls.shape[2]))
        self._audiences = _grown(self._audiences, (parts, rows))
        known = min(len(self.users), len(self._recent))
        old_width = self._recent.shape[1]
        memory = int(self.users.per_rule("policy.diversity_memory").max())
        width = max(16, old_width, 1 << (memory - 1).bit_length())
        if width > old_width:
            wider = np.full((len(self.users), width), -1, np.int32)
            users = np.arange(known)[:, None]
            turns = self.users.exposure[:known, None] - 1 - np.arange(old_width)
            wider[users, turns % width] = self._recent[users, turns % old_width]
            self._recent = wider
        self._recent = with_room(self._recent, len(self.users), -1)

    def _make_room_for_rules(self) -> None:
        """The arrays that only some rules need. Once made, they stay."""
        for population in (self.users, self.creators):
            if population.anybody_has(f"{population.side}.stubbornness") and not len(population.origins):
                starts = self._admission.starting_vectors(population, np.arange(len(population)))
                population.keep_origins(population.space.coordinates(starts))
        if len(self._consumed_means) or self.users.anybody_has("users.boredom"):
            self._consumed_means = with_room(self._consumed_means, len(self.users))
        if self.strategic:
            self._strategies.make_room()


def cut(size: int, parts: int) -> list[tuple[int, int]]:
    """The bounds of so many nearly equal parts of range(size)."""
    return list(pairwise(size * part // parts for part in range(parts + 1)))


def _grown(array: Any, shape: tuple[int, ...]) -> Any:
    if array.shape == shape:
        return array
    grown = aligned_zeros(shape, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown
