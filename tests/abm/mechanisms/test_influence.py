"""Friends who influence each other directly."""

import networkx as nx
import numpy as np
import pytest

import abm
from benchmarks.opinions import deffuant_clusters
from tests.abm import plain
from tests.abm.runs import LOGGED, MODES, Spy, assert_same_run, finished, small

NO_FEED = {"policy.slate": 0, "friends.influence": 1}


def pairs(model):
    return nx.Graph([(str(row), str(row + 1)) for row in range(0, len(model.tastes), 2)])


@pytest.mark.parametrize("no_feed", [{"policy.slate": 0}, {"creators.banned": True}])
def test_on_the_sphere_a_friend_pulls_as_a_creator_would(no_feed):
    model = small(friends={"network": pairs, "influence": 1}, **no_feed)
    before, styles = model.tastes, model.styles
    model.step()
    expected = [plain.next_taste(before[row], before[row ^ 1], model.settings.users) for row in range(12)]
    np.testing.assert_allclose(model.tastes, expected)
    assert (model.styles == styles).all()


def test_a_friends_pull_adds_to_the_feeds():
    model = small(friends={"network": pairs, "influence": 1}, **LOGGED)
    tastes, styles = model.tastes, model.styles
    model.step()
    partners = styles[model.impressions()["creator"].astype(int)], tastes[np.arange(12) ^ 1]
    pull = sum((tastes * each).sum(1, keepdims=True) * each for each in partners)
    np.testing.assert_allclose(model.tastes, plain.unit(tastes + 0.1 * pull))


def test_a_visit_meets_a_friend_with_the_stated_chance():
    model = small(friends={"network": pairs, "influence": 0.3}, **{"policy.slate": 0, "users.count": 3000})
    before = model.tastes
    model.step()
    assert (model.tastes != before).any(1).mean() == pytest.approx(0.3, abs=0.035)


@pytest.mark.parametrize("mode", MODES)
def test_stubborn_friends_reach_friedkin_and_johnsens_equilibrium(mode):
    graph = nx.Graph([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)])
    start = np.array([1.0, 2, 4, 6, 7])
    users = {"positions": start, "impact": "constant", "stubbornness": 0.5, "rate": 0.002}
    keys = {
        "axes": ["x"],
        "data.position_range": [1, 7],
        "timing.mode": mode,
        "friends.network": lambda _: graph,
    }
    snapshots = list(range(5000, 20_001, 250))
    scenario = abm.Scenario(duration=20_000, users=users, record={"snapshots": snapshots}, **keys, **NO_FEED)
    found = finished(abm.Model(scenario)).snapshots.query("kind == 'user'").groupby("id")["x"].mean()
    ties = nx.to_numpy_array(graph, range(5))
    expected = np.linalg.solve(1.5 * np.eye(5) - ties / ties.sum(1, keepdims=True), 0.5 * start)
    np.testing.assert_allclose(found, expected, atol=0.04)


@pytest.mark.parametrize(("reach", "clusters"), [(0.4, 1), (0.22, 2), (0.15, 3)])
def test_bounded_confidence_gives_deffuants_clusters(reach, clusters):
    found = [deffuant_clusters(reach, users=300, replicate=replicate) for replicate in range(5)]
    assert np.median(found) == clusters


def test_threads_and_forks_change_nothing():
    keys = {"users.count": 9000, "friends": {"network": "small_world", "influence": 0.5}, "duration": 4}
    model = small(**keys)
    model.run_until(2)
    assert_same_run(finished(model.fork()), finished(small(threads=2, **keys)))


def test_newcomers_join_a_complete_network():
    model = finished(small(friends={"network": "complete"}, users={"arrival_rate": 1, "leave_rate": 0.05}))
    count = len(model.users)
    assert model.friendships().number_of_edges() == count * (count - 1) // 2


def test_a_rule_in_python_is_refused():
    with pytest.raises(abm.InputError, match="next_taste"):
        small(friends={"network": pairs, "influence": 1}, users={"agent": Spy})
