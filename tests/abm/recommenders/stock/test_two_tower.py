import subprocess
import sys

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import abm
from abm.errors import InputError
from abm.recommenders.recommender import Feedback
from abm.recommenders.stock.logistic import logistic_gradients
from abm.recommenders.stock.pair_counts import count_pairs
from tests.abm.recommenders.logs import fitted, log_of, scores, two_camps

pytestmark = pytest.mark.torch


def autograd_slopes(users, creators, log):
    sides = [torch.tensor(side, requires_grad=True) for side in (users, creators)]
    logits = (sides[0][log.users] * sides[1][log.creators]).sum(1)
    labels = torch.tensor(log.liked).float()
    torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum").backward()
    return np.concatenate([side.grad.numpy() for side in sides])


@pytest.mark.parametrize(("parts", "width"), [(1, 16), (3, 4), (2, 35)])
def test_the_parts_of_the_gradient_add_up_to_autograds(parts, width):
    rng = np.random.default_rng(0)
    log = log_of(rng.integers((6, 5, 2), size=(60, 3)), 7, 5)
    users, creators = (rng.normal(size=(count, width)).astype(np.float32) for count in (7, 5))
    found = sum(
        np.concatenate(logistic_gradients(users, creators, count_pairs(log), np.zeros(7), part, parts, rng))
        for part in range(parts)
    )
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
        slopes = logistic_gradients(
            users, creators, count_pairs(log_of(rows, 1, 3)), np.full(1, 2.0), 0, 1, rng
        )
        drawn += (hit := slopes[1][2].any())
        np.testing.assert_allclose(np.concatenate(slopes), doubled if hit else without, atol=1e-5)
    assert 70 < drawn < 130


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


def test_divergence_names_the_setting():
    with pytest.raises(InputError, match=r"diverged.*recommender\.learning_rate from 1000"):
        fitted(two_camps(), kind="two_tower", learning_rate=1000)


def test_training_does_not_import_pytorchs_compiler():
    code = (
        "import sys; from tests.abm.recommenders.logs import fitted, two_camps\n"
        "for kind in ('two_tower', 'pamacf'): fitted(two_camps(), kind=kind, epochs=1)\n"
        "print('torch._dynamo' in sys.modules or 'sympy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
