import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abm
from abm.scenarios.design import Design
from abm.visualizations.dashboard import controls
from abm.visualizations.dashboard.session import Session
from abm.visualizations.dashboard.views import VIEWS
from tests.visualizations.dashboard.sessions import do, seen, session_of

ACTIONS = st.sampled_from(
    [
        "step",
        "fork",
        ("set policy.beta", "inf"),
        ("set policy.beta", 3),
        ("set policy.top_k", 2),
        ("set policy.top_k", "off"),
        ("set policy.diversity", 0.1),
        ("set users.rate", 0.5),
        ("attack", True),
        ("attack", False),
    ]
)
PLANNED = [
    abm.at(3, {"policy.beta": 5}, until=9),
    abm.at(6, {"users.rate": 0.3}, ramp=6),
    abm.when("polarization", {"policy.top_k": 4}, above=0.45),
]


def field(session, name):
    return next(each for each in controls.sidebar(session) if each["name"] == name)


@pytest.mark.parametrize("mode", ["rounds", "continuous"])
@settings(max_examples=12)
@given(st.lists(st.lists(ACTIONS, max_size=3), min_size=3, max_size=3))
def test_the_download_replays_to_the_same_numbers(mode, tmp_path_factory, turns):
    session = session_of(**{"timing.mode": mode, "recommender.kind": "popularity", "interventions": PLANNED})
    do(session, ("rounds", 3))
    for turn, view in zip(turns, ("Graph", "Recommender", "Inspector"), strict=True):
        do(session, *turn, "step")
        seen(session, view)
    do(session, ("rounds", 25), "step")
    file = tmp_path_factory.mktemp("download") / "by-hand.toml"
    file.write_text(session.toml(), "utf-8")
    design = Design.load(file)
    for arm, tracked in zip(reversed(design.arms), session.run.tracked_models, strict=True):
        replayed = abm.Model(design.scenario_of(arm)).run()
        pd.testing.assert_frame_equal(replayed, tracked.model.history, check_exact=True)


def test_the_twin_is_the_run_that_nobody_touched():
    session = session_of()
    do(session, ("rounds", 5), "step", "fork", ("set policy.top_k", 1), ("rounds", 25), "step")
    untouched = abm.Model(session.run.model.scenario).run()
    pd.testing.assert_frame_equal(session.run.twin.model.history, untouched, check_exact=True)
    assert session.run.model.history["feed_entropy"].iloc[-1] == 0
    assert session.run.model.events[["time", "change"]].to_numpy().tolist() == [[5, "policy.top_k = 1"]]
    assert not session.run.running


def test_every_stop_of_every_slider_is_taken_and_shown():
    session = session_of(**{"policy.beta": 1.7})
    assert "1.7" in field(session, "set policy.beta")["labels"]
    for name in (f"set {key}" for key in controls.SLIDERS):
        for stop in json.loads(json.dumps(field(session, name)["values"], allow_nan=False)):
            do(session, (name, stop))
            assert field(session, name)["values"][field(session, name)["value"]] == stop


def test_restart_settings_wait_for_reset():
    session = session_of()
    do(session, "step", ("scenario", "demo"), ("arm", "top-5"), ("recommender", "popularity"), ("seed", " 7"))
    assert (session.run.time, session.run.model.scenario.seed) == (1, 0)
    assert any("Press Reset" in each["label"] for each in controls.sidebar(session))
    do(session, "reset")
    scenario = session.run.model.scenario
    assert (session.run.time, scenario.seed, scenario.recommender.kind) == (0, 7, "popularity")
    assert [each.at for each in scenario.interventions] == [30]
    assert not any("Press Reset" in each["label"] for each in controls.sidebar(session))


def test_every_scenario_on_the_menu_starts():
    session = session_of()
    assert {"default", "demo"} < set(session.menu.scenarios) and "movielens" not in session.menu.scenarios
    for name in session.menu.scenarios:
        do(session, ("scenario", name), ("recommender", "oracle"), "reset", "step")
        assert session.run.time == 1


@pytest.mark.parametrize(
    ("action", "cause"),
    [(("seed", "many"), "seed"), (("set policy.top_k", 0), "policy.top_k"), (("find", "<b>"), "'<b>'")],
)
def test_a_refused_action_says_why_and_changes_nothing(action, cause):
    session = session_of()
    before = session.toml(), session.choice
    session.act(*action)
    assert cause in seen(session, "Sphere").find("div[@role='alert']").text
    assert (session.toml(), session.choice) == before


def test_an_attack_needs_a_learner_and_starts_at_once_whatever_its_timetable():
    assert field(session_of(), "attack")["disabled"]
    session = session_of(
        **{"recommender.kind": "popularity", "policy.top_k": 1, "attack.start": 99, "attack.targets": 1}
    )
    do(session, "fork", ("plan attack.budget", 1))
    do(session, ("attack", field(session, "attack")["value"]), ("rounds", 2), "step")
    assert session.run.model.events["action"].tolist() == ["set", "start"]
    assert "20 fake accounts" in session.run.model.events["change"][1]
    assert session.run.twin.model.events.empty and "target_exposure" in session.run.twin.latest_measures
    do(session, ("attack", field(session, "attack")["value"]), "step")
    assert session.run.model.events["action"].tolist()[2:] == ["set", "end"]


def test_two_sessions_share_no_model():
    one = session_of()
    other = Session(one.menu)
    do(one, ("set policy.beta", 5), "step", *(("view", view) for view in VIEWS))
    assert (other.run.time, other.run.model.settings.policy.beta, other.view) == (0, 1, "Sphere")
