"""Files that have broken other libraries, from the file to the output."""

import numpy as np
import pytest

import abm
from abm.evaluation.experiment import evaluate

pytestmark = pytest.mark.torch

# No id equals its place, `7` is not `007`, and user 2 likes every item.
LIKES = {"2": ["9", "0", "1", "007", "7", "NA"], "0": ["1", "9", "NA"], "007": ["0", "1", "7"], "7": ["1"]}


@pytest.fixture
def ratings(saved):
    rows = [f"{user},{item}" for user, items in LIKES.items() for item in items]
    return saved("\n".join(["user,item", *rows]))


@pytest.mark.parametrize("kind", ["two_tower", "pamacf"])
def test_a_run_with_more_dimensions_than_users_and_a_user_who_rated_everything(ratings, saved, kind):
    names = saved("id,name\n7,Sévèn\n007,Bond\n1,One\n", "names.csv", "latin-1")
    model = abm.Model(
        abm.Scenario(
            duration=2,
            dimensions=32,
            data={"interactions": ratings, "names": names, "encoding": "latin-1"},
            recommender={"kind": kind, "epochs": 6, "retrain_every": 1, "retrain_epochs": 1},
            record={"snapshots": [2]},
        )
    )
    assert np.isfinite(model.run()["polarization"]).all()
    assert np.linalg.norm(model.tastes, axis=1) == pytest.approx([1] * 4)
    assert model.styles.shape == (6, 32)
    agents = model.snapshots.set_index(["kind", "id"])
    assert list(agents.loc["user"].index) == list(LIKES)
    assert agents.loc["creator"]["name"].to_dict() == {
        "9": "9", "0": "0", "1": "One", "007": "Bond", "7": "Sévèn", "NA": "NA"
    }  # fmt: skip
    assert model.user("0").row == 1
    assert np.array_equal(agents.loc["user", "0"]["vector"], model.tastes[1])


def test_an_evaluation_of_the_same_file(ratings, saved):
    table = evaluate(
        ratings,
        test=saved("user,item\n0,0\n7,9\n", "test.csv"),
        attacks="optimized",
        settings={"recommender.width": 32, "recommender.epochs": 6, "attack.targets": ["007"]},
    )
    # Every list has room for all six items, and the user with nothing left to find counts for nothing.
    assert len(table) == 10
    assert (table[["recall@20", "t_hr@50"]] == 1).all(axis=None)
    assert table["ndcg@20"].between(1 / np.log2(6), 1).all()
