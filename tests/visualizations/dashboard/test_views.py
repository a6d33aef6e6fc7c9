import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import abm
from abm.simulation.catalogue import Measure
from abm.visualizations.dashboard import charts, controls
from abm.visualizations.dashboard.agreement import affinities_and_scores
from abm.visualizations.dashboard.graph import recent_graph
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.views import VIEWS, topics
from tests.visualizations.dashboard.sessions import do, seen, session_of, words

HOSTILE = "<script>alert(1)</script> $x_$ {{ 1 + 1 }} \"'"


def everything(session):
    """Every view, topic and control."""
    trees = [seen(session, view) for view in VIEWS]
    json.dumps(
        [controls.toolbar(session), controls.sidebar(session), controls.view_options(session)],
        allow_nan=False,
    )
    for topic in topics(session.run):
        session.topic = topic
        trees.append(seen(session, "Measures"))
    do(session, ("side", "creators"))
    trees.append(seen(session, "Inspector"))
    attributes = [value for tree in trees for element in tree.iter() for value in element.attrib.values()]
    assert not [value for value in attributes if re.search(r"(?<![a-z])(nan|inf)(?![a-z])", value)]
    return trees


def table(tree, number):
    return [[cell.text for cell in line] for line in list(tree.iter("table"))[number][1:]]


@pytest.mark.parametrize(
    "settings",
    [
        {"users.count": 1, "creators.count": 1},
        {"dimensions": 1},
        {"duration": 0},
        {"policy.threshold": 1, "policy.fallback": "nothing"},
        {"timing.mode": "continuous", "duration": 2.5, "policy.beta": 1e6},
        {"record.measures": {"endless": lambda model: np.inf, "huge": lambda model: -1e9 * model.time}},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_odd_scenarios_draw_in_every_view(settings):
    session = session_of(**settings)
    everything(session)
    do(session, "fork", ("rounds", 5), "step")
    assert all(tree.find(".//svg") is not None for tree in everything(session))


@pytest.mark.parametrize("sides", [["users"], ["creators"], ["users", "creators"]])
@pytest.mark.filterwarnings("ignore:The run ends")
def test_a_platform_that_empties_still_draws(sides):
    session = session_of()
    do(session, "step", "fork")
    for side in sides:
        for agent in list(getattr(session.run.model, side)):
            agent.remove()
    do(session, "step", "step")
    everything(session)
    assert f"0 {sides[0]}" in words(seen(session, "Sphere"))
    do(session, (f"inspect {sides[0]}", "0"))
    assert "Has left the platform" in words(seen(session, "Inspector"))


def test_every_measure_has_a_chart_and_users_text_stays_text(monkeypatch):
    measures = {HOSTILE: lambda model: model.time, **{f"own {n}": lambda model: 1 for n in range(7)}}
    session = session_of(**{"record.measures": measures})
    monkeypatch.setattr(
        type(session.run.main.population("users")), "name_of", lambda _, row: f"{HOSTILE}{row}"
    )
    do(session, ("rounds", 2), "step", ("find", f"{HOSTILE}3"))
    assert f"User {HOSTILE}3" in words(seen(session, "Inspector"))
    trees = everything(session)
    charted = {section.get("data-measure") for tree in trees for section in tree.iter("section")}
    assert charted >= set(session.run.model.history) - {"time", "sampled"} > {HOSTILE}
    assert not any(tree.findall(".//script") for tree in trees)


def test_a_chart_shows_both_runs_and_marks_a_change_where_it_was_made():
    session = session_of()
    do(session, ("rounds", 5), "step", "fork", ("set policy.top_k", 1), "step")
    chart = seen(session, "Measures").find(".//section[@data-measure='recommendation_relevance']")
    shown = [float(chart.find(f".//text[@class='{name}']").text) for name in ("now", "twin")]
    true = [tracked.model.measures()["recommendation_relevance"] for tracked in session.run.tracked_models]
    assert shown == pytest.approx(true, abs=0.005)
    (mark,) = chart.findall(".//g[@class='mark']")
    assert mark.find("title").text == "Time 5: policy.top_k = 1 (by hand)"
    assert mark.find("circle").get("cx") in [each.get("x") for each in chart.findall("svg/text[.='5']")]


def test_the_graph_view_agrees_with_the_graph_log():
    session = session_of(**{"record.graphs": 10})
    do(session, ("rounds", 10), "step", "step")
    drawn = {
        (f"user:{u}", f"creator:{c}", n)
        for (_, u), (_, c), n in recent_graph(session.run.main).edges(data="weight")
    }
    assert drawn == set(session.run.model.graph(10, 20).edges(data="weight"))


def test_the_scatter_has_the_recorded_agreement():
    session = session_of(**{"recommender.kind": "popularity"})
    assert np.corrcoef(affinities_and_scores(session.run.main).T)[0, 1] == pytest.approx(
        session.run.main.latest_measures["agreement"]
    )


def test_the_inspector_gives_the_softmax_the_feed_and_the_path():
    session = session_of(**{"record.graphs": 1})
    model, start = session.run.model, session.run.model.tastes[4]
    do(session, ("rounds", 5), "step", ("inspect users", "4"))
    weights = np.exp(model.tastes @ model.styles.T)
    chances = weights / weights.sum(1, keepdims=True)
    feed = [next(iter(model.graph(time)["user:4"])).removeprefix("creator:") for time in range(4, -1, -1)]
    tree = seen(session, "Inspector")
    assert [name for name, _ in table(tree, 0)] == feed
    assert [(int(n), p) for n, _, p in table(tree, 1)] == [
        (n, f"{chances[4, n]:.1%}") for n in np.argsort(-chances[4])
    ]
    assert session.run.main.path("users", 4)[[0, -1]] == pytest.approx(np.array([start, model.tastes[4]]))

    do(session, ("inspect creators", "2"))
    tree, audience = seen(session, "Inspector"), model.graph(0, 5)["creator:2"]
    assert {f"user:{n}": int(times) for n, times, _ in table(tree, 0)} == {
        n: audience[n]["weight"] for n in audience
    }
    assert table(tree, 1)[0][::2] == [str(chances[:, 2].argmax()), f"{chances[:, 2].max():.1%}"]


def test_a_large_population_is_sampled_says_so_and_anybody_can_be_followed():
    session = session_of(**{"users.count": 5000})
    do(session, "step")
    sphere = seen(session, "Sphere")
    assert len(sphere.findall(".//circle[@data-act]")) == 600
    assert "600 of 5,000 users" in words(sphere)
    assert all("sample" in words(seen(session, view)) for view in ("Measures", "Graph", "Recommender"))
    unseen = min(set(range(1, 5000)) - set(session.run.main.sample_rows("users")))
    start = session.run.model.tastes[unseen]
    do(session, ("find", str(unseen)), "step")
    assert session.run.main.path("users", unseen)[0] == pytest.approx(start)


def test_a_long_path_is_thinned_but_keeps_its_start():
    session = session_of(duration=1000, **{"record.every": 500})
    do(session, ("rounds", 1000), "step")
    path = session.run.main.path("creators", 0)
    assert 100 < len(path) <= 301
    assert path[0] == pytest.approx(abm.Model(session.run.model.scenario).styles[0])


def test_a_declared_measure_is_charted_with_its_label_meaning_and_ceiling():
    model = session_of(**{"record.measures": {"fines": lambda model: 1}}).run.model
    model._simulation.own_measures["fines"] = Measure(HOSTILE, "What <i>creators</i> paid", 80)
    card = ElementTree.fromstring(charts.chart(LiveRun(model), "fines", 400, 200))
    assert (card.find("h3/span").text, card.find("p").text) == (HOSTILE, "What <i>creators</i> paid")
    assert "80" in [tick.text for tick in card.iter("text")]
