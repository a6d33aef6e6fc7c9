"""Small logs with a known structure."""

import numpy as np

from abm.data.interactions import Interactions
from abm.recommenders.recommender import Feedback
from abm.recommenders.recommender_kinds import build_recommender, one_thread
from abm.settings.recommender_keys import RecommenderSettings

PAIRWISE = ["bpr", "apr", "pamacf"]
LEARNERS = {
    "two_tower": {"kind": "two_tower"},
    **{
        f"{kind}-{backbone}": {"kind": kind, "backbone": backbone}
        for kind in PAIRWISE
        for backbone in ("mf", "lightgcn")
    },
}


def log_of(rows, users, creators):
    """`rows` are (user, creator, liked)."""
    columns = np.array(rows, np.int64).reshape(-1, 3).T
    return Feedback(columns[0], columns[1], columns[2].astype(bool), users, creators)


def interactions_of(rows, users, items, times=None):
    log = log_of(rows, users, items)
    ids = (tuple(map(str, range(count))) for count in (users, items))
    return Interactions(*ids, log.users, log.creators, log.liked, times)


def two_camps(users=40, creators=20, seed=0):
    """Each user has seen most creators, and likes those whose number has the same parity."""
    user, creator = np.nonzero(np.random.default_rng(seed).random((users, creators)) < 0.7)
    return Feedback(user, creator, user % 2 == creator % 2, users, creators)


def fitted(feedback, seed=0, **settings):
    recommender = build_recommender(RecommenderSettings(**settings))
    with one_thread():
        recommender.fit(feedback, seed)
    return recommender


def scores(recommender):
    users, creators = recommender.embeddings()
    return users @ creators.T
