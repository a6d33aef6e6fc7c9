"""The `policy` keys and the components' additions, as the tables that the kernels read."""

from typing import NamedTuple

import numpy as np

from abm.arrays import Floats, Records
from abm.errors import InputError
from abm.kernels import layout
from abm.kernels.feed.seen import fill_popularity
from abm.platform.additions import Additions
from abm.platform.learning import Learning
from abm.state.context import Context
from abm.state.population import Population

_FALLBACKS = {"uniform": layout.UNIFORM, "best": layout.BEST, "nothing": layout.NOTHING}
_OF_THE_POLICY = (
    "beta",
    "diversity",
    "diversity_memory",
    "uniform_traffic",
    "cold_start_share",
    "slate",
    "repeats",
)
_BETA_OF_A_CHART = 1000
"""At this sharpness one more like always wins, and items with equal likes have equal chances."""


class PolicyTable(NamedTuple):
    policies: Records
    """POLICY."""
    weights: Floats
    """(bonuses, policies), for the lines of `bonus_lines`."""
    popularity: bool
    recency: bool
    """Whether these two have a line."""


def policy_table(context: Context, learning: Learning, additions: Additions) -> PolicyTable:
    value = context.users.per_rule
    sources = value(learning.source)
    policies = np.zeros(len(sources), layout.POLICY)
    policies["source"] = sources
    policies["falloff"] = np.where(sources == layout.ORACLE, context.space.falloff, 0)
    policies["fallback"] = value(lambda each: _FALLBACKS[each.policy.fallback])
    for name in _OF_THE_POLICY:
        policies[name] = value(f"policy.{name}")
    policies["top_k"] = np.fmin(value("policy.top_k"), 2**62)
    # The score of an opposite camp can round to just under −1, so that threshold counts as none.
    threshold = value("policy.threshold")
    policies["threshold"] = np.where(threshold > -1, threshold, -np.inf)
    for field, (_, key) in additions.keys.items():
        if key:
            policies[field] = value(key)
    for owner, key in additions.similarity_keys.items():
        policies["similarity_weight"] += _weights(context.users, owner, key)
    by_likes = policies["by_likes"] = value(lambda each: each.policy.order == "likes", bool)
    policies["beta"][by_likes] = _BETA_OF_A_CHART
    policies["similarity_weight"][by_likes] = 0

    popularity = context.users.anybody_has("policy.popularity")
    recency = context.items.are_posts and context.users.anybody_has("policy.recency")
    lines = [value("policy.popularity")] if popularity else []
    if recency:
        lines.append(value("policy.recency"))
    lines += [_weights(context.users, owner, bonus.key) for owner, bonus in additions.bonuses.items()]
    weights = np.reshape(lines, (len(lines), len(policies)))
    policies["has_bonus"] = weights.any(0)
    return PolicyTable(policies, weights, popularity, recency)


def bonus_lines(context: Context, table: PolicyTable, additions: Additions) -> Floats:
    """(bonuses, items).

    Ages are as of the last whole time, since what all items lose alike changes no chance.
    """
    items = context.items
    lines = np.zeros((len(table.weights), len(items)))
    if table.popularity:
        fill_popularity(items.records, lines[0])
    if table.recency:
        ages = context.clock.now // 1 - items.records["born"]
        lines[int(table.popularity)] = -ages / context.scenario.posts.lifetime
    lines[table.popularity + table.recency :] = items.of_authors(additions.bonus_table())
    return lines


def _weights(users: Population, owner: str, key: str) -> Floats:
    """A key's value under each policy, or 0 where it is off. The samplers' bounds need it at least 0."""
    weights: Floats = users.per_rule(key)
    if weights.min(initial=0) >= 0 and weights.max(initial=0) < np.inf:
        return weights
    weights[np.isnan(weights)] = 0
    wrong = weights[(weights < 0) | (weights == np.inf)]
    if len(wrong):
        raise InputError(
            f"{owner} uses {key} as a weight in the feed, so it must be finite and at least 0, not "
            f"{wrong[0]:g}."
        )
    return weights
