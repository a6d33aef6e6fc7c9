"""The loss of `abm.fitting.statement` and its gradient, by compiled kernels."""

import math

import numpy as np
from scipy.special import logit

from abm.arrays import Floats, Ints
from abm.fitting.fitted_log import Log
from abm.fitting.parameters import (
    BLUR,
    EXACT,
    FLOOR,
    FLOOR_SOFTNESS,
    KNOTS,
    SHARPNESS,
    SMOOTHING,
    TILT_REACH,
    WEAK_PRIOR,
    Parameters,
    Rules,
    Spreads,
)
from abm.kernels import like_loss
from abm.kernels.like_loss import Offsets, Rows
from abm.kernels.numeric.simd import LANES
from abm.kernels.numeric.vectors import aligned_zeros
from abm.kernels.replay import Rule, Tape, replay, replay_backwards

MOST_DIMENSIONS = LANES

_NO_DRAWS = np.empty(0)


class Likelihood:
    """How well parameters explain one log under one rule.

    `order` is that in which the rounds move the agents. Popularity keeps to the true order. `places` has each
    round's place among the knots. `tilt` has a slope for each rate: see `Estimator.tilted`.
    """

    def __init__(
        self, log: Log, rules: Rules, order: Ints | None = None, places: Floats | None = None
    ) -> None:
        self.log = log
        self.rules = rules
        self.order = np.arange(log.round_count) if order is None else order
        self.places = log.shares_done * (KNOTS - 1) if places is None else places
        self.tilt = np.zeros(2)
        self._rounds = log.moving(*(rule != Rule() for rule in rules))
        agents = log.agent_count
        moves = len(self._rounds.movers)
        origins, vectors, pulls, self._by_vector, self._by_anchor = aligned_zeros(
            (5, agents, LANES), np.float32
        )
        before = aligned_zeros((moves, LANES), np.float32)
        scales = np.empty(moves, np.float32)
        self._tape = Tape(origins, np.empty(agents), vectors, pulls, before, scales, np.empty(len(log)))
        self._rows = Rows(*np.empty((len(Rows._fields), len(log))))

    def loss_and_gradient(self, at: Parameters, spreads: Spreads) -> tuple[float, Floats]:
        log = self.log
        tape = self._tape
        rows = self._rows
        by = at.like(np.zeros(len(at.flat)))
        cost = self._forwards(at)
        sharpness, blur = _sharpness_and_blur(at)
        by.flat[SHARPNESS] = sharpness * (rows.by_log_odds @ tape.affinities)
        by.flat[SHARPNESS] += 2 * blur * (rows.by_doubt @ rows.doubt + rows.by_ignorance @ rows.ignorance)
        like_loss.scatter(log.rounds, self.places, rows.by_log_odds, Offsets(by.trend, by.own, by.shifts))
        by.mean[:] = by.trend.sum()
        by_length = np.zeros(log.agent_count)
        like_loss.scatter_to_lengths(log.rounds, rows, tape.lengths, by_length)
        by_length *= 2 * blur * tape.lengths**2
        bent = np.tanh(at.flat[:2] / TILT_REACH)
        by_vectors = self._by_vector, self._by_anchor, by_length
        by.flat[:2] = self.tilt * (1 - bent**2) + replay_backwards(
            self._rounds, self.order, self.rules, _rates(at), 1 / SMOOTHING, log.liked, tape,
            sharpness * rows.by_log_odds, *by_vectors,
        )  # fmt: skip
        like_loss.shrink_backwards(at.raw, *by_vectors, by.raw)
        deviations: tuple[Floats | float, ...] = WEAK_PRIOR, *spreads
        priors = zip((at.flat[:4], *at.offsets), (by.flat[:4], *by.offsets), deviations, strict=True)
        for values, gradient, spread in priors:
            pull = values / spread**2
            gradient += pull
            cost += float(np.vdot(pull, values)) / 2
        under = np.minimum(0, at.flat[:2] - FLOOR) / FLOOR_SOFTNESS
        by.flat[:2] += under / FLOOR_SOFTNESS
        cost += float(under @ under) / 2
        return float(rows.losses.sum() + TILT_REACH * self.tilt @ bent) + cost, by.flat

    def chances(self, at: Parameters) -> Floats:
        """Each row's chance of a like."""
        self._forwards(at)
        return np.clip(self._rows.chances, 1e-12, 1 - 1e-12)

    def information(self, at: Parameters) -> Parameters:
        """Roughly, the second derivative of the rows' loss by each offset."""
        chances = self.chances(at)
        found = at.like(np.zeros(len(at.flat)))
        blur = _sharpness_and_blur(at)[1]
        rows = self._rows
        weights = chances * (1 - chances) / np.sqrt((1 + blur * rows.doubt) * (1 + blur * rows.ignorance))
        like_loss.scatter(
            self.log.rounds, self.places, weights, Offsets(found.trend, found.own, found.shifts)
        )
        # A row's share w in a knot counts as w², and the mean of w² is 2/3 of that of w.
        found.trend[:] *= 2 / 3
        found.shifts[:] *= 2 / 3
        return found

    def ends(self, at: Parameters) -> Floats:
        """(agents, d): the vectors after the last round."""
        self._forwards(at)
        return self._tape.vectors[:, : at.raw.shape[1]].astype(float)

    def taste_size(self, at: Parameters) -> float:
        """The root mean square, over the rows, of what taste adds to the log-odds."""
        self._forwards(at)
        return _sharpness_and_blur(at)[0] * math.sqrt(np.mean(self._tape.affinities**2))

    def simulate(self, at: Parameters, starts: Floats, rng: np.random.Generator) -> Floats:
        """New likes for the log's exposures, by the simulator's exact rule from the unit vectors `starts`."""
        self._forwards(at)
        tape = self._tape
        liked = np.empty(len(self.log))
        tape.origins[:, : starts.shape[1]] = starts
        tape.lengths[:] = 1
        thresholds = (logit(rng.random(len(liked))) - self._rows.offsets) / _sharpness_and_blur(at)[0]
        replay(self._rounds, self.order, self.rules, _rates(at), 1 / EXACT, liked, thresholds, tape)
        return liked

    def _forwards(self, at: Parameters) -> float:
        """Work out every row's loss, and return the cost of the vectors' certainty."""
        log, tape = self.log, self._tape
        cost = like_loss.shrink(at.raw, tape)
        replay(self._rounds, self.order, self.rules, _rates(at), 1 / SMOOTHING, log.liked, _NO_DRAWS, tape)
        offsets = Offsets(at.mean + at.trend, at.own, at.shifts)
        like_loss.gather(log.rounds, self.places, offsets, tape.lengths, self._rows)
        like_loss.row_losses(*_sharpness_and_blur(at), log.liked, tape.affinities, self._rows)
        return cost


def _rates(at: Parameters) -> tuple[float, float]:
    return float(at.flat[0]), float(at.flat[1])


def _sharpness_and_blur(at: Parameters) -> tuple[float, float]:
    sharpness = math.exp(min(at.flat[SHARPNESS], 50))  # a line search may try anything
    return sharpness, BLUR * sharpness**2 / at.raw.shape[1]
