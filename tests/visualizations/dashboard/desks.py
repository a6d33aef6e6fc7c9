from xml.etree import ElementTree

import abm
from abm.scenarios.design import Design
from abm.visualizations.dashboard.desk import Desk
from abm.visualizations.dashboard.menu import Menu
from abm.visualizations.dashboard.views import frame


def desk_of(**settings):
    small = abm.Scenario(duration=30, users={"count": 20}, creators={"count": 8}, record={"every": 2})
    return Desk(Menu("own", Design(small.with_settings(settings))))


def do(desk, *actions):
    for action in actions:
        desk.act(*([action] if isinstance(action, str) else action))
        assert desk.refusal == ""


def seen(desk, view):
    """A view as a tree, which also shows that its markup is well formed."""
    desk.view = view
    return ElementTree.fromstring(f"<frame>{frame(desk)}</frame>")


def words(element):
    return " ".join(element.itertext())
