"""The steps of a fit, in order."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from abm.arrays import Floats
from abm.fitting import shuffling
from abm.fitting.chain import SETTLING, Chain, side_by_side
from abm.fitting.comparison import POPULARITY, STILL_TASTES, Comparison
from abm.fitting.fit_keys import Request
from abm.fitting.fitted_log import Log
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import RATES, STILL, Rules
from abm.fitting.posterior import Posterior
from abm.fitting.source.reading import Source
from abm.fitting.uncertainty import Uncertainty

_SHARE_FOR_A_RIVAL = 1 / 3
"""A rival theory can only widen an interval, and gets this share of the refits."""
_LEAST_WEIGHT = 0.025
"""With less, it would lie wholly in an interval's tail."""
_STILL_STEPS, _STEPS_BETWEEN_STILL_DRAWS = 150, 15
_FITS_IN_A_COMPARISON = 12

Progress = Callable[[str, float], None]
"""Is told what the fit is doing, and the share of its work that is done."""


@dataclass
class Fitting:
    """One fit. `run` sets `comparison` and `theory`, and fills in the fields from `weights` on."""

    source: Source
    request: Request
    progress: Progress
    weights: dict[str, float] = field(default_factory=dict)
    """As `Comparison.weights` gives them."""
    posteriors: list[Posterior] = field(default_factory=list)
    """The chosen theory's come first. The very first gives the agents' vectors."""
    gains: Floats | None = None
    """As `shuffling.gains` gives them."""
    uncertainty: Uncertainty | None = None
    """None if no tastes were found, so that nothing can be said of their drift."""

    def __post_init__(self) -> None:
        self._kind = Likelihood
        if self.request.fit.gradient == "autograd":
            from abm.fitting.statement import Statement

            self._kind = Statement
        self.held = self.request.held(self.source.creators_move)
        self.rng = np.random.default_rng(self.request.scenario.seed)
        self._compared = 0

    def run(self) -> None:
        self.comparison = Comparison(
            self.source.log, self.request, self.held, self._kind, self.rng, self._announce
        )
        self.theory = self.comparison.theory
        if not self.comparison.has_tastes():
            self._fit_popularity()
            return
        self.weights = self.comparison.weights()
        self._fit_theories()
        self.uncertainty = Uncertainty.of(self.posteriors, self.weights)
        if rates := [place for place in RATES if place not in self.held]:
            self.progress("Trying shuffled orders", 0.95)
            self.gains = self._gains(rates)

    def rules(self, theory: str) -> Rules:
        return self.request.rules(theory, self.held)

    def _fit_theories(self) -> None:
        """Under both views of the feed, unless the first shows that it is the right one."""
        refits = self.request.fit.refits
        readings = self.source.log.readings()
        self.progress("Fitting the whole log", 0.3)
        self.posteriors.append(self._posterior(self.theory, readings[0], refits))
        if self.posteriors[0].feed_follows_tastes():
            readings = readings[:1]
        planned = [(self.theory, each, refits) for each in readings[1:]]
        for rival, weight in self.weights.items():
            if rival != self.theory and weight >= _LEAST_WEIGHT:
                planned += [(rival, each, round(_SHARE_FOR_A_RIVAL * refits)) for each in readings]
        for number, found in enumerate(
            side_by_side([partial(self._posterior, *each) for each in planned]), 1
        ):
            self.progress("Fitting the whole log", 0.5 + 0.45 * number / len(planned))
            self.posteriors.append(found)

    def _posterior(self, theory: str, log: Log, refits: int) -> Posterior:
        return Posterior.of(self._chain(theory, log, self.rules(theory), self.held), theory, refits)

    def _fit_popularity(self) -> None:
        self.progress("Fitting the whole log", 0.8)
        held = self.comparison.layout.without_tastes()
        chain = self._chain(POPULARITY, self.source.log.without_exposures(), STILL, held)
        self.posteriors.append(Posterior.of(chain, POPULARITY, self.request.fit.refits))

    def _gains(self, rates: list[int]) -> Floats:
        log = self.source.log
        chain = self._chain(STILL_TASTES, log, STILL, self.held | dict.fromkeys(RATES, 0.0))
        still = [point.copy() for point in chain.draws(_STILL_STEPS, _STEPS_BETWEEN_STILL_DRAWS)]
        return shuffling.gains(
            log.without_exposures(), self.rules(self.theory), self.comparison.layout, still, rates,
            self.request.fit.shuffles, self.rng,
        )  # fmt: skip

    def _chain(self, model: str, log: Log, rules: Rules, held: dict[int, float]) -> Chain:
        """Settled on this log, from where the model's fit to the past stood."""
        comparison = self.comparison
        chain = comparison.models[model].stop.branch(self._kind(log, rules, comparison.layout), held)
        chain.settle(SETTLING)
        return chain

    def _announce(self, doing: str) -> None:
        self.progress(doing, 0.3 * min(1, self._compared / _FITS_IN_A_COMPARISON))
        self._compared += 1
