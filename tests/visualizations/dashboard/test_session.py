import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abm
from abm.scenarios.study.design import Design
from abm.settings.theories import THEORIES
from abm.visualizations.dashboard import browser_tabs
from abm.visualizations.dashboard.controls import control_panels
from abm.visualizations.dashboard.controls.menu import ScenarioMenu
from abm.visualizations.dashboard.session import Session
from abm.visualizations.dashboard.views.charts import format_value
from abm.visualizations.dashboard.views.tabs import VIEWS
from abm.visualizations.dashboard.views.topics import topics
from tests.visualizations.dashboard.sessions import chosen, do, field, seen, session_of, words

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
        ("theory", "rejection"),
        ("fork theory", "anchored"),
        ("attack", True),
        ("attack", False),
    ]
)
PLANNED = [
    abm.at(3, {"policy.beta": 5}, until=9),
    abm.at(6, {"users.rate": 0.3}, ramp=6),
    abm.when("polarization", {"policy.top_k": 4}, above=0.45),
]


@pytest.mark.parametrize("mode", ["rounds", "continuous"])
@settings(max_examples=12)
@given(st.lists(st.lists(ACTIONS, max_size=3), min_size=3, max_size=3))
def test_the_download_replays_to_the_same_numbers(mode, tmp_path_factory, turns):
    session = session_of(**{"timing.mode": mode, "recommender.kind": "popularity", "interventions": PLANNED})
    do(session, ("rounds", 3))
    for turn, view in zip(turns, ("Graph", "Recommender", "Inspector"), strict=True):
        do(session, *(part for action in turn for part in (action, "confirm")), "step")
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
    for name in (f"set {key}" for key in control_panels.slider_keys(session.run.main)):
        for stop in json.loads(json.dumps(field(session, name)["values"], allow_nan=False)):
            do(session, (name, stop))
            assert field(session, name)["values"][field(session, name)["value"]] == stop


def test_restart_settings_wait_for_reset():
    session = session_of()
    do(session, "step", ("scenario", "demo"), ("arm", "top-5"), ("recommender", "popularity"), ("seed", " 7"))
    assert (session.run.time, session.run.model.scenario.seed) == (1, 0)
    assert any("Press Reset" in each["label"] for each in control_panels.sidebar(session))
    do(session, "reset")
    scenario = session.run.model.scenario
    assert (session.run.time, scenario.seed, scenario.recommender.kind) == (0, 7, "popularity")
    assert [each.at for each in scenario.interventions] == [30]
    assert not any("Press Reset" in each["label"] for each in control_panels.sidebar(session))


def test_every_scenario_on_the_menu_starts():
    session = session_of()
    assert {"default", "demo"} < set(session.menu.scenarios) and "movielens" not in session.menu.scenarios
    for name in session.menu.scenarios:
        do(session, ("scenario", name), ("recommender", "oracle"), "reset", "step")
        assert session.run.time == 1


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (("set policy.top_k", 0), "policy.top_k"),
        (("set users.noise", "lots"), "lots"),
        (("find", "<b>"), "'<b>'"),
    ],
)
def test_a_refused_action_says_why_and_changes_nothing(action, cause):
    session = session_of()
    before = session.toml(), session.choice
    session.act(*action)
    assert (session.toml(), session.choice) == before
    session.act("step")  # as Play does
    assert cause in seen(session, "Space").find("div[@role='alert']").text


def test_two_sessions_share_no_model():
    one = session_of()
    other = Session(one.menu)
    do(one, ("set policy.beta", 5), "step", *(("view", view) for view in VIEWS))
    assert (other.run.time, other.run.model.settings.policy.beta, other.view) == (0, 1, "Space")


def test_every_number_on_a_chart_is_in_the_replay_although_the_run_stopped_between_records(tmp_path):
    session = session_of(duration=1000, **{"record.every": None})
    do(session, ("rounds", 40), "step", ("fork theory", "persuasion"), ("set policy.top_k", 2))
    do(session, ("rounds", 87), "step", ("set policy.top_k", 1))
    (tmp_path / "by-hand.toml").write_text(session.toml(), "utf-8")
    design = Design.load(tmp_path / "by-hand.toml")
    assert design.arms == ["twin under persuasion", "changed"]
    for arm, line in zip(design.arms, ("twin", "now"), strict=True):
        records = abm.Model(design.scenario_of(arm)).run().set_index("time")
        assert list(records.index[-3:]) == [110, 120, 127]
        for topic in topics(session.run):
            do(session, ("topic", topic))
            for chart in seen(session, "Measures").findall(".//section[@data-measure]"):
                recorded = records.loc[
                    120 if "as of time 120" in words(chart) else 127, chart.get("data-measure")
                ]
                assert chart.findtext(f".//text[@class='{line}']") == format_value(recorded)


def test_an_arm_brings_its_recommender_and_a_choice_says_what_else_it_changes():
    session = session_of(seed=3)
    do(session, ("recommender", "popularity"), ("scenario", "default"))
    assert chosen(session, "recommender") == "Popularity"
    assert session.message == "This choice also changes the seed from 3 to 0."
    do(session, ("seed", "7"), ("scenario", "recommenders"), ("recommender", "oracle"), ("arm", "pamacf"))
    assert (chosen(session, "recommender"), chosen(session, "seed")) == ("PamaCF", "7")
    assert "the recommender from oracle to pamacf" in words(seen(session, "Space"))


def test_reset_refuses_a_bad_seed_and_otherwise_keeps_the_run_that_it_replaces():
    session = session_of()
    do(session, "step")
    run = session.run
    session.act("seed", "many")
    session.act("reset")
    assert session.run is run and "seed cannot be 'many'" in session.error
    do(session, ("seed", "4"), "reset", "reset")
    assert session.run.time == 0 and "Your earlier run, at time 1," in words(seen(session, "Space"))
    do(session, "restore")
    assert session.run is run and chosen(session, "seed") == "0"


def test_a_run_with_no_steps_never_displaces_one_that_has_some():
    session = session_of()
    do(session, ("set policy.beta", 5), "reset")
    assert session.set_aside[0].model.settings.policy.beta == 5
    do(session, "step")
    long = session.run
    do(session, "reset", ("set policy.beta", 3), "fork", "reset")
    assert session.set_aside[0] is long and session.message


def test_a_plugin_that_raises_on_reset_or_on_a_change_leaves_the_run_as_it_was():
    @abm.register("broken")
    class Broken(abm.Recommender):
        def fit(self, feedback, seed):
            raise ValueError("<b>no fit</b>")

        def scores(self, users): ...

    session = session_of(**{"recommender.kind": "popularity"})
    do(session, "step", ("recommender", "broken"))
    run, before = session.run, session.toml()
    for action in (["reset"], ["set recommender.kind", "broken"]):
        session.act(*action)
        assert "<b>no fit</b>" in seen(session, "Space").find("div[@role='alert']").text
        assert session.run is run and session.toml() == before
    do(session, ("rounds", 30), "step")
    pd.testing.assert_frame_equal(run.model.history, abm.Model(run.model.scenario).run(), check_exact=True)


def test_a_loaded_component_can_be_turned_on_and_stays_with_its_keys_in_another_scenario():
    abm.load_plugin(Path(__file__).parents[3] / "examples/moderation.py")
    session = session_of()
    assert "moderation" in session.message and chosen(session, "component moderation") == "off"
    do(session, ("component moderation", True), "reset", "step")
    assert "suspended_share" in session.run.main.latest_measures

    session = session_of(components=["moderation"], moderation={"strikes": 7})
    assert session.message == ""
    do(session, ("scenario", "default"), "reset", "step")
    assert session.run.model.settings.moderation.strikes == 7
    do(session, ("component moderation", False), "reset")
    assert session.run.model.scenario.components == ()


def test_another_scenario_names_the_own_code_that_it_leaves_out():
    session = session_of(**{"record.measures": {"mine": lambda model: 1.0}})
    do(session, ("scenario", "default"))
    assert "record.measures.mine" in session.message


@pytest.mark.parametrize(
    "changes",
    [
        {"users.follow_chance": 0.5, "policy.following": 1},
        {"policy.slate": 3},
        {"users.leave_rate": 0.05},
        {"policy.exposure_floor": 0.5},
        {"creators.quality": 1},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_the_twin_has_the_replays_number_for_each_measure_that_a_change_turns_on(changes, tmp_path):
    session = session_of()
    do(session, ("rounds", 4), "step", "fork")
    run, before = session.run, set(session.run.main.latest_measures)
    run.set(changes)
    do(session, "step")
    (tmp_path / "by-hand.toml").write_text(session.toml(), "utf-8")
    records = abm.Study.load(tmp_path / "by-hand.toml").run(workers=1).measures()
    replayed = records.query("arm == 'untouched twin'").iloc[-1]
    new = set(run.main.latest_measures) - before
    assert new and {name: run.twin.series(name)[-1, 1] for name in new} == pytest.approx(
        replayed[list(new)].to_dict(), nan_ok=True
    )


def test_a_second_fork_asks_before_it_replaces_the_twin():
    session = session_of()
    do(session, "fork", "step", "fork", "step")
    assert "replaces the one from time 0" in words(seen(session, "Space"))
    do(session, "cancel", "confirm")
    assert session.run.forked_at == 0
    do(session, ("fork theory", "anchored"), "confirm")
    assert (session.run.forked_at, session.run.twin.title) == (2, "Twin under anchored")


def test_a_tab_keeps_its_session_while_open_and_is_told_when_it_has_been_dropped(monkeypatch):
    monkeypatch.setattr(browser_tabs, "_KEPT_SECONDS", -1)
    tabs = browser_tabs.BrowserTabs(session_of().menu)
    session = tabs.open("a", returning=False)
    assert tabs.open("a", returning=True) is session  # a reload, whose old page closes last
    tabs.close("a")
    assert tabs.open("b", returning=False) is not session and session.message == ""
    assert tabs.open("a", returning=True) is session
    tabs.close("a")
    tabs.close("a")
    assert "This is a new run" in tabs.open("a", returning=True).message


def test_each_theory_undoes_the_last_and_a_studys_own_are_offered():
    scenario = abm.Scenario(duration=9, users={"count": 20})
    study = Design(scenario, theories={"restless": {"users.noise": 0.2}})
    session = Session(ScenarioMenu("own", study))
    for name, keys in ({"restless": {"users.noise": 0.2}} | THEORIES).items():
        do(session, ("theory", name))
        wanted, settings = scenario.with_settings(keys), session.run.model.settings
        for side in ("users", "creators"):
            assert getattr(settings, side).model_dump() == getattr(wanted, side).model_dump()
        assert chosen(session, "theory") == name.replace("_", " ")
    do(session, ("set users.stubbornness", "3"))
    assert chosen(session, "theory") == "your own mixture"


def test_a_twin_under_another_theory_is_the_run_that_switched_to_it_at_the_fork():
    session = session_of()
    do(session, ("rounds", 6), "step", ("fork theory", "persuasion"), ("rounds", 25), "step")
    scenario = session.run.model.scenario
    switched = scenario.with_settings({"interventions": [abm.at(6, THEORIES["persuasion"])]})
    for tracked, expected in zip(session.run.tracked_models, (scenario, switched), strict=True):
        pd.testing.assert_frame_equal(tracked.model.history, abm.Model(expected).run(), check_exact=True)


def test_the_feed_switches_as_it_runs_and_says_what_a_chronological_one_needed():
    session = session_of()
    do(session, ("feed", "chronological"))
    assert "10% of likes now lead to one" in session.message
    do(session, ("rounds", 25), "step")
    assert chosen(session, "feed") == "chronological"
    assert session.run.main.latest_measures["followed_share"] > 0.3
    do(session, ("feed", "bridging"), "step")
    assert (chosen(session, "feed"), session.run.model.settings.policy.following) == ("bridging", 0)
    assert session.run.model.component("bridging").counts.any()


def test_a_fitted_scenario_runs_in_its_own_unit_of_time_and_says_that_it_draws_an_error():
    fitted = Design.load(Path(__file__).parents[2] / "samples/fit-1/scenario.toml", {"timing.unit": "days"})
    session = Session(ScenarioMenu("fit", fitted))
    do(session, "step")
    assert [each["label"] for each in control_panels.toolbar(session)[:2]] == [
        "Time 1 of 40 days",
        "Days per frame",
    ]
    shown = words(seen(session, "Space"))
    assert shown.count("Time, in days") == 4 and "one draw of the fit's error" in shown
    assert "The last 1 day." in words(seen(session, "Graph"))
    assert float(chosen(session, "set users.rate")) == pytest.approx(session.run.model.settings.users.rate)


def test_an_attack_that_is_refused_leaves_no_twin():
    session = session_of(**{"recommender.kind": "popularity"})
    do(session, ("plan attack.budget", -1))
    session.act("attack", True)
    assert session.error and session.run.twin is None and session.run.is_fresh
