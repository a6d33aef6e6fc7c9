"""A feed of posts, with no repeats and with popularity, in plain NumPy.

It shares no code with the package.
"""

import numpy as np


def slot_chances(
    scores, policy, above, *, seen, likes, ages, authors, banned=(), follows=(), passed_on=(), share=0
):
    """The chance of each item in the slot under those `above`. `ages` are shares of the lifetime."""
    count = len(scores)
    allowed = [i for i in range(count) if authors[i] not in banned and (policy.repeats or i not in seen)]
    left = [i for i in allowed if i not in above]
    chances, uniform = np.zeros((2, count))
    if not left:
        return chances
    uniform[left] = 1 / len(left)
    best = sorted(allowed, key=lambda i: -scores[i])[: policy.top_k]
    candidates = [i for i in best if scores[i] >= (policy.threshold or -2)]
    remaining = [i for i in candidates if i not in above]
    if remaining and policy.order == "likes":
        chances[remaining] = likes[remaining] == likes[remaining].max()
    elif remaining:
        utility = scores + policy.popularity * np.log(1 + likes) - policy.recency * ages
        chances[remaining] = np.exp(policy.beta * (utility[remaining] - utility[remaining].max()))
    chances = chances / chances.sum() if remaining else uniform * (not candidates)
    chances = (1 - policy.uniform_traffic) * chances + policy.uniform_traffic * uniform
    from_friends = [i for i in passed_on if i in left]
    followed = [i for i in left if authors[i] in follows]
    for first, weight in ((from_friends, share), (followed, policy.following)):
        if first:
            chances = (1 - weight) * chances + weight * (np.arange(count) == first[0])
    return chances
