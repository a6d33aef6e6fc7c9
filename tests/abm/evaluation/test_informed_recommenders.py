"""Recommenders that read times, ages and propensities, in the contract tests and on a file."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abm
from tests.abm.recommenders.test_feedback import POSTS, ByPost
from tests.abm.runs import small

EXAMPLES = Path(__file__).parents[3] / "examples"


class Recent(abm.Recommender):
    def fit(self, feedback, seed):
        weights = feedback.liked * np.exp(feedback.times - feedback.times.max(initial=0))
        self.likes = np.bincount(feedback.creators, weights, feedback.creator_count) / (1 + feedback.ages[0])

    def scores(self, users):
        return np.tile(self.likes, (len(users), 1))


def ratings(folder, *, timed):
    rng = np.random.default_rng(0)
    rows = [(user, item, 5) for user in range(20) for item in rng.choice(30, 10, replace=False)]
    table = pd.DataFrame(rows, columns=["user", "item", "rating"])
    if timed:
        table["timestamp"] = 1_600_000_000 + rng.permutation(len(table))
    table.to_csv(folder / "ratings.csv", index=False)
    return folder / "ratings.csv"


@pytest.fixture
def fresh_likes():
    return runpy.run_path(str(EXAMPLES / "plugins" / "fresh_likes.py"))["FreshLikes"]


def test_the_contract_tests_give_times_propensities_and_posts():
    abm.check_plugin(Recent)
    abm.check_plugin(ByPost, POSTS)


def test_the_contract_tests_find_scores_of_creators_where_items_were_promised():
    with pytest.raises(abm.InputError, match="fails 1 of"):
        abm.check_plugin(type("Wrong", (Recent,), {"scores_items": True}))


@pytest.mark.parametrize("timed", [False, True])
def test_the_example_is_evaluated_on_a_file(fresh_likes, timed, tmp_path):
    table = abm.evaluate(ratings(tmp_path, timed=timed), recommenders=[fresh_likes], attacks=["random"])
    assert (table["recall@20"] > 0).all()
    assert sum("FreshLikes" in note for note in table.attrs["notes"]) == 1


def test_the_example_keeps_the_contract(fresh_likes):
    abm.check_plugin(fresh_likes)


def test_on_a_file_an_age_counts_from_the_first_row_and_missing_times_are_named(tmp_path):
    class Checking(Recent):
        def fit(self, feedback, seed):
            super().fit(feedback, seed)
            first = pd.Series(feedback.times).groupby(feedback.creators).min()
            assert feedback.ages[first.index].tolist() == (feedback.times.max() - first).tolist()

    abm.evaluate(ratings(tmp_path, timed=True), recommenders=[Checking])
    with pytest.raises(abm.InputError, match="times"):
        abm.evaluate(ratings(tmp_path, timed=False), recommenders=[Recent])


def agent_of(script, name):
    """A class of an example, without its study."""
    found = {}
    exec((EXAMPLES / script).read_text("utf-8").partition("\nstudy = ")[0], found)
    return found[name]


@pytest.mark.parametrize("keys", [{}, POSTS])
def test_the_examples_strategist_steps_as_the_stock_gradient_does(keys):
    strategist = agent_of("strategic_creator.py", "Strategist")
    models = [
        small(abm.at(0, x, who=[2]), **keys)
        for x in ({"creators.agent": strategist}, {"creators.strategy": "gradient"})
    ]
    start = models[0].styles[2]
    for model in models:
        model.run_until(3)
    np.testing.assert_allclose(models[0].styles, models[1].styles, atol=1e-9)
    assert not np.allclose(models[0].styles[2], start)


def test_the_examples_curious_user_moves_by_the_post():
    keys = POSTS | {"users.agent": agent_of("curious_users.py", "Curious"), "creators.rate": 0}
    model = small(**keys, **{"record.impressions": True})
    before = model.tastes
    styles = dict(zip(model.platform.items.ids, model.platform.items.vectors, strict=True))
    model.step()
    shown = np.array([styles[post] for post in model.impressions()["post"]])
    moved = before + model.settings.users.rate * shown * (abs((before * shown).sum(1, keepdims=True)) < 0.5)
    np.testing.assert_allclose(model.tastes, moved / np.linalg.norm(moved, axis=1, keepdims=True))
