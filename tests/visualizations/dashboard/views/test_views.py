import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import abm
from abm.run.catalogue import Measure
from abm.visualizations.dashboard.colours import palette
from abm.visualizations.dashboard.controls import control_panels
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.views import charts
from abm.visualizations.dashboard.views.agreement import affinities_and_scores
from abm.visualizations.dashboard.views.tabs import VIEWS
from abm.visualizations.dashboard.views.topics import topics
from tests.visualizations.dashboard.sessions import card, do, seen, session_of, words

HOSTILE = "<script>alert(1)</script> $x_$ {{ 1 + 1 }} \"'"


class InTurn(abm.Platform):
    def recommend(self, users):
        return self.available[(users + self.model.steps) % len(self.available), None]


class OwnScores(abm.Platform):
    def scores(self, users):
        return np.where(np.arange(len(self.creators)) % 2, -np.inf, 50 * super().scores(users))


def everything(session):
    """Every view, topic and control."""
    trees = [seen(session, view) for view in VIEWS]
    json.dumps(
        [
            control_panels.toolbar(session),
            control_panels.sidebar(session),
            control_panels.view_options(session),
        ],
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


@pytest.mark.parametrize(
    "settings",
    [
        {"users.count": 1, "creators.count": 1},
        {"dimensions": 1},
        {"duration": 0},
        {"policy.slate": 0},
        {"recommender.kind": "item_knn"},
        {"platform.agent": InTurn},
        {"platform.agent": OwnScores},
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
    assert f"0 {sides[0]}" in words(seen(session, "Space"))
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
    hidden = {"time", "sampled", *session.run.model.component("attack").measures}
    assert charted >= set(session.run.model.history) - hidden > {HOSTILE}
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


def test_the_scatter_has_the_recorded_agreement():
    session = session_of(**{"recommender.kind": "popularity"})
    assert np.corrcoef(affinities_and_scores(session.run.main).T)[0, 1] == pytest.approx(
        session.run.main.latest_measures["agreement"]
    )


def test_a_declared_measure_is_charted_with_its_label_meaning_and_ceiling():
    model = session_of(**{"record.measures": {"fines": lambda model: 1}}).run.model
    model._simulation.own_measures["fines"] = Measure(HOSTILE, "What <i>creators</i> paid", 80)
    chart = ElementTree.fromstring(charts.chart(LiveRun(model), "fines", 400, 200))
    assert (chart.find("h3/span").text, chart.find("p").text) == (HOSTILE, "What <i>creators</i> paid")
    assert "80" in [tick.text for tick in chart.iter("text")]


GROUPS = {
    "axes": ["left_right"],
    "users.groups": {"left": {"direction": [-1]}, "right": {"direction": [1]}},
    "creators.groups": {"big": {"share": 0.5}, "small": {"share": 0.5}},
}


def test_an_agent_has_one_colour_in_every_view_and_no_line_shares_it():
    session = session_of(**GROUPS)
    do(session, "fork", "step")
    colours, main = palette(session.run.main), session.run.main
    assert len(set(colours.values())) == 4
    for view in VIEWS:
        tree = seen(session, view)
        markers = tree.findall(".//svg//*[@data-act]")
        assert markers or view in ("Measures", "Recommender")
        for each in markers:
            side = each.get("data-act").split()[1]
            group = main.population(side).group_of(int(each.get("data-value")))
            assert each.get("fill", each.get("stroke")) == colours[side, group]
        lines = [each for each in tree.iter("path") if each.get("class") != "creator"]
        assert not {each.get("stroke") for each in lines} & set(colours.values())


def test_users_are_drawn_over_creators():
    actions = [each.get("data-act") for each in seen(session_of(), "Space").findall(".//svg//*[@data-act]")]
    assert actions == ["inspect creators"] * 8 + ["inspect users"] * 20


def test_topics_are_named_after_groups_and_axes_and_a_gap_says_what_it_subtracts():
    session = session_of(**GROUPS)
    assert list(topics(session.run))[3:] == [
        *("Axis: left_right", "Group: left", "Group: right", "Gap: right − left"),
        *("Group: big", "Group: small", "Gap: small − big"),
    ]
    do(session, ("topic", "Gap: right − left"))
    gap = card(seen(session, "Measures"), "Like rate: right − left")
    assert gap.findtext("p") == "Above 0 it is higher for “right”, and below 0 for “left”"


def test_the_distribution_along_a_named_axis_counts_everybody_on_the_datas_scale():
    session = session_of(**GROUPS, **{"users.count": 900, "data.position_range": [1, 7]})
    places, tree = 4 + 3 * session.run.model.tastes[:, 0], seen(session, "Axes")
    assert "600 of 900 users" in words(card(tree, "Your platform"))
    bars = card(tree, "All 900 users")
    assert f"mean {places.mean():.2f}, spread {places.std():.2f}" in words(bars)
    heights = {}
    for bar in bars.iter("rect"):
        heights[float(bar.get("x"))] = heights.get(float(bar.get("x")), 0) + float(bar.get("height"))
    drawn, counts = np.array([heights[x] for x in sorted(heights)]), np.histogram(places, 20, (1, 7))[0]
    assert drawn / drawn.sum() == pytest.approx(counts[counts > 0] / 900, abs=1e-3)


def test_a_fresh_twin_looks_just_like_its_platform_whatever_its_theory():
    session = session_of()
    do(session, "step", ("fork theory", "persuasion"))
    assert np.array_equal(session.run.twin.plane, session.run.main.plane)


def test_every_friendship_is_drawn_and_a_users_friends_are_listed():
    session = session_of(**{"friends.network": "small_world", "friends.degree": 4})
    friends = session.run.model.friendships()
    do(session, ("graph", "Friendships"))
    lines = seen(session, "Graph").find(".//path[@class='friendships']").get("d")
    assert lines.count("L") == friends.number_of_edges() > 20
    listed = card(seen(session, "Inspector"), "Friends").iter("button")
    assert {each.text for each in listed} == set(friends["0"]) != set()


def test_creators_who_have_left_are_drawn_nowhere():
    session = session_of()
    do(session, ("rounds", 5), "step", ("inspect creators", 3))
    session.run.model.creator(3).remove()
    do(session, ("rounds", 1), "step")
    for view in ("Space", "Axes", "Graph", "Inspector"):
        drawn = seen(session, view).findall(".//path[@class='creator']")
        assert sorted(each.get("data-value") for each in drawn) == list("0124567")
