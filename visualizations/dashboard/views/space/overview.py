"""The view with which the page opens: everybody in their space, beside the main measures."""

from markupsafe import Markup

from abm.run.catalogue import state_name
from abm.settings.scope import SIDES
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import caption, card, equal_grid, tag
from abm.visualizations.dashboard.tracked_model import MOST_DRAWN, TrackedModel
from abm.visualizations.dashboard.views.agent_marks import agent_legend, sample_note
from abm.visualizations.dashboard.views.charts import chart, chart_caption
from abm.visualizations.dashboard.views.space.base import SpacePlot
from abm.visualizations.dashboard.views.space.plot_choice import WantedAxes, space_plot
from abm.visualizations.dashboard.views.topics import main_columns
from abm.visualizations.words.prose import counted

_STATES = {
    "consensus": "Consensus: everybody has gathered at one point",
    "bi-polarized": "Two camps: everybody has gathered at two opposite points",
}


def overview(run: LiveRun, wanted: WantedAxes) -> list[Markup]:
    columns = main_columns(run)[:4]
    if run.twin is None:
        plot = space_plot(run.main, wanted, 500, 510)
        charts = equal_grid(2, *(chart(run, column, 240, 200) for column in columns))
        panels = [equal_grid(2, _panel(run.main, plot.subject, plot), charts)]
    else:
        plot, other = (space_plot(each, wanted, 500, 312) for each in run.tracked_models)
        panels = [
            equal_grid(2, _panel(run.main, run.main.title, plot), _panel(run.twin, run.twin.title, other)),
            equal_grid(4, *(chart(run, column, 240, 146) for column in columns)),
        ]
    legend = caption(*agent_legend(run.main), f"Click one to inspect it. {plot.key}")
    return [*panels, legend, chart_caption(run)]


def _panel(tracked: TrackedModel, title: str, plot: SpacePlot) -> Markup:
    measures = tracked.latest_measures
    state = state_name(measures["consensus"], measures.get("bipolarized", 0))
    meaning = _STATES.get(state, plot.hint)
    if measures["sampled"] and state in _STATES:
        meaning += ", to judge by a sample"
    users, creators = (len(tracked.population(side).present) for side in SIDES)
    counts = tag("i", f"{counted(users, 'user')}, {counted(creators, 'creator')}")
    return card(title, meaning, sample_note(tracked, MOST_DRAWN), plot.draw(), figure=counts)
