"""What a component can do to the feed, and learn of the platform."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from abm.agents.start import Admission
from abm.arrays import Floats, Ints
from abm.errors import InputError
from abm.platform.additions import Additions, Bonus
from abm.platform.agent import PlatformParts, checked_matrix, ranks_by_scores
from abm.recommenders.recommender import Feedback, has_embeddings
from abm.recommenders.scoring import ScoreFunction
from abm.state.clock import Clock
from abm.state.context import Context
from abm.state.items import Items
from abm.state.population import Population
from abm.state.rows import read_only


class Services(NamedTuple):
    """What stands behind a component's methods."""

    context: Context
    admission: Admission
    platform: PlatformParts
    data: Feedback | None
    call_with_model: Callable[[Callable[[Any], Any]], Any]
    end_run: Callable[[str], None]


class FeedAccess:
    """The part of `abm.Component` that concerns the platform."""

    name: ClassVar[str]
    users: Population
    creators: Population
    clock: Clock
    _services: Services

    def promote(self, creators: Ints, impressions: Any) -> None:
        """Owe these creators so many impressions in each unit of time, in place of its earlier promotions.

        They bypass the ranking, and take at most `policy.cold_start_share` of the slots. The promotions of
        different components add up.
        """
        rows = self.creators.checked(creators)
        owed = np.broadcast_to(impressions, rows.shape).astype(float)
        if not (np.isfinite(owed) & (owed >= 0)).all():
            raise InputError(f"{self.name} must promote creators by finite amounts of at least 0.")
        self._services.platform.policy.additions.promote(self.name, rows[owed > 0], owed[owed > 0])

    def connect(self, pairs: Ints, *, share: str) -> None:
        """Tie these (ties, 2) rows of present users, in place of earlier ties.

        With the chance that the key `share` gives, a slot shows what a user's random friend last liked.
        Only one component of a run can tie users.
        """
        self._claim("friend_share", share).connect(self.users.checked(np.ravel(pairs)).reshape(-1, 2))

    @property
    def ties(self) -> Ints:
        """The pairs that were last given to `connect`."""
        return self._services.platform.policy.additions.pairs

    def friends_of(self, users: Ints) -> tuple[Ints, Ints]:
        """How many friends each of these users has, and their rows, one user's after another's."""
        additions = self._services.platform.policy.additions
        first, last = additions.ties.values[self.users.checked(users)].T
        counts = last - first
        ties = np.arange(counts.sum()) + (first - (np.cumsum(counts) - counts)).repeat(counts)
        return counts, additions.friends[ties]

    def track_consumption(self) -> None:
        """Keep what each user consumes from now on, as a feed without repeats does, and measure it."""
        self._services.context.consumption.track()

    def consumed_by(self, users: Ints) -> sparse.csr_array | None:
        """(users, items): 1 where the user has consumed the item. None if that is not tracked."""
        consumption = self._services.context.consumption
        return consumption.of(self.users.checked(users)) if consumption.is_tracked else None

    def pass_on(self, users: Ints, posts: Ints) -> None:
        """Fill the users' inboxes with these posts, by their numbers, in place of what they held.

        The slots that friends decide show the first of a user's posts that it may still see.
        """
        rows = self.users.checked(users)
        ids = np.asarray(posts)
        if ids.shape != rows.shape or (
            len(ids) and not 0 <= ids.min() <= ids.max() <= self.items.ids.max(initial=-1)
        ):
            raise InputError(f"{self.name} must give the number of a published post for each of the users.")
        self._claim("inbox").fill_inboxes(rows, ids)

    @property
    def items(self) -> Items:
        """What the feed ranks: the live posts or, without posts, the creators."""
        return self._services.context.items

    def set_likes(self, likes: Ints) -> None:
        """Replace the count of likes that each item shows, by row. Later likes add to it."""
        given = np.asarray(likes)
        if given.shape != (len(self.items),) or given.dtype.kind not in "iu" or (given < 0).any():
            raise InputError(f"{self.name} must give a whole number of likes, at least 0, for every item.")
        self.items.replace_likes(given)
        self._services.platform.policy.show_likes()

    def show_followed(self, follows: Ints, *, share: str) -> None:
        """Say whom each user follows: (users, any width) creators' rows, each line filled up with −1.

        With the chance that the key `share` gives, a slot shows the newest post of one of them. Only one
        component of a run can keep such lists.
        """
        given = np.asarray(follows)
        fits = given.ndim == 2 and len(given) == len(self.users) and given.size and given.dtype.kind == "i"
        if not (fits and given.min() >= -1 and given.max() < len(self.creators)):
            raise InputError(
                f"{self.name} must give a line of creators' rows, or −1, for every row of users."
            )
        self._claim("followed_share", share).set_follows(given)

    @property
    def follows(self) -> Ints:
        """What was last given to `show_followed`, with an empty line for each newcomer."""
        return read_only(self._services.platform.policy.additions.follows[: len(self.users)])

    def add_bonus(self, bonus: Floats, *, weight: str) -> None:
        """Add to each creator's utility its entry of `bonus`, times the key `weight`, which is at least 0.

        It replaces this component's earlier bonus. Those of different components add up.
        """
        given = np.array(bonus, float)
        if given.shape != (len(self.creators),) or not np.isfinite(given).all():
            raise InputError(f"{self.name} must give a finite bonus for every row of creators.")
        self._services.platform.policy.additions.set_bonus(self.name, Bonus(weight, given))

    def diversify(self, *, weight: str) -> None:
        """Take from a candidate's utility its largest similarity to the slots above, times the key
        `weight`, which is at least 0. The weights of different components add up."""
        self._services.platform.policy.additions.diversify(self.name, weight)
        self.require_embeddings(weight)

    def require_embeddings(self, key: str, remedy: str = "Turn it off") -> None:
        """Refuse the settings if `key` is on for users whose recommender gives only scores."""
        self._services.platform.learning.require_embeddings(key, remedy)

    def reserve(self, creators: Any, impressions: Any, *, among: Any) -> None:
        """Give these creators so many top slots in the next slates of the users `among`, as far as they go.

        Each slot is with a user whom the creator suits well. They replace its earlier reservations. Only one
        component of a run can reserve slots.
        """
        rows = self.creators.checked(creators)
        hosts = self.users.checked(among)
        platform = self._services.call_with_model(attrgetter("platform"))
        entries = rows.repeat(np.clip(impressions, 0, len(hosts)).astype(np.int64))
        own = partial(checked_matrix, platform, "scores") if ranks_by_scores(platform) else None
        self._claim("reserved")
        self._services.platform.policy.reserve(entries, hosts, own)

    @property
    def user_embeddings(self) -> Floats:
        """The users' vectors as the platform knows them, by row: the true tastes only under the oracle."""
        learning = self._services.platform.learning
        if learning.trained and not has_embeddings(learning.trained[0].recommender):
            kind = type(learning.trained[0].recommender)
            raise InputError(f"{self.name} needs user embeddings, and {kind.__name__} gives only scores.")
        learned = learning.embeddings().users
        return read_only(learned[0, : len(self.users)]) if len(learned) else self.users.vectors

    @property
    def feedback(self) -> Feedback | None:
        """What the platform's next retraining would see, or None if it does not learn."""
        log = self._services.platform.learning.log
        return log.feedback() if log else None

    def post_fake_likes(self, profiles: list[Ints]) -> bool:
        """Let one fake account like each array of creators. Returns False if the platform does not learn."""
        log = self._services.platform.learning.log
        if log is not None and profiles:
            accounts = log.fake_accounts(len(profiles)).repeat([len(each) for each in profiles])
            log.append(self.clock.now, accounts, self.creators.checked(np.concatenate(profiles)), True)
        return log is not None

    @property
    def fake_accounts(self) -> Ints:
        """The numbers that fake accounts have among the users of `feedback`."""
        log = self._services.platform.learning.log
        return np.array(log.fakes if log else [], np.int64)

    @property
    def last_scores(self) -> tuple[ScoreFunction, int] | None:
        """The recommender's unscaled scores as a function of accounts, and how many accounts it was last
        trained on. None if the platform does not learn."""
        trained = self._services.platform.learning.trained
        return (trained[0].scores_of_creators(), trained[0].known.accounts) if trained else None

    @property
    def defence_harm(self) -> dict[str, float]:
        """Whom the defence hit at the last training, by the names of those measures. Empty without one."""
        learning = self._services.platform.learning
        return dict(learning.defending.harm) if learning.trained else {}

    def _claim(self, field: str, key: str = "") -> Additions:
        additions = self._services.platform.policy.additions
        additions.claim(field, self.name, key)
        return additions
