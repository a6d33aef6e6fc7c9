"""A component from outside the package has settings, state, events and measures, as a stock one has."""

import pickle
import runpy
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from pydantic import Field

import abm
from abm.run.inputs import Inputs
from abm.run.memory import memory_needed
from abm.settings.plugin_keys import REGISTERED
from tests.abm.runs import MODES, assert_same_run, edges, exposures, finished, small

with patch.dict(REGISTERED["component"]):
    Moderation = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "moderation.py"))["Moderation"]


def moderated(*interventions, **settings):
    return small(
        *interventions, components=[Moderation], moderation={"strikes": 2, "suspension": 3}, **settings
    )


def test_moderation_suspends_whom_a_plain_count_of_the_graphs_would():
    model, strikes, until = moderated(record={"every": 1, "graphs": 1}), np.zeros(7), np.zeros(7)
    for time in range(1, 21):
        model.step()
        shown, liked = (each.sum(0) for each in edges(model))
        assert not shown[until >= time].any()
        strikes += 2 * liked < shown
        until[strikes >= 2], strikes[strikes >= 2] = time + 3, 0
        assert [each.settings.creators.banned for each in model.creators] == list(until > time)
        assert model.history["suspended_share"].iloc[-1] == (until > time).mean()
    assert until.any()


def test_the_end_of_a_suspension_leaves_an_interventions_ban_in_force():
    model = moderated(abm.at(0, {"creators.banned": True}, who=[0]))
    model.component("moderation").strikes[0] = 2
    assert finished(model).creator(0).exposure == 0


@pytest.mark.parametrize("mode", MODES)
def test_its_state_survives_forks_and_checkpoints_under_churn_and_learning(mode, tmp_path):
    settings = {
        "mode": mode,
        "creators.arrival_rate": 1,
        "creators.leave_rate": 0.1,
        "recommender.kind": "popularity",
    }
    change = abm.at(12, {"moderation.strikes": 1})
    model, unbroken = moderated(change, **settings), finished(moderated(change, **settings))
    model.run_until(7 if mode == "rounds" else 7.6)
    model.save(tmp_path / "run")
    assert model.component("moderation").strikes.any()
    for other in (model.fork(), abm.Model.load(tmp_path / "run", code=[Moderation])):
        assert_same_run(finished(other), unbroken)
    assert unbroken.history["suspended_share"].iloc[-1] > 0


def test_its_settings_are_swept_and_its_measure_is_in_the_report(tmp_path):
    study = abm.Study(moderated().scenario, sweep={"moderation.suspension": [0, 50]}, replicates=2)
    finals = study.run(tmp_path, workers=2).measures().query("time == 20")
    assert list(finals.groupby("moderation.suspension")["suspended_share"].min() > 0) == [False, True]
    assert "the share of creators who are suspended" in (tmp_path / "report.html").read_text("utf-8")
    assert abm.Study.load(tmp_path / "scenario.toml", code=[Moderation]).scenario.components == (Moderation,)


def test_its_settings_are_validated_and_come_and_go_with_it():
    scenario = abm.Scenario().with_settings({"components": [Moderation], "moderation.strikes": "4"})
    assert (scenario.moderation.strikes, scenario.with_settings({"seed": 1}).moderation.strikes) == (4, 4)
    assert isinstance(scenario, abm.Scenario)
    for changes, message in (
        ({"moderation.strikes": 0}, "at least 1"),
        ({"moderation.strike": 1}, "Did you mean 'moderation.strikes'"),
        ({"components": []}, "no setting 'moderation.strikes'"),
        ({"interventions": [abm.at(1, {"moderation.strikes": 2}, who=0.5)]}, "whole platform"),
    ):
        with pytest.raises(abm.InputError, match=message):
            scenario.with_settings(changes)


def test_its_state_is_in_the_memory_estimate():
    class Large(abm.Component):
        name = "large"
        past = abm.StateVariable("past", np.zeros(1000), per="users")

    without, with_it = (
        sum(memory_needed(abm.Scenario(components=each), Inputs()).values()) for each in ([], [Large])
    )
    assert with_it - without == 100 * 8000


class SponsorKeys(abm.Settings):
    sponsored: float = Field(0, ge=0)
    tag: str = Field("ad", frozen=True)


class Sponsors(abm.Component):
    name = "sponsors"
    extends = {"creators": SponsorKeys}

    def refresh(self):
        self.promote(self.creators.present, self.creators.setting("creators.sponsored"))


def test_it_can_add_keys_to_a_shared_table_and_promote_as_cold_start_does():
    sponsor = abm.at(0, {"creators.sponsored": 6}, who=[4])
    model = small(sponsor, components=[Sponsors], policy={"beta": 0, "cold_start_share": 1})
    model.step()
    np.testing.assert_allclose(model.platform.probabilities(model.user(0)), np.eye(7)[4] / 2 + 1 / 14)
    assert_same_run(finished(pickle.loads(pickle.dumps(model))), finished(model))
    with pytest.raises(abm.InputError, match="cannot change during a run"):
        model.set({"creators.tag": "x"})


@pytest.mark.parametrize("mode", MODES)
def test_events_come_in_their_order_and_observe_sees_every_impression_once(mode):
    class Diary(abm.Component):
        name = "diary"
        lines = abm.StateVariable("lines", [])
        seen = abm.StateVariable("seen", 0)

        def start(self):
            self.schedule("once", 3)

        def observe(self, responses):
            assert (np.floor(responses.times) == self.clock.now - 1).all()
            self.seen += len(responses)

        @abm.event("once", order=5)
        def once(self):
            self.lines.append(("once", self.clock.now, self.users.setting("users.rate")[0]))
            self.users.remove(self.admit(self.users, 3)[:1])

        @abm.event("often", every=3)
        def often(self):
            self.lines.append(("often", self.clock.now, self.users.setting("users.rate")[0]))

    model = finished(small(abm.at(3, {"users.rate": 0.5}), components=[Diary], mode=mode, duration=6))
    diary = model.component("diary")
    assert diary.lines == [("often", 3, 0.1), ("once", 3, 0.5), ("often", 6, 0.5)]
    assert (diary.seen, len(model.users), Diary.lines.initial) == (exposures(model.creators).sum(), 14, [])


def test_the_stock_components_use_only_what_any_component_can():
    folder = Path(abm.__file__).parent
    for path in [*(folder / "mechanisms").glob("*.py"), folder / "attacks" / "campaign.py"]:
        text = path.read_text("utf-8")
        assert not [
            word for word in ("._services", "._context", "._state", ".records", ".context") if word in text
        ]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"name": "churn"}, "a name of its own"),
        ({"name": "policy", "__annotations__": {"settings": SponsorKeys}}, "is taken"),
        ({"extends": {"nowhere": SponsorKeys}}, "does not exist"),
        ({"__annotations__": {"settings": dict}}, r"subclass of abm\.Settings"),
        ({"measures": {"like_rate": abm.Measure("", "")}}, "must be a new name"),
        ({"measure": lambda self, window: {"mine": 1}}, "do not describe"),
        ({"measures": {"m": abm.Measure("", "")}, "measure": lambda self, window: {"m": "x"}}, "one number"),
        ({"start": lambda self: setattr(self, "total", 0)}, "would be lost in a fork"),
        ({"start": lambda self: self.schedule("never")}, "no event 'never'"),
        ({"refresh": lambda self: self.set({"policy.beta": 2})}, "in every `refresh`"),
        ({"start": lambda self: self.set({"users.rate": [2]}, who=[0])}, "from 0 to 1"),
        ({"start": lambda self: self.creators.remove([7])}, "run from 0 to 6"),
        (
            {"n": abm.StateVariable("n", 0, per="users"), "start": lambda self: setattr(self, "n", 0.5)},
            "like 0",
        ),
    ],
)
def test_a_faulty_component_is_named(members, message):
    with pytest.raises(abm.InputError, match=message):
        small(components=[type("Faulty", (abm.Component,), {"name": "faulty"} | members)])
