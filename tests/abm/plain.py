"""The model in plain, dense NumPy. It shares no code with the package, which the tests hold against it."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


def unit(vectors):
    vectors = np.asarray(vectors, dtype=float)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def impact(affinity, settings):
    if callable(settings.impact):
        pull = settings.impact(affinity)
    else:
        pull = {
            "inner_product": affinity,
            "sign": np.sign(affinity),
            "affine": settings.impact_sign * np.sign(affinity) + settings.impact_slope * affinity,
        }[settings.impact]
    return pull * settings.dislike_weight if affinity < 0 else pull


def next_taste(taste, style, settings):
    k = settings.fixed_dimensions
    if not taste[k:].any():
        return taste
    free = unit(taste[k:] + settings.rate * impact(taste @ style, settings) * style[k:])
    return np.concatenate([taste[:k], np.linalg.norm(taste[k:]) * free])


def next_style(style, audience, settings):
    if not len(audience):
        return style
    pulls = [impact(taste @ style, settings) * taste for taste in audience]
    return unit(style + settings.rate * np.mean(pulls, axis=0))


def play_round(tastes, styles, shown, scenario):
    """`shown` maps each user who was shown someone to that creator."""
    new_tastes, audiences = tastes.copy(), [[] for _ in styles]
    for user, creator in shown.items():
        new_tastes[user] = next_taste(tastes[user], styles[creator], scenario.users)
        audiences[creator].append(tastes[user])
    new_styles = [next_style(*pair, scenario.creators) for pair in zip(styles, audiences, strict=True)]
    return new_tastes, np.array(new_styles)


def probabilities(taste, styles, policy, *, recent=(), boosts=0.0, banned=()):
    """One user's chance of seeing each creator, from the platform's vectors. `recent` is oldest first."""
    scores = (styles * taste).sum(1)
    allowed = [i for i in range(len(styles)) if i not in banned]
    uniform, chances = np.zeros((2, len(styles)))
    if not allowed:
        return chances
    uniform[allowed] = 1 / len(allowed)
    ranking = np.array(allowed)[np.argsort(-scores[allowed], kind="stable")]
    candidates = np.sort(ranking[: policy.top_k])
    if policy.threshold is not None:
        candidates = candidates[scores[candidates] >= policy.threshold]
    utility = scores + boosts
    for seen in list(recent)[-policy.diversity_memory :]:
        utility = utility + policy.diversity * (1 - (styles * styles[seen]).sum(1))
    if len(candidates) and policy.beta == np.inf:
        chances[candidates[utility[candidates].argmax()]] = 1
    elif len(candidates):
        weights = np.exp(policy.beta * (utility[candidates] - utility[candidates].max()))
        chances[candidates] = weights / weights.sum()
    elif policy.fallback == "uniform":
        chances = uniform
    elif policy.fallback == "best":
        chances[ranking[0]] = 1
    return (1 - policy.uniform_traffic) * chances + policy.uniform_traffic * uniform


def diversity(vectors):
    return cdist(vectors, vectors).sum() / (len(vectors) * (len(vectors) - 1))


def polarization(vectors):
    return np.abs(vectors @ vectors.T).mean()


def feed_measures(tastes, styles, chances):
    """`chances` is (users, creators)."""
    return {
        "recommendation_diversity": (chances * cdist(chances @ styles, styles, "sqeuclidean")).sum(1).mean(),
        "recommendation_relevance": (chances * (tastes @ styles.T)).sum(1).mean(),
        "feed_entropy": -(chances * np.log(np.where(chances > 0, chances, 1))).sum(1).mean(),
    }


def cloud_measures(tastes, styles, radius):
    everybody = np.concatenate([tastes, styles])
    one_side = (styles @ np.linalg.svd(styles, full_matrices=False).Vh[0] > 0).mean()
    return {
        "creator_diversity": diversity(styles),
        "polarization": polarization(styles),
        "user_diversity": diversity(tastes),
        "user_polarization": polarization(tastes),
        "camp_balance": 1 - abs(2 * one_side - 1),
        "clusters": connected_components(cdist(everybody, everybody) <= 2 * radius)[0],
    }


def gini(amounts):
    return np.abs(np.subtract.outer(amounts, amounts)).mean() / (2 * np.mean(amounts))


def pull(affinity, liked, settings):
    if settings.impact == "feedback":
        return 1 if liked else -settings.dislike_weight
    if settings.impact not in ("constant", "bounded"):
        return impact(affinity, settings)
    repelled = settings.rejection is not None and affinity <= settings.rejection
    value = 1 if settings.impact == "constant" or affinity >= settings.confidence else -1 if repelled else 0
    return value * settings.dislike_weight if affinity < 0 else value


def drift(tastes, styles, consumed, liked, first_tastes, first_styles, scenario):
    """One round without noise, in which everybody acts. `consumed` and `liked` are (users, creators)."""
    moved, affinities = [], tastes @ styles.T
    for settings, own, others, origins, turn in (
        (scenario.users, tastes, styles, first_tastes, np.asarray),
        (scenario.creators, styles, tastes, first_styles, np.transpose),
    ):
        weights = turn(np.vectorize(pull, [float], excluded={2})(affinities, liked, settings) * consumed)
        if settings is scenario.creators:
            weights = weights / np.maximum(1, consumed.sum(0))[:, None]
        k = getattr(settings, "fixed_dimensions", 0)
        free = unit((own + settings.rate * (weights @ others + settings.stubbornness * origins))[:, k:])
        moved.append(np.hstack([own[:, :k], free * np.linalg.norm(own[:, k:], axis=1, keepdims=True)]))
    return moved


def slot_chances(taste, styles, policy, above, *, bonus=0.0, banned=(), follows=(), posted=None):
    """The chance of each creator in the slot under those `above`."""
    scores, chances, uniform = styles @ taste, np.zeros(len(styles)), np.zeros(len(styles))
    allowed = [i for i in range(len(styles)) if i not in banned]
    left = [i for i in allowed if i not in above]
    if not left:
        return chances
    uniform[left] = 1 / len(left)
    ranking = sorted(allowed, key=lambda i: -scores[i])
    candidates = [i for i in sorted(ranking[: policy.top_k]) if scores[i] >= (policy.threshold or -2)]
    utility = scores + policy.bridging * bonus
    if len(above):
        utility = utility - policy.slate_diversity * (styles @ styles[list(above)].T).max(1)
    if remaining := [i for i in candidates if i not in above]:
        if policy.beta == np.inf:
            chances[remaining[utility[remaining].argmax()]] = 1
        else:
            weights = np.exp(policy.beta * (utility[remaining] - utility[remaining].max()))
            chances[remaining] = weights / weights.sum()
    elif not candidates and policy.fallback == "uniform":
        chances = uniform
    elif not candidates and policy.fallback == "best" and ranking[0] not in above:
        chances[ranking[0]] = 1
    chances = (1 - policy.uniform_traffic) * chances + policy.uniform_traffic * uniform
    if followed := [i for i in follows if i in left]:
        newest = [i for i in followed if posted[i] == max(posted[i] for i in followed)]
        chances *= 1 - policy.following
        chances[newest] += policy.following / len(newest)
    return chances
