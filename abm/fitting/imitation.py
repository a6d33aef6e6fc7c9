"""The stock feed that comes nearest to the logged one.

It shows a creator with a weight of exp(β · a) · (1 + L)^γ, where a is the affinity and L the creator's likes
so far. β and γ are those that make the log's last rows likeliest, given the vectors from which a run goes on.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from abm.arrays import Bools, Floats, Ints
from abm.fitting.fitted_log import Log

_LAST_SHARE = 0.1
"""Earlier rows were shown to agents who stood elsewhere."""
_FEWEST_ROWS, _MOST_ROWS = 300, 4000
_MOST_PAIRS = 8_000_000
_LARGEST = 50
_CLEAR_GAIN = 4.5
"""In log-likelihood, which is three standard errors. With less, likes are left out of the feed."""
_LEAST_BETA = 0.1
"""β multiplies the reward for likes too, so a feed that has one needs some."""


class _Choices(NamedTuple):
    """Some rows of a log. Each had every creator to choose from that is `offered`."""

    features: Floats
    """(2, rows, creators): a and ln(1 + L)."""
    offered: Bools
    chosen: Ints


def feed_keys(log: Log, tastes: Floats, styles: Floats, *, once_only: bool) -> dict[str, Any]:
    """With `once_only`, nobody is shown what it has consumed."""
    keys: dict[str, Any] = {"policy.repeats": False} if once_only else {}
    choices = _last_choices(log, tastes, styles, once_only)
    if not len(choices.chosen):
        return keys
    (beta, gamma), loss = _likeliest(choices, [(0, _LARGEST), (0, _LARGEST)])
    (plain_beta, _), plain_loss = _likeliest(choices, [(0, _LARGEST), (0, 0)])
    if plain_loss - loss < _CLEAR_GAIN:
        return keys | {"policy.beta": round(plain_beta, 2)}
    beta = round(max(beta, _LEAST_BETA), 2)
    return keys | {"policy.beta": beta, "policy.popularity": float(f"{gamma / beta:.3g}")}


def _last_choices(log: Log, tastes: Floats, styles: Floats, once_only: bool) -> _Choices:
    """A creator is on offer once it has had a row.

    Its first row is an arrival, and says nothing of the feed.
    """
    last = np.arange(max(0, len(log) - max(_FEWEST_ROWS, int(_LAST_SHARE * len(log)))), len(log))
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
    return _Choices(features[:, usable], offered[usable], chosen[usable])


def _likeliest(choices: _Choices, bounds: list[tuple[float, float]]) -> tuple[list[float], float]:
    """β and γ within these bounds, and minus their log-likelihood."""
    features, offered, chosen = choices
    observed = features[:, np.arange(len(chosen)), chosen].mean(1)

    def mean_loss(weights: Floats) -> tuple[float, Floats]:
        utilities = np.where(offered, np.einsum("k,kij->ij", weights, features), -np.inf)
        totals = logsumexp(utilities, 1)
        expected = np.einsum("ij,kij->k", np.exp(utilities - totals[:, None]), features) / len(chosen)
        return float(totals.mean() - weights @ observed), expected - observed

    found = minimize(mean_loss, np.zeros(2), jac=True, bounds=bounds, options={"gtol": 1e-4})
    return found.x.tolist(), float(found.fun) * len(chosen)
