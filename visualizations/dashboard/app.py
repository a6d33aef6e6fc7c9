"""What Solara's server loads. `serve` adds its menu before the first browser comes."""

from typing import Any

import solara

from abm.visualizations.dashboard.menu import Menu
from abm.visualizations.dashboard.page import Dashboard

menus: list[Menu] = []


@solara.component  # type: ignore[untyped-decorator]
def Page() -> Any:
    return solara.Div(children=[solara.Title("DualDrift"), Dashboard(menus[-1])])


@solara.component  # type: ignore[untyped-decorator]
def Layout(children: list[Any]) -> Any:
    """In place of Solara's own, which would add a bar and a drawer."""
    return solara.Div(children=children, style="--dd-height: 100vh")
