"""Fitting each model to a log's past, to find the dimensions and the theories that the log allows."""

import math
from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from abm.arrays import Floats
from abm.fitting.chain import FIRST_SETTLING, SETTLING, Chain, Stop, side_by_side
from abm.fitting.first_guess import first_guess
from abm.fitting.fit_keys import DEFAULT_THEORY, Request
from abm.fitting.fitted_log import Log
from abm.fitting.future import Future
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import KEYS, RATES, SHARPNESS, STILL, Layout, Rules, key_values

POPULARITY = "popularity"
STILL_TASTES = "still"
DIMENSIONS = (2, 3, 4, 5, 6, 8, 10, 12, 16)
_FIRST_TRIES = (4, 10, 2)
_STEPS, _STEPS_BETWEEN_DRAWS = 240, 8
_RESAMPLES = 4000
_LEAST_TASTE = 0.2
"""Tastes that spread the log-odds of likes by less than this have shrunk to nothing."""


class Judged(NamedTuple):
    stop: Stop
    layout: Layout
    losses: Floats
    """As `Future.losses` gives them."""
    values: Floats
    """The means of KEYS."""


class Comparison:
    """`models` has popularity, still tastes and each theory.

    `announce` is told of each fit.
    """

    def __init__(
        self,
        log: Log,
        request: Request,
        held: dict[int, float],
        kind: type[Likelihood],
        rng: np.random.Generator,
        announce: Callable[[str], None],
    ) -> None:
        self.future = Future(log, request.fit.held_out)
        self._past = self.future.past.readings()[-1]
        self._positions = int(log.positions.max()) + 1
        self._request = request
        self._held = held
        self._kind = kind
        self._rng = rng
        self._announce = announce

        self._first = self._in_the_best_dimensions()
        self.layout = self._first.layout
        after = partial(self._after, self._past)
        blind = self._past.without_exposures()
        jobs = {POPULARITY: partial(self._after, blind, STILL, self.layout.without_tastes())}
        jobs[STILL_TASTES] = partial(after, STILL, held | dict.fromkeys(RATES, 0.0))
        jobs |= {name: partial(after, request.rules(name, held), held) for name in request.theories}
        self.models: dict[str, Judged] = {}
        for name, judged in zip(jobs, side_by_side(list(jobs.values())), strict=True):
            announce("Comparing the theories")
            self.models[name] = judged

    def has_tastes(self) -> bool:
        return any(self._has_tastes(each, self.models[POPULARITY]) for each in self.models.values())

    @cached_property
    def theory(self) -> str:
        """The user's or the default, unless the best is clearly better than both the default and still
        tastes.

        It must beat the default under both views of the feed, on the held-out rows too. Under the wrong view
        a theory can win just by moving users towards what they were shown.
        """
        if self._request.theory:
            return self._request.theory
        best = min(self._request.theories, key=self._mean_loss)
        if not all(self._is_better(best, other) for other in (DEFAULT_THEORY, STILL_TASTES)):
            return DEFAULT_THEORY
        pairs = [[self.models[name] for name in (best, DEFAULT_THEORY)]]
        for log in self.future.past.readings()[:-1]:
            rules = (self._request.rules(name, self._held) for name in (best, DEFAULT_THEORY))
            jobs = [partial(self._after, log, each, self._held) for each in rules]
            pairs.append(list(side_by_side(jobs)))
        is_clear = all(
            self.future.is_better(own.losses, default.losses, rows)
            for own, default in pairs
            for rows in (slice(None), self.future.later)
        )
        return best if is_clear else DEFAULT_THEORY

    def weights(self) -> dict[str, float]:
        """For each theory, the chance that it would predict best for other users like these.

        These are the pseudo-BMA+ weights of Yao et al. A theory that the user chose has all the weight.
        """
        if self._request.theory or self._held.get(RATES[0]) == self._held.get(RATES[1]) == 0:
            return {self.theory: 1.0}
        names = list(self._request.theories)
        by_user = np.array([self.future.by_user(self.models[name].losses) for name in names])
        covariance = np.cov(by_user) * by_user.shape[1]
        totals = self._rng.multivariate_normal(by_user.sum(1), covariance, _RESAMPLES, method="eigh")
        return dict(zip(names, softmax(-totals, 1).mean(0).tolist(), strict=True))

    def _in_the_best_dimensions(self) -> Judged:
        """Those that were given, or else the fewest that the next larger number does not clearly beat."""
        rules = self._request.rules(self._request.theory or DEFAULT_THEORY, self._held)

        @cache
        def fitted(dimensions: int) -> Judged:
            self._announce(f"Trying {dimensions} dimensions")
            return self._afresh(self._past, rules, self._layout(dimensions), self._held)

        def beats_fewer(place: int) -> bool:
            return self.future.is_better(
                fitted(DIMENSIONS[place]).losses, fitted(DIMENSIONS[place - 1]).losses
            )

        if given := self._request.given.get("dimensions"):
            return fitted(given)
        self._announce("Fitting popularity")
        layout = self._layout(2)
        popularity = self._afresh(self._past.without_exposures(), STILL, layout, layout.without_tastes())
        first = next((each for each in _FIRST_TRIES if self._has_tastes(fitted(each), popularity)), None)
        if first is None:
            return fitted(_FIRST_TRIES[0])
        best = start = DIMENSIONS.index(first)
        while best > 0 and not beats_fewer(best):
            best -= 1
        while start <= best < len(DIMENSIONS) - 1 and beats_fewer(best + 1):
            best += 1
        return fitted(DIMENSIONS[best])

    def _layout(self, dimensions: int) -> Layout:
        return Layout(self._past.user_count, self._past.creator_count, dimensions, self._positions)

    def _afresh(self, log: Log, rules: Rules, layout: Layout, held: Mapping[int, float]) -> Judged:
        start = first_guess(log, layout, self._rng)
        chain = Chain(self._kind(log, rules, layout), start, held, int(self._rng.integers(2**63)))
        chain.settle(FIRST_SETTLING)
        return self._judged(chain)

    def _after(self, log: Log, rules: Rules, held: Mapping[int, float]) -> Judged:
        chain = self._first.stop.branch(self._kind(log, rules, self.layout), held)
        chain.settle(SETTLING)
        return self._judged(chain)

    def _judged(self, chain: Chain) -> Judged:
        draws = [point.copy() for point in chain.draws(_STEPS, _STEPS_BETWEEN_DRAWS)]
        losses = self.future.losses(chain.likelihood.rules, chain.likelihood.layout, draws)
        return Judged(
            chain.stop(),
            chain.likelihood.layout,
            losses,
            key_values(np.mean([point[: len(KEYS)] for point in draws], 0)),
        )

    def _has_tastes(self, model: Judged, popularity: Judged) -> bool:
        spread = model.values[SHARPNESS] / math.sqrt(model.layout.dimensions)
        matters = spread > _LEAST_TASTE or self._past.responses in ("none", "logit")
        return bool(matters) and self.future.is_better(model.losses, popularity.losses)

    def _is_better(self, name: str, other: str) -> bool:
        return self.future.is_better(self.models[name].losses, self.models[other].losses)

    def _mean_loss(self, name: str) -> float:
        return float(self.models[name].losses.mean())
