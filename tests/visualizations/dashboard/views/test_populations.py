"""Every number is for the whole population, or says that it is not."""

import numpy as np
import pytest

import abm
from abm.analysis.networks import network_statistics
from abm.visualizations.dashboard import history
from abm.visualizations.dashboard.views import graph, inspector
from abm.visualizations.dashboard.views.charts import format_value
from abm.visualizations.dashboard.views.space.sphere_plot import cluster_shares
from tests.visualizations.dashboard.sessions import card, do, seen, session_of, table, words


@pytest.fixture
def large():
    """More users and creators than are drawn, and a creator who is not among those drawn."""
    session = session_of(**{"users.count": 700, "creators.count": 320, "record.graphs": 3})
    do(session, ("rounds", 3), "step")
    return session, min(set(range(320)) - set(session.run.main.sample_rows("creators")))


def test_an_agent_who_is_not_drawn_has_its_whole_path(large):
    session, row = large
    do(session, ("inspect creators", row))
    start, now = abm.Model(session.run.model.scenario).styles[row], session.run.model.styles[row]
    portrait = card(seen(session, "Inspector"), f"Creator {row}")
    assert f"It is {np.degrees(np.arccos(start @ now)):.0f}° from where it was at time 0" in words(portrait)
    assert portrait.find(".//path[@class='line trail']").get("d").count("L") == 3


def test_an_audience_and_its_chances_take_in_every_user_and_a_cut_list_says_so(large):
    session, row = large
    do(session, ("inspect creators", row))
    tree, model = seen(session, "Inspector"), session.run.model
    audience = {name: edge["weight"] for name, edge in model.graph()[f"creator:{row}"].items()}
    assert {f"user:{line[0]}": int(line[1]) for line in table(tree, "Recent audience")} == audience != {}
    chances = model.platform.probabilities(np.arange(700))[:, row]
    assert [int(line[0]) for line in table(tree, "Next visit")] == np.argsort(-chances)[:15].tolist()
    assert "The first 15 of 700" in words(card(tree, "Next visit"))
    do(session, "more", "more")
    assert len(table(seen(session, "Inspector"), "Next visit")) == 700


def test_the_graphs_statistics_are_those_of_the_logged_graph(large):
    session, _ = large
    tree, whole = seen(session, "Graph"), network_statistics(session.run.model.graph())
    shown = {each.get("data-measure"): each.findtext("b") for each in tree.findall(".//h3[@data-measure]")}
    for name in ("cross_camp_share", "audience_overlap"):
        assert shown[name] == format_value(whole[name])
    assert int(shown["components"]) == whole["components"]
    # Louvain's result depends a little on the order of the nodes.
    assert float(shown["modularity"]) == pytest.approx(whole["modularity"], abs=0.02)
    assert "120 of 700 users" in words(card(tree, "Who was shown whom")) and "from a sample" not in words(
        tree
    )


@pytest.mark.parametrize("forked", [False, True])
def test_each_platforms_modularity_has_its_own_chance_level_beside_it(forked):
    session = session_of()
    if forked:
        do(session, "fork", ("set policy.top_k", 1))
    do(session, ("rounds", 5), "step")
    tree = seen(session, "Graph")
    lines = [each for each in tree.iter("div") if each.find("h3[@data-measure='modularity']") is not None]
    levels = set()
    for line, tracked in zip(lines, session.run.tracked_models, strict=True):
        found = graph.graph_statistics(tracked, graph.recent_graph(tracked)).values
        assert 0 < found["chance_modularity"] < 1
        level = format_value(found["chance_modularity"])
        assert line.findtext("h3/b") == format_value(found["modularity"])
        assert line.findtext("small").endswith(f"Chance alone gives {level}")
        levels.add(level)
    assert len(levels) == 1 + forked


def test_what_is_too_large_to_take_whole_says_so_beside_each_number(large, monkeypatch):
    session, row = large
    monkeypatch.setattr(graph, "_MOST_EDGES", 300)
    monkeypatch.setattr(inspector, "EXACT_PAIRS", 320 * 150)
    figures = seen(session, "Graph").findall(".//h3[@data-measure]")
    assert [each.get("data-measure") for each in figures if "sample" not in words(each)] == [
        "cross_camp_share"
    ]
    do(session, ("inspect creators", row))
    assert "150 of 700 users" in words(card(seen(session, "Inspector"), "Next visit"))


def test_a_large_graph_keeps_its_statistics_until_asked_and_says_from_when_they_are(monkeypatch):
    monkeypatch.setattr(graph, "_MOST_EDGES_AT_EVERY_FRAME", 10)
    session = session_of()
    do(session, "step")
    assert "with 20 ties" in words(seen(session, "Graph"))
    do(session, "step")
    stale = seen(session, "Graph")
    assert "with 20 ties" in words(stale) and "As of time 1." in words(stale)
    do(session, (stale.find(".//button").get("data-act"), ""))
    assert not any(old in words(seen(session, "Graph")) for old in ("with 20 ties", "As of time"))


def test_sampled_measures_say_so_on_their_charts_and_counted_ones_do_not():
    session = session_of(**{"users.count": 2500})
    sphere, measures = seen(session, "Space"), seen(session, "Measures")
    assert len(sphere.findall(".//circle[@data-act]")) == 600 and "600 of 2,500 users" in words(sphere)
    assert "sample" in words(card(measures, "User division"))
    assert "sample" not in words(card(measures, "Share of active creators"))
    assert "40 of 2,500 users" in words(card(seen(session, "Recommender"), "What the recommender believes"))


def test_a_clusters_share_counts_agents_who_are_not_drawn():
    session = session_of(**{"users.count": 2000, "creators.count": 500})
    model, pole = session.run.model, np.eye(10)[0]
    model.tastes, model.styles = np.tile(pole, (2000, 1)), np.tile(-pole, (500, 1))
    session.run.main.measure()
    assert sorted(share for _, share in cluster_shares(session.run.main)) == [0.2, 0.8]


def test_a_long_path_is_thinned_keeps_its_start_and_says_so():
    session = session_of(duration=1000, **{"record.every": 500})
    do(session, ("rounds", 1000), "step")
    path = session.run.main.path("creators", 0)
    assert list(path) == list(range(0, 1001, 4))
    assert path[0] == pytest.approx(abm.Model(session.run.model.scenario).styles[0])
    assert "a point every 4 rounds" in words(seen(session, "Inspector"))


def test_when_ten_rounds_of_impressions_do_not_fit_the_views_name_the_span_that_does(monkeypatch):
    monkeypatch.setattr(history, "_MOST_IMPRESSIONS", 70)
    session = session_of()
    do(session, ("rounds", 10), "step")
    tree = seen(session, "Inspector")
    assert [line[1] for line in table(tree, "Recent feed")] == ["9", "8", "7"]
    assert "in the last 3 rounds" in words(tree)
