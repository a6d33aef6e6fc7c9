from xml.etree import ElementTree

import abm
from abm.scenarios.study.design import Design
from abm.visualizations.dashboard.controls import control_panels
from abm.visualizations.dashboard.controls.menu import ScenarioMenu
from abm.visualizations.dashboard.session import Session
from abm.visualizations.dashboard.views.tabs import frame


def session_of(**settings):
    small = abm.Scenario(duration=30, users={"count": 20}, creators={"count": 8}, record={"every": 2})
    return Session(ScenarioMenu("own", Design(small.with_settings(settings))))


def do(session, *actions):
    for action in actions:
        session.act(*([action] if isinstance(action, str) else action))
        assert session.error == ""


def seen(session, view):
    """A view as a tree, which also shows that its markup is well formed."""
    session.view = view
    html = frame(session)
    assert "This view cannot be drawn" not in html
    return ElementTree.fromstring(f"<frame>{html}</frame>")


def field(session, name):
    """A control of the sidebar."""
    return next(each for each in control_panels.sidebar(session) if each["name"] == name)


def chosen(session, name):
    control = field(session, name)
    return control["labels"][control["value"]] if "labels" in control else control["value"]


def card(tree, title):
    return next(each for each in tree.iter("section") if each.findtext("h3/span") == title)


def table(tree, title):
    """The lines of a card's table, as text."""
    return [[words(cell) for cell in line] for line in list(card(tree, title).iter("tr"))[1:]]


def words(element):
    return " ".join(element.itertext())
