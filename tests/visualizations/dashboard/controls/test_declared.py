"""The controls that come from declared settings, and the user's own components."""

import json

import numpy as np
import pytest
from pydantic import Field

import abm
from abm.visualizations.dashboard.controls import control_panels
from abm.visualizations.dashboard.controls.declared import changeable_tables, table_fields
from abm.visualizations.dashboard.own_components import load_components
from abm.visualizations.dashboard.views.tabs import frame
from tests.visualizations.dashboard.sessions import chosen, do, field, seen, session_of, table, words


class FavouriteOptions(abm.Settings):
    creator: int = Field(2, ge=0)
    """Whom everybody is shown."""


class Favourite(abm.Recommender):
    options: FavouriteOptions

    def fit(self, feedback, seed):
        self.count = feedback.creator_count

    def scores(self, users):
        return np.tile(1.0 * (np.arange(self.count) == self.options.creator), (len(users), 1))


class FineSettings(abm.Settings):
    size: float = 1
    strict: bool = False
    currency: str = Field("EUR", frozen=True)


class Fines(abm.Component):
    name = "fines"
    settings: FineSettings


def test_every_control_takes_back_the_value_that_it_shows():
    session = session_of()
    before = session.run.model.settings.model_dump()
    for name in changeable_tables(session.run.model.settings):
        for control in json.loads(json.dumps(table_fields(session.run.main, name), allow_nan=False)):
            value = control["values"][control["value"]] if "values" in control else control["value"]
            do(session, (control["name"], value))
    assert session.run.model.settings.model_dump() == before
    assert len(session.run.model.events) > 80


def test_a_plugin_that_gives_only_scores_can_be_chosen_and_its_options_changed():
    abm.register("favourite")(Favourite)
    session = session_of(**{"policy.top_k": 1})
    assert "favourite" in field(session, "recommender")["values"]
    do(session, ("recommender", "favourite"), "reset", ("table", "recommender.favourite"))
    assert field(session, "set recommender.favourite.creator")["note"] == "Whom everybody is shown."
    do(session, "step", ("set recommender.favourite.creator", " 5 "), "step")
    assert [line[0] for line in table(seen(session, "Inspector"), "Recent feed")] == ["5", "2"]

    session.act("feed", "bridging")
    assert "embeddings" in words(seen(session, "Recommender").find("div[@role='alert']"))
    assert chosen(session, "feed") == "ranked"


def test_a_components_keys_have_controls_unless_they_are_frozen():
    session = session_of(components=[Fines])
    do(session, ("table", "fines"), ("set fines.strict", "true"), ("set fines.size", "2.5"))
    assert [each["label"] for each in table_fields(session.run.main, "fines")] == ["size", "strict"]
    assert (chosen(session, "set fines.size"), chosen(session, "set fines.strict")) == ("2.5", "true")
    assert session.run.model.component("fines").settings.strict is True


def test_a_control_says_when_its_value_is_not_everybodys_and_a_change_when_it_does_nothing():
    session = session_of(interventions=[abm.at(0, {"users.rate": 0.5}, who=0.5)])
    do(session, "step", ("set users.attention", "0.5"))
    noted = [
        each["name"] for each in control_panels.sidebar(session) if "another value" in each.get("note", "")
    ]
    assert noted == ["set users.rate"]
    assert "users.attention has no effect while policy.slate is 1" in words(seen(session, "Space"))
    do(session, ("set policy.slate", "2"))
    assert "no effect" not in words(seen(session, "Space"))


class Faulty(abm.Platform):
    def scores(self, users):
        return super().scores(users) * (1 // (self.model.time < 2))


def test_a_fault_in_the_users_code_stops_the_run_with_its_cause_and_leaves_the_page_up(caplog):
    session = session_of(**{"platform.agent": Faulty})
    do(session, ("rounds", 5), "step", "step", ("view", "Recommender"))
    assert not session.run.running and "in scores" in caplog.text
    assert "The run has stopped at time 2. ZeroDivisionError" in frame(session)
    assert "This view cannot be drawn. ZeroDivisionError" in frame(session)
    do(session, "reset")
    assert seen(session, "Recommender").find("div[@role='alert']") is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "There is no file"),
        ("1 / 0", "ZeroDivisionError"),
        ("plots = []", "needs a list named components"),
        ("components = print", "must be a list"),
        ("components = ['like_rate']", "a function of the model"),
    ],
)
def test_a_bad_file_of_components_is_refused_with_its_cause(text, cause, tmp_path):
    if text:
        (tmp_path / "own.py").write_text(text, "utf-8")
    with pytest.raises(abm.InputError, match=cause):
        load_components(tmp_path / "own.py")
