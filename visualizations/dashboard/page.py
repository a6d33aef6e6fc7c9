"""The dashboard's page. Mesa's SolaraViz supplies Step, Play and Reset, and the rest is drawn here."""

import warnings
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import solara
from solara.components.applayout import sidebar_portal

from abm.scenarios.design import Design
from abm.simulation.scenario import Scenario
from abm.visualizations.dashboard import controls
from abm.visualizations.dashboard.menu import ScenarioMenu
from abm.visualizations.dashboard.playback import FramePacer, PlaybackModel
from abm.visualizations.dashboard.session import Session
from abm.visualizations.dashboard.views import frame

with warnings.catch_warnings():
    # Solara finds fault with Mesa 3.3's own use of hooks, which is nothing that a user can mend.
    warnings.filterwarnings("ignore", ".*ComponentsView")
    from mesa.visualization import SolaraViz
    from mesa.visualization.utils import force_update, update_counter

_STYLE = Path(__file__).with_name("page.css").read_text("utf-8")
_PLAY_INTERVAL_MS = 50


def dashboard(scenario: Scenario | Design | str | PathLike[str] = "default") -> Any:
    """The dashboard as a Jupyter widget, in which you watch one run and change it as it goes.

    End a notebook's cell with the call to show it. Outside a notebook, use the command `abm serve`.

    Args:
        scenario: What to run: a `Scenario`, a `Study`, the path of a scenario file, or the name of a bundled
            one from `abm list`. A study opens at its first arm.
    """
    if isinstance(scenario, str | PathLike):
        menu = ScenarioMenu(Path(scenario).name, Design.load(scenario))
    else:
        menu = ScenarioMenu("yours", scenario if isinstance(scenario, Design) else Design(scenario))
    # A widget, because Solara reports to its makers whenever a notebook displays one of its elements.
    return Dashboard.widget(menu=menu)


@solara.component_vue("fields.vue", vuetify=False)  # type: ignore[untyped-decorator]
def Fields(fields: list[controls.Field], answered: int, event_act: Callable[[Any], None]) -> None: ...


@solara.component_vue("frame.vue", vuetify=False)  # type: ignore[untyped-decorator]
def Frame(
    html: str, number: int, event_act: Callable[[Any], None], event_drawn: Callable[[Any], None]
) -> None: ...


@solara.component  # type: ignore[untyped-decorator]
def Dashboard(menu: ScenarioMenu) -> Any:
    session, pacer = solara.use_memo(lambda: (Session(menu), FramePacer()), [])
    playback = solara.use_reactive(solara.use_memo(lambda: PlaybackModel(session, pacer, reset=False), []))
    mesa = solara.use_memo(
        lambda: SolaraViz(
            playback, model_params={"session": session, "pacer": pacer}, play_interval=_PLAY_INTERVAL_MS
        ),
        [],
    )
    # SolaraViz sends its buttons to the nearest sidebar. Ours is the top bar, which a notebook can show too.
    buttons = sidebar_portal.use_portal()
    hidden = solara.Div(children=[mesa, solara.Style(_STYLE)], style="display: none")
    return solara.Div(children=[hidden, _Screen(session, pacer, playback, buttons)])


@solara.component  # type: ignore[untyped-decorator]
def _Screen(session: Session, pacer: FramePacer, playback: Any, buttons: list[Any]) -> Any:
    number = update_counter.value  # Mesa increments it after each step
    playback.get()  # subscribes to Reset, which replaces the model but leaves the counter
    # The same functions at every frame, or each widget would be sent again.
    act, toml, drawn = solara.use_memo(
        lambda: (partial(_act, session), session.toml, lambda _: pacer.drawn()), []
    )
    with session.lock:
        toolbar, sidebar, tabs, options = (
            Fields(fields=part(session), answered=session.answered, event_act=act)
            for part in (controls.toolbar, controls.sidebar, controls.tabs, controls.view_options)
        )
        view = Frame(html=frame(session), number=number, event_act=act, event_drawn=drawn)
        title = session.run.model.scenario.name
    button = solara.v.Html(tag="button", class_="action", children=["Download scenario"])
    download = solara.FileDownload(toml, "by-hand.toml", children=[button])
    top = _box("top", _box("brand", "DualDrift"), _box("mesa", *buttons), _box("tools", toolbar), download)
    heading = _box("heading", _box("views", tabs), _box("question", title))
    stage = _box("stage", heading, _box("options", options), view)
    return _box("dualdrift", top, _box("side", sidebar), stage)


def _act(session: Session, action: dict[str, Any]) -> None:
    session.act(action["name"], action.get("value"))
    force_update()


def _box(name: str, *children: Any) -> Any:
    return solara.v.Html(
        tag="div", class_=name if name == "dualdrift" else f"dd-{name}", children=list(children)
    )
