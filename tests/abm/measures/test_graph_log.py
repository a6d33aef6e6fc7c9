from collections import Counter

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from abm.measures import graph_log as log

both_modes = pytest.mark.parametrize("mode", ["rounds", "continuous"])


def model_of(mode="rounds", graphs=5, **settings):
    small = {"duration": 20, "users": {"count": 12}, "creators": {"count": 7}, "dimensions": 3}
    record = {"graphs": graphs, "every": 5}
    return abm.Model(abm.Scenario(**small, timing={"mode": mode}, record=record).with_settings(settings))


def finished(*arguments, **settings):
    model = model_of(*arguments, **settings)
    model.run()
    return model


def counts(graph, what="weight"):
    return Counter({frozenset(pair): count for *pair, count in graph.edges(data=what)})


@both_modes
@given(seed=st.integers(0, 99), activity=st.sampled_from([0.3, 1]), window=st.sampled_from([1, 3, 20]))
def test_each_agents_weights_sum_to_its_recommendations(mode, seed, activity, window):
    model = finished(mode, window, **{"seed": seed, "users.activity": activity})
    graph = model.graph(0, 20)
    exposure = {f"user:{user.id}": user.exposure for user in model.users}
    exposure |= {f"creator:{creator.id}": creator.exposure for creator in model.creators}
    assert dict(graph.degree(weight="weight")) == exposure


def test_in_rounds_every_user_has_one_recommendation_a_round():
    model = finished(graphs=6)
    assert model.graph_windows == [(0, 6), (6, 12), (12, 18), (18, 20)]
    assert [model.graph(*span).size("weight") for span in model.graph_windows] == [72, 72, 72, 24]


def test_edges_are_the_pairs_that_a_scripted_user_saw():
    seen = Counter()

    class Diarist(abm.User):
        def next_taste(self, creator):
            seen[frozenset([f"user:{self.id}", f"creator:{creator.id}"])] += 1
            return super().next_taste(creator)

    assert counts(finished(**{"users.agent": Diarist}).graph(0, 20)) == seen


def test_a_visit_that_shows_nothing_makes_no_edge():
    graph = finished(**{"policy.threshold": 1, "policy.fallback": "nothing"}).graph(0, 20)
    assert (len(graph), graph.size()) == (19, 0)


@both_modes
def test_likes_give_the_recorded_like_rate(mode):
    model = finished(mode)
    graphs = [model.graph(*span) for span in model.graph_windows]
    rates = [graph.size("likes") / graph.size("weight") for graph in graphs]
    assert rates == pytest.approx(model.history["like_rate"][1:].tolist())


@both_modes
@pytest.mark.parametrize("kind", ["oracle", "popularity"])
@pytest.mark.parametrize("graphs", [3, [[2, 7], [11, 13]]])
def test_logging_changes_no_result(mode, kind, graphs):
    logged, plain = (finished(mode, each, **{"recommender.kind": kind}) for each in (graphs, "off"))
    pd.testing.assert_frame_equal(logged.history, plain.history, check_exact=True)
    assert (logged.tastes == plain.tastes).all() and (logged.styles == plain.styles).all()


@both_modes
def test_a_row_of_windows_is_their_sum_and_the_default_is_the_last(mode):
    model = finished(mode)
    assert counts(model.graph(5, 15)) == counts(model.graph(5)) + counts(model.graph(end=15))
    assert model.graph().graph == {"start": 15, "end": 20}


@both_modes
def test_a_log_that_spills_to_disk_gives_the_same_graph(mode, monkeypatch):
    held = finished(mode, 20).graph()
    monkeypatch.setattr(log, "_VISITS_IN_MEMORY", 30)
    model = model_of(mode, 20)
    while model.running:
        model.step()
    assert len(model._simulation.graphs.windows[0]["edges"]) > 3
    assert nx.utils.graphs_equal(model.graph(), held)


@both_modes
def test_forks_and_checkpoints_in_mid_window_go_on_apart(mode, tmp_path):
    straight, model = finished(mode), model_of(mode)
    model.run_until(7)
    assert model.graph_windows == [(0, 5), (5, 7)]
    model.save(tmp_path / "saved")
    copies = [model.fork(), abm.Model.load(tmp_path / "saved")]
    model.set({"policy.top_k": 1})
    model.run()
    assert nx.utils.graphs_equal(model.graph(0), straight.graph(0))
    assert counts(model.graph()) != counts(straight.graph())
    for copy in copies:
        copy.run()
        assert all(nx.utils.graphs_equal(copy.graph(t), straight.graph(t)) for t in (0, 5, 10, 15))


def test_one_who_left_stays_only_in_windows_where_it_has_edges():
    model = model_of()
    model.run_until(7)
    model.user(3).remove()
    model.run()
    assert model.graph(5).degree("user:3", "weight") == 2
    assert model.graph(5).nodes["user:3"]["present"] is False
    assert "user:3" not in model.graph(10)


@pytest.mark.parametrize("span", [(3, 7), (2, 13), (0, 2), (7, 2)])
def test_a_span_that_was_not_logged_is_refused_with_the_windows(span):
    with pytest.raises(abm.InputError, match="2 to 7, 11 to 13"):
        finished(graphs=[[2, 7], [11, 13]]).graph(*span)


def test_with_no_log_the_message_names_the_setting():
    with pytest.raises(abm.InputError, match=r"record\.graphs"):
        finished(graphs="off").graph()
