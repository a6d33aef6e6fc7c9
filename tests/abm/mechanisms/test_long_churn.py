"""Once most agents have left, a round works only on those present. The model stays the same."""

import numpy as np
import pytest
from scipy import stats

import abm
from abm.state import rows
from tests.abm import plain
from tests.abm.runs import MODES, Arbitrary, assert_same_run, edges, finished, small

TURNOVER = {"leave_rate": 0.7, "arrival_rate": 40}
POLICIES = [
    {},
    {"policy.top_k": 2, "policy.diversity": 0.2},
    {"policy.threshold": 0.5, "policy.uniform_traffic": 0.2, "creators.cold_start": 1},
    {"recommender.kind": Arbitrary, "friends.network": "small_world", "policy.top_k": 3},
]


def churning(mode="rounds", **settings):
    model = small(mode=mode, duration=30, users=TURNOVER, creators=TURNOVER, **settings)
    model.run_until(22)
    assert len(model.styles) > 8 * len(model.creators)
    return model


@pytest.mark.parametrize("settings", POLICIES)
def test_probabilities_and_measures_are_those_over_all_rows(settings, monkeypatch):
    model = churning(**settings, **{"users.groups": {"a": {}, "b": {}}})
    assert len(model.platform.creators.pool) == len(model.creators)
    chances, measures = [model.platform.probabilities(user) for user in model.users], model.measures()
    monkeypatch.setattr(rows, "_SPARE_ROWS", 10**9)
    whole = model.fork()
    assert len(whole.platform.creators.pool) == len(model.styles)
    np.testing.assert_allclose(
        [whole.platform.probabilities(user) for user in whole.users], chances, atol=1e-14
    )
    assert whole.measures() == pytest.approx(measures, abs=1e-12)


@pytest.mark.parametrize("mode", MODES)
def test_a_run_without_proposals_is_the_same_bytes_as_over_all_rows(mode, monkeypatch):
    settings = {"policy.top_k": 2, "creators.groups": {"a": {}, "b": {}}, "users.groups": {"a": {}, "b": {}}}
    pooled = finished(churning(mode, **settings))
    monkeypatch.setattr(rows, "_SPARE_ROWS", 10**9)
    whole = finished(churning(mode, **settings))
    assert pooled.tastes.tobytes() == whole.tastes.tobytes()
    np.testing.assert_allclose(pooled.history, whole.history, atol=1e-12)


@pytest.mark.parametrize("policy", [{"beta": 2}, {"beta": 2, "uniform_traffic": 0.3}])
def test_the_draws_follow_the_policy(policy):
    model = churning(policy=policy, record={"graphs": [(22, 222)]})
    frozen = {"leave_rate": 0, "arrival_rate": 0, "rate": 0}
    model.set({"users": frozen, "creators": frozen})
    model.run_until(222)
    gone = set(range(len(model.styles))) - {creator.row for creator in model.creators}
    expected = sum(
        plain.probabilities(user.taste, model.styles, model.settings.policy, banned=gone)
        for user in model.users
    )
    shown = edges(model, 22, 222)[0].sum(0)
    assert not shown[list(gone)].any()
    assert stats.chisquare(shown[expected > 0], 200 * expected[expected > 0]).pvalue > 0.001


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("settings", POLICIES)
def test_a_checkpoint_goes_on_to_the_same_numbers(mode, settings, tmp_path):
    model = churning(mode, **settings)
    model.save(tmp_path / "run")
    assert_same_run(finished(abm.Model.load(tmp_path / "run", code=[Arbitrary])), finished(model))


@pytest.mark.parametrize("mode", MODES)
def test_a_platform_fills_again_after_everybody_has_left(mode):
    model = churning(mode, **POLICIES[1])
    model.set({"users.rate": 0.2}, who=0.5)
    for agent in [*model.users, *model.creators]:
        agent.remove()
    assert model.measures()["creator_count"] == 0
    assert model.run()["like_rate"].iloc[-1] > 0.5


def test_a_graph_names_those_who_left_and_its_log_grows_in_proportion(tmp_path):
    model, sizes = churning(record={"graphs": 2, "snapshots": 0}), []
    graph = model.graph(0, 22)
    assert graph.size("weight") == sum(model.user(row).exposure for row in range(len(model.tastes)))
    for node, attributes in graph.nodes(data=True):
        agent = getattr(model, attributes["kind"])(attributes["agent_id"])
        assert (attributes["present"], graph.degree(node, "weight")) == (agent.present, agent.exposure)
    for time in (22, 220):
        model.run_until(time)
        sizes.append(len(model._simulation.graphs.state()["file"]))
    assert sizes[1] < 12 * sizes[0]
