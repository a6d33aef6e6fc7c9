"""Small models, and ways to look at them through the public API."""

import numpy as np
import pandas as pd

import abm
from tests.abm.plain import unit

MODES = ("rounds", "continuous")


def small(*interventions, mode="rounds", replicate=0, threads=1, **settings):
    """A model of 12 users and 7 creators that records every 10. Further settings override those."""
    scenario = abm.Scenario(
        duration=20,
        dimensions=4,
        users={"count": 12},
        creators={"count": 7},
        timing={"mode": mode},
        record={"every": 10},
    ).with_settings({**settings, "interventions": interventions})
    return abm.Model(scenario, replicate=replicate, threads=threads)


def placed(tastes, styles, *interventions, **settings):
    """A model whose agents start at these vectors."""
    tastes, styles = np.asarray(tastes, dtype=float), np.asarray(styles, dtype=float)
    sizes = {"users.count": len(tastes), "creators.count": len(styles), "dimensions": tastes.shape[1]}
    model = small(*interventions, **sizes, **settings)
    model.tastes, model.styles = tastes, styles
    return model


def finished(model):
    model.run()
    return model


def around(centres, radius, rng):
    """For each unit centre, a unit vector at a distance of exactly `radius` from it."""
    sideways = rng.normal(size=np.shape(centres))
    sideways = unit(sideways - (sideways * centres).sum(-1, keepdims=True) * centres)
    angle = 2 * np.arcsin(np.asarray(radius) / 2)[..., None]
    return np.cos(angle) * centres + np.sin(angle) * sideways


def everybody(model):
    return np.concatenate([model.tastes, model.styles])


def exposures(agents):
    return np.array([agent.exposure for agent in agents])


def edges(model, *span):
    """(users, creators) matrices of how often each pair was shown, and liked."""
    shown, liked = np.zeros((2, len(model.tastes), len(model.styles)), int)
    for *ends, counts in model.graph(*span).edges(data=True):
        creator, user = (int(end.partition(":")[2]) for end in sorted(ends))
        shown[user, creator], liked[user, creator] = counts["weight"], counts["likes"]
    return shown, liked


def assert_same_run(left, right):
    assert everybody(left).tobytes() == everybody(right).tobytes()
    pd.testing.assert_frame_equal(left.history, right.history, check_exact=True)


class Spy(abm.User):
    """Drifts as usual, and writes each visit in `model.memory`."""

    def next_taste(self, creator):
        self.model.memory.setdefault("log", []).append([self.model.time, self.row, creator.row])
        return super().next_taste(creator)


class CreatorSpy(abm.Creator):
    """As `Spy`. Its entries have None for the user."""

    def next_style(self, audience):
        self.model.memory.setdefault("log", []).append([self.model.time, None, self.row])
        return super().next_style(audience)


class Arbitrary(abm.Recommender):
    """Random vectors of uneven length and width 3, new at each fit. It keeps the size of each log."""

    def fit(self, feedback, seed):
        rng = np.random.default_rng(seed)
        self.users = rng.normal(size=(feedback.user_count, 3))
        self.creators = 5 * rng.normal(size=(feedback.creator_count, 3))
        self.sizes = [*getattr(self, "sizes", []), len(feedback.users)]

    def embeddings(self):
        return self.users, self.creators

    def scaled(self):
        """The platform's vectors, from the whole table of scores."""
        scores = self.users @ self.creators.T
        scores -= scores.mean(1, keepdims=True)
        left, values, right = np.linalg.svd(scores / abs(scores).max(1, keepdims=True), full_matrices=False)
        roots = np.sqrt(values * (values > 1e-12))
        longest = np.linalg.norm(right.T * roots, axis=1).max()
        return left * roots * longest, right.T * roots / longest


FROZEN = {"users.rate": 0, "creators.rate": 0}
LOGGED = {"record.impressions": True}


def impressions(model):
    """The impression log, with rows in place of ids."""
    return model.impressions().astype({"user": int, "creator": int})


def slates(model):
    """Each visit's creators, from the top, by (time, user)."""
    return impressions(model).groupby(["time", "user"])["creator"].agg(tuple)
