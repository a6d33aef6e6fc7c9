import numpy as np
import pytest

from abm.errors import InputError
from tests.abm.recommenders.logs import fitted, log_of, scores, two_camps

pytestmark = pytest.mark.torch


@pytest.mark.parametrize("backbone", ["mf", "lightgcn"])
@pytest.mark.parametrize("kind", ["apr", "pamacf"])
def test_without_the_perturbed_loss_it_is_bpr(kind, backbone):
    def learned(kind, **settings):
        return scores(fitted(two_camps(), kind=kind, backbone=backbone, epochs=4, **settings))

    bpr = learned("bpr")
    assert np.array_equal(learned(kind, plain_epochs=0, adversarial_weight=0), bpr)
    assert np.array_equal(learned(kind, plain_epochs=4), bpr)
    assert not np.allclose(learned(kind, plain_epochs=3), bpr)


def test_pamacf_with_c_held_at_one_is_apr(monkeypatch):
    apr = scores(fitted(two_camps(), kind="apr", epochs=8))
    assert not np.allclose(scores(fitted(two_camps(), kind="pamacf", epochs=8)), apr)
    monkeypatch.setattr("torch.sigmoid", lambda x: x * 0 + 0.5)
    assert np.array_equal(scores(fitted(two_camps(), kind="pamacf", epochs=8)), apr)


def test_users_who_liked_everything_or_nothing_leave_the_rest_to_learn():
    rows = [*((0, creator, 1) for creator in range(6)), (1, 0, 0), (3, 4, 1)]
    assert scores(fitted(log_of(rows, 4, 6), kind="pamacf"))[3].argmax() == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rho": 2, "rho_scale": "absolute"}, r'collapsed.*recommender\.rho from 2, or set .*"relative"'),
        ({"rho": 3}, r"collapsed.*recommender\.rho from 3\."),
        ({"kind": "bpr", "l2": 10}, r"collapsed.*Lower recommender\.l2 from 10"),
        ({"learning_rate": 1e30}, r"no longer finite.*recommender\.learning_rate from 1e\+30"),
        ({"device": "cuda:99"}, r'recommender\.device is "cuda:99".*"cpu"'),
    ],
)
def test_a_ruined_model_stops_and_names_the_setting(settings, message):
    with pytest.raises(InputError, match=message):
        fitted(two_camps(), **{"kind": "pamacf", **settings})


def test_a_failed_retraining_leaves_the_model_as_it_was():
    recommender = fitted(two_camps(), kind="bpr", epochs=3)
    before = scores(recommender)
    recommender.settings = recommender.settings.model_copy(update={"learning_rate": 1e30})
    with pytest.raises(InputError):
        recommender.fit(two_camps(), 1)
    assert np.array_equal(scores(recommender), before)
