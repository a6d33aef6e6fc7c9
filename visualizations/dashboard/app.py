"""The module that Solara's server loads. `serve` appends to `menus` before any browser connects."""

from typing import Any

import solara

from abm.visualizations.dashboard.menu import ScenarioMenu
from abm.visualizations.dashboard.page import Dashboard

menus: list[ScenarioMenu] = []


@solara.component  # type: ignore[untyped-decorator]
def Page() -> Any:
    return solara.Div(children=[solara.Title("DualDrift"), Dashboard(menus[-1])])


@solara.component  # type: ignore[untyped-decorator]
def Layout(children: list[Any]) -> Any:
    """Replaces Solara's default layout, which would add an app bar and a drawer."""
    return solara.Div(children=children, style="--dd-height: 100vh")
