import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abm
from abm.scenarios.design import Design
from abm.visualizations.dashboard import controls
from abm.visualizations.dashboard.desk import Desk
from abm.visualizations.dashboard.views import VIEWS
from tests.visualizations.dashboard.desks import desk_of, do, seen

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


def field(desk, name):
    return next(each for each in controls.sidebar(desk) if each["name"] == name)


@pytest.mark.parametrize("mode", ["rounds", "continuous"])
@settings(max_examples=12)
@given(st.lists(st.lists(ACTIONS, max_size=3), min_size=3, max_size=3))
def test_the_download_replays_to_the_same_numbers(mode, tmp_path_factory, turns):
    desk = desk_of(**{"timing.mode": mode, "recommender.kind": "popularity", "interventions": PLANNED})
    do(desk, ("rounds", 3))
    for turn, view in zip(turns, ("Graph", "Recommender", "Inspector"), strict=True):
        do(desk, *turn, "step")
        seen(desk, view)
    do(desk, ("rounds", 25), "step")
    file = tmp_path_factory.mktemp("download") / "by-hand.toml"
    file.write_text(desk.toml(), "utf-8")
    design = Design.load(file)
    for arm, track in zip(reversed(design.arms), desk.run.tracks, strict=True):
        replayed = abm.Model(design.scenario_of(arm)).run()
        pd.testing.assert_frame_equal(replayed, track.model.history, check_exact=True)


def test_the_twin_is_the_run_that_nobody_touched():
    desk = desk_of()
    do(desk, ("rounds", 5), "step", "fork", ("set policy.top_k", 1), ("rounds", 25), "step")
    untouched = abm.Model(desk.run.model.scenario).run()
    pd.testing.assert_frame_equal(desk.run.twin.model.history, untouched, check_exact=True)
    assert desk.run.model.history["feed_entropy"].iloc[-1] == 0
    assert desk.run.model.events[["time", "change"]].to_numpy().tolist() == [[5, "policy.top_k = 1"]]
    assert not desk.run.running


def test_every_stop_of_every_slider_is_taken_and_shown():
    desk = desk_of(**{"policy.beta": 1.7})
    assert "1.7" in field(desk, "set policy.beta")["labels"]
    for name in (f"set {key}" for key in controls.SLIDERS):
        for stop in json.loads(json.dumps(field(desk, name)["values"], allow_nan=False)):
            do(desk, (name, stop))
            assert field(desk, name)["values"][field(desk, name)["value"]] == stop


def test_restart_settings_wait_for_reset():
    desk = desk_of()
    do(desk, "step", ("scenario", "demo"), ("arm", "top-5"), ("recommender", "popularity"), ("seed", " 7"))
    assert (desk.run.time, desk.run.model.scenario.seed) == (1, 0)
    assert any("Press Reset" in each["label"] for each in controls.sidebar(desk))
    do(desk, "reset")
    scenario = desk.run.model.scenario
    assert (desk.run.time, scenario.seed, scenario.recommender.kind) == (0, 7, "popularity")
    assert [each.at for each in scenario.interventions] == [30]
    assert not any("Press Reset" in each["label"] for each in controls.sidebar(desk))


def test_every_scenario_on_the_menu_starts():
    desk = desk_of()
    assert {"default", "demo"} < set(desk.menu.scenarios) and "movielens" not in desk.menu.scenarios
    for name in desk.menu.scenarios:
        do(desk, ("scenario", name), ("recommender", "oracle"), "reset", "step")
        assert desk.run.time == 1


@pytest.mark.parametrize(
    ("action", "cause"),
    [(("seed", "many"), "seed"), (("set policy.top_k", 0), "policy.top_k"), (("find", "<b>"), "'<b>'")],
)
def test_a_refused_action_says_why_and_changes_nothing(action, cause):
    desk = desk_of()
    before = desk.toml(), desk.choice
    desk.act(*action)
    assert cause in seen(desk, "Sphere").find("div[@role='alert']").text
    assert (desk.toml(), desk.choice) == before


def test_an_attack_needs_a_learner_and_starts_at_once_whatever_its_timetable():
    assert field(desk_of(), "attack")["disabled"]
    desk = desk_of(
        **{"recommender.kind": "popularity", "policy.top_k": 1, "attack.start": 99, "attack.targets": 1}
    )
    do(desk, "fork", ("plan attack.budget", 1))
    do(desk, ("attack", field(desk, "attack")["value"]), ("rounds", 2), "step")
    assert desk.run.model.events["action"].tolist() == ["set", "start"]
    assert "20 fake accounts" in desk.run.model.events["change"][1]
    assert desk.run.twin.model.events.empty and "target_exposure" in desk.run.twin.now
    do(desk, ("attack", field(desk, "attack")["value"]), "step")
    assert desk.run.model.events["action"].tolist()[2:] == ["set", "end"]


def test_two_desks_share_no_model():
    one = desk_of()
    other = Desk(one.menu)
    do(one, ("set policy.beta", 5), "step", *(("view", view) for view in VIEWS))
    assert (other.run.time, other.run.model.settings.policy.beta, other.view) == (0, 1, "Sphere")
