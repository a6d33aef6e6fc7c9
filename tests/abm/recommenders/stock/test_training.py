"""The closed-form gradients against autograd on the loss as it is written."""

import math

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from abm.errors import InputError
from abm.recommenders.recommender_kinds import build_recommender
from abm.recommenders.stock import training
from abm.recommenders.stock.lightgcn import LikeGraph
from abm.recommenders.stock.training import PairwiseTrainer
from abm.recommenders.stock.triples import LikedPairs
from abm.recommenders.stock.weights import Optimizer, append_rows, empty_weights
from abm.settings.recommender_keys import RecommenderSettings
from benchmarks import pamacf_plain as plain
from tests.abm.recommenders.logs import log_of, two_camps

pytestmark = pytest.mark.torch

USERS, CREATORS = 7, 9
CASES = [
    {"kind": "bpr"},
    {"kind": "apr"},
    {"kind": "apr", "rho": 0.7, "rho_scale": "absolute"},
    {"kind": "pamacf"},
    {"kind": "pamacf", "rho": 0.7, "rho_scale": "absolute", "adversarial_weight": 0.4},
    {"kind": "pamacf", "personalization": "norm", "adversarial_weight": 2},
]


def training_and_batch(settings, spread=0.5):
    rng = np.random.default_rng(0)
    # The last user and the last creator have no likes.
    pairs = rng.integers((USERS - 1, CREATORS - 1), size=(25, 2))
    likes = LikedPairs(log_of([(*pair, 1) for pair in pairs], USERS, CREATORS))
    weights = empty_weights()
    for name, count in (("users", USERS), ("creators", CREATORS)):
        weights = append_rows(weights, name, rng.normal(0, spread, (count, 5)))
    model, optimizer = build_recommender(settings), Optimizer(weights)
    model._bind(optimizer.values)
    model.epochs_done = settings.plain_epochs
    model._graph = LikeGraph(likes, settings.layers, "cpu") if settings.backbone == "lightgcn" else None
    trainer = PairwiseTrainer(model, optimizer, likes, model._graph)
    return trainer, torch.from_numpy(likes.triples(75, rng))


def dense_smoothing(likes, layers):
    adjacency = torch.zeros(USERS + CREATORS, USERS + CREATORS, dtype=torch.float64)
    adjacency[likes.users, USERS + likes.creators] = adjacency[USERS + likes.creators, likes.users] = 1
    scale = adjacency.sum(1).clamp_min(1).rsqrt()
    step = scale[:, None] * adjacency * scale
    return sum(step.matrix_power(power) for power in range(layers + 1)) / (layers + 1)


def autograd_gradients(trainer, batch):
    settings = trainer.settings
    table = torch.cat(trainer.embeddings).double().requires_grad_()
    vectors = dense_smoothing(trainer.likes, settings.layers if trainer.graph else 0) @ table
    triple = [vectors[batch[0]], vectors[USERS + batch[1]], vectors[USERS + batch[2]]]
    plain.loss(triple, settings, perturbed=settings.kind != "bpr").backward()
    return table.grad.float()


@pytest.mark.parametrize("backbone", ["mf", "lightgcn"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_gradients_agree_with_autograd(case, backbone):
    trainer, batch = training_and_batch(RecommenderSettings(**case, backbone=backbone, layers=3, l2=0.1))
    for _ in range(2):  # the second call must not add to the first
        found = trainer.batch_gradients(batch)
    torch.testing.assert_close(torch.cat(found), autograd_gradients(trainer, batch), atol=1e-6, rtol=1e-4)
    of_the_modules_loss = trainer.model._gradients_of(trainer.optimizer, trainer.model.loss(*batch))
    torch.testing.assert_close(
        found, (of_the_modules_loss["users"], of_the_modules_loss["creators"]), atol=1e-6, rtol=1e-4
    )


@pytest.mark.parametrize("backbone", ["mf", "lightgcn"])
@pytest.mark.parametrize("case", [CASES[0], CASES[1], CASES[3], CASES[5]], ids=str)
def test_a_fit_by_autograd_as_on_a_gpu_ends_where_the_compiled_one_does(case, backbone, monkeypatch):
    settings = RecommenderSettings(**case, backbone=backbone, epochs=4, plain_epochs=1)
    compiled, by_autograd = build_recommender(settings), build_recommender(settings)
    compiled.fit(two_camps(), 0)
    monkeypatch.setattr(training, "has_compiled_gradient", lambda model: False)
    monkeypatch.delattr(training, "add_gradients_on_cpu")
    by_autograd.fit(two_camps(), 0)
    for found, expected in zip(by_autograd.embeddings(), compiled.embeddings(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_only_the_cpu_has_the_compiled_gradient():
    models = (build_recommender(RecommenderSettings(kind="apr", device=name)) for name in ("cpu", "cuda:1"))
    assert [training.has_compiled_gradient(model) for model in models] == [True, False]


def test_autograd_takes_one_perturbation_size_for_all_and_refuses_a_wrong_shape():
    trainer, batch = training_and_batch(RecommenderSettings(kind="apr", rho=0.25, rho_scale="absolute"))
    expected = trainer.model.loss(*batch)
    trainer.model.perturbation_sizes = lambda users, norms: 0.25
    assert trainer.model.loss(*batch) == expected
    trainer.model.perturbation_sizes = lambda users, norms: norms[:3]
    with pytest.raises(InputError, match="one size for each"):
        trainer.model.loss(*batch)


def test_perturbation_sizes_on_paper():
    def sizes(personalized, **settings):
        model = build_recommender(
            RecommenderSettings(kind="pamacf" if personalized else "apr", rho=0.5, **settings)
        )
        found = model.perturbation_sizes(torch.arange(2), torch.tensor([1.0, 3.0]))
        return pytest.approx(found.tolist())

    def sigmoid(x):
        return 1 / (1 + math.exp(-x))

    assert sizes(False, rho_scale="absolute") == [0.5, 0.5]
    assert sizes(False) == [1, 1]
    assert sizes(True) == [2 * sigmoid(1 / 5 - 1), 2 * sigmoid(9 / 5 - 1)]
    assert sizes(True, personalization="norm") == [sigmoid(-0.5), sigmoid(0.5)]


def test_pamacf_is_apr_where_equal_norms_make_c_one():
    found = []
    for kind in ("apr", "pamacf"):
        trainer, batch = training_and_batch(RecommenderSettings(kind=kind))
        unequal = torch.cat(trainer.batch_gradients(batch))
        trainer.embeddings[0].div_(trainer.embeddings[0].norm(dim=1, keepdim=True))
        found.append((unequal, torch.cat(trainer.batch_gradients(batch))))
    assert not torch.allclose(found[0][0], found[1][0], atol=1e-4)
    torch.testing.assert_close(found[0][1], found[1][1], atol=1e-7, rtol=1e-5)


def test_zero_vectors_give_zero_gradients():
    trainer, batch = training_and_batch(RecommenderSettings(kind="pamacf", rho_scale="absolute"), spread=0)
    assert not torch.cat(trainer.batch_gradients(batch)).any()


def test_training_in_stages_follows_the_adamw_equations():
    start, *gradients = torch.tensor(np.random.default_rng(0).normal(size=(6, 4, 3)), dtype=torch.float32)
    weights, value = append_rows(empty_weights(), "x", start.numpy()), start.clone()
    mean = square = 0
    for step, gradient in enumerate(gradients, 1):
        optimizer = Optimizer(weights)
        optimizer.step({"x": gradient}, rate=0.1, decay=0.5)
        weights = optimizer.weights()
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        value = 0.95 * value - 0.1 * mean / (1 - 0.9**step) / (square / (1 - 0.999**step)).sqrt()
    np.testing.assert_allclose(weights["values"]["x"], value.numpy(), atol=1e-5)
