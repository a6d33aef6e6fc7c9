"""The model's rules as sentences for a paper, each with its source and the settings that put it in force.

To describe a new rule, add a row to `RULES`. `{key}` stands for a setting's value. A changed setting that no
row mentions is still listed in the method, by its key.
"""

from collections.abc import Mapping
from typing import NamedTuple

LIN, ZHANG, OURS = "Lin et al., 2024", "Zhang et al., 2024", "DualDrift's own"
REFERENCES = {
    LIN: "Lin et al. (2024). User-Creator Feature Polarization in Recommender Systems with Dual Influence. NeurIPS. arXiv 2407.14094.",
    ZHANG: "Zhang et al. (2024). Understanding and Improving Adversarial Collaborative Filtering for Robust Recommendation. NeurIPS. arXiv 2410.22844.",
}
ON, CHANGED = "on", "changed"
"""As conditions: a setting that is neither off nor 0, and one that is not at its default."""


class Rule(NamedTuple):
    when: Mapping[str, object]
    """For each key `ON`, `CHANGED`, a value, or a tuple of values. All must hold."""
    text: str
    source: str


def _of_side(side: str) -> list[Rule]:
    moving, whose = {f"{side}.rate": ON}, f"{side}'"
    texts = [
        ({f"{side}.rate": 0}, f"The {side} do not move", OURS),
        (moving | {f"{side}.impact": "inner_product"}, f"For {side}, f(a) = a", LIN),
        (moving | {f"{side}.impact": "sign"}, f"For {side}, f(a) = sign(a)", LIN),
        (moving | {f"{side}.impact": "affine"}, f"For {side}, f(a) = {{@.impact_sign}} · sign(a) + {{@.impact_slope}} · a", LIN),
        ({f"{side}.dislike_weight": CHANGED}, f"Where a < 0, the {whose} f is multiplied by {{@.dislike_weight}}", OURS),
        ({f"{side}.activity": CHANGED}, f"The {whose} activity is {{@.activity}} per unit of time", OURS),
        ({f"{side}.positions": ON}, f"The {side} start at the positions in {{@.positions}}", OURS),
        ({f"{side}.leave_rate": ON}, f"Each of the {side} leaves at the rate {{@.leave_rate}}", OURS),
        ({f"{side}.arrival_rate": ON}, f"New {side} arrive at the rate {{@.arrival_rate}}", OURS),
    ]  # fmt: skip
    return [Rule(when, text.replace("@", side), source) for when, text, source in texts]


_LEARNED = {"recommender.kind": CHANGED}

RULES: dict[str, list[Rule]] = {
    "Agents": [
        Rule({}, "Each user has a taste u and each creator a style v, unit vectors in {dimensions} dimensions, and their affinity is a = ⟨u, v⟩", LIN),
        Rule({"data.interactions": None, "users.positions": None}, "There are {users.count} users at the start, uniform on the sphere unless their group has a direction", LIN),
        Rule({"data.interactions": None, "creators.positions": None}, "There are {creators.count} creators at the start, uniform on the sphere unless their group has a direction", LIN),
        Rule({"data.interactions": ON}, "Up to {users.count} users and {creators.count} creators start at the vectors of a two-tower model fitted to {data.interactions}", LIN),
        Rule({"data.interactions": ON}, "That fit has a bias for each agent, and each side's mean is taken out of its vectors", OURS),
        Rule({"timing.mode": "rounds"}, "In each of {duration} rounds, every active user is shown one creator, and then all agents move at once", LIN),
        Rule({"timing.mode": "continuous"}, "For {duration} units of time, each agent acts at the times of its own Poisson process", OURS),
    ],
    "Behaviour": [
        Rule({"users.rate": ON}, "A user who is shown v moves to u + η · f(a) · v, scaled to unit length, with η = {users.rate}", LIN),
        Rule({"creators.rate": ON}, "A creator moves to v + η · (the mean of f(a) · u over its audience), scaled to unit length, with η = {creators.rate}", LIN),
        *_of_side("users"),
        *_of_side("creators"),
        Rule({"users.fixed_dimensions": ON}, "A user's first {users.fixed_dimensions} coordinates never change", LIN),
        Rule({}, "A user likes what is shown with probability sigmoid({users.like_sharpness} · a + q), where q is the creator's quality, 0 unless set", OURS),
        Rule({"creators.quality_spread": ON}, "Quality is normal, with mean {creators.quality} and standard deviation {creators.quality_spread}", OURS),
        Rule({"users.frustration": ON}, "A user leaves at a further rate of {users.frustration} times the share of about the last {users.satisfaction_memory} visits that it did not like", OURS),
        Rule({"creators.viability": ON}, "A creator leaves once it is shown fewer than {creators.viability} times in each of {creators.patience} units of time in a row", OURS),
    ],
    "Platform": [
        Rule({"recommender.kind": "oracle"}, "The platform scores each pair by its true affinity", LIN),
        Rule({"recommender.kind": "popularity"}, "The platform scores a creator by its number of likes", OURS),
        Rule({"recommender.kind": "two_tower"}, "A two-tower model gives the scores", LIN),
        Rule({"recommender.kind": "bpr"}, "Bayesian personalized ranking (BPR) gives the scores", "Rendle et al., 2009"),
        Rule({"recommender.kind": "apr"}, "Adversarial personalized ranking (APR) gives the scores, with a {recommender.rho_scale} perturbation of {recommender.rho}", "He et al., 2018"),
        Rule({"recommender.kind": "pamacf"}, "PamaCF gives the scores: BPR with an adversarial perturbation sized for each user, from ρ = {recommender.rho}", ZHANG),
        Rule({"recommender.kind": ("apr", "pamacf"), "recommender.rho_scale": "relative"}, "The perturbation is a fraction of the mean user norm", OURS),
        Rule(_LEARNED | {"recommender.retrain_every": ON}, "The recommender is retrained every {recommender.retrain_every} units of time on the feedback of the last {recommender.window}", OURS),
        Rule(_LEARNED | {"data.interactions": None}, "Its first fit uses {recommender.warm_up} uniform impressions for each user, which move nobody", OURS),
        Rule({"policy.top_k": ON}, "Only the {policy.top_k} creators with the highest scores are candidates", LIN),
        Rule({"policy.threshold": CHANGED}, "Creators with a score under {policy.threshold} are no candidates", LIN),
        Rule({"policy.threshold": CHANGED}, "The fallback for a user with no candidate is “{policy.fallback}”", OURS),
        Rule({}, "The feed draws a creator with a weight of exp(β · score), with β = {policy.beta}", LIN),
        Rule({"policy.diversity": ON}, "A score gains {policy.diversity} · Σ (1 − ⟨v′, v⟩) over the last {policy.diversity_memory} creators v′ shown to the user", f"{LIN}; the memory is {OURS}"),
        Rule({"policy.uniform_traffic": ON}, "A share of {policy.uniform_traffic} of the visits ignores the scores and draws uniformly", LIN),
        Rule({"creators.cold_start": ON}, "A new creator is guaranteed {creators.cold_start} impressions, from a share of at most {policy.cold_start_share} of the visits", OURS),
        Rule({"friends.network": ON}, "Users have {friends.degree} friends on average in a {friends.network} network, and a share of {friends.share} of the visits shows what a friend last liked", OURS),
        Rule({"friends.network": "blocks"}, "A share of {friends.cross_share} of the friendships joins two groups", OURS),
        Rule({"friends.file": ON}, "Friendships come from {friends.file}, and a share of {friends.share} of the visits shows what a friend last liked", OURS),
        Rule({"attack.kind": ON}, "From time {attack.start}, fake accounts ({attack.budget} per user, with {attack.kind} profiles) like the target creators ({attack.targets}) every {attack.repost_every} units of time", OURS),
    ],
}  # fmt: skip
"""By paragraph of the method."""
