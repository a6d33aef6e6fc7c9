"""The compiled rounds equal the plain ones, given the same creators shown."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.abm import plain
from tests.abm.runs import CreatorSpy, Spy, edges, everybody, exposures, finished, placed, small

DRIFT = {
    "rate": st.sampled_from([0, 0.1, 0.45]),
    "impact": st.sampled_from(["inner_product", "sign", "affine"]),
    "impact_sign": st.sampled_from([0.2, 1]),
    "impact_slope": st.sampled_from([-0.3, 0.7]),
    "dislike_weight": st.sampled_from([1, 0, -0.5]),
}
USERS = st.fixed_dictionaries(
    DRIFT | {"fixed_dimensions": st.integers(0, 4), "activity": st.sampled_from([1, 0.6])}
)
CREATORS = st.fixed_dictionaries(DRIFT)


def assert_at(model, tastes, styles):
    np.testing.assert_allclose(everybody(model), np.concatenate([tastes, styles]), rtol=0, atol=1e-11)


@pytest.mark.parametrize("dimensions", [4, 16, 18])  # 16 free dimensions take a path of their own
@given(USERS, CREATORS, st.sampled_from([{}, {"top_k": 2}, {"threshold": 0.6, "fallback": "nothing"}]))
def test_the_batch_and_the_agents_own_methods_equal_the_plain_version(dimensions, users, creators, policy):
    shared = {"policy": policy, "dimensions": dimensions}
    model = small(users=users, creators=creators, duration=8, **shared)
    spied = small(users=users | {"agent": Spy}, creators=creators | {"agent": CreatorSpy}, **shared)
    tastes, styles = model.tastes, model.styles
    spied.run_until(8)
    for time in range(8):
        shown = {user: creator for t, user, creator in spied.memory["log"] if t == time and user is not None}
        tastes, styles = plain.play_round(tastes, styles, shown, model.scenario)
    assert_at(finished(model), tastes, styles)
    assert_at(spied, tastes, styles)


def test_a_large_round_equals_the_plain_version():
    settings = {"users.count": 9000, "recommender": {"kind": "popularity", "warm_up": 1}}
    model = small(threads=2, **settings)
    tastes, styles = model.tastes, model.styles
    model.step()
    log = model.platform.feedback
    shown = dict(zip(log.users[-9000:], log.creators[-9000:], strict=True))
    assert len(shown) == 9000
    assert_at(model, *plain.play_round(tastes, styles, shown, model.scenario))
    assert exposures(model.creators).tolist() == np.bincount(log.creators[-9000:]).tolist()


@pytest.mark.parametrize(
    "policy", [{"top_k": 1}, {"beta": math.inf, "diversity": 0.4, "diversity_memory": 3}]
)
def test_a_whole_run_with_no_luck_in_it_equals_the_plain_version(policy):
    model = small(policy=policy, duration=40)
    tastes, styles, seen = model.tastes, model.styles, [[] for _ in model.users]
    for _ in range(40):
        for taste, recent in zip(tastes, seen, strict=True):
            recent.append(plain.probabilities(taste, styles, model.settings.policy, recent=recent).argmax())
        shown = {user: recent[-1] for user, recent in enumerate(seen)}
        tastes, styles = plain.play_round(tastes, styles, shown, model.scenario)
    assert_at(finished(model), tastes, styles)


def test_python_impact_functions_equal_the_plain_version():
    users, creators = {"impact": math.tanh, "dislike_weight": 0.5}, {"impact": lambda a: a**3}
    model = small(users=users, creators=creators, record={"graphs": 1})
    tastes, styles = model.tastes, model.styles
    for _ in range(3):
        model.step()
        shown = dict(enumerate(edges(model)[0].argmax(1)))
        tastes, styles = plain.play_round(tastes, styles, shown, model.scenario)
    assert_at(model, tastes, styles)


def test_one_round_worked_on_paper():
    model = placed([[0.6, 0.8], [-0.8, 0.6], [0, 1]], [[1, 0]], users={"rate": 0.5}, creators={"rate": 0.3})
    model.step()
    # The third user has affinity 0: it stays, and pulls nothing, but counts in the audience.
    assert_at(model, plain.unit([[0.9, 0.8], [-1.2, 0.6], [0, 1]]), plain.unit([[1.14, 0.02]]))


def test_a_user_with_nothing_in_its_free_dimensions_stays():
    model = finished(placed([[1, 0, 0]], [[1, 1, 1]], users={"fixed_dimensions": 1}))
    assert model.tastes.tolist() == [[1, 0, 0]]


def test_a_pull_that_cancels_a_vector_leaves_it_where_it_was():
    persuaded = {"rate": 1, "dislike_weight": -1}
    model = finished(placed([[1, 0]], [[-1, 0]], users=persuaded, creators=persuaded))
    assert everybody(model).tolist() == [[1, 0], [-1, 0]]


def test_activity_is_the_chance_of_acting():
    users, creators = {"activity": 0.3}, {"activity": 0.6}
    model = small(
        users=users, creators=creators | {"agent": CreatorSpy}, duration=400, **{"record.every": 400}
    )
    model.user(0).activity, model.user(1).activity = 1, 0
    model.run()
    visits, updates = exposures(model.users), len(model.memory["log"])
    assert visits[:2].tolist() == [400, 0]
    assert stats.binomtest(int(visits[2:].sum()), 10 * 400, 0.3).pvalue > 1e-4
    assert stats.binomtest(updates, 7 * 400, 0.6).pvalue > 1e-4


def test_idle_creators_skip_the_same_rounds_in_the_batch_and_in_python():
    model = finished(small(creators={"activity": 0.5}))
    assert_at(finished(small(creators={"activity": 0.5, "agent": CreatorSpy})), model.tastes, model.styles)
    assert not np.allclose(model.styles, finished(small()).styles, atol=0.01)
