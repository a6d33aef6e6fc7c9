"""The loss of `abm.fitting.statement` and its gradient, by compiled kernels."""

import math

import numpy as np
from scipy.special import expit

from abm.arrays import Floats, Singles
from abm.fitting.fitted_log import Log
from abm.fitting.parameters import (
    CHOICE_SHARPNESS,
    FOLLOWS,
    HIGHEST_RATE,
    LOWEST_RATE,
    MEAN,
    OUTSIDE,
    RATE_UNIT,
    SHARPNESS,
    WALL,
    Layout,
    Rules,
)
from abm.kernels.fit import responses
from abm.kernels.fit.exposures import Feed, Room, judge_exposures
from abm.kernels.fit.log_arrays import Tape
from abm.kernels.fit.replay import replay, replay_backwards
from abm.kernels.fit.responses import Offsets, Rows, Visits
from abm.kernels.numeric.simd import LANES
from abm.kernels.numeric.vectors import aligned_zeros, padded

MOST_DIMENSIONS = LANES
RATE_LIMITS = math.asinh(LOWEST_RATE / RATE_UNIT), math.asinh(HIGHEST_RATE / RATE_UNIT)
_NO_LOSSES = np.zeros(0)


class Likelihood:
    """How well the numbers in a flat array explain one log under one rule.

    `moving_likes` are those that move agents in the replay. A prediction replaces the ones that it may not
    see.
    """

    def __init__(self, log: Log, rules: Rules, layout: Layout) -> None:
        self.log = log
        self.rules = rules
        self.layout = layout
        self.moving_likes = log.liked.copy()
        self._replayed = log.rounds._replace(liked=self.moving_likes)
        self._exposures = log.evidence != "never"
        self._tape = _empty_tape(log)
        self._room = _empty_room(log, layout.dimensions)
        self._rows = Rows(*np.zeros((3, len(log))))
        self._of_sightings = np.zeros(len(log.rounds.agents))
        self._visits = Visits(
            log.visit_starts, log.positions, *np.zeros((2, 1 + layout.shapes["attention"][0]))
        )
        # The kernels read the effects with their spreads applied, and give the derivatives by those.
        self._values, self._by = np.zeros((2, layout.size))
        self._offsets, self._by_offsets = map(self._offsets_in, (self._values, self._by))
        self._feed, self._by_feed = map(self._feed_in, (self._values, self._by))
        self._precisions = layout.precisions()
        self._effect_starts = np.cumsum(layout.effect_sizes) - layout.effect_sizes

    def gradient(self, at: Floats) -> Floats:
        """Of the loss. For a unit vector, only its part along the sphere."""
        layout = self.layout
        tape = self._tape
        by = self._by
        rates = self._forwards(at)
        self._judge_responses(at, with_losses=False)
        if self._exposures:
            by[FOLLOWS] = self._judge_exposures(at, _NO_LOSSES)
            by[layout.slices["feed"]] = self._by_feed.weights.sum(0)
        by_rates = replay_backwards(self._replayed, self.rules, rates, tape)
        for place, by_rate in enumerate(by_rates):
            beyond = at[place] - min(max(at[place], RATE_LIMITS[0]), RATE_LIMITS[1])
            by[place] = by_rate * RATE_UNIT * math.cosh(at[place]) + beyond / WALL**2

        effects = layout.all_effects
        by[layout.slices["spreads"]] = np.add.reduceat(by[effects] * at[effects], self._effect_starts)
        by[effects] *= self._spreads
        starts = layout.part(at, "starts")
        by_starts = tape.by_origin[:, : layout.dimensions]
        layout.part(by, "starts")[:] = by_starts - np.einsum("ij,ij->i", by_starts, starts)[:, None] * starts
        return by + self._precisions * at

    def losses(self, at: Floats) -> Floats:
        """Of the responses in the log's `judged` rows or, if it has none, of their exposures."""
        self._forwards(at)
        if self.log.responses == "none":
            self._judge_exposures(at, self._rows.losses)
        else:
            self._judge_responses(at, with_losses=True)
        return self._rows.losses[self.log.judged]

    def chances(self, at: Floats) -> Floats:
        """Each row's chance of a like, if it is consumed."""
        self.losses(at)
        return self._rows.chances.copy()

    def ends(self, at: Floats) -> Floats:
        """(agents, d): the vectors after the last round."""
        self._forwards(at)
        return self._tape.vectors[:, : self.layout.dimensions].astype(float)

    def effects(self, at: Floats, name: str) -> Floats:
        """One part's, with their spread applied."""
        spread = at[self.layout.spread_of(name)]
        return np.asarray(spread * self.layout.part(at, name))

    def _forwards(self, at: Floats) -> tuple[float, float]:
        layout = self.layout
        self._spreads = layout.part(at, "spreads").repeat(layout.effect_sizes)
        self._values[layout.all_effects] = at[layout.all_effects] * self._spreads
        self._feed.weights[:] += layout.part(at, "feed")
        self._by[:] = 0
        self._tape.by_origin[:] = 0
        self._tape.origins[:, : layout.dimensions] = layout.part(at, "starts")
        rates = RATE_UNIT * math.sinh(at[0]), RATE_UNIT * math.sinh(at[1])
        replay(self._replayed, self.rules, rates, self._tape)
        return rates

    def _judge_responses(self, at: Floats, *, with_losses: bool) -> None:
        kind = self.log.responses
        if kind == "none":
            return
        rounds = self.log.rounds
        tape = self._tape
        rows = self._rows
        visits = self._visits
        by = self._by
        sharpness = math.exp(at[SHARPNESS])
        responses.like_chances(
            rounds, at[MEAN], sharpness, self._offsets, tape.affinities, self._of_sightings, rows.chances
        )
        falls = self.layout.part(at, "attention")
        visits.attention[:] = log_attention(falls)
        visits.by_attention[:] = 0
        if kind == "cascade":
            responses.judge_cascades(rounds, visits, rows)
        elif kind == "clicks":
            responses.judge_clicks(rounds, visits, rows)
        else:
            responses.judge_likes(rounds, rows, with_losses)
        responses.offsets_backwards(rounds, rows.by_log_odds, self._of_sightings, self._by_offsets)
        by[MEAN] = self._by_offsets.trend.sum()
        np.multiply(sharpness, rows.by_log_odds, out=tape.by_affinity)
        by[SHARPNESS] = tape.by_affinity @ tape.affinities
        if kind == "logit":
            by[CHOICE_SHARPNESS], by[OUTSIDE] = responses.judge_choices(
                rounds,
                visits,
                at[CHOICE_SHARPNESS],
                at[OUTSIDE],
                tape.affinities,
                tape.by_affinity,
                rows.losses,
            )
        by[self.layout.slices["attention"]] = -expit(falls) * visits.by_attention[:0:-1].cumsum()[::-1]

    def _judge_exposures(self, at: Floats, losses: Floats) -> float:
        log = self.log
        return judge_exposures(
            log.rounds, log.blocks, self._feed, at[FOLLOWS], self._tape, self._room, self._by_feed, losses
        )

    def _offsets_in(self, flat: Floats) -> Offsets:
        layout = self.layout
        own = flat[layout.slices["leniency"].start : layout.slices["popularity"].stop]
        return Offsets(layout.part(flat, "trend"), own, layout.part(flat, "shifts"))

    def _feed_in(self, flat: Floats) -> Feed:
        return Feed(
            *(self.layout.part(flat, name) for name in ("feed_shifts", "reach", "reach_shifts", "errors"))
        )


def log_attention(falls: Floats) -> Floats:
    """log A_r for each position.

    The top slot has all the attention, and each later one no more than that above.
    """
    return np.append(0, -np.logaddexp(0, falls).cumsum())


def _empty_tape(log: Log) -> Tape:
    sightings = len(log.rounds.agents)
    origins, vectors, pulls, by_origin, by_vector = _singles(5, log.agent_count, LANES)
    seen, by_seen = _singles(2, sightings, LANES)
    return Tape(
        origins,
        vectors,
        pulls,
        by_origin,
        by_vector,
        seen,
        by_seen,
        _singles(sightings),
        *np.zeros((2, len(log))),
    )


def _empty_room(log: Log, dimensions: int) -> Room:
    candidates = 0 if log.evidence == "never" else padded(int(np.diff(log.blocks.starts).max()))
    return Room(
        histories=_singles(log.user_count, 2, LANES),
        by_histories=_singles(len(log.rounds.agents), 2, LANES),
        keys=_singles(dimensions + 1, candidates),
        by_keys=_singles(dimensions + 1, candidates),
        powers=_singles(candidates),
        query=_singles(2, LANES),
    )


def _singles(*shape: int) -> Singles:
    zeros: Singles = aligned_zeros(shape, np.float32)
    return zeros
