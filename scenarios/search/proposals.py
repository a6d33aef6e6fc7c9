"""The next policies to try, from Optuna's tree-structured Parzen estimator (TPE) and from refining the best.

The proposals depend only on the seed and on the finished trials. So a search keeps no state of Optuna's, and
neither the number of workers nor an interruption changes its course.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from abm.analysis.search_goals import Trials
from abm.errors import InputError
from abm.scenarios.ranges import Range
from abm.scenarios.search.refinement import near_the_best
from abm.scenarios.study.checked_ranges import Point

_BEFORE_REFINING = 24
"""After so many trials, every second one is proposed close to the best."""
_ASKS = 3
"""If Optuna so many times proposes a policy that was tried already, a random new one takes its place."""


def load_optuna() -> Any:
    try:
        import optuna
    except ImportError:
        raise InputError("A search needs Optuna. Install DualDrift with its extra: '.[search]'.") from None
    if int(optuna.__version__.partition(".")[0]) < 5:
        raise InputError(
            f"A search needs Optuna 5 or later, not {optuna.__version__}. Install the extra: '.[search]'."
        )
    return optuna


def propose(ranges: Mapping[str, Range], trials: Trials, seed: int, count: int) -> list[Point]:
    """`count` different points that are none of `trials`. There must be that many left."""
    optuna = load_optuna()
    generator = np.random.default_rng([seed, len(trials)])
    distributions = {key: _distribution(optuna.distributions, each) for key, each in ranges.items()}
    study = _study_of(optuna, trials, distributions, int(generator.integers(2**32)))
    tried = {tuple(each["settings"][key] for key in ranges) for each in trials.entries}

    def offers(number: int) -> Iterator[list[Any]]:
        if number % 2 and len(trials) >= _BEFORE_REFINING:
            yield from near_the_best(ranges, trials, generator)
        for _ in range(_ASKS):
            asked = study.ask(distributions).params
            yield [asked[key] for key in ranges]
        while True:
            yield [each.at(generator.random()) for each in ranges.values()]

    points = []
    for number in range(len(trials), len(trials) + count):
        rounded = (tuple(map(Range.rounded, ranges.values(), values)) for values in offers(number))
        new = next(values for values in rounded if values not in tried)
        tried.add(new)
        points.append(dict(zip(ranges, new, strict=True)))
    return points


def _distribution(kinds: Any, given: Range) -> Any:
    if given.choices:
        return kinds.CategoricalDistribution(given.choices)
    kind = kinds.IntDistribution if given.whole else kinds.FloatDistribution
    return kind(given.low, given.high, log=given.log)


def _study_of(optuna: Any, trials: Trials, distributions: dict[str, Any], seed: int) -> Any:
    """A trial that failed counts as the least feasible of all, which steers the search away from it."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(
            directions=["minimize"] * len(trials.objectives),
            sampler=optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True),
        )
    finally:
        optuna.logging.set_verbosity(verbosity)
    losses = np.nan_to_num(trials.losses(trials.objectives))
    violations = np.nan_to_num(trials.violation())
    for entry, loss, violation in zip(trials.entries, losses.tolist(), violations.tolist(), strict=True):
        study.add_trial(
            optuna.trial.create_trial(
                params=entry["settings"],
                distributions=distributions,
                values=loss,
                constraints={"violation": violation},
            )
        )
    return study
