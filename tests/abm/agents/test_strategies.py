import numpy as np
import pytest
from scipy.special import softmax

import abm
from tests.abm import plain
from tests.abm.runs import MODES, Arbitrary, CreatorSpy, everybody, finished, placed, small

GRADIENT = {"strategy": "gradient"}


def test_the_gradient_is_that_of_expected_exposure_under_the_softmax_by_finite_differences():
    model = small(creators=GRADIENT, policy={"beta": 3})
    tastes, styles, slopes = model.tastes, model.styles, np.zeros_like(model.styles)
    for place in np.ndindex(styles.shape):
        nudge = np.zeros_like(styles)
        nudge[place] = 1e-6
        up, down = (
            softmax(3 * tastes @ (styles + sign * nudge).T, axis=1)[:, place[0]].sum() for sign in (1, -1)
        )
        slopes[place] = up - down
    model.step()
    assert model.styles == pytest.approx(plain.unit(styles + 0.1 * plain.unit(slopes)), abs=1e-8)


@pytest.mark.parametrize("kind", ["oracle", Arbitrary])
def test_the_gradient_follows_the_policy_in_force(kind):
    model = small(creators=GRADIENT | {"count": 30}, recommender={"kind": kind})
    model.user(0).remove()
    model.set({"policy.top_k": 2})
    tastes, styles = model.tastes[1:], model.styles
    users, creators = (model.tastes, styles) if kind == "oracle" else model.platform.recommender.scaled()
    chances = np.array([plain.probabilities(each, creators, model.settings.policy) for each in users[1:]])
    slopes, seen = (chances * (1 - chances)).T @ tastes, chances.any(0)
    model.step()
    assert model.styles[seen] == pytest.approx(plain.unit(styles[seen] + 0.1 * plain.unit(slopes[seen])))
    assert 0 < seen.sum() < 30
    assert model.styles[~seen] == pytest.approx(styles[~seen])


@pytest.mark.parametrize("beta", [0, 1, 20])
def test_on_a_large_platform_the_gradient_is_the_plain_one_to_five_digits(beta):
    model = small(
        creators=GRADIENT | {"count": 530}, users={"count": 70}, dimensions=7, policy={"beta": beta}
    )
    model.user(3).remove()
    model.set({"creators.banned": True}, who=[5])
    tastes, styles = np.delete(model.tastes, 3, 0), model.styles
    chances = np.array(
        [plain.probabilities(each, styles, model.settings.policy, banned=[5]) for each in tastes]
    )
    slopes = np.delete((chances * (1 - chances)).T @ tastes, 5, 0)
    model.step()
    expected = plain.unit(np.delete(styles, 5, 0) + 0.1 * plain.unit(slopes))
    assert np.delete(model.styles, 5, 0) == pytest.approx(expected, abs=1e-6)
    assert model.styles[5] == pytest.approx(styles[5])


def test_a_creator_who_is_almost_sure_to_be_shown_to_some_still_gets_the_plain_gradient():
    tastes = plain.unit([[1, 0, 0], [1, 0.9, 0], [1, 0, -1]])
    model = placed(tastes, [[1, 0, 0]] + [[-0.1, 0, 1]] * 600, creators=GRADIENT, policy={"beta": 20})
    chances = softmax(20 * tastes @ model.styles.T, axis=1)
    slope = (chances[:, 0] * chances[:, 1:].sum(1)) @ tastes
    model.step()
    assert model.styles[0] == pytest.approx(plain.unit([1, 0, 0] + 0.1 * plain.unit(slope)), abs=1e-6)


def test_the_gradient_refuses_a_platform_whose_chances_are_unknown():
    class First(abm.Platform):
        def recommend(self, users):
            return np.zeros(len(users), int)

    with pytest.warns(abm.Caveat), pytest.raises(abm.InputError, match=r"gradient.*probabilities"):
        small(creators=GRADIENT, platform={"agent": First}).step()


def test_an_imitator_steps_towards_the_other_only_once_that_one_has_had_more():
    model = placed([[1, 0]] * 5, [[1, 0], [0, 1]], creators={"strategy": "imitate"}, policy={"top_k": 1})
    model.run_until(1)
    assert model.styles.tolist() == [[1, 0], [0, 1]]
    model.run_until(2)
    assert model.styles == pytest.approx(plain.unit([[1, 0], [0.1, 1]]))


@pytest.mark.parametrize("mode", MODES)
def test_imitators_gather_at_the_style_with_the_largest_audience(mode):
    keys = {"creators.strategy": "imitate", "policy.top_k": 1, "users.rate": 0, "duration": 300}
    model = finished(placed([[1, 0, 0, 0]] * 30, np.eye(4), mode=mode, **keys))
    assert model.styles[:, 0].min() > 0.99


def test_a_trial_that_gains_nothing_is_taken_back():
    model = placed([[1, 0, 0]], [[0, 1, 0]], creators={"strategy": "trial", "trial_length": 3})
    path = np.array([(model.step(), model.styles[0])[1] for _ in range(16)])
    away = np.linalg.norm(path - [0, 1, 0], axis=1)
    assert (away > 1e-12).tolist() == [False] * 3 + [True] * 4 + [False] * 4 + [True] * 4 + [False]
    assert away.max() <= 0.101


@pytest.mark.parametrize("mode", MODES)
def test_trials_climb_towards_the_users(mode):
    keys = {"users.rate": 0, "creators.rate": 0, "policy.beta": 2, "duration": 400, "record.every": 400}
    trying = abm.at(0, {"creators": {"strategy": "trial", "rate": 0.3, "trial_length": 4}}, who=[0])
    model = finished(placed([[1, 0, 0]] * 1000, [[0, 1, 0], [1, 0, 0]], trying, mode=mode, **keys))
    assert model.styles[0, 0] > 0.9


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("strategy", ["gradient", "imitate", "trial"])
def test_a_subclass_in_python_keeps_its_strategy(mode, strategy):
    keys = {"mode": mode, "duration": 40, "creators.strategy": strategy, "creators.activity": 0.8}
    scripted, compiled = finished(small(**keys, **{"creators.agent": CreatorSpy})), finished(small(**keys))
    assert everybody(scripted) == pytest.approx(everybody(compiled), abs=1e-12)
    assert not np.allclose(compiled.styles, small().styles)
