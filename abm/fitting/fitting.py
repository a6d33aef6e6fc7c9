"""The steps of a fit, in order."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from abm.arrays import Floats
from abm.fitting.estimation import STILL, Estimate, Estimator, cost, within_range
from abm.fitting.fit_keys import DEFAULT_THEORY, Request
from abm.fitting.future import NEGLIGIBLE, Future
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import RATES
from abm.fitting.reading import Source
from abm.fitting.shuffling import Ordered, fit_in_order
from abm.fitting.uncertainty import Uncertainty, measure_uncertainty

POPULARITY = "popularity"
STILL_TASTES = "still"
DIMENSIONS = (2, 3, 4, 5, 6, 8, 10, 12, 16)
_FIRST_TRIES = (4, 10, 2)

Progress = Callable[[str, float], None]
"""Is told what the fit is doing, and the share of its work that is done."""


@dataclass
class Fitting:
    """One fit. `run` fills in the fields from `dimensions` on."""

    source: Source
    request: Request
    progress: Progress
    dimensions: int = 0
    losses: dict[str, Floats] = field(default_factory=dict)
    """For each model, the loss of each held-out row."""
    past_fits: dict[str, Estimate] = field(default_factory=dict)
    theory: str = DEFAULT_THEORY
    orders: list[Ordered] = field(default_factory=list)
    """The fit in the true order, and then those in shuffled orders."""
    uncertainty: Uncertainty | None = None
    """None if no tastes were found, so that nothing can be said of their drift."""

    def __post_init__(self) -> None:
        settings = self.request.fit
        kind = Likelihood
        if settings.gradient == "autograd":
            from abm.fitting.statement import Statement as kind
        self.future = Future(self.source.log, settings.held_out)
        self.whole = Estimator(self.source.log, self.request.held(self.source.creators_move), kind)
        self.rng = np.random.default_rng(self.request.scenario.seed)
        self._done = 0
        self._work = 20 + 3 * len(self.request.theories) + settings.shuffles + settings.refits

    def run(self) -> None:
        self._judge_on_the_future()
        self.theory = self.request.theory or self._best_theory()
        self._advance("Fitting the whole log", 3)
        whole = self.whole
        rules = self.request.rules(self.theory, self.whole.held)
        still = whole.still(whole.popularity(), self.dimensions, self.rng)
        self.likelihood, self.found = whole.drifting(rules, still)
        if not whole.has_tastes(self.found):
            return
        self._advance("Fitting shuffled orders", 5)
        if any(place in whole.free for place in RATES):
            for number in range(1 + self.request.fit.shuffles):
                order = self.rng.permutation(self.likelihood.order) if number else self.likelihood.order
                self.orders.append(fit_in_order(whole, self.likelihood, still, order))
                self._advance("Fitting shuffled orders")
        self.uncertainty = measure_uncertainty(
            whole, self.likelihood, self.found, self.request.fit.refits, self.rng,
            lambda: self._advance("Fitting simulated logs"),
        )  # fmt: skip

    def _judge_on_the_future(self) -> None:
        past = replace(self.whole, log=self.future.past)
        request = self.request
        self._advance("Fitting popularity and still tastes", 0)
        popularity = past.popularity()
        still = self._still_tastes(past, popularity)
        self.dimensions = still.parameters.raw.shape[1]
        self._done = 10
        self.past_fits = {POPULARITY: popularity, STILL_TASTES: still}
        self.losses = {
            name: self.future.losses(STILL, each.parameters) for name, each in self.past_fits.items()
        }
        for name in request.theories:
            self._advance(f"Fitting {name}", 3)
            rules = request.rules(name, past.held)
            self.past_fits[name] = fitted = within_range(*past.drifting(rules, still), past.free)
            self.losses[name] = self.future.losses(rules, fitted.parameters)

    def _still_tastes(self, past: Estimator, popularity: Estimate) -> Estimate:
        """In the dimensions that were given, or else in those with which drift explains the past best."""
        if given := self.request.given.get("dimensions"):
            return past.still(popularity, given, self.rng)
        rules = self.request.rules(self.request.theory or DEFAULT_THEORY, past.held)

        @cache
        def still(dimensions: int) -> Estimate:
            self._advance(f"Trying {dimensions} dimensions")
            return past.still(popularity, dimensions, self.rng)

        @cache
        def price(place: int) -> float:
            return cost(*past.drifting(rules, still(DIMENSIONS[place])))

        first = next((each for each in _FIRST_TRIES if past.has_tastes(still(each))), None)
        if first is None:
            return still(_FIRST_TRIES[0])
        best = start = DIMENSIONS.index(first)
        for step in (-1, 1):
            while 0 <= best + step < len(DIMENSIONS) and price(best + step) < price(best):
                best += step
            if best != start:
                break
        return still(DIMENSIONS[best])

    def _best_theory(self) -> str:
        """The default, unless the best predicts clearly better than both it and still tastes."""
        best = min(self.request.theories, key=lambda name: self.losses[name].mean())
        rivals = (self.losses[name] for name in (DEFAULT_THEORY, STILL_TASTES))
        clear = all(self.future.difference(self.losses[best], each).high < -NEGLIGIBLE for each in rivals)
        return best if clear else DEFAULT_THEORY

    def _advance(self, doing: str, work: int = 1) -> None:
        self._done += work
        self.progress(doing, min(1, self._done / self._work))
