"""The dashboard's page. Mesa's controller runs the model, and Mesa draws the user's own components."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import solara

from abm.run.scenario import Scenario
from abm.scenarios.study.design import Design
from abm.visualizations.dashboard.busy_sign import BusySign
from abm.visualizations.dashboard.controls import control_panels
from abm.visualizations.dashboard.controls.menu import ScenarioMenu
from abm.visualizations.dashboard.fields import Field
from abm.visualizations.dashboard.guard import with_guards
from abm.visualizations.dashboard.own_components import checked_components
from abm.visualizations.dashboard.playback import FramePacer, PlaybackModel
from abm.visualizations.dashboard.session import Session
from abm.visualizations.dashboard.views.tabs import OWN_VIEW, frame

with warnings.catch_warnings():
    # Solara finds fault with Mesa 3.3's own use of hooks, which is nothing that a user can mend.
    warnings.filterwarnings("ignore", ".*ComponentsView")
    from mesa.visualization.solara_viz import ComponentsView, ModelController
    from mesa.visualization.utils import force_update, update_counter

_STYLE = Path(__file__).with_name("page.css").read_text("utf-8")
_PLAY_INTERVAL_MS = 50


def dashboard(
    scenario: Scenario | Design | str | PathLike[str] = "default", *, components: Sequence[Any] = ()
) -> Any:
    """The dashboard as a Jupyter widget, in which you watch one run and change it as it goes.

    End a notebook's cell with the call to show it. Outside a notebook, use the command `abm serve`.

    Args:
        scenario: What to run: a `Scenario`, a `Study`, the path of a scenario file, or the name of a bundled
            one from `abm list`. A study opens at its first arm.
        components: Views of your own, shown in an extra tab. As in Mesa's `SolaraViz`, each is a function
            of the model.
    """
    own = checked_components(components)
    if isinstance(scenario, str | PathLike):
        menu = ScenarioMenu(Path(scenario).name, Design.load(scenario))
    else:
        menu = ScenarioMenu("yours", scenario if isinstance(scenario, Design) else Design(scenario))
    # A widget, because Solara reports to its makers whenever a notebook displays one of its elements.
    return Dashboard.widget(session=Session(menu), components=own)


@solara.component_vue("fields.vue", vuetify=False)  # type: ignore[untyped-decorator]
def Fields(fields: list[Field], answered: int, event_act: Callable[[Any], None]) -> None: ...


@solara.component_vue("frame.vue", vuetify=False)  # type: ignore[untyped-decorator]
def Frame(
    html: str, number: int, event_act: Callable[[Any], None], event_drawn: Callable[[Any], None]
) -> None: ...


@solara.component  # type: ignore[untyped-decorator]
def Dashboard(session: Session, components: list[tuple[Any, int]]) -> Any:
    number = update_counter.value  # Mesa increments it after each step
    sign = solara.use_memo(BusySign, [])
    solara.use_effect(lambda: sign.widget.close, [])
    # A run that is brought back gets a new controller, which is paused and does not hold it for finished.
    restores = session.restores
    pacer = solara.use_memo(FramePacer, [restores])
    solara.use_effect(lambda: pacer.close, [pacer])
    playback = solara.use_memo(
        lambda: solara.Reactive(PlaybackModel(session, pacer, sign.shown, reset=False)), [pacer]
    )
    playback.get()  # subscribes to Reset, which replaces the model but leaves the counter
    pace = {
        "play_interval": solara.use_reactive(_PLAY_INTERVAL_MS),
        "render_interval": solara.use_reactive(1),
        "use_threads": solara.use_reactive(False),
    }
    # The same objects at every frame, or each widget would be sent again.
    act, toml, drawn, parameters = solara.use_memo(
        lambda: (
            partial(_act, session, sign),
            session.toml,
            lambda _: pacer.drawn(),
            {"session": session, "pacer": pacer, "busy": sign.shown},
        ),
        [pacer],
    )
    guarded = solara.use_memo(lambda: with_guards(components), [])
    with sign.shown(), session.lock:
        parts = (
            control_panels.toolbar(session),
            control_panels.sidebar(session),
            control_panels.tabs(session, bool(components)),
            control_panels.view_options(session),
        )
        toolbar, sidebar, tabs, options = (
            Fields(fields=part, answered=session.answered, event_act=act) for part in parts
        )
        # The count of actions marks a frame too, since Reset leaves Mesa's counter as it is.
        view = Frame(html=frame(session), number=number + session.answered, event_act=act, event_drawn=drawn)
        model = session.run.model
        own = session.view == OWN_VIEW
    controller = ModelController(playback, model_parameters=parameters, **pace)
    mesa = _box("mesa", controller.key(f"controller {restores}"))
    button = solara.v.Html(tag="button", class_="action", children=["Download scenario"])
    download = solara.FileDownload(toml, "by-hand.toml", children=[button])
    top = _box("top", _box("brand", "DualDrift"), mesa, _box("tools", toolbar), download)
    heading = _box("heading", _box("views", tabs), _box("question", model.scenario.name))
    yours = [ComponentsView(guarded, model)] if own else []
    stage = _box("stage", heading, _box("options", options), view, *yours)
    page = _box("dualdrift", top, _box("side", sidebar), stage, sign.widget)
    return solara.Div(children=[solara.Style(_STYLE), page])


def _act(session: Session, sign: BusySign, action: dict[str, Any]) -> None:
    with sign.shown():
        session.act(action["name"], action.get("value"))
    force_update()


def _box(name: str, *children: Any) -> Any:
    return solara.v.Html(
        tag="div", class_=name if name == "dualdrift" else f"dd-{name}", children=list(children)
    )
