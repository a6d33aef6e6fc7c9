"""Which drawing a run's space gets, and on which axes."""

from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.space.base import SpacePlot
from abm.visualizations.dashboard.views.space.line_plot import LinePlot
from abm.visualizations.dashboard.views.space.plane_plot import PlanePlot
from abm.visualizations.dashboard.views.space.sphere_plot import SpherePlot
from abm.visualizations.figures.projection import AXES

WantedAxes = tuple[str, str]
"""The axes that the user last chose to see across and upward, perhaps in another scenario."""


def space_name(tracked: TrackedModel) -> str:
    if not tracked.is_flat:
        return "Sphere"
    return "Line" if len(tracked.model.scenario.axes) == 1 else "Plane"


def space_plot(tracked: TrackedModel, wanted: WantedAxes, width: int, height: int) -> SpacePlot:
    match space_name(tracked):
        case "Line":
            return LinePlot(tracked, width, height)
        case "Plane":
            return PlanePlot(tracked, width, height, chosen_axes(tracked, wanted))
    return SpherePlot(tracked, width, height)


def axis_names(tracked: TrackedModel) -> list[str]:
    """The scenario's named axes and then, on the sphere, the two directions in which agents spread most."""
    return list(dict.fromkeys([*tracked.model.scenario.axes, *(() if tracked.is_flat else AXES)]))


def chosen_axes(tracked: TrackedModel, wanted: WantedAxes) -> tuple[str, str]:
    """The wanted axes, with others in place of those that this run lacks. A line has its one axis twice."""
    names = axis_names(tracked)
    across, upward = wanted
    across = across if across in names else names[0]
    if tracked.is_flat:
        return across, next((name for name in (upward, *names) if name in names and name != across), across)
    if upward in names:
        return across, upward
    # The main axis often lies along the first named one, which would put everybody on a diagonal.
    return across, next(name for name in (*names[:-2], *AXES[::-1]) if name != across)
