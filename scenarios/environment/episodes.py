"""What both environments share: Gymnasium's base class, and the model of each episode."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.errors import InputError
from abm.model import Model, model_from
from abm.run.inputs import InputCache
from abm.run.scenario import Scenario
from abm.run.starts.from_calibration import with_drawn_settings

if TYPE_CHECKING:
    import gymnasium as gymnasium

    _Env = gymnasium.Env[Any, Any]
else:
    try:
        import gymnasium
    except ImportError:  # `abm.Environment` must still exist, for `from abm import *` and for `help`
        gymnasium = None
    _Env = gymnasium.Env if gymnasium else object

_TRAINING_REPLICATES = (2**20, 2**62)
"""Beyond those of any study, so that a learner is never judged on a run that it was trained on."""


class Episodes(_Env):
    """An environment whose episode is one run of a scenario."""

    def __init__(self, scenario: Scenario, render_mode: None) -> None:
        if not gymnasium:
            raise InputError("An environment needs Gymnasium. Install DualDrift with its extra: '.[rl]'.")
        if render_mode is not None:
            raise InputError(
                f"An environment draws nothing, so render_mode must be None, not {render_mode!r}. "
                "To watch a scenario, use abm.dashboard."
            )
        if not isinstance(scenario, Scenario):
            raise InputError(
                f"An environment needs an abm.Scenario, not {scenario!r}. "
                "For a file, use abm.Study.load(FILE).scenario."
            )
        self._inputs = InputCache()
        self._model: Model | None = None

    @property
    def model(self) -> Model:
        """The episode's model, to look inside."""
        if self._model is None:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._model

    def render(self) -> None:
        """Draws nothing, as Gymnasium asks of an environment whose `render_mode` is None."""

    def _start(self, scenario: Scenario, seed: int | None, options: dict[str, Any] | None) -> None:
        super().reset(seed=seed)
        options = dict(options or {})
        replicate = options.pop("replicate", self.np_random.integers(*_TRAINING_REPLICATES))
        if options or not (isinstance(replicate, int | np.integer)):
            wrong = options or replicate
            raise InputError(f'The only option is "replicate", a whole number, so {wrong!r} cannot be used.')
        scenario = with_drawn_settings(scenario, int(replicate))
        self._model = model_from(scenario, self._inputs.load(scenario), int(replicate))


def check_policy(policy: Any) -> None:
    if not callable(policy):
        raise InputError(
            f"An arm needs a function from an observation to an action, not {policy!r}. For a learner of "
            "Stable-Baselines3: lambda observation: learner.predict(observation, deterministic=True)[0]"
        )
