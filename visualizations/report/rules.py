"""The model's rules as sentences for a paper, each with its source and the settings that put it in force.

To describe a new rule, add a row to `RULES`. `{key}` stands for a setting's value. A changed setting that no
row mentions is still listed in the method, by its key.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from abm.recommenders.recommender_kinds import LEARNED

LIN, ZHANG, OURS = "Lin et al. (2024)", "Zhang et al. (2024)", "DualDrift"
REFERENCES = {
    LIN: "User-Creator Feature Polarization in Recommender Systems with Dual Influence. NeurIPS. "
    "arXiv 2407.14094.",
    ZHANG: "Understanding and Improving Adversarial Collaborative Filtering for Robust Recommendation. "
    "NeurIPS. arXiv 2410.22844.",
}
ON, CHANGED = "on", "changed"
"""As conditions: a setting that is neither off nor 0, and one that is not at its default."""


@dataclass(frozen=True)
class Not:
    condition: object


class Rule(NamedTuple):
    source: str
    when: Mapping[str, object]
    """For each key `ON`, `CHANGED`, a value, a tuple of values, or `Not` one of those. All must hold."""
    text: str


_STOCK_IMPACTS = ("inner_product", "sign", "affine", "constant", "bounded", "feedback")
_IMPACTS = [
    Rule(LIN, {"SIDE.impact": "inner_product"}, "For SIDE, f(a) = a"),
    Rule(LIN, {"SIDE.impact": "sign"}, "For SIDE, f(a) = sign(a)"),
    Rule(LIN, {"SIDE.impact": "affine"},
         "For SIDE, f(a) = {SIDE.impact_sign} · sign(a) + {SIDE.impact_slope} · a"),
    Rule("DeGroot", {"SIDE.impact": "constant"}, "For SIDE, f(a) = 1"),
    Rule("Deffuant et al.", {"SIDE.impact": "bounded", "SIDE.rejection": None},
         "For SIDE, f(a) = 1 if a ≥ {SIDE.confidence}, and 0 otherwise"),
    Rule("Jager and Amblard", {"SIDE.impact": "bounded", "SIDE.rejection": CHANGED},
         "For SIDE, f(a) = 1 if a ≥ {SIDE.confidence}, −1 if a ≤ {SIDE.rejection}, and 0 otherwise"),
    Rule(OURS, {"SIDE.impact": "feedback"},
         "For SIDE, f is 1 for a like, and −1 × {SIDE.dislike_weight} for a dislike"),
    Rule("the study's own code", {"SIDE.impact": Not(_STOCK_IMPACTS)},
         "For SIDE, f is the function {SIDE.impact}"),
    Rule(OURS, {"SIDE.dislike_weight": CHANGED, "SIDE.impact": Not("feedback")},
         "Where a < 0, the SIDE' f is multiplied by {SIDE.dislike_weight}"),
]  # fmt: skip
_OF_EITHER_SIDE = [
    Rule(OURS, {"SIDE.rate": 0, "SIDE.noise": 0}, "The SIDE do not move"),
    Rule("Friedkin and Johnsen", {"SIDE.rate": ON, "SIDE.stubbornness": ON},
         "Each step of one of the SIDE also adds η · {SIDE.stubbornness} times its starting vector"),
    Rule(OURS, {"SIDE.noise": ON},
         "Each step of one of the SIDE also adds {SIDE.noise} · z / √d, with z standard normal in the d "
         "dimensions"),
    Rule(OURS, {"SIDE.activity": CHANGED}, "The SIDE' activity is {SIDE.activity} per unit of time"),
    Rule(OURS, {"SIDE.positions": ON}, "The SIDE start at the positions in {SIDE.positions}"),
    Rule(OURS, {"SIDE.leave_rate": ON}, "Each of the SIDE leaves at the rate {SIDE.leave_rate}"),
    Rule(OURS, {"SIDE.arrival_rate": ON}, "New SIDE arrive at the rate {SIDE.arrival_rate}"),
]  # fmt: skip


def _of_side(side: str, following: Mapping[str, object]) -> list[Rule]:
    """`following` is the condition under which the side's impact is used."""
    impacts = [rule._replace(when={**following, **rule.when}) for rule in _IMPACTS]
    return [
        Rule(
            source,
            {key.replace("SIDE", side): value for key, value in when.items()},
            text.replace("SIDE", side),
        )
        for source, when, text in impacts + _OF_EITHER_SIDE
    ]


_LEARNED = {"recommender.kind": CHANGED}
_FOLLOWING = {"creators.rate": ON, "creators.strategy": "follow"}

RULES: dict[str, list[Rule]] = {
    "Agents": [
        Rule(LIN, {},
             "Each user has a taste u and each creator a style v, unit vectors in {dimensions} dimensions, "
             "and their affinity is a = ⟨u, v⟩"),
        Rule(LIN, {"data.interactions": None, "data.fit": None, "users.positions": None},
             "There are {users.count} users at the start, uniform on the sphere unless their group has a "
             "direction"),
        Rule(LIN, {"data.interactions": None, "data.fit": None, "creators.positions": None},
             "There are {creators.count} creators at the start, uniform on the sphere unless their group "
             "has a direction"),
        Rule(LIN, {"data.interactions": ON},
             "Up to {users.count} users and {creators.count} creators start at the vectors of a two-tower "
             "model fitted to {data.interactions}"),
        Rule(OURS, {"data.whiten": ON},
             "The starting vectors are whitened, so that every direction has the same variance"),
        Rule(OURS, {"data.interactions": ON},
             "That fit has a bias for each agent, and each side's mean is taken out of its vectors"),
        Rule(OURS, {"data.fit": ON},
             "The agents start where a fit to a log left them ({data.fit}). Each user keeps its activity in "
             "that log, and each creator its last popularity, as its quality"),
        Rule(OURS, {"data.drawn": ON},
             "Each run adds its own draw of the fit's error to {data.drawn}, unless a version sets it"),
        Rule(OURS, {"timing.unit": ON}, "Time is counted in {timing.unit}"),
        Rule(LIN, {"timing.mode": "rounds"},
             "In each of {duration} rounds, every active user visits the platform, and then all agents "
             "move at once"),
        Rule(OURS, {"timing.mode": "continuous"},
             "For {duration} units of time, each agent acts at the times of its own Poisson process"),
    ],
    "Behaviour": [
        Rule(LIN, {"users.rate": ON},
             "A user who consumes v moves to u + η · f(a) · v, scaled to unit length, with η = "
             "{users.rate}"),
        Rule(LIN, _FOLLOWING,
             "A creator moves to v + η · (the mean of f(a) · u over its audience), scaled to unit length, "
             "with η = {creators.rate}"),
        Rule("Hron et al.", {"creators.rate": ON, "creators.strategy": "gradient"},
             "A creator steps by η = {creators.rate} in the direction of Σ p(1 − p) · u over all users, "
             "where p is its chance of being shown to that user under the policy in force"),
        Rule(OURS, {"creators.rate": ON, "creators.strategy": "imitate"},
             "A creator looks at one other creator at random, and steps towards it by η = {creators.rate} "
             "if that one had the larger audience over about the last {creators.audience_memory} units of "
             "time"),
        Rule(OURS, {"creators.rate": ON, "creators.strategy": "trial"},
             "A creator tries a random step of length η = {creators.rate} for {creators.trial_length} "
             "units of time, and keeps it only if its audience grew"),
        *_of_side("users", {"users.rate": ON}),
        *_of_side("creators", _FOLLOWING),
        Rule(LIN, {"users.fixed_dimensions": ON},
             "A user's first {users.fixed_dimensions} coordinates never change"),
        Rule(OURS, {},
             "A user likes what it consumes with the chance sigmoid({users.like_sharpness} · a + q), where q "
             "is the creator's quality, 0 unless set"),
        Rule(OURS, {"policy.slate": CHANGED, "users.choice": "scan"},
             "A user consumes the creator in slot r = 0, 1, … with the chance {users.attention}^r, and the "
             "steps towards all that it consumed are added"),
        Rule(OURS, {"users.choice": "logit"},
             "A user consumes one creator, with a weight of {users.attention}^r · "
             "exp({users.choice_sharpness} · a) in slot r = 0, 1, …, or none, with the weight of an "
             "affinity of {users.outside_option} in the first slot"),
        Rule(OURS, {"users.choice": "cascade"},
             "A user reads from the top, goes on after each slot with the chance {users.attention}, and "
             "consumes the first creator that it likes"),
        Rule(OURS, {"users.follow_chance": ON},
             "A like leads to a follow with the chance {users.follow_chance}, and past {users.follow_limit} "
             "follows the least liked is dropped"),
        Rule(OURS, {"users.boredom": ON},
             "Boredom lowers the log-odds of a like by {users.boredom} · max(0, ⟨h, v⟩), where h is a "
             "running mean of about the last {users.boredom_memory} styles that the user consumed"),
        Rule(OURS, {"creators.quality_spread": ON},
             "Quality is normal, with mean {creators.quality} and standard deviation "
             "{creators.quality_spread}"),
        Rule(OURS, {"users.frustration": ON},
             "A user leaves at a further rate of {users.frustration} times the share of about the last "
             "{users.satisfaction_memory} visits that it did not like"),
        Rule(OURS, {"creators.viability": ON},
             "A creator leaves once it is consumed fewer than {creators.viability} times in each of "
             "{creators.patience} units of time in a row"),
    ],
    "Platform": [
        Rule(LIN, {"recommender.kind": "oracle"}, "The platform scores each pair by its true affinity"),
        Rule(OURS, {"recommender.kind": "popularity"},
             "The platform scores a creator by its number of likes"),
        Rule(LIN, {"recommender.kind": "two_tower"}, "A two-tower model gives the scores"),
        Rule("Deshpande and Karypis (2004)", {"recommender.kind": "item_knn"},
             "A creator's score is the sum of its similarities to those that the user liked, with "
             "{recommender.neighbours} neighbours for each"),
        Rule("Wang et al. (2021)", {"recommender.kind": "denoised_bpr"},
             "Bayesian personalized ranking (BPR) gives the scores, and leaves out the share "
             "{recommender.drop_share} of each batch with the largest losses"),
        Rule("the study's own code", {"recommender.kind": Not(("oracle", *LEARNED))},
             "The recommender {recommender.kind} gives the scores"),
        Rule(OURS, _LEARNED | {"recommender.scaling": "scores"},
             "Each user's scores are centred on their mean, and divided by their largest distance from it"),
        Rule("Mehta and Nejdl (2009)", _LEARNED | {"defence.kind": "detector"},
             "Before each fit, the share {defence.share} of the accounts with the smallest loadings on three "
             "principal components is left out of the log"),
        Rule("Rendle et al. (2009)", {"recommender.kind": "bpr"},
             "Bayesian personalized ranking (BPR) gives the scores"),
        Rule("He et al. (2018)", {"recommender.kind": "apr"},
             "Adversarial personalized ranking (APR) gives the scores, with a {recommender.rho_scale} "
             "perturbation of {recommender.rho}"),
        Rule(ZHANG, {"recommender.kind": "pamacf"},
             "PamaCF gives the scores: BPR with an adversarial perturbation sized for each user, from ρ = "
             "{recommender.rho}"),
        Rule(OURS, {"recommender.kind": ("apr", "pamacf"), "recommender.rho_scale": "relative"},
             "The perturbation is a fraction of the mean user norm"),
        Rule(OURS, _LEARNED | {"recommender.retrain_every": ON},
             "The recommender is retrained every {recommender.retrain_every} units of time on the feedback "
             "of the last {recommender.window}"),
        Rule(OURS, _LEARNED | {"data.interactions": None, "data.fit": None},
             "Its first fit uses {recommender.warm_up} uniform impressions for each user, which move "
             "nobody"),
        Rule(LIN, {"policy.top_k": ON},
             "Only the {policy.top_k} creators with the highest scores are candidates"),
        Rule(LIN, {"policy.threshold": CHANGED},
             "Creators with a score under {policy.threshold} are no candidates"),
        Rule(OURS, {"policy.threshold": CHANGED},
             "The fallback for a user with no candidate is “{policy.fallback}”"),
        Rule(LIN, {}, "The feed draws a creator with a weight of exp(β · score), with β = {policy.beta}"),
        Rule(LIN, {"policy.slate": 1}, "A visit shows one creator"),
        Rule(OURS, {"policy.slate": CHANGED},
             "A visit shows {policy.slate} different creators, drawn in order without replacement, and the "
             "measures of the feed are estimated from one drawn slate for each user"),
        Rule(OURS, {"platform.skip_weight": ON},
             "The platform learns a dislike from a share of {platform.skip_weight} of the slots passed over"),
        Rule(OURS, {"policy.following": ON},
             "With the chance {policy.following}, a slot shows the newest post by a followed creator, "
             "whatever its score"),
        Rule(OURS, {"policy.bridging": ON},
             "A score gains {policy.bridging} times the creator's like rate, over about the last "
             "{policy.bridging_memory} units of time, on the side that likes it less"),
        Rule(OURS, {"policy.bridging": ON, "policy.bridging_groups": None},
             "The sides are the halves along the main axis of the platform's user embeddings"),
        Rule(OURS, {"policy.bridging": ON, "policy.bridging_groups": ON},
             "The sides are the groups {policy.bridging_groups}"),
        Rule("Carbonell and Goldstein (1998)", {"policy.slate_diversity": ON},
             "A slot's utility loses {policy.slate_diversity} times its largest similarity to the slots "
             "above"),
        Rule(OURS, {"policy.exposure_floor": ON},
             "Every creator gets at least {policy.exposure_floor} of an equal share of the impressions, in "
             "top slots reserved among the users whom it suits best"),
        Rule(LIN, {"policy.diversity": ON},
             "A score gains {policy.diversity} · Σ (1 − ⟨v′, v⟩) over the last {policy.diversity_memory} "
             "creators v′ shown to the user"),
        Rule(OURS, {"policy.diversity": ON}, "The reward for variety looks back a limited way"),
        Rule(LIN, {"policy.uniform_traffic": ON},
             "A share of {policy.uniform_traffic} of the visits ignores the scores and draws uniformly"),
        Rule(OURS, {"creators.cold_start": ON},
             "A new creator is guaranteed {creators.cold_start} impressions, from a share of at most "
             "{policy.cold_start_share} of the visits"),
        Rule(OURS, {"friends.network": ON},
             "Users have {friends.degree} friends on average in a {friends.network} network, and a share "
             "of {friends.share} of the visits shows what a friend last liked"),
        Rule(OURS, {"friends.network": "blocks"},
             "A share of {friends.cross_share} of the friendships joins two groups"),
        Rule(OURS, {"friends.file": ON},
             "Friendships come from {friends.file}, and a share of {friends.share} of the visits shows "
             "what a friend last liked"),
        Rule(OURS, {"attack.kind": ON},
             "From time {attack.start}, fake accounts ({attack.budget} per user, with {attack.kind} "
             "profiles) like the target creators ({attack.targets}) every {attack.repost_every} units of "
             "time"),
    ],
}  # fmt: skip
"""By paragraph of the method."""
