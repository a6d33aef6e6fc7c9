"""Keeps a fault in one of the user's own components inside that component's place on the page."""

import warnings
from functools import partial
from typing import Any

import reacton.core
import solara

from abm.model import Model
from abm.visualizations.dashboard.faults import refusal, reported

with warnings.catch_warnings():
    # Solara finds fault with Mesa 3.3's own use of hooks, which is nothing that a user can mend.
    warnings.filterwarnings("ignore", ".*ComponentsView")
    from mesa.visualization.utils import update_counter


def with_guards(components: list[tuple[Any, int]]) -> list[tuple[Any, int]]:
    return [(partial(_Guard, number, draw), page) for number, (draw, page) in enumerate(components, start=1)]


@solara.component  # type: ignore[untyped-decorator]
def _Guard(number: int, draw: Any, model: Model) -> Any:
    """Each frame gives a component that has failed another try."""
    return _Attempt(number, draw, model, update_counter.value)


@solara.component  # type: ignore[untyped-decorator]
def _Attempt(number: int, draw: Any, model: Model, frame: int) -> Any:
    error, try_again = solara.use_exception()
    solara.use_effect(lambda: try_again, [model, frame])
    cause = solara.use_memo(lambda: reported(error) if error else "", [repr(error)])
    if error:
        return solara.HTML(unsafe_innerHTML=refusal(f"Your component {number} cannot be drawn. {cause}"))
    return _Drawing(draw, model, frame)


@solara.component  # type: ignore[untyped-decorator]
def _Drawing(draw: Any, model: Model, frame: int) -> Any:
    drawn = draw(model)
    if not (drawn is None or isinstance(drawn, reacton.core.Element)):
        raise TypeError(f"It must return an element of Solara, not {type(drawn).__name__}.")
    return drawn
