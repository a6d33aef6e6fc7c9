"""The Gymnasium environment in which a learner chooses the slate of each visit."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from abm.arrays import Ints, State
from abm.errors import InputError
from abm.measures.observer import as_number
from abm.model import Driver, Model, model_from
from abm.platform.next_visits import LONGEST_CONTINUOUS_RUN, foreseen_responses, next_visitors
from abm.run.scenario import Scenario
from abm.scenarios.environment.episodes import Episodes, check_policy, gymnasium
from abm.scenarios.environment.slate_offers import Offer, Offers
from abm.scenarios.environment.slate_platform import SlatePlatform
from abm.scenarios.running.sources import own_code
from abm.settings.core import planned_values
from abm.state.log import Responses

SlateReward = str | Mapping[str, float] | Callable[[Responses], float]
_OUTCOMES: dict[str, Callable[[Responses], Any]] = {
    "liked": lambda responses: responses.liked,
    "disliked": lambda responses: responses.consumed & ~responses.liked,
    "consumed": lambda responses: responses.consumed,
    "skipped": lambda responses: ~responses.consumed,
}
_MOST_CANDIDATES = 100_000
_LONGEST_HISTORY = 1000
_LARGEST = float(np.finfo(np.float32).max)
_ROUNDING = 1e-5


class SlateEnvironment(Episodes):
    """A step is one user's visit. `abm.Environment.for_slates` makes one, and describes its arguments."""

    def __init__(
        self,
        scenario: Scenario,
        reward: SlateReward,
        *,
        candidates: int,
        history: int,
        shortlist: str | None,
        users: Sequence[str | int] | None,
        truth: bool,
        render_mode: None,
    ) -> None:
        super().__init__(scenario, render_mode)
        _check_scenario(scenario)
        self.scenario = scenario
        self._reward = _read_reward(reward)
        slots = int(max(planned_values(scenario, "policy.slate")))
        shows_scores = bool(truth) or "oracle" not in planned_values(scenario, "recommender.kind")
        self._offers = Offers(
            _whole("candidates", candidates, slots, _MOST_CANDIDATES),
            slots,
            _whole("history", history, 1, _LONGEST_HISTORY),
            _is_by_scores(shortlist, shows_scores),
            shows_scores,
            bool(truth),
            _read_users(users),
        )
        # Records would take longer than the visits between them. The user's own code may rely on them.
        rarely = {} if scenario.record.every or own_code(scenario) else {"record.every": scenario.duration}
        self._episodes = scenario.with_settings({"platform.agent": SlatePlatform, **rarely})
        example = model_from(self._episodes, self._inputs.load(self._episodes), 0)
        example.platform.users.rows_of(list(self._offers.users or ()))  # refuses an unknown id
        self.observation_space = _observation_space(self._offers, example)
        self.action_space = gymnasium.spaces.MultiDiscrete([self._offers.candidates] * slots)
        self._waiting: deque[int] = deque()
        self._next_stop = 0.0
        self._offer: Offer | None = None
        self._is_over = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[State, State]:
        """Start a new random run or, with `options={"replicate": N}`, that replicate of the scenario."""
        self._start(self._episodes, seed, options)
        self._platform.served_ids = self._offers.users
        self._platform.history_length = self._offers.history
        self._waiting.clear()
        self._next_stop = 0.0
        self._is_over = False
        self._offer = self._next_offer()
        return self._describe(self._offer)

    def step(self, action: Any) -> tuple[State, float, bool, bool, State]:
        """Show the waiting user this slate, and go on to the next visit that has a candidate."""
        platform = self._platform
        if self._is_over:
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset().")
        answered = self._offer
        outcome = {name: np.zeros(self._offers.slots, bool) for name in ("consumed", "liked")}
        outcome["shown"] = np.full(self._offers.slots, -1)
        reward = 0.0
        if answered:  # else the whole run had no visit
            places = self._offers.places(answered, action)
            slate = answered.items[places]
            responses = foreseen_responses(platform, answered.user, slate if len(slate) else np.array([-1]))
            reward = self._reward_for(responses)
            outcome["shown"][: len(places)] = places
            outcome["consumed"][: len(places)] = responses.consumed
            outcome["liked"][: len(places)] = responses.liked
            platform.chosen[answered.user] = slate
            self._offer = self._next_offer()
        self._is_over = self._offer is None
        terminated = self._is_over and self._has_ended()
        described = self._offer
        if answered and self._is_over and platform.users.is_present[answered.user]:
            described = self._offers.make(platform, answered.user)  # for a learner's last estimate of value
        observation, info = self._describe(described)
        return observation, reward, terminated, self._is_over and not terminated, info | outcome

    def arm(self, policy: Callable[[State], Any]) -> dict[str, Any]:
        """An arm for `abm.Study`, in which `policy`, a function from observation to action, is in charge."""
        check_policy(policy)
        return {"set": {"platform.agent": self._offers.platform_under(policy)}}

    @property
    def _platform(self) -> SlatePlatform:
        return cast(SlatePlatform, self.model.platform)

    def _has_ended(self) -> bool:
        users = self._platform.users
        served = self._offers.users
        has_users = served is None or users.is_present[users.rows_of(list(served))].any()
        return bool(self.model.ended) or not has_users

    def _next_offer(self) -> Offer | None:
        """Visits of one instant are played together, once they all have their slates."""
        model = self.model
        platform = self._platform
        while True:
            while self._waiting:
                offer = self._offers.make(platform, self._waiting.popleft())
                if len(offer.items):
                    return offer
            model.run_until(self._next_stop)
            platform.chosen.clear()
            if model.running and model.scenario.interventions:
                Driver(model).fire_interventions()
            if not model.running:
                return None
            visitors, self._next_stop = next_visitors(platform)
            if self._has_ended():
                return None
            self._waiting.extend(visitors[platform.serves(visitors)].tolist())

    def _describe(self, offer: Offer | None) -> tuple[State, State]:
        """The observation and the info. With no offer, they are blank."""
        platform = self._platform
        rows: Ints = offer.items if offer else np.zeros(0, np.int64)
        info = {
            "time": self.model.time,
            "user": offer.user if offer else -1,
            "items": self._offers.padded(platform.items.ids[rows], np.int64, -1),
            "creators": self._offers.padded(platform.items.records["author"][rows], np.int64, -1),
        }
        if offer:
            return offer.observation, info
        spaces = cast("gymnasium.spaces.Dict", self.observation_space)
        return {name: np.zeros(space.shape or (), space.dtype) for name, space in spaces.items()}, info

    def _reward_for(self, responses: Responses) -> float:
        if not callable(self._reward):
            return float(sum(x * _OUTCOMES[name](responses).sum() for name, x in self._reward.items()))
        reward = float(as_number("reward", self._reward(responses)))
        if not math.isfinite(reward):
            raise InputError(f"The reward is {reward} at time {self.model.time:g}. It must be finite.")
        return reward


def _check_scenario(scenario: Scenario) -> None:
    if any(planned_values(scenario, "platform.agent")):
        raise InputError("The learner takes the platform's place, so leave out platform.agent.")
    if "gradient" in planned_values(scenario, "creators.strategy"):
        raise InputError(
            'The strategy "gradient" needs the chance of each item, which a learner does not state. '
            "Choose another creators.strategy."
        )
    if not (max(planned_values(scenario, "policy.slate")) and scenario.duration):
        raise InputError("There is no slate to choose. Set policy.slate and the duration above 0.")
    if scenario.timing.mode == "continuous" and scenario.duration > LONGEST_CONTINUOUS_RUN:
        raise InputError(f"In continuous time an episode can last at most {LONGEST_CONTINUOUS_RUN:,}.")


def _whole(name: str, value: int, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def _is_by_scores(shortlist: str | None, shows_scores: bool) -> bool:
    if shortlist not in (None, "scores", "random"):
        raise InputError(f'shortlist must be "scores" or "random", not {shortlist!r}.')
    if shortlist == "scores" and not shows_scores:
        raise InputError(
            "The oracle's scores are the true affinities, so its shortlist would give tastes away. Choose a "
            "recommender that learns, or pass truth=True."
        )
    return shows_scores and shortlist != "random"


def _read_users(users: Any) -> tuple[str, ...] | None:
    if users is None:
        return None
    if np.ndim(users) != 1 or not len(users):
        raise InputError(f"users must be a list of ids, such as [0], not {users!r}.")
    return tuple(map(str, users))


def _read_reward(reward: SlateReward) -> Mapping[str, float] | Callable[[Responses], float]:
    if callable(reward):
        return reward
    weights = {reward: 1.0} if isinstance(reward, str) else reward
    if not (
        isinstance(weights, Mapping)
        and weights
        and all(name in _OUTCOMES and isinstance(x, Real) and math.isfinite(x) for name, x in weights.items())
    ):
        raise InputError(
            f"reward must be one of {list(_OUTCOMES)}, a dict of their weights, or a function of a visit's "
            f"abm.Responses, not {reward!r}."
        )
    return dict(weights)


def _observation_space(offers: Offers, model: Model) -> "gymnasium.spaces.Dict":
    box = gymnasium.spaces.Box
    flags = gymnasium.spaces.MultiBinary
    count = offers.candidates
    width = model.space.dimensions
    low, high = model.scenario.data.position_range if model.space.is_flat else (-1, 1)
    margin = _ROUNDING * (high - low)
    scale = min(low - margin, 0), max(high + margin, 0)  # an empty place holds 0
    signed = -1 - _ROUNDING, 1 + _ROUNDING
    spaces: dict[str, gymnasium.Space[Any]] = {
        "mask": flags(count),
        "styles": box(*scale, (count, width)),
        **{name: box(0, _LARGEST, (count,)) for name in ("likes", "audiences", "ages")},
        "followed": flags(count),
        **{f"history_{name}": flags(offers.history) for name in ("mask", "consumed", "liked")},
        "history_styles": box(*scale, (offers.history, width)),
        "progress": box(0, 1, (1,)),
    }
    if offers.shows_scores:
        spaces["scores"] = box(*signed, (count,))
    if offers.shows_truth:
        spaces["taste"] = box(*scale, (width,))
        spaces["affinities"] = box(*signed, (count,))
        spaces["qualities"] = box(-_LARGEST, _LARGEST, (count,))
    return gymnasium.spaces.Dict(spaces)
