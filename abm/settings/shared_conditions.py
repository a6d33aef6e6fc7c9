"""Conditions on which the keys of several tables depend."""

from abm.settings.key_declaration import Idle, Not

STOCK_PLATFORM = {"platform.agent": None}
"""A researcher's own platform may use any key of the feed in its own way."""

LEARNS = {"recommender.kind": Not("oracle")}
UNLEARNED = Idle({"recommender.kind": "oracle"}, "the oracle does not learn", STOCK_PLATFORM)

UNRANKED = Idle({"policy.uniform_traffic": 1}, "every visit then ignores the ranking", STOCK_PLATFORM)
ONE_CANDIDATE = Idle({"policy.top_k": 1}, "the one candidate is chosen by its score alone", STOCK_PLATFORM)
BY_LIKES = Idle({"policy.order": "likes"}, provided=STOCK_PLATFORM)
UNUSED_UTILITY = (
    BY_LIKES,
    UNRANKED,
    Idle({"policy.beta": 0}, "all candidates then have the same chance", STOCK_PLATFORM),
    ONE_CANDIDATE,
)
"""For a key that only adds to a candidate's utility."""
