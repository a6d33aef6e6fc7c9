"""The stock recommenders as PyTorch modules that a user subclasses."""

from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import abm
from tests.abm.recommenders.logs import fitted, scores, two_camps

pytestmark = pytest.mark.torch


def by_autograd(parent):
    class Same(parent):
        def loss(self, *batch):
            return super().loss(*batch)

    return Same


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (abm.BPR, {}),
        (abm.APR, {"plain_epochs": 1}),
        (abm.PamaCF, {"plain_epochs": 1, "backbone": "lightgcn"}),
        (abm.TwoTower, {"negatives": 2}),
    ],
)
def test_a_whole_fit_by_autograd_equals_the_fast_one(kind, settings):
    fast, slow = (
        scores(fitted(two_camps(), kind=each, epochs=4, **settings)) for each in (kind, by_autograd(kind))
    )
    np.testing.assert_allclose(slow, fast, atol=2e-3 * abs(fast).max())


def test_the_two_towers_draw_the_same_negatives_when_a_step_takes_part_of_the_log(monkeypatch):
    monkeypatch.setattr("abm.recommenders.stock.two_tower.PAIRS_PER_STEP", 200)
    kinds = abm.TwoTower, by_autograd(abm.TwoTower)
    np.testing.assert_allclose(
        *(scores(fitted(two_camps(), kind=x, epochs=4, negatives=2)) for x in kinds), atol=2e-3
    )


@pytest.mark.parametrize("kind", ["pamacf", "two_tower"])
def test_forward_and_the_state_dict_work_as_in_any_module(kind):
    model, other = (fitted(two_camps(), seed, kind=kind, epochs=2) for seed in (0, 1))
    users, creators = torch.tensor([0, 3]), torch.tensor([2, 5])
    scale = model.log_scale.exp().item() if kind == "two_tower" else 1
    np.testing.assert_allclose(
        model(users, creators).detach(), scale * scores(model)[users, creators], rtol=1e-4
    )
    other.load_state_dict(model.state_dict())
    assert np.array_equal(scores(other), scores(model))


def test_a_subclass_with_its_own_epsilon():
    class Uniform(abm.PamaCF):
        def perturbation_sizes(self, users, norms):
            return self.settings.rho * norms.mean()

    class Misshapen(abm.PamaCF):
        def perturbation_sizes(self, users, norms):
            return norms[:3]

    assert np.array_equal(*(scores(fitted(two_camps(), kind=kind, epochs=7)) for kind in (Uniform, "apr")))
    with pytest.raises(abm.InputError, match="one size for each"):
        fitted(two_camps(), kind=Misshapen)


class Projected(abm.BPR):
    def __init__(self, settings):
        super().__init__(settings)
        self.projection = torch.nn.Linear(64, 8)

    def vectors(self):
        return tuple(map(self.projection, super().vectors()))


def test_a_subclasss_own_layer_is_trained_and_stored(tmp_path):
    model = fitted(two_camps(), kind=Projected, epochs=2)
    before = model.projection.weight.detach().clone()
    abm.save_recommender(model, tmp_path / "saved")
    loaded = abm.load_recommender(tmp_path / "saved", code=[Projected])
    for each in (model, loaded):
        each.fit(two_camps(), 1)
    assert not torch.equal(model.projection.weight, before)
    assert np.array_equal(scores(loaded), scores(model))
    assert abm.check_plugin(Projected, {"recommender.epochs": 2, "recommender.retrain_epochs": 1})


def test_a_forward_that_the_ranking_would_ignore_is_refused():
    class Shifted(abm.TwoTower):
        def forward(self, users, creators):
            return super().forward(users, creators) + creators

    with pytest.raises(abm.InputError, match="its own `forward`"):
        fitted(two_camps(), kind=Shifted)


def test_denoised_bpr_leaves_out_the_largest_losses_and_is_otherwise_bpr():
    model = fitted(two_camps(), kind="denoised_bpr", epochs=6, drop_share=0.25)
    margins = torch.tensor([[1.0], [3.0], [-2.0], [2.0]])
    losses = model.ranking_loss(torch.ones(4, 1), torch.zeros(4, 1), margins)
    np.testing.assert_allclose(losses, np.log1p(np.exp([1, 3, -2, 2])) * [1, 0, 1, 1], rtol=1e-6)
    plain, undropped = (
        scores(fitted(two_camps(), kind=x, epochs=6, drop_share=0)) for x in ("bpr", "denoised_bpr")
    )
    np.testing.assert_allclose(undropped, plain, atol=2e-3 * abs(plain).max())


def test_weights_scale_the_chance_of_each_like_and_the_counts_of_each_pair():
    from abm.recommenders.stock.pair_counts import count_pairs
    from abm.recommenders.stock.triples import LikedPairs

    log = two_camps(6, 8)
    log = replace(log, weights=np.random.default_rng(0).uniform(0.05, 1, len(log.users)))
    expected, drawn = np.zeros((2, 6, 8))
    np.add.at(expected, (log.users, log.creators), log.weights * log.liked)
    pairs = count_pairs(log)
    np.testing.assert_allclose(pairs.likes, expected[pairs.users, pairs.creators])
    users, liked, others = LikedPairs(log).triples(200_000, np.random.default_rng(1))
    np.add.at(drawn, (users, liked), 1 / len(users))
    expected /= np.count_nonzero(expected, 1)[:, None]
    np.testing.assert_allclose(drawn, expected / expected.sum(), atol=0.003)
    assert not expected[users, others].any()


@pytest.mark.parametrize(
    "settings",
    [
        {"recommender.kind": "two_tower"},
        {"recommender.kind": "bpr"},
        {"recommender.kind": "popularity", "attack.kind": "optimized", "attack.targets": 1},
    ],
    ids=["two_tower", "bpr", "optimized"],
)
def test_a_run_and_its_fork_give_the_same_numbers_in_inference_mode(settings):
    sizes = {"users.count": 20, "creators.count": 10, "recommender.retrain_every": 2}
    scenario = abm.Scenario(duration=4).with_settings(sizes | settings)
    expected = abm.Model(scenario).run()
    with torch.inference_mode():
        model = abm.Model(scenario)
        fork = model.fork()
        assert model.run().equals(expected)
    assert fork.run().equals(expected)
