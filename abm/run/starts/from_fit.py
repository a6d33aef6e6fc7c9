"""What a run takes from `data.fit` alone: the fit's errors, and its anchors."""

from abm.run.inputs import Inputs
from abm.run.scenario import Scenario
from abm.settings.keys import lookup
from abm.settings.scope import SIDES
from abm.state.context import Context
from abm.state.streams import RandomStreams


def drawn_errors(scenario: Scenario, inputs: Inputs, replicate: int) -> dict[str, float]:
    """This replicate's draw of the fit's error in each estimate. It is the same in every arm."""
    errors = inputs.fitted["errors"] if inputs.fitted else {}
    lot = RandomStreams(scenario.seed, replicate).uniform("error of the fit", 0)[0] if errors else 0
    return {key: float(draws[int(lot * len(draws))]) for key, draws in errors.items()}


def with_drawn_errors(scenario: Scenario, inputs: Inputs, replicate: int) -> Scenario:
    """The settings of one replicate: each key in `data.drawn` has its error added, within its range."""
    if not scenario.data.drawn:
        return scenario
    errors = drawn_errors(scenario, inputs, replicate)
    return scenario.with_settings(
        {
            key: min(max(lookup(scenario, key) + errors[key], 0), 1 if key.endswith(".rate") else 1e6)
            for key in scenario.data.drawn
        }
    )


def give_anchors(context: Context, inputs: Inputs) -> None:
    """Stubborn founders are still pulled back to where they were when the log began."""
    for side in SIDES:
        if inputs.fitted and side in inputs.fitted["anchors"]:
            context.population(side).keep_origins(inputs.fitted["anchors"][side])
