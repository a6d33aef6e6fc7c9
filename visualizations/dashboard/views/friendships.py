"""The ties between friends, drawn where they stand."""

import numpy as np
from markupsafe import Markup

from abm.arrays import Ints
from abm.measures.window import ratio
from abm.visualizations.dashboard.colours import TIE_WITHIN
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import caption, card, grid, legend_entry, tag
from abm.visualizations.dashboard.tracked_model import MOST_DRAWN, TrackedModel
from abm.visualizations.dashboard.views.agent_marks import agent_legend, sample_note
from abm.visualizations.dashboard.views.graph import statistic
from abm.visualizations.dashboard.views.space.base import SpacePlot
from abm.visualizations.dashboard.views.space.plot_choice import WantedAxes, space_plot

_MOST_TIES = 3000


def friendship_view(run: LiveRun, wanted: WantedAxes) -> list[Markup]:
    panels = [_panel(each, wanted, 260 if run.twin else 500) for each in run.tracked_models]
    return [*panels, caption(*agent_legend(run.main), legend_entry("━", TIE_WITHIN, "A friendship"))]


def tie_lines(tracked: TrackedModel, plot: SpacePlot, pairs: Ints) -> Markup:
    tastes = tracked.population("users").vectors
    one, other = (plot.to_pixels(tastes[rows]).tolist() for rows in pairs.T)
    lines = "".join(map(plot.tie, one, other))
    return tag("path", d=lines, stroke=TIE_WITHIN, stroke_width=0.8, fill="none", class_="friendships")


def _panel(tracked: TrackedModel, wanted: WantedAxes, height: int) -> Markup:
    pairs = tracked.view.friendships
    users = tracked.population("users")
    plot = space_plot(tracked, wanted, 760, height)
    drawn = pairs[np.isin(pairs, tracked.sample_rows("users")).all(1)]
    drawn = drawn[:: len(drawn) // _MOST_TIES + 1]
    cut = f"{len(drawn):,} of {len(pairs):,} friendships are drawn." if len(drawn) < len(pairs) else ""
    note = tag("strong", cut)
    picture = plot.draw(below=tie_lines(tracked, plot, drawn))
    meaning = "A long line joins two friends whose tastes differ"
    drawing = card(f"{tracked.title}: friendships", meaning, sample_note(tracked, MOST_DRAWN), note, picture)
    lines = [
        statistic("Friendships", "Between all the users who are present", len(pairs), "friendships"),
        statistic("Friends per user", "On average", ratio(2 * len(pairs), len(users.present)), "friends"),
    ]
    if users.group_names:
        share = ratio(np.count_nonzero(np.diff(users.groups[pairs])), len(pairs))
        lines.append(
            statistic("Across groups", "The share of friendships that join two groups", share, "across")
        )
    return grid("minmax(0, 3fr) minmax(0, 1fr)", drawing, tag("section", *lines, class_="statistics"))
