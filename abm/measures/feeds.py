"""Measures of what each user's feed would show now, and of how well the platform's scores know the users."""

import math

import numpy as np

from abm.arrays import Floats, Ints
from abm.kernels.feed_statistics import describe_feeds, describe_flat_feeds
from abm.kernels.layout import ORACLE, policies_of
from abm.kernels.numeric.simd import LANES
from abm.kernels.numeric.vectors import padded
from abm.measures.visits import gini
from abm.measures.window import Window, ratio
from abm.platform.agent import feed_chances, own_scores, parts_of, ranks_by_scores, states_probabilities

FEED_MEASURES = ("recommendation_diversity", "recommendation_relevance", "feed_entropy")


def feeds(window: Window, group: int | None = None) -> dict[str, float]:
    """Means over all users, or over one group. For all, also how unequal the expected exposure is."""
    context = window.context
    users = context.users.sample(window.most_feeds, group)
    creators = context.creators
    if not states_probabilities(window.platform):
        unknown = {"expected_exposure_gini": math.nan} if group is None else {}
        return _from_impressions(window, users) | unknown
    each, expected = feed_by_feed(window, users)
    totals = each.T.copy().sum(1)
    means = {name: ratio(total, len(users)) for name, total in zip(FEED_MEASURES, totals, strict=True)}
    if group is None:
        means["expected_exposure_gini"] = gini(expected[creators.pool.searchsorted(creators.present)])
    return means


def feed_by_feed(window: Window, users: Ints) -> tuple[Floats, Floats]:
    """The FEED_MEASURES of each of these users, (users, 3), and the exposure that each creator of the pool
    can expect from them."""
    each = np.zeros((len(users), 3))
    activity = window.context.users.records["activity"][users]
    expected = np.zeros(padded(len(window.context.items.pool)))
    for block, chances in feed_chances(window.platform, users):
        each[block] = _described(window, users[block], chances)
        expected += np.einsum("i,ij->j", activity[block], chances)
    return each, window.context.items.summed_by_author(expected)


def _described(window: Window, users: Ints, chances: Floats) -> Floats:
    policy = parts_of(window.platform).policy
    described = np.zeros((len(users), 3))
    feed = policy.feed
    space = window.context.space
    sums = np.empty((space.dimensions, LANES))
    if feed.width > 1:  # from the chance of being in the slate to the share of its impressions
        chances = chances / np.maximum(1, chances.sum(1, keepdims=True))
    arrays = (
        feed.tastes[users],
        feed.blocks,
        np.ascontiguousarray(chances),
        sums,
        policy.scratch[0],
        described,
    )
    if space.is_flat:
        describe_flat_feeds(space.falloff, *arrays)
    else:
        describe_feeds(*arrays)
    return described


def _from_impressions(window: Window, users: Ints) -> dict[str, float]:
    """Where the chances are unknown, each user's latest impressions are a sample of its feed."""
    context = window.context
    behaviour = parts_of(window.platform).behaviour
    context.notes.warn(
        f"{type(window.platform).__name__} has its own `recommend` and no `probabilities`. So recommendation "
        "diversity and relevance are estimated from each user's last 16 impressions, and lag behind a "
        "change. Feed entropy, exposure inequality and cross-cutting exposure have no value."
    )
    spreads, fits = [], []
    space = context.space
    for user in users.tolist():
        shown = behaviour.recent(user)[:16]
        if len(shown):
            taste = context.users.vectors_of([user])
            fits.append(
                float(space.affinities(taste, space.positions(context.items.coordinates[shown])).mean())
            )
        if len(shown) > 1:
            variance = float(context.items.coordinates[shown].var(0, ddof=1).sum())
            spreads.append(variance / space.dimensions if space.is_flat else variance)
    return dict(
        zip(
            FEED_MEASURES,
            (ratio(sum(spreads), len(spreads)), ratio(sum(fits), len(fits)), math.nan),
            strict=True,
        )
    )


def agreement(window: Window) -> dict[str, float]:
    """Pearson's correlation of score and affinity, over all pairs."""
    own = ranks_by_scores(window.platform)
    if not (own or window.platform.recommender):
        return {"agreement": 1.0}
    pairs, *sums = (
        _sums_over_pairs(window) if own or window.context.space.is_flat else _sums_over_embeddings(window)
    )
    score, affinity, score2, affinity2, both = np.array(sums) / max(1, pairs)
    variances = score2 - score**2, affinity2 - affinity**2
    # Below this a variance is rounding error, as it is at consensus.
    defined = variances[0] > 1e-12 * (score2 if own else 1) and variances[1] > 1e-12
    return {"agreement": (both - score * affinity) / math.sqrt(math.prod(variances)) if defined else math.nan}


def _sampled_items(window: Window) -> tuple[Ints, Floats]:
    """The rows and the styles of the items by `sampled_creators`."""
    items = window.context.items
    if not items.are_posts:
        return window.sampled_creators, window.styles
    rows = np.flatnonzero(np.isin(items.authors, window.sampled_creators))
    return rows, window.context.space.positions(items.coordinates[rows])


def _sums_over_pairs(window: Window) -> list[float]:
    """The number of pairs with a finite score s, then Σs, Σa, Σs², Σa² and Σsa over them."""
    sums = np.zeros(6)
    items, styles = _sampled_items(window)
    for block, scores in own_scores(window.platform, window.sampled_users):
        if scores is None:
            scores = parts_of(window.platform).policy.scores(window.sampled_users[block])
        s = scores[:, items]
        a = window.context.space.affinities(window.tastes[block], styles)
        s, a = s[np.isfinite(s)], a[np.isfinite(s)]
        sums += [len(s), s.sum(), a.sum(), (s * s).sum(), (a * a).sum(), (s * a).sum()]
    return list(sums)


def _sums_over_embeddings(window: Window) -> list[float]:
    """The same for inner products, which needs no pair."""
    feed = parts_of(window.platform).policy.feed
    users = window.sampled_users
    sums = np.zeros(5)
    items, true_styles = _sampled_items(window)
    sources = policies_of(feed, users, "source")
    for source in np.unique(sources):
        learned = truth = window.tastes[sources == source], true_styles
        if source != ORACLE:
            tastes, styles = feed.embeddings.users[source], feed.embeddings.items[source]
            learned = tastes[users[sources == source]], styles[items]
        squares = _products(learned, learned), _products(truth, truth), _products(learned, truth)
        sums += [_sum(*learned), _sum(*truth), *squares]
    return [len(users) * len(items), *sums]


def _sum(users: Floats, creators: Floats) -> float:
    return float((users.sum(0) * creators.sum(0)).sum())


def _products(left: tuple[Floats, Floats], right: tuple[Floats, Floats]) -> float:
    # einsum, not BLAS, whose sums depend on its number of threads.
    users, creators = (np.einsum("ij,ik->jk", a, b) for a, b in zip(left, right, strict=True))
    return float((users * creators).sum())
