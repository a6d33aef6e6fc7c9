import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ncx2

from abm.analysis.papers.gaussian import CASES, Case, Trials, borderline_user, gaussian_errors, mean_user
from abm.analysis.papers.gaussian_claims import gaussian_verdicts
from abm.errors import InputError


def epoch(users, ratings, item, rate, weight, epsilon):
    """Gradient descent on the stated loss, one user at a time."""
    user_slopes, item_slope = [], 0
    for user, rating in zip(users, ratings, strict=True):
        moved_user = user - epsilon * rating * item / np.linalg.norm(item)
        moved_item = item - epsilon * rating * user / np.linalg.norm(user)
        user_slopes.append(-rating * (item + weight * moved_item))
        item_slope += -rating * (user + weight * moved_user)
    return users - rate * np.array(user_slopes), item - rate * item_slope


@given(st.integers(0, 999), st.integers(0, 4), st.floats(0, 2), st.floats(0, 40))
def test_a_trial_equals_training_the_whole_population(seed, epochs, weight, epsilon):
    rng = np.random.default_rng(seed)
    case = Case("any", signal=2, plain_epochs=epochs)
    ratings = rng.choice([-1, 1], 23)
    users = ratings[:, None] * mean_user(case) + rng.normal(size=(23, 8))
    item = (ratings[:, None] * users).mean(axis=0)
    trial = Trials(case, ratings[0] * users[0], item[None], 23)
    for _ in range(epochs):
        users, item = epoch(users, ratings, item, case.rate, 0, 0)
    users, item = epoch(users, ratings, item, case.rate, weight, epsilon)
    assert trial.scores(weight, epsilon)[0] == pytest.approx(ratings[0] * users[0] @ item, abs=1e-8)


@pytest.mark.parametrize(("column", "step"), [("plain_error", 0.05), ("adversarial_error", 0.1)])
@pytest.mark.parametrize("poisoned", [False, True])
def test_the_error_at_zero_epsilon_is_a_noncentral_chi_square(column, step, poisoned):
    """⟨w + c·v, v⟩ ≤ 0 puts v in the ball of radius ‖w‖/2c about −w/2c."""
    case = Case("any", signal=1.2, plain_epochs=0, user_norms=(1,))
    user, mean, deviation = borderline_user(case, 1), mean_user(case), 19**-0.5
    if poisoned:
        mean, deviation = (20 * mean - np.sign(user)) / 21, deviation * 20 / 21
    centre = -user / (2 * step)
    expected = ncx2.cdf(centre @ centre / deviation**2, 8, (mean - centre) @ (mean - centre) / deviation**2)
    row = gaussian_errors([case]).query("epsilon == 0 and poisoned == @poisoned").iloc[0]
    assert row[column] == pytest.approx(expected, abs=4 * np.sqrt(expected * (1 - expected) / row["trials"]))


def test_the_followed_user_is_on_the_boundary():
    case = CASES[2]
    trial = Trials(case, borderline_user(case, 2), mean_user(case)[None], case.users)
    assert trial.scores(0, 0)[0] == pytest.approx(0, abs=1e-8)
    with pytest.raises(InputError, match="user_norms above"):
        borderline_user(case, 0.1)


def test_the_verdicts_in_the_manual():
    verdicts = gaussian_verdicts(gaussian_errors())
    assert verdicts.groupby("case", sort=False)["holds"].agg(list).to_dict() == {
        "weak signal": [False, False, True, True],
        "strong signal": [False, False, False, True],
        "strong signal, later": [True, True, False, True],
    }


def test_every_verdict_fails_when_the_adversarial_epoch_does_nothing():
    errors = gaussian_errors(trials=2000)
    assert not gaussian_verdicts(errors.assign(adversarial_error=errors["plain_error"]))["holds"].any()


def test_every_verdict_holds_on_a_table_that_follows_the_claims():
    errors = gaussian_errors([CASES[1]], trials=2000)
    ideal = np.where(errors["epsilon"] < errors["bound"], 0.2 - 0.2 * errors["epsilon"] / errors["bound"], 1)
    assert gaussian_verdicts(errors.assign(adversarial_error=ideal, item_reversed=0))["holds"].all()


@pytest.mark.parametrize("change", [{"users": 1}, {"dimensions": 1}, {"weight": 0}])
def test_an_impossible_case_gets_a_message(change):
    with pytest.raises(InputError, match=next(iter(change))):
        Case("any", signal=2, plain_epochs=1, **change)
