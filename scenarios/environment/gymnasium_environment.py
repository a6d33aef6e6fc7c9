"""`Environment`: the simulator as a Gymnasium environment, in which a learner runs the platform."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

from abm.errors import InputError
from abm.measures.descriptions import family
from abm.measures.observer import as_number
from abm.model import Driver, view_of
from abm.run.catalogue import MeasureColumns
from abm.run.memory import check_memory
from abm.run.scenario import Scenario, measure_in_all_arms, own_measures
from abm.scenarios.environment.actions import PROGRESS, Controller, Controls, Observation, Observations, look
from abm.scenarios.environment.episodes import Episodes, check_policy, gymnasium
from abm.scenarios.environment.slate_environment import SlateEnvironment, SlateReward
from abm.scenarios.running.recorded_columns import check_measures, columns_of
from abm.scenarios.running.sources import own_code
from abm.settings.core import flat_scale
from abm.settings.intervention_keys import at

Reward = str | Mapping[str, float] | Callable[[Mapping[str, float]], float]
_USUALLY_OBSERVED = ("user_division", "creator_division", "like_rate", PROGRESS)


class Environment(Episodes):
    """An episode is one run of `scenario`. A step sets the keys in `controls`, and advances by `every`."""

    def __init__(
        self,
        scenario: Scenario,
        controls: Mapping[str, Any],
        reward: Reward,
        every: float = 10,
        *,
        observe: Sequence[str] | None = None,
        render_mode: None = None,
    ) -> None:
        """`controls` gives each live key `[low, high]`, `{"log": [low, high]}` or `{"choices": [...]}`.

        `reward` is a measure, a dict of measures and their weights, or a function of all the measures.
        `observe` names the measures in an observation, among which may be "progress".
        `render_mode` is there for Gymnasium's tools, which pass it. An environment draws nothing.
        """
        super().__init__(scenario, render_mode)
        _check_timing(scenario, every)
        self._controls = Controls(scenario, controls)
        self._reward = _read(reward)
        self._measured = {key: True for x in self._controls.extremes for key in measure_in_all_arms(x)}
        self.scenario = scenario.with_settings(self._measured)
        """The scenario, with the measures switched on that the controls bring."""
        self.every = every
        for each in self._controls.extremes:
            check_memory(each, self._inputs.load(scenario))
        rewarded = () if callable(self._reward) else self._reward
        names = list(dict.fromkeys([*rewarded, *_USUALLY_OBSERVED])) if observe is None else observe
        self.observed = (names,) if isinstance(names, str) else tuple(names)
        """What each entry of an observation is."""
        if not self.observed:
            raise InputError("observe needs at least one measure.")
        columns = columns_of(self.scenario, self._inputs)
        check_measures("reward", rewarded, columns)
        check_measures("observe", self.observed, [*columns, PROGRESS])
        self._needed = None if callable(self._reward) else list(dict.fromkeys([*self.observed, *rewarded]))
        self._observations = Observations(self.observed, [self._range(x, columns) for x in self.observed])
        self.observation_space = gymnasium.spaces.Box(self._observations.low, self._observations.high)
        self.action_space = _action_space(self._controls)
        # Records would take longer than the rounds between them. The user's own code may rely on them.
        recorded = scenario.record.every or any(map(own_code, self._controls.extremes))
        rarely = {} if recorded else {"record.every": scenario.duration}
        self._episodes = self.scenario.with_settings(rarely)

    @staticmethod
    def for_slates(
        scenario: Scenario,
        reward: SlateReward = "liked",
        *,
        candidates: int = 20,
        history: int = 10,
        shortlist: str | None = None,
        users: Sequence[str | int] | None = None,
        truth: bool = False,
        render_mode: None = None,
    ) -> SlateEnvironment:
        """An environment in which a step is one user's visit, and the action is its slate.

        `reward` is "liked", "disliked", "consumed" or "skipped", a dict of their weights, or a function of
        the visit's `abm.Responses`. An observation has so many `candidates`, and the user's last `history`
        impressions. The `shortlist` of candidates is by "scores" or "random". The learner serves the `users`
        with these ids, or by default all. With `truth` it also sees tastes, affinities and qualities.
        """
        return SlateEnvironment(
            scenario,
            reward,
            candidates=candidates,
            history=history,
            shortlist=shortlist,
            users=users,
            truth=truth,
            render_mode=render_mode,
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a new random run or, with `options={"replicate": N}`, that replicate of the scenario."""
        self._start(self._episodes, seed, options)
        measures = self._measures_now()
        return self._observations.vector(measures), {"time": self.model.time, "measures": measures}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """An episode terminates if the platform empties, and is truncated at the scenario's duration."""
        model = self.model
        if not model.running:
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset().")
        self._controls.apply(model, action)
        model.run_until(min(view_of(model).next_tick(self.every), self.scenario.duration))
        measures = self._measures_now()
        ended = bool(model.ended)
        observation = self._observations.vector(measures)
        info = {"time": model.time, "measures": measures}
        return observation, self._reward_for(measures), ended, not (model.running or ended), info

    def settings_for(self, action: Any) -> dict[str, Any]:
        """The value that an action gives each key."""
        return self._controls.settings(action)

    def action_for(self, settings: Mapping[str, Any]) -> Any:
        """The action that gives the keys these values."""
        return self._controls.action(settings)

    def arm(self, policy: Callable[[Observation], Any]) -> dict[str, Any]:
        """An arm for `abm.Study`, in which `policy`, a function from observation to action, is in charge."""
        check_policy(policy)
        controller = Controller(policy, self._controls, self._observations)
        return {"set": dict(self._measured), "interventions": [at(0, controller, every=self.every)]}

    def _measures_now(self) -> dict[str, float]:
        """After the scenario's own interventions of this instant, which also come before an arm's."""
        model = self.model
        if model.scenario.interventions and model.running:
            Driver(model).fire_interventions()
        return look(model, self._needed)

    def _reward_for(self, measures: dict[str, float]) -> float:
        if callable(self._reward):
            reward = float(as_number("reward", self._reward(dict(measures))))
            if not math.isfinite(reward):
                raise InputError(
                    f"The reward is {reward} at time {self.model.time:g}. A measure is NaN where it has no "
                    "value, as on an empty platform: let your function say what that is worth."
                )
            return reward
        for name in (name for name in self._reward if math.isnan(measures[name])):
            Driver(self.model).warn(
                f"{name} has no value in some steps, and adds 0 to their reward. To price that in another "
                "way, give a function as the reward."
            )
        terms = (weight * measures[name] for name, weight in self._reward.items())
        return float(sum(term for term in terms if not math.isnan(term)))

    def _range(self, name: str, columns: list[str]) -> tuple[float, float]:
        """A measure of the user's own is unbounded, since nothing checks the range that it declares."""
        if family(name) in own_measures(self.scenario) or name in self.scenario.record.measures:
            return -math.inf, math.inf
        return (
            (0, 1)
            if name == PROGRESS and name not in columns
            else MeasureColumns({}, columns, flat_scale(self.scenario)).range(name)
        )


def _check_timing(scenario: Scenario, every: float) -> None:
    if isinstance(every, bool) or not isinstance(every, Real) or not 1e-6 <= every <= scenario.duration:
        raise InputError(
            f"every must be above 0 and at most the duration, {scenario.duration:g}, not {every!r}."
        )
    if every % 1 and scenario.timing.mode == "rounds":
        raise InputError(
            f'every cannot be {every:g} in rounds: use a whole number, or timing.mode = "continuous".'
        )


def _read(reward: Reward) -> Mapping[str, float] | Callable[[Mapping[str, float]], float]:
    if callable(reward):
        return reward
    weights = {reward: 1.0} if isinstance(reward, str) else reward
    if not (
        isinstance(weights, Mapping)
        and weights
        and all(isinstance(each, Real) and math.isfinite(each) for each in weights.values())
    ):
        raise InputError(
            'reward must be a measure, a dict of weights such as {"like_rate": 1, "user_division": -1}, '
            f"or a function of the measures, not {reward!r}."
        )
    return dict(weights)


def _action_space(controls: Controls) -> "gymnasium.Space[Any]":
    sizes = [len(each.choices) for each in controls.ranges.values()]
    if not controls.discrete:
        return gymnasium.spaces.Box(-1, 1, (len(sizes),))
    return gymnasium.spaces.MultiDiscrete(sizes) if sizes[1:] else gymnasium.spaces.Discrete(sizes[0])
