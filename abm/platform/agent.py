"""The platform as a Mesa agent."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple, NoReturn, Protocol

import numpy as np

from abm.agents.behaviour import Behaviour
from abm.agents.given_slates import checked_slates
from abm.agents.members import User
from abm.arrays import Bools, Floats, Ints
from abm.errors import InputError
from abm.kernels.layout import NO_ITEM, UNDECIDED, Ranking
from abm.kernels.numeric.simd import LANES
from abm.platform.learning import Learning
from abm.platform.policy import STOCK_RANKING, Policy, ranking_by
from abm.platform.rerankers import as_numbers
from abm.recommenders.recommender import Feedback, Recommender
from abm.state.items import Items
from abm.state.log import Responses
from abm.state.mesa_versions import MesaAgent
from abm.state.population import Population
from abm.state.yielding import yielding_property

_SCORES_IN_A_BLOCK = 1 << 17
_SLATES_DRAWN = 200
_BY_ITEM = ("recommend", "scores", "probabilities")


class PlatformParts(NamedTuple):
    """What a platform keeps when `platform.agent` changes its class."""

    behaviour: Behaviour
    policy: Policy
    learning: Learning


class PlatformsModel(Protocol):
    """What a platform asks of its model."""

    def _platform_parts(self) -> PlatformParts: ...

    def _refresh(self) -> None: ...


def _taking_one_user(method: Callable[[Any, Ints], Any]) -> Callable[[Any, Any], Any]:
    """Let a method that takes an array of rows take one `User` as well, and check what it is given."""

    @functools.wraps(method)
    def checked(platform: "Platform", users: Any) -> Any:
        if isinstance(users, User) and users.model is platform.model:
            return checked(platform, [users.row])[0]
        if np.ndim(users) != 1:
            raise InputError(
                f"Expected a user of this model, such as model.user(0), or an array of rows, not {users!r}."
            )
        if platform._parts.behaviour.clock.in_visits:
            return method(platform, platform.users.checked(users))
        # Somebody is only looking, and that must not shift the random numbers of the run.
        states = platform.rng.bit_generator.state, platform.random.getstate()
        try:
            return method(platform, platform.users.checked(users))
        finally:
            platform.rng.bit_generator.state = states[0]
            platform.random.setstate(states[1])

    return checked


class Platform(MesaAgent):
    model: Any
    ranks_items: ClassVar[bool] = False
    """Set it if your `recommend`, `scores` and `probabilities` go by the rows of `items`. With posts they
    must."""

    def __init__(self, model: PlatformsModel) -> None:
        self._parts = model._platform_parts()
        super().__init__(model, unique_id=0)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in vars(cls).keys() & set(_BY_ITEM):
            setattr(cls, name, _taking_one_user(vars(cls)[name]))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.model, "platform")

    # What a subclass can override. `users` is an array of rows; a caller may pass one `User` instead.

    def recommend(self, users: Any) -> Any:
        """A slate for each user: (users, policy.slate) rows of `items`, with −1 where nothing is shown.

        This one takes the candidates, utilities, re-rankers and draw of the `policy` keys, from `scores`.
        """
        visits = self._parts.behaviour.visits_of(users).reshape(len(users), self._parts.behaviour.width)
        visits["creator"][:, 0] = UNDECIDED
        for block, ranking in _rankings(self, users):
            self._parts.policy.draw(visits[block].ravel(), ranking)
        self.users.records["fell_back"][users] = visits["fell_back"][:, 0]
        rows = visits["item"].astype(np.int64) - self._parts.behaviour.items.shift
        return np.where(visits["creator"] >= 0, rows, NO_ITEM)

    def scores(self, users: Any) -> Any:
        """(users, items): how well each item suits each user. Without posts, the items are the creators.

        These lie in [−1, 1]. An override may use any scale, and −∞ for an item that is no candidate. It must
        change nothing, since the measures call it too.
        """
        return self._parts.policy.scores(users)

    def probabilities(self, users: Any) -> Any:
        """(users, items): the chance that a user's next visit shows each item.

        It is exact for a slate of one. For a longer one it is estimated from 200 drawn slates.
        """
        items = self._parts.behaviour.items
        chances = np.zeros((len(users), len(items)))
        pool = items.pool
        for block, padded in _stock_chances(self, users, _SLATES_DRAWN):
            chances[block, pool] = padded[:, : len(pool)]
        return np.minimum(chances, 1) if self._parts.policy.estimated else chances

    def observe(self, responses: Responses) -> None:
        """Learn of the latest visits.

        This one adds them to `feedback`. The measures count them regardless.
        """
        self._parts.learning.observe(responses)

    def retrain(self) -> None:
        """Fit the recommender to `feedback`.

        It is called at the start and every `recommender.retrain_every`.
        """
        self._parts.learning.retrain()

    # What it can use

    @property
    def users(self) -> Population:
        """All users, as arrays by row."""
        return self._parts.behaviour.users

    @property
    def creators(self) -> Population:
        """All creators, as arrays by row."""
        return self._parts.behaviour.creators

    @yielding_property
    def items(self) -> Items:
        """What the feed ranks, as arrays by row: the live posts or, without posts, the creators."""
        return self._parts.behaviour.items

    @property
    def available(self) -> Ints:
        """The rows of the items that can be shown: those whose creators are present and not banned."""
        return self._parts.policy.available

    def may_show(self, users: Ints) -> Bools:
        """(users, items): whether each item is available and, unless `policy.repeats`, new to the user."""
        return self._parts.policy.showable(self.users.checked(users))

    @property
    def recommender(self) -> Recommender | None:
        """The learned recommender, or None under the oracle. If users are split among several, the first."""
        trained = self._parts.learning.trained
        return trained[0].recommender if trained else None

    @property
    def feedback(self) -> Feedback | None:
        """What the next retraining would see.

        None under the oracle, unless a subclass observes or retrains.
        """
        log = self._parts.learning.log
        return log.feedback() if log else None

    @property
    def accounts(self) -> Ints:
        """Each user's number in `feedback`, by row.

        It differs from the row once fake accounts have posted.
        """
        log = self._parts.learning.log
        return log.accounts.copy() if log else np.arange(len(self.users))

    def remove(self) -> NoReturn:
        raise InputError("The platform cannot be removed. To end a run, set model.running = False.")


for _name in _BY_ITEM:
    setattr(Platform, _name, _taking_one_user(vars(Platform)[_name]))


def parts_of(platform: Platform) -> PlatformParts:
    """What stands behind a platform. It is no member of the class, whose members are the researcher's."""
    return platform._parts


def overrides(platform: Platform | type[Platform], *methods: str) -> bool:
    """Whether the platform's class has its own version of any of these methods."""
    kind = platform if isinstance(platform, type) else type(platform)
    return any(getattr(kind, name) is not getattr(Platform, name) for name in methods)


def items_of(platform: Platform) -> Items:
    return platform._parts.behaviour.items


def check_ranks_items(kind: type[Platform], items: Items) -> None:
    """Rows of creators, taken for rows of posts, would give a wrong feed and no error."""
    if items.are_posts and overrides(kind, *_BY_ITEM) and not kind.ranks_items:
        raise InputError(
            f"With creators.post_rate the feed ranks posts, and {kind.__name__} may be written for creators. "
            "Let its methods go by the rows of `self.items`, whose `authors` are the creators, and set "
            "`ranks_items = True` in the class."
        )


def checked_recommendations(platform: Platform, users: Ints) -> Any:
    """What `recommend` gives. One of a researcher's own is held to `policy.repeats` too."""
    slates = platform.recommend(users)
    parts = platform._parts
    if overrides(platform, "recommend") and not parts.policy.feed.policies["repeats"].all():
        items = items_of(platform)
        shown = checked_slates(slates, users, parts.behaviour.width, items, platform.creators)
        for block in in_blocks_of_users(users, len(items)):
            allowed = np.pad(parts.policy.showable(users[block]), ((0, 0), (0, 1)), constant_values=True)
            if not np.take_along_axis(allowed, shown[block], 1).all():
                raise InputError(
                    "recommend chose an item that its user has consumed, and policy.repeats is false. "
                    "Choose among `self.may_show(users)`, or set policy.repeats."
                )
    return slates


def ranks_by_scores(platform: Platform) -> bool:
    """Whether the kernels must be given `platform.scores`, and cannot work them out from embeddings."""
    return platform._parts.learning.by_scores or overrides(platform, "scores")


def states_probabilities(platform: Platform) -> bool:
    return overrides(platform, "probabilities") or not overrides(platform, "recommend")


def in_blocks_of_users(users: Ints, creators: int) -> Iterator[slice]:
    """Slices of `users` so short that no users × creators matrix is ever held."""
    step = max(1, _SCORES_IN_A_BLOCK // max(1, creators))
    return (slice(first, first + step) for first in range(0, len(users), step))


def own_scores(platform: Platform, users: Ints) -> Iterator[tuple[slice, Floats | None]]:
    """Blocks of `users`, each with the platform's scores, or with None if the kernels can work them out."""
    own = ranks_by_scores(platform)
    dense = own or platform._parts.policy.rerankers
    columns = len(items_of(platform) if dense else items_of(platform).pool)
    for block in in_blocks_of_users(users, columns):
        yield block, checked_matrix(platform, "scores", users[block]) if own else None


def feed_chances(platform: Platform, users: Ints) -> Iterator[tuple[slice, Floats]]:
    """Blocks of `users`, each with the (users, padded pool) chances that a visit shows each creator."""
    if not overrides(platform, "probabilities"):
        yield from _stock_chances(platform, users, 1)
        return
    pool = items_of(platform).pool
    for block in in_blocks_of_users(users, len(items_of(platform))):
        chances = checked_matrix(platform, "probabilities", users[block])[:, pool]
        yield block, np.ascontiguousarray(np.pad(chances, ((0, 0), (0, -len(pool) % LANES))))


def add_propensities(platform: Platform, responses: Responses) -> None:
    """Give each slot the chance of its creator, given the slots above. Call it before anybody moves."""
    visits = responses.visits.reshape(-1, platform._parts.behaviour.width)
    users = visits["user"][:, 0].astype(np.int64)
    found = np.full(visits.shape, np.nan)
    if not overrides(platform, "recommend"):
        for block, ranking in _rankings(platform, users):
            chances = platform._parts.policy.propensities(visits[block].ravel(), ranking)
            found[block] = chances.reshape(-1, visits.shape[1])
    elif overrides(platform, "probabilities") and visits.shape[1] == 1:
        rows = np.where(
            visits["creator"] >= 0, visits["item"].astype(np.int64) - items_of(platform).shift, NO_ITEM
        )
        for block in in_blocks_of_users(users, len(items_of(platform))):
            chances = checked_matrix(platform, "probabilities", users[block])
            found[block] = np.take_along_axis(np.pad(chances, ((0, 0), (0, 1))), rows[block], 1)
    else:
        platform._parts.behaviour.warn(
            f"{type(platform).__name__} has its own `recommend`, so the logs have no propensities. "
            "With a slate of one, a method `probabilities` would give them."
        )
    responses.propensities = found.ravel()


def _rankings(platform: Platform, users: Ints, *, short: bool = False) -> Iterator[tuple[slice, Ranking]]:
    """Blocks of `users`, each with the platform's own scores or its re-rankers' results, if it has any.

    If it has none, they are all one block, unless the blocks must be `short`.
    """
    policy = platform._parts.policy
    reranked = bool(policy.rerankers)
    if not (short or reranked or ranks_by_scores(platform)):
        yield slice(None), STOCK_RANKING
        return
    for block, scores in own_scores(platform, users):
        ranking = ranking_by(scores)
        yield block, policy.reranked(platform, users[block], ranking) if reranked else ranking


def _stock_chances(platform: Platform, users: Ints, slates: int) -> Iterator[tuple[slice, Floats]]:
    if not states_probabilities(platform):
        raise InputError(
            f"{type(platform).__name__} has its own `recommend`, so only it knows the chance of each "
            'creator, which the strategy "gradient" needs too. Give it a method `probabilities(self, users)`.'
        )
    for block, ranking in _rankings(platform, users, short=True):
        yield block, platform._parts.policy.probabilities(users[block], ranking, slates)


def checked_matrix(platform: Platform, method: str, users: Ints) -> Floats:
    """What a subclass's `scores` or `probabilities` returns, as the kernels need it."""
    returned = getattr(platform, method)(users)
    shape = (len(users), len(items_of(platform)))
    name = f"{type(platform).__name__}.{method}"
    columns = "posts" if items_of(platform).are_posts else "creators"
    matrix = as_numbers(name, returned)
    if matrix.shape != shape:
        raise InputError(
            f"{name} must return the shape {shape}, with a column for every row of {columns}, not "
            f"{matrix.shape}."
        )
    if not matrix.max(initial=0) < np.inf:
        raise InputError(f"{name} returned NaN or +∞.")
    slots = platform._parts.behaviour.width
    if method == "probabilities" and (
        not 0 <= matrix.min(initial=0) <= matrix.max(initial=0) <= 1 + 1e-6
        or matrix.sum(1).max(initial=0) > slots + 1e-6
    ):
        raise InputError(f"{name} must return chances that add up to at most {slots} for each user.")
    return matrix
