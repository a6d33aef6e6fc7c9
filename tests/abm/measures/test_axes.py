import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import abm
from abm.measures.axes import describe_positions
from abm.measures.descriptions import ColumnParts, column_parts
from abm.state.space import Space
from tests.abm import plain
from tests.abm.runs import MODES, assert_same_run, finished, placed, small

SPHERE = Space(3)
PARTIES = {"left": {"direction": [-1], "spread": 1.5}, "right": {"direction": [1], "spread": 1.5}}


def test_division_is_0_at_consensus_and_1_for_two_camps_where_polarization_is_1_for_both():
    agreed = placed([[1, 0, 0]] * 4, [[1, 0, 0]] * 4).measures()
    split = placed([[1, 0, 0], [-1, 0, 0]] * 2, [[0, 1, 0]] * 3 + [[0, -1, 0]]).measures()
    assert (agreed["user_division"], agreed["creator_division"], agreed["polarization"]) == (0, 0, 1)
    assert (split["user_division"], split["creator_division"], split["polarization"]) == (1, 0.75, 1)


def test_division_is_the_largest_eigenvalue_of_the_covariance_of_those_present():
    model = small()
    model.user(3).remove()
    for name, vectors in (("user", np.delete(model.tastes, 3, 0)), ("creator", model.styles)):
        expected = np.linalg.svd(vectors - vectors.mean(0), compute_uv=False)[0] ** 2 / len(vectors)
        assert model.measures()[f"{name}_division"] == pytest.approx(expected)


def test_persuasion_on_both_sides_ends_undivided():
    history = abm.Model(abm.Scenario(users={"dislike_weight": -1}, creators={"dislike_weight": -1})).run()
    assert history["polarization"].iloc[-1] > 0.99
    assert history[["user_division", "creator_division"]].iloc[-1].max() < 0.01


def test_expected_exposure_is_exactly_equal_in_a_uniform_feed_although_the_counts_are_not():
    history = abm.Model(abm.Scenario(duration=5, policy={"beta": 0})).run()
    assert (history["expected_exposure_gini"] == 0).all()
    assert history["exposure_gini"].iloc[-1] > 0.3


@pytest.mark.parametrize("mode", MODES)
def test_expected_exposure_weighs_each_users_feed_by_its_activity(mode):
    model = small(mode=mode, policy={"top_k": 3, "beta": 2}, users={"activity": 0.4, "activity_spread": 1})
    model.creator(2).remove()
    styles = np.delete(model.styles, 2, 0)
    expected = sum(
        user.activity * plain.probabilities(user.taste, styles, model.settings.policy) for user in model.users
    )
    assert model.measures()["expected_exposure_gini"] == pytest.approx(plain.gini(expected))


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=30).filter(lambda values: np.std(values) > 1e-3))
def test_the_shape_along_an_axis_is_scipys(values):
    found = describe_positions(SPHERE, np.array(values))
    sarle = (stats.skew(values) ** 2 + 1) / stats.kurtosis(values, fisher=False)
    expected = [np.mean(values), np.std(values), np.mean(np.abs(values)), sarle]
    assert list(found.values()) == pytest.approx(expected, abs=1e-9)


def test_bimodality_has_its_known_values():
    assert describe_positions(SPHERE, np.linspace(-1, 1, 10_001))["bimodality"] == pytest.approx(
        5 / 9, abs=1e-6
    )
    assert describe_positions(SPHERE, np.array([-0.2, 0.7, 0.7]))["bimodality"] == pytest.approx(1)
    assert np.isnan(describe_positions(SPHERE, np.full(5, 0.3))["bimodality"])


@pytest.mark.parametrize("mode", MODES)
def test_each_axis_has_its_measures_for_everybody_and_for_each_group(mode):
    model = finished(small(mode=mode, axes=["a", "b"], users={"groups": PARTIES}, policy={"top_k": 5}))
    found, left = model.measures(), np.array([user.group == "left" for user in model.users])
    chances = np.array(
        [plain.probabilities(taste, model.styles, model.settings.policy) for taste in model.tastes]
    )
    for number, axis in enumerate("ab"):
        own, theirs = model.tastes[:, number], model.styles[:, number]
        across = (chances * (np.outer(own, theirs) < 0)).sum(1)
        gap = own[~left].mean() - own[left].mean()
        expected = {
            f"user_mean[{axis}]": own.mean(),
            f"creator_extremity[{axis}]": abs(theirs).mean(),
            f"user_spread[{axis}][left]": own[left].std(),
            f"user_mean[{axis}][right - left]": gap,
            f"user_gap[{axis}]": abs(gap),
            f"cross_cutting_exposure[{axis}]": across.mean(),
            f"cross_cutting_exposure[{axis}][right]": across[~left].mean(),
        }
        assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert "creator_gap[a]" not in found


def test_the_exact_middle_is_on_neither_side():
    model = placed([[0.6, 0.8], [0, 1]], [[-1, 0], [0, 1], [1, 0], [1, 0]], axes=["x"], policy={"beta": 0})
    assert model.measures()["cross_cutting_exposure[x]"] == 0.25


def test_naming_axes_changes_nothing_else():
    named, unnamed = finished(small(axes=["a"])), finished(small())
    assert named.history[unnamed.history.columns].equals(unnamed.history)
    assert_same_run(finished(small(axes=["a"]).fork()), named)


@pytest.mark.parametrize("axes", [["a", "a"], ["a[1]"], [" "], ["id"], list("abcde")])
def test_axes_that_cannot_be_told_apart_or_do_not_fit_are_refused(axes):
    with pytest.raises(abm.InputError, match="axes"):
        small(axes=axes)


def test_a_measure_of_ones_own_keeps_a_name_that_a_later_stock_measure_took():
    history = finished(small(record={"measures": {"user_division": lambda model: 7}})).history
    assert (history["user_division"] == 7).all()


@pytest.mark.parametrize(
    ("column", "parts"),
    [
        ("like_rate", ("like_rate",)),
        ("like_rate[a][b] - c]", ("like_rate", "a][b] - c")),
        ("user_mean[left right]", ("user_mean", None, "left right")),
        ("user_mean[x][a][b]", ("user_mean", "a][b", "x")),
        ("tag_exposure[Sci-Fi [old]]", ("tag_exposure", None, None, "Sci-Fi [old]")),
        ("mine[", ("mine[",)),
    ],
)
def test_a_columns_name_comes_apart_whatever_its_group_or_tag_is_called(column, parts):
    assert column_parts(column) == ColumnParts(*parts)
