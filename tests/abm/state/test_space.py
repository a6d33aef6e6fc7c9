"""The flat space, against its plain version and its symmetries."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, pdist

import abm
from abm.settings.theories import THEORIES
from tests.abm import plain_flat as plain
from tests.abm.runs import FROZEN, LOGGED, MODES, Arbitrary, assert_same_run, finished, impressions

ANSWERS = np.random.default_rng(0).integers(1, 8, (14, 2)).astype(float)
"""Whole numbers, as a survey has, give ties."""
VARIANTS = [
    *THEORIES.values(),
    {"policy.top_k": 2},
    {"policy.top_k": 8, "creators.count": 70},
    {"policy.beta": np.inf},
    {"policy.threshold": 0.2, "policy.diversity": 0.3},
    {"policy.slate": 4, "policy.slate_diversity": 1, "users.choice": "logit"},
    {"policy.slate": 5, "users.rate": 0.9, "users.attention": 1, "users.boredom": 3},
    {"creators.strategy": "imitate", "policy.exposure_floor": 0.5},
    {"recommender.kind": "popularity", "recommender.retrain_every": 3},
    {"users.leave_rate": 0.1, "users.arrival_rate": 1, "creators.arrival_rate": 0.5},
    {"friends.network": "small_world", "friends.influence": 0.5, "users.follow_chance": 0.3},
]


def flat(answers=ANSWERS, scale=(1, 7), mode="rounds", threads=1, **settings):
    scenario = abm.Scenario(
        duration=12,
        axes=list("xyz")[: np.shape(answers)[1]],
        users={"positions": answers},
        creators={"count": 9},
        data={"position_range": scale},
        timing={"mode": mode},
    )
    return abm.Model(scenario.with_settings(settings), threads=threads)


class Scripted(abm.User):
    def next_taste(self, creator):
        return super().next_taste(creator)


class ScriptedCreator(abm.Creator):
    def next_style(self, audience):
        return super().next_style(audience)


def test_creators_start_where_users_do_and_the_neutral_distance_is_theirs():
    model = flat()
    assert model.tastes.tolist() == ANSWERS.tolist()
    assert not cdist(model.styles, ANSWERS).min(1).any()
    assert model.space.neutral_distance == pytest.approx(plain.neutral_distance(ANSWERS))
    expected = plain.affinities(ANSWERS, model.styles, model.space.neutral_distance)
    np.testing.assert_allclose(model.platform.scores(np.arange(14)), expected, atol=1e-9)
    assert expected.min() == -1


@pytest.mark.parametrize("theory", sorted(THEORIES.keys() - {"strategic"}))
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"policy.slate": 5, "users.rate": 0.8, "users.fixed_dimensions": 1, "creators.stubbornness": 2},
        {"users.agent": Scripted, "creators.agent": ScriptedCreator},
    ],
    ids=["one", "slates", "scripted"],
)
def test_rounds_follow_the_plain_version(theory, keys):
    model = flat(**THEORIES[theory], **keys, **LOGGED, **{"space.neutral_distance": 3.3})
    first = model.tastes, model.styles
    for time in range(5):
        before = model.tastes, model.styles
        model.step()
        rows = impressions(model).query(f"time == {time}")
        consumed, liked = np.zeros((2, 14, 9), bool)
        consumed[rows["user"], rows["creator"]] = rows["consumed"]
        liked[rows["user"], rows["creator"]] = rows["liked"]
        tastes, styles = plain.drift(*before, consumed, liked, *first, model.scenario, 3.3)
        np.testing.assert_allclose(model.tastes, tastes, atol=1e-8)
        np.testing.assert_allclose(model.styles, styles, atol=1e-8)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("keys", VARIANTS)
def test_the_fused_kernels_a_fork_and_a_checkpoint_give_one_run(tmp_path, mode, keys):
    model = flat(mode=mode, **keys)
    model.run_until(5)
    model.save(tmp_path / "run")
    others = model.fork(), abm.Model.load(tmp_path / "run"), flat(mode=mode, **keys, **LOGGED)
    for other in others:
        assert_same_run(finished(other), finished(model))
    assert not np.array_equal(model.tastes[:14], ANSWERS)


@given(
    st.sampled_from(VARIANTS),
    st.sampled_from(MODES),
    st.sampled_from([-4, 0.1, 100]),
    st.sampled_from([1e-3, 1 / 3, 1, 70]),
    st.sampled_from([0, 0.3]),
)
def test_a_shifted_or_stretched_scale_changes_no_run(keys, mode, shift, stretch, noise):
    keys = keys | {"users.noise": noise}
    usual = finished(flat(mode=mode, **keys))
    scale = (1 + shift) * stretch, (7 + shift) * stretch
    other = finished(flat((ANSWERS + shift) * stretch, scale, mode, **keys))
    for side in ("tastes", "styles"):
        np.testing.assert_allclose(getattr(other, side) / stretch - shift, getattr(usual, side), atol=1e-9)
        assert scale[0] <= getattr(other, side).min() <= getattr(other, side).max() <= scale[1]
    for name in ("user_division", "like_rate", "recommendation_relevance", "recommendation_diversity"):
        np.testing.assert_allclose(other.history[name], usual.history[name], atol=1e-12)
    for name in ("user_spread[x]", "user_extremity[y]", "creator_diversity"):
        np.testing.assert_allclose(other.history[name] / stretch, usual.history[name], atol=1e-9)


@given(st.sampled_from(VARIANTS), st.sampled_from(MODES), st.sampled_from([1, 2.2, 4]), st.integers(1, 2))
def test_an_axis_on_which_all_agree_changes_no_run(keys, mode, answer, axes):
    usual = finished(flat(ANSWERS[:, :axes], mode=mode, **keys))
    wider = finished(flat(np.c_[ANSWERS[:, :axes], np.full(14, answer)], mode=mode, **keys))
    np.testing.assert_allclose(wider.tastes[:, :axes], usual.tastes, atol=1e-9)
    np.testing.assert_allclose(wider.tastes[:, axes], answer, atol=1e-9)


@settings(max_examples=25)
@given(
    st.sampled_from([0, 2, 9]),
    st.none() | st.integers(1, 8),
    st.none() | st.sampled_from([-0.55, 0.45]),
    st.sampled_from([0, 0.2]),
    st.sampled_from([0, 1]),
    st.sampled_from([9, 80]),
)
def test_propensities_are_the_plain_chances(beta, top_k, threshold, diversity, slate_diversity, creators):
    policy = {"beta": beta, "top_k": top_k, "threshold": threshold, "diversity": diversity, "slate": 2}
    styles = np.random.default_rng(1).uniform(1, 7, (creators, 2))
    keys = {"creators.positions": styles, "policy.slate_diversity": slate_diversity, "duration": 3}
    model = finished(flat(policy=policy, **keys, **FROZEN, **LOGGED))
    for user, rows in impressions(model).groupby("user"):
        recent = rows.query("time < 2")["creator"].tolist()
        last = rows.query("time == 2")
        given = ANSWERS[user], styles, model.settings.policy, model.space.neutral_distance
        shown = last["creator"].tolist()
        chances = [plain.slot_chances(*given, shown[:slot], recent)[i] for slot, i in enumerate(shown)]
        np.testing.assert_allclose(last["propensity"], chances, rtol=1e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("policy", [{"beta": 3}, {"beta": 2, "threshold": -0.5}, {"beta": 1, "top_k": 5}])
def test_creators_are_drawn_by_their_chances(mode, policy):
    styles = np.random.default_rng(2).uniform(1, 7, (70, 1))
    keys = {"creators.positions": styles, "space.neutral_distance": 2, "record.every": 40_000, **FROZEN}
    model = finished(flat([[2.0]], mode=mode, policy=policy, duration=40_000, **keys))
    expected = plain.slot_chances([2], styles, model.settings.policy, 2) * model.user(0).exposure
    found = np.array([creator.exposure for creator in model.creators])
    assert (abs(found - expected) <= 4.5 * np.sqrt(expected)).all()


def test_the_measures_are_the_plain_ones_on_the_scale():
    model = finished(flat(duration=3, policy={"beta": 2}, recommender={"kind": Arbitrary}))
    tastes, styles = model.tastes, model.styles
    chances = model.platform.probabilities(np.arange(14))
    affinities = plain.affinities(tastes, styles, model.space.neutral_distance)
    everybody = np.r_[tastes, styles]
    expected = {
        "user_mean[x]": tastes[:, 0].mean(),
        "creator_spread[y]": styles[:, 1].std(),
        "user_extremity[y]": abs(tastes[:, 1] - 4).mean(),
        "user_diversity": pdist(tastes).mean(),
        "creator_division": np.linalg.eigvalsh(np.cov(styles.T, bias=True))[-1] / (2 * 3**2),
        "recommendation_relevance": (chances * affinities).sum(1).mean(),
        "recommendation_diversity": (chances * cdist(chances @ styles, styles, "sqeuclidean")).sum(1).mean()
        / 18,
        "cross_cutting_exposure[x]": (chances * (np.outer(tastes[:, 0] - 4, styles[:, 0] - 4) < 0))
        .sum(1)
        .mean(),
        "agreement": np.corrcoef(model.platform.scores(np.arange(14)).ravel(), affinities.ravel())[0, 1],
        "clusters": connected_components(cdist(everybody, everybody) <= 0.2 * 3)[0],
    }
    measures = model.measures()
    assert {name: measures[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert not measures.keys() & {"polarization", "user_polarization", "camp_balance", "bipolarized"}


def test_two_camps_in_opposite_corners_are_fully_divided_and_stay_apart():
    model = finished(flat([[1, 1], [7, 7]] * 5))
    assert model.history["user_division"].tolist() == pytest.approx([1] * 13)


def test_noise_has_the_stated_size():
    keys = {"users.noise": 0.02, "space.neutral_distance": 3, "duration": 1, **FROZEN}
    model = finished(flat(np.full((4000, 2), 4.0), **keys))
    assert model.tastes.std() == pytest.approx(0.02 * 3 / np.sqrt(2 * 2), rel=0.04)


def test_boredom_follows_the_running_mean_of_affinities():
    keys = {"users.boredom": 2, "users.boredom_memory": 1, "users.like_sharpness": 0, "duration": 3000}
    model = finished(
        flat([[4.0]], **keys, **{"creators.positions": [[3], [5]], "space.neutral_distance": 4}, **FROZEN)
    )
    expected = np.mean(1 / (1 + np.exp(2 * np.array([1, 1 - 2**2 / 4**2]))))
    assert model.history["like_rate"].mean() == pytest.approx(expected, abs=0.025)


def test_a_strategic_creator_steps_towards_the_users_whom_it_could_win():
    model = flat(**{"creators.strategy": "gradient", "policy.beta": 2})
    tastes, styles = model.tastes, model.styles
    chances = model.platform.probabilities(np.arange(14))
    weights = chances * (1 - chances) * (plain.affinities(tastes, styles, model.space.neutral_distance) > -1)
    model.step()
    means = weights.T @ tastes / weights.sum(0)[:, None]
    np.testing.assert_allclose(model.styles, styles + 0.1 * (means - styles), atol=1e-8)


def test_without_a_file_users_start_anywhere_or_around_their_means():
    groups = {
        "left": {"share": 0.4, "mean": [2.5], "spread": 0.3},
        "centre": {"share": 0.1, "mean": [4], "spread": 0},
    }
    keys = {"space.kind": "flat", "axes": ["x"], "data.position_range": [1, 7], "duration": 0}
    row = abm.Model(abm.Scenario(users={"count": 20_000, "groups": groups}, **keys)).history.iloc[0]
    found = [
        row[f"user_{name}[x][{group}]"]
        for group in ("left", "centre", "others")
        for name in ("mean", "spread")
    ]
    assert found == pytest.approx([2.5, 0.3 * np.sqrt(1.5 * 4.5), 4, 0, 4, 6 / np.sqrt(12)], abs=0.06)


def test_a_position_set_by_hand_stays_on_the_scale():
    model = flat()
    model.user(0).taste = [2.5, 3]
    with pytest.warns(abm.Caveat, match="scale"):
        model.user(1).taste = [0, 9]
    assert model.tastes[:2].tolist() == [[2.5, 3], [1, 7]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"axes": []}, "axes"),
        ({"data.interactions": "log.csv"}, "sphere"),
        ({"users.groups.a.direction": [1]}, "mean"),
        ({"users.groups.a.mean": [2]}, "from -1 to 1"),
        ({"users.groups.a.mean": [0, 0]}, "each of the axes"),
        ({"users.groups.a": {"mean": [0], "spread": 2}}, "at most 1"),
        ({"users.groups.a": {"mean": [0], "spread": 0}}, "neutral_distance"),
        ({"space.kind": "sphere", "users.groups.a.mean": [0]}, "direction"),
        ({"space.neutral_distance": 1e-300}, "neutral_distance"),
        ({"users.count": "off"}, "users.positions"),
    ],
)
def test_bad_values_are_refused(keys, message):
    with pytest.raises(abm.InputError, match=message):
        abm.Model(abm.Scenario(**{"space.kind": "flat", "axes": ["x"]} | keys))


def test_a_model_of_ones_own_keeps_its_own_space():
    model = flat()
    model.space = "a grid"
    assert finished(model.fork()).space == "a grid"
