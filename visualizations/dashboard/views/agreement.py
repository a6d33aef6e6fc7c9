"""The Recommender view, which plots the recommender's scores against the true affinities."""

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats
from abm.settings.scope import Side
from abm.visualizations.dashboard.colours import GREY, INK
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import caption, card, grid, path_data, svg, tag, vertical_text
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.agent_marks import sample_note
from abm.visualizations.dashboard.views.charts import Axes, chart, chart_caption

_SAMPLE_SIZES: dict[Side, int] = {"users": 40, "creators": 50}


def affinities_and_scores(tracked: TrackedModel) -> Floats:
    """(pairs, 2): the true affinity and the score, for a sample of users and items."""
    users = tracked.sample_rows("users", _SAMPLE_SIZES["users"])
    items = tracked.sample_items(_SAMPLE_SIZES["creators"])
    tastes = tracked.population("users").vectors[users]
    truth = tracked.model.space.affinities(tastes, tracked.view.items.vectors[items])
    return np.column_stack([truth.ravel(), tracked.scores(users, items).ravel()])


def _sample_note(tracked: TrackedModel) -> Markup:
    if not tracked.has_posts:
        return sample_note(tracked, _SAMPLE_SIZES)
    note = sample_note(tracked, {"users": _SAMPLE_SIZES["users"]})
    most = _SAMPLE_SIZES["creators"]
    live = len(tracked.view.items.present)
    return note + (tag("strong", f"Drawn: a sample of {most} of {live:,} live posts.") if live > most else "")


def agreement_view(run: LiveRun) -> list[Markup]:
    width = 540
    height = 500
    scale = np.linspace(-1, 1, 5)
    axes = Axes(width, height, scale, scale, left=54, right=16)
    pairs = affinities_and_scores(run.main)
    # A platform's own scores may rule a creator out, and may have any scale.
    ruled_out = np.count_nonzero(~np.isfinite(pairs[:, 1]))
    pairs = pairs[np.isfinite(pairs[:, 1])]
    largest = max(1.0, round(float(abs(pairs[:, 1]).max(initial=0)), 9))
    dots = "".join(f"M{x:.0f} {y:.0f}h0" for x, y in axes.to_pixels(pairs / [1, largest]).tolist())
    upward = "The recommender's score"
    if largest > 1:
        upward += f", over {largest:.3g}"
    drawing = svg(
        width,
        height,
        "The recommender's scores against the true affinities",
        *axes.draw("True affinity, from dislike (−1) to like (1)"),
        vertical_text(upward, 12, height / 2 - 8),
        tag(
            "path",
            d=path_data(axes.to_pixels(np.array([[-1.0, -1], [1, 1]]))),
            stroke=GREY,
        ),
        tag("path", d=dots, stroke=INK, class_="dots"),
    )
    item = "live post" if run.main.has_posts else "creator"
    meaning = f"Each dot is one user and one {item}. On the diagonal, the score is the truth"
    scatter = card("What the recommender believes", meaning, _sample_note(run.main), drawing)
    charts = grid("1fr", chart(run, "agreement", 440, 214), chart(run, "like_rate", 440, 214))
    notes = []
    if not run.main.has_feed:
        notes.append("There is no feed, so the scores decide nothing. ")
    if run.main.ranks_by_the_truth:
        notes.append("The oracle knows every taste, so it cannot be wrong. Try a recommender that learns. ")
    recommender = run.model.platform.recommender
    if run.main.has_posts and recommender and not recommender.scores_items:
        notes.append("This recommender gives each post its author's score. ")
    if run.main.has_own_recommend:
        notes.append("This platform has its own recommend method, which need not use these scores. ")
    if ruled_out:
        notes.append(f"{ruled_out:,} pairs that the platform rules out are not drawn. ")
    if run.twin:
        notes.append("The dots are those of your platform.")
    return [grid("minmax(0, 11fr) minmax(0, 9fr)", scatter, charts), caption(*notes), chart_caption(run)]
