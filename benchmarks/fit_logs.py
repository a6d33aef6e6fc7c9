"""Makes logs with known drift, to test `abm fit` on. It shares no code with the fit or the simulator."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]

FEEDS = ("mild", "sharp", "sharpest", "learning", "top-k")
"""The first three draw by a softmax of the true affinity, with β = 1, 4 and 8. `learning` starts at random,
and retrains on the likes so far in every round. `top-k` draws evenly from a user's ten best matches."""


def make_log(
    seed: int,
    user_rate: float,
    creator_rate: float,
    theory: str = "assimilation",
    feed: str = "mild",
    shifting: bool = False,
    users: int = 300,
    creators: int = 60,
    dimensions: int = 4,
    rounds: int = 60,
    sharpness: float = 8,
) -> pd.DataFrame:
    """One row for each user in each round. `attrs` has the `tastes` and `styles` at the end.

    With `shifting`, each creator has a fashion that comes and goes, in log-odds and in the feed alike, and
    everybody grows more generous with time.
    """
    rng = np.random.default_rng(seed)
    tastes, styles = (_unit(rng.normal(size=(count, dimensions))) for count in (users, creators))
    phases, periods = rng.uniform(0, 2 * np.pi, creators), rng.uniform(0.5, 2, creators) * rounds
    reactions, parts = np.zeros((users, creators)), []
    for time in range(rounds):
        fashion = shifting * (1.5 * np.sin(phases + 2 * np.pi * time / periods) + time / rounds)
        if feed == "learning":
            utility = 4 * _learned_scores(reactions, dimensions)
        elif feed == "top-k":
            utility = np.where((tastes @ styles.T).argsort(1).argsort(1) >= creators - 10, 0, -np.inf)
        else:
            utility = {"mild": 1, "sharp": 4, "sharpest": 8}[feed] * tastes @ styles.T
        shown = (utility + fashion + rng.gumbel(size=utility.shape)).argmax(1)
        affinity = (tastes * styles[shown]).sum(1)
        liked = rng.logistic(size=users) < sharpness * affinity + fashion[shown]
        parts.append(pd.DataFrame({"user": range(users), "creator": shown, "liked": liked * 1, "time": time}))
        reactions[range(users), shown] += 2 * liked - 1
        on_user, on_creator = {
            "assimilation": (affinity, np.sign(affinity)),
            "persuasion": (np.ones(users), np.ones(users)),
        }[theory]
        pulls = np.zeros_like(styles)
        np.add.at(pulls, shown, on_creator[:, None] * tastes)
        audiences = np.maximum(1, np.bincount(shown, minlength=creators))[:, None]
        tastes = _unit(tastes + user_rate * on_user[:, None] * styles[shown])
        styles = _unit(styles + creator_rate * pulls / audiences)
    log = pd.concat(parts, ignore_index=True)
    log["user"], log["creator"] = "u" + log["user"].astype(str), "c" + log["creator"].astype(str)
    log.attrs = {"tastes": tastes.tolist(), "styles": styles.tolist()}
    return log


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300))


def _learned_scores(reactions: Array, rank: int) -> Array:
    """The cosines of a low-rank fit to the reactions so far."""
    left, _, right = np.linalg.svd(np.sign(reactions), full_matrices=False)
    return np.asarray(_unit(left[:, :rank]) @ _unit(right[:rank].T).T * reactions.any())
