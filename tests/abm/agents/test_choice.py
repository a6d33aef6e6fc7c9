"""The three choice models, and what only consumption does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import abm
from tests.abm import plain
from tests.abm.kernels.feed.test_sampler import assert_drawn_from
from tests.abm.runs import (
    FROZEN,
    LOGGED,
    MODES,
    CreatorSpy,
    Spy,
    everybody,
    finished,
    impressions,
    placed,
    small,
)

CHOICES = ("scan", "logit", "cascade")
AFFINITIES = np.array([0.3, 0.1, -0.05, -0.2])


@pytest.mark.parametrize("attention", [0, 0.6, 1])
@pytest.mark.parametrize("choice", CHOICES)
def test_each_slot_is_consumed_with_its_closed_form_chance(choice, attention):
    users, styles = 6000, np.stack([AFFINITIES, np.sqrt(1 - AFFINITIES**2)], 1)
    keys = {"choice": choice, "attention": attention, "outside_option": 0.1, "choice_sharpness": 3}
    policy = {"slate": 4, "beta": np.inf}
    model = placed(np.tile([1, 0], (users, 1)), styles, users=keys, policy=policy, **FROZEN, **LOGGED)
    model.step()
    counts = impressions(model).groupby("position")[["consumed", "liked"]].sum()
    seen, liking = attention ** np.arange(4.0), expit(8 * AFFINITIES)
    weights = seen * np.exp(3 * AFFINITIES)
    consumed = {
        "scan": seen,
        "logit": weights / (weights.sum() + np.exp(3 * 0.1)),
        "cascade": seen * np.cumprod([1, *(1 - liking[:-1])]) * liking,
    }[choice]
    for column, chances in (
        ("consumed", consumed),
        ("liked", consumed * (1 if choice == "cascade" else liking)),
    ):
        for count, chance in zip(counts[column], chances, strict=True):
            assert_drawn_from(np.array([count]), np.array([chance]), users)
    assert choice == "scan" or impressions(model).groupby("user")["consumed"].sum().max() == 1


@given(
    st.sampled_from(CHOICES),
    st.sampled_from([1, 4]),
    st.sampled_from(["inner_product", "bounded", "feedback"]),
    st.sampled_from([0, 0.5]),
    st.sampled_from([(4, 0), (16, 0), (5, 2)]),
)
def test_only_what_is_consumed_moves_anybody(choice, slate, impact, stubbornness, shape):
    keys = {"impact": impact, "stubbornness": stubbornness}
    users = keys | {"choice": choice, "fixed_dimensions": shape[1]}
    model = small(
        users=users, creators=keys, policy={"slate": slate}, dimensions=shape[0], duration=4, **LOGGED
    )
    first = tastes, styles = model.tastes, model.styles
    for _, one_round in impressions(finished(model)).groupby("time"):
        consumed, liked = (np.zeros((12, 7), bool) for _ in range(2))
        for matrix, column in ((consumed, "consumed"), (liked, "liked")):
            matrix[one_round["user"], one_round["creator"]] = one_round[column]
        tastes, styles = plain.drift(tastes, styles, consumed, liked, *first, model.scenario)
    np.testing.assert_allclose(everybody(model), np.concatenate([tastes, styles]), atol=1e-12)


@pytest.mark.parametrize("mode", MODES)
def test_python_rules_see_only_what_was_consumed(mode):
    shared = {"mode": mode, "policy.slate": 3, "users.noise": 0.05, **LOGGED}
    spied = finished(small(users={"agent": Spy}, **shared))
    consumed = impressions(spied).query("consumed")[["time", "user", "creator"]]
    assert spied.memory["log"] == consumed.to_numpy().tolist()

    calls = []
    with pytest.warns(abm.Caveat, match="runs in Python"):
        slow = small(
            users={"impact": lambda a: calls.append(a) or a}, creators={"agent": CreatorSpy}, **shared
        )
    np.testing.assert_allclose(everybody(finished(slow)), everybody(finished(small(**shared))), atol=1e-10)


@pytest.mark.parametrize("mode", MODES)
def test_the_measures_and_the_graph_tell_impressions_from_consumption(mode):
    model = finished(small(mode=mode, policy={"slate": 4, "top_k": 3}, record={"graphs": 10}, **LOGGED))
    log, last = impressions(model).query("time >= 10"), model.history.iloc[-1]
    visits = log["position"].eq(0).sum()
    by_creator = log.groupby("creator")["consumed"].agg(["size", "sum"]).reindex(range(7), fill_value=0)
    expected = {
        "slate_length": 3,
        "like_rate": log["liked"].mean(),
        "consumed_share": log["consumed"].mean(),
        "consumed_like_rate": log["liked"].sum() / log["consumed"].sum(),
        "likes_per_visit": log["liked"].sum() / visits,
        "exposure_gini": plain.gini(by_creator["size"].to_numpy()),
        "attention_gini": plain.gini(by_creator["sum"].to_numpy()),
    }
    assert last[list(expected)].to_dict() == pytest.approx(expected)
    sizes = [model.graph().size(name) for name in ("weight", "consumed", "likes")]
    assert sizes == [len(log), log["consumed"].sum(), log["liked"].sum()]


def test_a_creator_who_is_shown_and_never_consumed_is_not_viable():
    keys = {
        "policy": {"slate": 2, "beta": np.inf},
        "users.attention": 0,
        "creators": {"viability": 1, "patience": 3},
    }
    model = finished(placed([[1, 0]] * 3, [[1, 0], [0, 1]], **keys, **FROZEN))
    assert [each.row for each in model.creators] == [0] and model._members("creators")[1].exposure == 9


@pytest.mark.parametrize("weight", [0, 0.3, 1])
def test_the_platform_learns_from_consumption_and_a_share_of_the_skips(weight):
    keys = {"recommender": {"kind": "popularity", "warm_up": 1, "window": 15}, "platform.skip_weight": weight}
    model = finished(small(policy={"slate": 5}, users={"choice": "logit", "count": 100}, **keys, **LOGGED))
    log, feedback = impressions(model).query("time >= 5"), model.platform.feedback
    assert feedback.liked.sum() == log["liked"].sum()
    extra = len(feedback.users) - log["consumed"].sum()
    assert_drawn_from(np.array([extra]), np.array([weight]), (~log["consumed"]).sum())


def test_keys_that_do_nothing_without_slates_say_so():
    with pytest.warns(abm.Caveat) as said:
        small(users={"attention": 0.5, "outside_option": 1}, policy={"following": 1, "slate_diversity": 1})
    keys = {str(each.message).split()[0] for each in said}
    assert keys == {"users.attention", "users.outside_option", "policy.following", "policy.slate_diversity"}
