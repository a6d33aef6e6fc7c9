"""The stock feed, and the level of likes, with which a run comes nearest to a log's last rows.

The feed shows a creator with a weight of exp(β · a) · (1 + L)^γ, where a is the affinity and L the creator's
likes so far. β and γ are those that make the log's last rows likeliest, given the vectors from which a run
goes on.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logsumexp, softmax

from abm.arrays import Bools, Floats, Ints
from abm.fitting.fitted_log import Log

_LAST_SHARE = 0.1
"""Earlier rows were shown to agents who stood elsewhere."""
_FEWEST_ROWS, _MOST_ROWS = 300, 4000
_MOST_PAIRS = 8_000_000
_LARGEST = 50
_LARGEST_LEVEL = 10
_CLEAR_GAIN = 4.5
"""In log-likelihood, which is three standard errors. What gains less is left out."""
_LEAST_BETA = 0.1
"""β multiplies the reward for likes too, so a feed that has one needs some."""


class _Choices(NamedTuple):
    """Some rows of a log. Each had every creator to choose from that is `offered`."""

    features: Floats
    """(2, rows, creators): a and ln(1 + L)."""
    offered: Bools
    chosen: Ints
    rows: Ints


class Agents(NamedTuple):
    """As a run starts with them."""

    tastes: Floats
    styles: Floats
    quality: Floats
    sharpness: float


def imitating_keys(log: Log, agents: Agents, *, once_only: bool) -> dict[str, Any]:
    """With `once_only`, nobody is shown what it has consumed."""
    keys: dict[str, Any] = {"policy.repeats": False} if once_only else {}
    choices = _last_choices(log, agents.tastes, agents.styles, once_only)
    if not len(choices.rows):
        return keys
    (beta, gamma), loss = _likeliest(choices, [(0, _LARGEST), (0, _LARGEST)])
    without_likes, plain_loss = _likeliest(choices, [(0, _LARGEST), (0, 0)])
    if plain_loss - loss < _CLEAR_GAIN:
        beta, gamma = without_likes
    beta = keys["policy.beta"] = round(max(beta, _LEAST_BETA) if gamma else beta, 2)
    if gamma:
        keys["policy.popularity"] = float(f"{gamma / beta:.3g}")
    if level := _missing_level(log, agents, choices, np.array([beta, gamma])):
        keys["creators.quality"] = round(level, 2)
    return keys


def _missing_level(log: Log, agents: Agents, choices: _Choices, weights: Floats) -> float:
    """What to add to every quality so that this feed gets as many likes as the log's last rows did.

    A fit gives each user a leniency, and a run does not. The result is 0 unless it clearly matters.
    """
    only_the_top_is_seen = log.responses in ("cascade", "clicks")
    is_judged = log.positions == 0 if only_the_top_is_seen else log.consumed > 0
    last = _last_rows(log)
    liked = log.liked[last[is_judged[last]]]
    lines = is_judged[choices.rows]
    if not (lines.any() and 0 < liked.mean() < 1):
        return 0.0
    log_odds = agents.sharpness * choices.features[0, lines] + agents.quality
    if log.responses == "logit":  # users consume what suits them, and not just what the feed draws
        chances = np.arange(log.creator_count) == choices.chosen[lines, None]
    else:
        chances = softmax(_utilities(choices, weights)[lines], 1)

    def surplus(level: float) -> float:
        return float((chances * expit(log_odds + level)).sum(1).mean() - liked.mean())

    if len(liked) * surplus(0) ** 2 < 2 * _CLEAR_GAIN * liked.var():
        return 0.0
    low, high = -_LARGEST_LEVEL, _LARGEST_LEVEL
    return float(brentq(surplus, low, high, xtol=0.005)) if surplus(low) < 0 < surplus(high) else 0.0


def _utilities(choices: _Choices, weights: Floats) -> Floats:
    return np.where(choices.offered, np.einsum("k,kij->ij", weights, choices.features), -np.inf)


def _last_rows(log: Log) -> Ints:
    return np.arange(max(0, len(log) - max(_FEWEST_ROWS, int(_LAST_SHARE * len(log)))), len(log))


def _last_choices(log: Log, tastes: Floats, styles: Floats, once_only: bool) -> _Choices:
    """A creator is on offer once it has had a row.

    Its first row is an arrival, and says nothing of the feed.
    """
    last = _last_rows(log)
    wanted = min(len(last), _MOST_ROWS, max(_FEWEST_ROWS, _MOST_PAIRS // log.creator_count))
    rows = last[np.linspace(0, len(last) - 1, wanted).astype(int)]
    round_starts = log.numbers.searchsorted(log.numbers[rows])
    visit_starts = log.visit_starts[log.visit_starts.searchsorted(rows, "right") - 1]
    arrivals = np.full(log.creator_count, len(log))
    np.minimum.at(arrivals, log.creators, np.arange(len(log)))
    offered = arrivals < round_starts[:, None]
    by_user = np.argsort(log.users, kind="stable")
    user_starts = log.users[by_user].searchsorted(np.arange(log.user_count + 1))

    features = np.empty((2, *offered.shape))
    features[0] = np.einsum("ik,jk->ij", tastes[log.users[rows]], styles)
    likes = np.zeros(log.creator_count)
    counted = 0
    for line, row in enumerate(rows):
        since = slice(counted, round_starts[line])
        likes += np.bincount(log.creators[since], log.liked[since], log.creator_count)
        counted = round_starts[line]
        features[1, line] = np.log1p(likes)
        offered[line, log.creators[visit_starts[line] : row]] = False
        if once_only:
            own = by_user[user_starts[log.users[row]] : user_starts[log.users[row] + 1]]
            offered[line, log.creators[own[(own < row) & (log.consumed[own] > 0)]]] = False
    chosen = log.creators[rows]
    usable = offered[np.arange(len(rows)), chosen]
    return _Choices(features[:, usable], offered[usable], chosen[usable], rows[usable])


def _likeliest(choices: _Choices, bounds: list[tuple[float, float]]) -> tuple[list[float], float]:
    """β and γ within these bounds, and minus their log-likelihood."""
    features, chosen = choices.features, choices.chosen
    observed = features[:, np.arange(len(chosen)), chosen].mean(1)

    def mean_loss(weights: Floats) -> tuple[float, Floats]:
        utilities = _utilities(choices, weights)
        totals = logsumexp(utilities, 1)
        expected = np.einsum("ij,kij->k", np.exp(utilities - totals[:, None]), features) / len(chosen)
        return float(totals.mean() - weights @ observed), expected - observed

    found = minimize(mean_loss, np.zeros(2), jac=True, bounds=bounds, options={"gtol": 1e-4})
    return found.x.tolist(), float(found.fun) * len(chosen)
