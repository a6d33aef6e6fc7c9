import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import abm
from abm.errors import InputError
from abm.recommenders.recommender import Feedback
from abm.recommenders.stock.logistic import Batch, logistic_gradients
from abm.recommenders.stock.pair_counts import count_pairs
from abm.recommenders.stock.two_tower import TwoTower
from abm.settings.recommender_keys import RecommenderSettings
from tests.abm.recommenders.logs import fitted, log_of, scores, two_camps
from tests.abm.runs import small

pytestmark = pytest.mark.torch


def autograd_slopes(users, creators, log):
    sides = [torch.tensor(side, requires_grad=True) for side in (users, creators)]
    logits = (sides[0][log.users] * sides[1][log.creators]).sum(1)
    labels = torch.tensor(log.liked).float()
    torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum").backward()
    return np.concatenate([side.grad.numpy() for side in sides])


@pytest.mark.parametrize(("parts", "width"), [(1, 16), (3, 4), (2, 35)])
@pytest.mark.parametrize("in_lanes", [False, True])
def test_the_parts_of_the_gradient_add_up_to_autograds(parts, width, in_lanes):
    rng = np.random.default_rng(0)
    log = log_of(rng.integers((6, 5, 2), size=(60, 3)), 7, 5)
    users, creators = (rng.normal(size=(count, width)).astype(np.float32) for count in (7, 5))
    batches = (Batch(count_pairs(log), np.zeros(7), part, parts, rng) for part in range(parts))
    found = sum(np.concatenate(logistic_gradients(users, creators, x, in_lanes=in_lanes)) for x in batches)
    np.testing.assert_allclose(found, autograd_slopes(users, creators, log), atol=1e-4)


def test_a_sampled_negative_counts_only_where_the_log_is_silent():
    rng = np.random.default_rng(0)
    users, creators = (rng.normal(size=(count, 4)).astype(np.float32) for count in (1, 3))
    rows = [(0, 0, 1), (0, 1, 0)]
    without, doubled = (
        autograd_slopes(users, creators, log_of(rows + [(0, 2, 0)] * count, 1, 3)) for count in (0, 2)
    )
    drawn = 0
    for _ in range(300):
        batch = Batch(count_pairs(log_of(rows, 1, 3)), np.full(1, 2.0), 0, 1, rng)
        slopes = logistic_gradients(users, creators, batch)
        drawn += (hit := slopes[1][2].any())
        np.testing.assert_allclose(np.concatenate(slopes), doubled if hit else without, atol=1e-5)
    assert 70 < drawn < 130


def test_the_generator_moves_on_alike_however_few_users_draw_negatives():
    pairs, sides = count_pairs(two_camps()), [np.ones((count, 4), np.float32) for count in (40, 20)]
    rng = np.random.default_rng(0)
    logistic_gradients(*sides, Batch(pairs, np.eye(40)[3], 0, 1, rng))
    assert rng.random() == np.random.default_rng(0).random(len(pairs.users) + 2)[-1]


class ByAutograd(TwoTower):
    def loss(self, *batch):
        return super().loss(*batch)


@pytest.mark.parametrize("settings", [{}, {"negatives": 2}, {"width": 8}, {"width": 20}], ids=str)
@pytest.mark.parametrize("parts", [1, 3])
def test_with_quick_rounding_every_weight_gets_autograds_gradients(settings, parts, monkeypatch):
    """Adam's running means are weighted sums of the gradients, so they show a wrong factor too."""
    log = replace(two_camps(), quick_rounding=True)
    monkeypatch.setattr("abm.recommenders.stock.two_tower.PAIRS_PER_STEP", len(log.users) // parts + 1)
    quick, plain = (kind(RecommenderSettings(epochs=4, **settings)) for kind in (TwoTower, ByAutograd))
    for recommender in (quick, plain):
        recommender.fit(log, 0)
    for name, expected in plain.weights["means"].items():
        np.testing.assert_allclose(quick.weights["means"][name], expected, atol=1e-3 * abs(expected).max())
    np.testing.assert_allclose(scores(quick), scores(plain), atol=1e-3)


def test_with_quick_rounding_autograd_is_not_needed_and_frozen_weights_stay(monkeypatch):
    monkeypatch.delattr(torch.autograd, "grad")
    log = replace(two_camps(), quick_rounding=True)
    recommender = fitted(log, kind="two_tower", epochs=3)
    before = recommender.weights["values"]
    recommender.creator_tower.requires_grad_(False)
    recommender.fit(log, 1)
    after = recommender.weights["values"]
    kept = {name for name in before if (before[name] == after[name]).all()}
    assert kept == {name for name in before if name.startswith("creator.")}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"policy.slate": 3}, False),
        ({"creators.count": 600}, False),
        ({"creators.count": 600, "policy.slate": 3}, True),
        ({"creators.post_rate": 0.5}, True),
    ],
    ids=str,
)
def test_only_posts_and_the_slates_of_a_large_platform_get_quick_rounding(settings, expected):
    class Noting(TwoTower):
        def fit(self, feedback, seed):
            self.was_quick = feedback.quick_rounding
            super().fit(feedback, seed)

    model = small(recommender={"kind": Noting, "epochs": 1, "retrain_epochs": 1}, **settings)
    model.run_until(11)
    assert model.platform.recommender.was_quick is expected


def test_it_recovers_the_affinities_of_frozen_agents():
    scenario = abm.Scenario(
        duration=100,
        users={"count": 300, "rate": 0},
        creators={"count": 100, "rate": 0},
        recommender={"kind": "two_tower"},
        record={"every": 50},
    )
    assert abm.Model(scenario).run()["agreement"].min() >= 0.85


def test_likes_alone_teach_it_what_is_disliked():
    log = two_camps()
    likes = Feedback(log.users[log.liked], log.creators[log.liked], log.liked[log.liked], 40, 20)
    recommender = fitted(likes, kind="two_tower")
    assert scores(recommender)[::2, 1::2].mean() < -0.5 < 0.5 < scores(recommender)[::2, ::2].mean()
    for side in recommender.embeddings():
        np.testing.assert_allclose(np.linalg.norm(side, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("quick_rounding", [False, True])
def test_divergence_names_the_setting(quick_rounding):
    log = replace(two_camps(), quick_rounding=quick_rounding)
    with pytest.raises(InputError, match=r"diverged.*recommender\.learning_rate from 1000"):
        fitted(log, kind="two_tower", learning_rate=1000)


def test_training_does_not_import_pytorchs_compiler():
    code = (
        "import sys; from tests.abm.recommenders.logs import fitted, two_camps\n"
        "for kind in ('two_tower', 'pamacf'): fitted(two_camps(), kind=kind, epochs=1)\n"
        "print('torch._dynamo' in sys.modules or 'sympy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
