"""What `abm.Environment` adds to a step of ten rounds: `python -m benchmarks.environment`."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import abm
from benchmarks.timing import Row, report

CONTROLS = {"policy.beta": [0.5, 4.0], "policy.uniform_traffic": [0.0, 0.2]}
REWARD = {"like_rate": 1, "user_division": -1}
STEPS = 100


def cost(environment: abm.Environment, *, by_hand: bool = False, episodes: int = 30) -> tuple[float, float]:
    """The median seconds of a step, and its median ratio to `run_for(10)` and `measures()` on a bare model.

    The environment takes a new action in every step. The bare model records nothing, and changes its settings
    only if `by_hand`. The two take turns, and are timed by the processor's clock.
    """
    scenario = environment.scenario.with_settings({"record.every": environment.scenario.duration})
    middle = environment.settings_for(0 * environment.action_space.sample())
    environment.action_space.seed(0)
    steps, ratios = [], []
    for episode in range(episodes + 1):
        actions = [environment.action_space.sample() for _ in range(STEPS)]
        settings = [environment.settings_for(action) for action in actions]
        model = abm.Model(scenario.with_settings(middle), replicate=episode)
        environment.reset(options={"replicate": episode})

        def bare(changes: dict[str, Any], model: abm.Model = model) -> None:
            if by_hand:
                model.set(changes)
            model.run_for(10)
            model.measures()

        own, plain = _each(environment.step, actions), _each(bare, settings)
        steps.append(own)
        ratios.append(own / plain)
    return statistics.median(steps[1:]), statistics.median(ratios[1:])


def _each(work: Callable[[Any], Any], arguments: list[Any]) -> float:
    start = time.process_time()
    for argument in arguments:
        work(argument)
    return (time.process_time() - start) / len(arguments)


def overhead() -> Iterator[Row]:
    small = abm.Scenario(duration=10 * STEPS)
    large = small.with_settings({"users.count": 1000, "creators.count": 200})
    everything = list(abm.Model(small).measures())
    cases = {
        "100 × 50, the default observation": (small, CONTROLS, None),
        "100 × 50, every measure observed": (small, CONTROLS, everything),
        "100 × 50, with a key of the agents, `creators.rate`": (small, {"creators.rate": [0.0, 0.2]}, None),
        "1,000 × 200, every measure observed": (large, CONTROLS, everything),
    }
    for name, (scenario, controls, observe) in cases.items():
        environment = abm.Environment(scenario, controls, REWARD, 10, observe=observe)
        episodes = 20 if scenario is small else 5
        (step, bare), (_, by_hand) = (cost(environment, by_hand=x, episodes=episodes) for x in (False, True))
        measured = f"{1000 * step:.2f} ms; {bare:.2f}× unchanged settings; {by_hand:.2f}× `model.set`"
        yield Row(name, measured, "1.2×", bare <= 1.2)


if __name__ == "__main__":
    report([overhead])
