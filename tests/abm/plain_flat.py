"""The flat space in plain, dense NumPy, on the scale itself. It shares no code with the package."""

import numpy as np
from scipy.spatial.distance import cdist

from tests.abm.plain import pull


def neutral_distance(tastes):
    return np.sqrt(cdist(tastes, tastes, "sqeuclidean").mean())


def affinities(left, right, neutral):
    return np.maximum(-1, 1 - cdist(left, right, "sqeuclidean") / neutral**2)


def drift(tastes, styles, consumed, liked, first_tastes, first_styles, scenario, neutral):
    """One round without noise, in which everybody acts. `consumed` and `liked` are (users, creators)."""
    moved = []
    for settings, own, others, origins, turn in (
        (scenario.users, tastes, styles, first_tastes, np.asarray),
        (scenario.creators, styles, tastes, first_styles, np.transpose),
    ):
        impacts = np.vectorize(pull, [float], excluded={2})(
            affinities(tastes, styles, neutral), liked, settings
        )
        weights = turn(impacts * consumed)
        longest = np.maximum(1, settings.rate * abs(weights).sum(1, keepdims=True))
        if settings is scenario.creators:
            weights = weights / np.maximum(1, consumed.sum(0))[:, None]
            longest = 1
        pulls = weights @ others - weights.sum(1, keepdims=True) * own
        steps = settings.rate * (pulls + settings.stubbornness * (origins - own)) / longest
        steps[:, : getattr(settings, "fixed_dimensions", 0)] = 0
        moved.append(np.clip(own + steps, *scenario.data.position_range))
    return moved


def slot_chances(taste, styles, policy, neutral, above=(), recent=()):
    """The chance of each creator in the slot under those `above`. `recent` is oldest first."""
    scores = affinities([taste], styles, neutral)[0]
    alike = affinities(styles, styles, neutral)
    best = np.argsort(-scores.round(9), kind="stable")[: policy.top_k]
    candidates = [i for i in best if scores[i] >= (policy.threshold or -2)]
    utility = scores + policy.diversity * (1 - alike[:, list(recent)[-policy.diversity_memory :]]).sum(1)
    if len(above):
        utility -= policy.slate_diversity * alike[:, list(above)].max(1)
    weights = np.zeros(len(styles))
    weights[candidates] = np.exp(policy.beta * (utility - utility.max()))[candidates]
    if not candidates:
        weights[:] = 1
    weights[list(above)] = 0
    return weights / weights.sum()
