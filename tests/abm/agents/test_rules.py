"""The drift rules beyond Lin et al.'s, against their closed forms and a plain version."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import abm
from abm.kernels.numeric.normal import fill_noise
from tests.abm import plain
from tests.abm.runs import (
    MODES,
    Arbitrary,
    CreatorSpy,
    Spy,
    assert_same_run,
    edges,
    everybody,
    finished,
    placed,
    small,
)

RULES = [
    {"impact": "constant", "dislike_weight": 0.5},
    {"impact": "bounded", "confidence": 0.1, "rejection": -0.2, "dislike_weight": 2},
    {"impact": "feedback", "dislike_weight": 0.3},
    {"stubbornness": 0.5, "noise": 0.1, "activity": 0.7},
]
ONE_CREATOR = {"creators.rate": 0, "duration": 400}


def both(rule):
    return {f"{side}.{key}": value for side in ("users", "creators") for key, value in rule.items()}


@st.composite
def rules(draw):
    return {
        "impact": draw(st.sampled_from(["inner_product", "sign", "constant", "bounded", "feedback"])),
        "confidence": draw(st.floats(-0.2, 0.8)),
        "rejection": draw(st.none() | st.floats(-0.9, -0.3)),
        "dislike_weight": draw(st.floats(-2, 2)),
        "stubbornness": draw(st.sampled_from([0, 0.7])),
        "rate": draw(st.floats(0, 0.3)),
    }


@pytest.mark.filterwarnings("ignore::abm.Caveat")
@given(rules(), rules(), st.integers(0, 2), st.integers(0, 99))
def test_rounds_follow_the_plain_version(users, creators, fixed, replicate):
    keys = {"policy.threshold": 0.5, "policy.fallback": "nothing"} if replicate % 3 == 0 else {}
    users |= {"fixed_dimensions": fixed}
    model = small(users=users, creators=creators, replicate=replicate, record={"graphs": 1}, **keys)
    origins = model.tastes, model.styles
    for time in range(3):
        before = model.tastes, model.styles
        model.step()
        expected = plain.drift(*before, *edges(model, time, time + 1), *origins, model.scenario)
        assert everybody(model) == pytest.approx(np.concatenate(expected), abs=1e-12)


def test_one_fixed_creator_divides_the_tangent_by_one_plus_the_rate():
    model = placed([[np.cos(1), np.sin(1)]], [[1, 0]], **ONE_CREATOR)
    model.run_until(7)
    assert model.tastes[0, 1] / model.tastes[0, 0] == pytest.approx(np.tan(1) / 1.1**7)


@pytest.mark.parametrize("mode", MODES)
def test_a_stubborn_user_ends_between_the_creator_and_where_it_was_placed(mode):
    taste, style = plain.unit([[-1, 2, 0.5], [1, 0, 1]])
    model = placed(
        [taste], [style], mode=mode, users={"impact": "constant", "stubbornness": 0.6}, **ONE_CREATOR
    )
    assert finished(model).tastes[0] == pytest.approx(plain.unit(style + 0.6 * taste))


@pytest.mark.parametrize("mode", MODES)
def test_stubbornness_switched_on_later_pulls_everybody_back_to_where_they_joined(mode):
    anchor = {
        "users.stubbornness": 5,
        "creators.stubbornness": 5,
        "users.arrival_rate": 0,
        "policy.threshold": 1,
    }
    model = small(
        abm.at(20, anchor),
        mode=mode,
        duration=150,
        users={"arrival_rate": 0.3},
        policy={"fallback": "nothing"},
    )
    still = finished(
        small(mode=mode, duration=20, users={"arrival_rate": 0.3, "rate": 0}, creators={"rate": 0})
    )
    assert len(still.tastes) > 12
    assert everybody(finished(model)) == pytest.approx(everybody(still), abs=1e-6)


def test_noise_is_standard_normal_into_its_tails():
    draws = np.empty((4000, 500))
    for stream, row in enumerate(draws):
        fill_noise(np.uint64(stream * 7919), row)
    bounds = np.array([-np.inf, -4.2, *np.linspace(-3.8, 3.8, 77), 4.2, np.inf])
    counts = np.histogram(draws, bounds)[0]
    assert stats.chisquare(counts, np.diff(stats.norm.cdf(bounds)) * draws.size).pvalue > 0.001
    assert abs(np.corrcoef(draws[:, :-1].ravel(), draws[:, 1:].ravel())[0, 1]) < 0.003


@pytest.mark.parametrize("side", ["users", "creators"])
def test_a_noisy_step_has_the_stated_size_with_nothing_shown_and_spares_fixed_dimensions(side):
    keys = {f"{side}.noise": 0.01, f"{side}.count": 3000, "policy.threshold": 1, "policy.fallback": "nothing"}
    model = small(dimensions=10, **keys, **{"users.fixed_dimensions": 3})
    before = everybody(model)
    model.step()
    steps = np.split(everybody(model) - before, [len(model.tastes)])[side == "creators"]
    assert (steps**2).sum(1).mean() == pytest.approx(
        0.01**2 * (9 if side == "creators" else 6) / 10, rel=0.05
    )
    assert steps[:, :3].any() == (side == "creators")


def test_boredom_lowers_the_odds_of_a_like_by_the_running_mean():
    keys = {"rate": 0, "like_sharpness": 2, "boredom": 3, "boredom_memory": 2}
    model = placed([[1, 0]] * 5000, [[1, 0]], users=keys, duration=4, record={"every": 1})
    expected = 1 / (1 + np.exp(-(2 - 3 * (1 - 0.5 ** np.arange(4)))))
    assert model.run()["like_rate"][1:].tolist() == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("rule", RULES)
def test_agents_in_python_move_as_the_kernels_move_them(mode, rule):
    scripted = small(mode=mode, **both(rule), **{"users.agent": Spy, "creators.agent": CreatorSpy})
    assert everybody(finished(scripted)) == pytest.approx(
        everybody(finished(small(mode=mode, **both(rule)))), abs=1e-12
    )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("strategy", ["follow", "gradient", "imitate", "trial"])
def test_live_rules_go_through_forks_and_checkpoints_with_churn_and_learning(mode, strategy, tmp_path):
    changes = both(RULES[3]) | {"users.impact": "feedback", "users.boredom": 4, "creators.strategy": strategy}
    keys = both({"leave_rate": 0.03, "arrival_rate": 0.4}) | {
        "recommender.kind": Arbitrary,
        "users.fixed_dimensions": 1,
    }
    keys |= {"creators.trial_length": 2} if strategy == "trial" else {}
    whole, model = (small(abm.at(3, changes), mode=mode, **keys) for _ in range(2))
    model.run_until(9 if mode == "rounds" else 9.4)
    model.save(tmp_path / "run")
    for copy in (model.fork(), abm.Model.load(tmp_path / "run", code=[Arbitrary])):
        assert_same_run(finished(copy), finished(whole))
    assert np.linalg.norm(everybody(whole), axis=1) == pytest.approx(1)


def test_threads_do_not_change_noisy_anchored_users():
    keys = {"users.count": 9000, "duration": 3, "users.boredom": 1} | both(RULES[3])
    assert_same_run(finished(small(threads=2, **keys)), finished(small(**keys)))


@pytest.mark.parametrize("mode", MODES)
def test_a_group_has_its_own_value_of_any_key_of_behaviour(mode):
    own = {"dislike_weight": -1, "impact": "bounded", "rejection": -0.1, "noise": 0.1, "frustration": 0.05}
    grouped = small(
        mode=mode, users={"groups": {"a": own, "b": {}}}, creators={"groups": {"c": {"strategy": "imitate"}}}
    )
    aimed = small(
        abm.at(0, {"users": own}, who="a"),
        mode=mode,
        users={"groups": {"a": {}, "b": {}}},
        creators={"strategy": "imitate"},
    )
    assert everybody(finished(grouped)).tobytes() == everybody(finished(aimed)).tobytes()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"users.impact": "bound"}, '"constant" or "bounded" or "feedback"'),
        ({"users.rejection": 0.5}, "users: rejection is 0.5, and must be below confidence, which is 0.3"),
        ({"users.groups.a.confidence": -0.5, "users.rejection": -0.3}, "users.groups.a.rejection is -0.3"),
        (
            {"users.groups.a.noise": -1},
            "users.groups.a.noise cannot be -1: it must be a number from 0 to 100",
        ),
        ({"creators.boredom": 1}, "Did you mean 'users.boredom'"),
    ],
)
def test_a_bad_value_is_explained(settings, message):
    with pytest.raises(abm.InputError, match=message):
        abm.Scenario(**settings)
