"""The module that Solara's server loads. `serve` appends to `served` before any browser connects."""

from collections.abc import Callable
from functools import partial
from typing import Any

import solara

from abm.visualizations.dashboard.browser_tabs import BrowserTabs
from abm.visualizations.dashboard.page import Dashboard

served: list[tuple[BrowserTabs, list[tuple[Any, int]]]] = []
"""The sessions, and the user's own components."""


@solara.component_vue("tab.vue", vuetify=False)  # type: ignore[untyped-decorator]
def Tab(event_identify: Callable[[Any], None]) -> None: ...


@solara.component  # type: ignore[untyped-decorator]
def Page() -> Any:
    tabs, components = served[-1]
    opened, set_opened = solara.use_state(None)
    solara.use_effect(lambda: opened and partial(tabs.close, opened[0]), [opened])

    def identify(tab: dict[str, Any]) -> None:
        if opened is None:
            set_opened((str(tab["token"]), tabs.open(str(tab["token"]), bool(tab["returning"]))))

    page = Dashboard(opened[1], components) if opened else Tab(event_identify=identify)
    return solara.Div(children=[solara.Title("DualDrift"), page])


@solara.component  # type: ignore[untyped-decorator]
def Layout(children: list[Any]) -> Any:
    """Replaces Solara's default layout, which would add an app bar and a drawer."""
    return solara.Div(children=children, style="--dd-height: 100vh")
