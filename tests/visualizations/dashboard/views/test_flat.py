"""The dashboard of a flat space."""

import re

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import abm
from abm.scenarios.study.design import Design
from abm.visualizations.dashboard.controls import control_panels
from abm.visualizations.dashboard.controls.menu import ScenarioMenu
from abm.visualizations.dashboard.session import Session
from abm.visualizations.dashboard.views.agreement import affinities_and_scores
from abm.visualizations.dashboard.views.charts import scale_ticks
from abm.visualizations.dashboard.views.graph import recent_graph
from abm.visualizations.dashboard.views.named_axes import distribution
from abm.visualizations.dashboard.views.topics import topics
from tests.visualizations.dashboard.sessions import card, chosen, do, seen, table, words
from tests.visualizations.dashboard.views.test_views import HOSTILE, everything

ANSWERS = np.random.default_rng(0).integers(1, 8, (30, 3)).astype(float)
FRIENDS = {"friends.network": "small_world", "friends.degree": 4, "friends.influence": 0.5}
ALONE = FRIENDS | {"policy.slate": 0}


def survey(answers, scale=(1, 7), **settings):
    scenario = abm.Scenario(
        duration=30,
        axes=list("xyz")[: np.shape(answers)[1]],
        users={"positions": answers},
        creators={"count": 8},
        data={"position_range": scale},
        record={"every": 2},
    )
    return Session(ScenarioMenu("own", Design(scenario.with_settings(settings))))


def user_pixels(drawing):
    dots = drawing.findall(".//circle[@data-act='inspect users']")
    dots.sort(key=lambda dot: int(dot.get("data-value")))
    return np.array([[float(dot.get("cx")), float(dot.get("cy"))] for dot in dots])


def read_across(drawing, pixels):
    """What a reader finds at these pixels, by the ticks along the foot."""
    labels = [each for each in drawing.iter("text") if each.get("text-anchor") == "middle"]
    ticks = [(float(each.get("x")), float(each.text)) for each in labels if each.text.isdigit()]
    return np.polyval(np.polyfit(*np.transpose(ticks), 1), pixels)


def affinities(model, left, right):
    return np.maximum(-1, 1 - cdist(left, right, "sqeuclidean") / model.space.neutral_distance**2)


def number(text):
    return float(text.replace("−", "-"))


@pytest.mark.parametrize("axes", [1, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"users.count": 50},
        {"users.count": 1, "creators.count": 1, "space.neutral_distance": 2},
        {"users.positions": "off", "space.kind": "flat"},
        {"recommender.kind": "popularity"},
        {"users.leave_rate": 0.1, "users.arrival_rate": 1, "friends.network": "complete"},
        ALONE,
    ],
    ids=["survey", "sample", "one", "no file", "learned", "churn", "no feed"],
)
def test_every_view_draws_no_sphere_and_charts_only_what_is_measured(axes, settings):
    session = survey(ANSWERS[:, :axes], **settings)
    everything(session)
    do(session, ("fork theory", "persuasion"), ("rounds", 5), "step", ("graph", "Friendships"))
    for tree in everything(session):
        assert tree.find(".//*[@class='disc']") is None
        assert not re.search("sphere|°", words(tree), re.IGNORECASE)
    assert set(topics(session.run)["Main"]) <= set(session.run.model.history)


@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.filterwarnings("ignore:The run ends")
def test_a_flat_platform_that_empties_still_draws(axes):
    session = survey(ANSWERS[:, :axes])
    for agent in [*session.run.model.users, *session.run.model.creators]:
        agent.remove()
    do(session, "step")
    everything(session)


@pytest.mark.parametrize(("axes", "name", "choices"), [(1, "Line", []), (2, "Plane", ["across", "upward"])])
def test_the_first_tab_follows_the_space(axes, name, choices):
    session = survey(ANSWERS[:, :axes])
    assert control_panels.tabs(session)[0]["labels"][0] == name
    assert [each["name"] for each in control_panels.view_options(session)] == choices
    do(session, ("scenario", "default"), "reset")
    assert control_panels.tabs(session)[0]["labels"][0] == "Sphere"
    assert seen(session, session.view).find(".//*[@class='disc']") is not None


def test_a_line_stacks_users_at_their_answers_and_counts_the_heaps():
    answers = np.repeat([[2.0], [7.0]], [30, 10], 0)
    drawing = seen(survey(answers), "Space").find(".//svg")
    pixels = user_pixels(drawing)
    assert read_across(drawing, pixels[:, 0]) == pytest.approx(answers[:, 0], abs=0.01)
    assert pdist(pixels).min() > 6
    assert [each.text for each in drawing.findall("text[@class='share']")] == ["75%", "25%"]


def test_the_highest_stack_fits_in_the_drawing():
    drawing = seen(survey(np.repeat([[2.0], [7.0]], [500, 1], 0)), "Space").find(".//svg")
    heights = user_pixels(drawing)[:500, 1]
    assert heights.min() > 0 and len(set(heights)) == 500


def test_a_plane_has_the_chosen_axes_at_one_scale():
    answers = np.random.default_rng(1).uniform(1, 7, (12, 3))
    session = survey(answers)
    do(session, ("across", "z"), ("upward", "x"))
    for view in ("Space", "Axes", "Inspector"):
        drawing = seen(session, view).find(".//svg")
        pixels = user_pixels(drawing)
        assert read_across(drawing, pixels[:, 0]) == pytest.approx(answers[:, 2], abs=0.01)
        across = np.polyfit(answers[:, 2], pixels[:, 0], 1)[0]
        assert np.polyfit(answers[:, 0], pixels[:, 1], 1)[0] == pytest.approx(-across, rel=0.01)


def test_users_at_one_point_of_a_plane_are_all_seen_near_it():
    answers = np.repeat([[2.0, 2.0], [6.0, 5.0]], 15, 0)
    drawing = seen(survey(answers), "Space").find(".//svg")
    pixels = user_pixels(drawing)
    assert pdist(pixels).min() > 2
    assert read_across(drawing, pixels[:, 0]) == pytest.approx(answers[:, 0], abs=0.25)


@pytest.mark.parametrize(
    ("low", "high", "count"),
    [(1, 7, 7), (1, 5, 5), (0, 10, 6), (-1, 1, 5), (1, 10, 4), (0, 1, 6), (2, 13, 3)],
)
def test_ticks_run_from_one_end_of_the_scale_to_the_other(low, high, count):
    assert scale_ticks(low, high) == pytest.approx(np.linspace(low, high, count))


def test_each_answer_has_a_bar_of_its_own_and_a_mean_is_charted_on_the_scale():
    session = survey(ANSWERS[:, :1] + 10, (11, 17))
    (shares,) = distribution(session.run.main, "users", "x")
    assert shares[::3] == pytest.approx(np.bincount(ANSWERS[:, 0].astype(int))[1:] / 30)
    do(session, ("topic", "Axis: x"))
    chart = seen(session, "Measures").find(".//section[@data-measure='user_mean[x]']")
    assert [int(each.text) for each in chart.findall(".//text[@text-anchor='end']")] == list(range(11, 18))


def test_affinities_come_from_distances():
    session = survey(ANSWERS, **FRIENDS)
    do(session, ("rounds", 5), "step", ("inspect users", 4))
    model = session.run.model
    tree = seen(session, "Inspector")
    for title, others in (("Recent feed", model.styles), ("Friends", model.tastes)):
        lines = table(tree, title)
        expected = affinities(model, model.tastes[[4]], others[[int(line[0]) for line in lines]])[0]
        assert lines and [number(line[-1]) for line in lines] == pytest.approx(expected, abs=0.005)
    do(session, ("inspect creators", 2))
    lines = table(seen(session, "Inspector"), "Recent audience")
    expected = affinities(model, model.styles[[2]], model.tastes[[int(line[0]) for line in lines]])[0]
    assert lines and [number(line[-1]) for line in lines] == pytest.approx(expected, abs=0.005)
    truth, scores = affinities_and_scores(session.run.main).T
    assert truth == pytest.approx(scores, abs=1e-6)


def test_a_trail_on_a_line_runs_down_through_time():
    session = survey(ANSWERS[:, :1])
    places = [session.run.model.tastes[4, 0]]
    for _ in range(5):
        do(session, "step")
        places.append(session.run.model.tastes[4, 0])
    do(session, ("inspect users", 4))
    drawing = card(seen(session, "Inspector"), "User 4").find("svg")
    trail = drawing.find("path[@class='line trail']").get("d")
    xs, ys = np.array(re.findall(r"[ML]([\d.]+) ([\d.]+)", trail), float).T
    assert read_across(drawing, xs) == pytest.approx(places, abs=0.01)
    assert (np.diff(ys) > 0).all()


def test_camps_lie_on_either_side_of_the_creators_mean_on_any_scale():
    answers = np.repeat([[5.0], [7.0]], 10, 0)
    for shift in (0, -50):
        keys = {"creators.positions": answers[5:15] + shift}
        places = recent_graph(survey(answers + shift, (1 + shift, 7 + shift), **keys).run.main).places
        assert places["users"] == pytest.approx((answers[:, 0] - 6) / 3)


def test_the_feed_can_be_turned_off_and_comes_back_with_its_slate():
    session = survey(ANSWERS[:, :1], **FRIENDS)
    model = session.run.model
    do(session, ("set policy.slate", 3), ("feed", "none"), ("set friends.influence", 1), "step")
    assert (chosen(session, "feed"), chosen(session, "set friends.influence")) == ("none", "1")
    assert "set policy.beta" not in [each["name"] for each in control_panels.sidebar(session)]
    assert not session.run.main.population("users").exposure.any()
    assert not np.array_equal(model.tastes, ANSWERS[:, :1])
    do(session, ("feed", "ranked"), "step")
    assert (chosen(session, "feed"), model.settings.policy.slate) == ("ranked", 3)


def test_an_attack_on_a_survey_has_its_cards():
    session = survey(ANSWERS[:, :2], **{"recommender.kind": "popularity", "recommender.retrain_every": 1})
    do(session, ("attack", True), ("rounds", 5), "step")
    assert len(table(seen(session, "Measures"), "The targets")) == len(session.run.main.targets) > 0


@pytest.mark.parametrize("settings", [{}, {"users.count": 12}], ids=["each row once", "a sample"])
def test_the_download_replays_a_survey(tmp_path, settings):
    session = survey(ANSWERS[:, :2], **FRIENDS, **settings)
    do(session, "step", ("feed", "none"), ("theory", "bounded_confidence"), "step")
    (tmp_path / "by-hand.toml").write_text(session.toml(), "utf-8")
    design = Design.load(tmp_path / "by-hand.toml")
    replay = abm.Model(design.scenario_of(design.arms[0]))
    replay.run_until(2)
    assert np.array_equal(replay.tastes, session.run.model.tastes)


@pytest.mark.parametrize("axes", [1, 2])
def test_the_name_of_an_axis_stays_text(axes):
    name = HOSTILE.partition(" ")[0]
    session = survey(
        ANSWERS[:, :axes], **{"users.positions": "off", "space.kind": "flat"}, axes=[name, "y"][:axes]
    )
    assert not any(tree.findall(".//script") for tree in everything(session))
    assert name in [each.text for each in seen(session, "Space").iter("text")]
