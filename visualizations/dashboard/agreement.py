"""The recommender's scores beside the truth."""

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats
from abm.settings.scope import Side
from abm.visualizations.dashboard.charts import Axes, chart, chart_caption
from abm.visualizations.dashboard.disc import sample_note
from abm.visualizations.dashboard.markup import BLUE, GREY, caption, card, grid, picture, tag, trace, upright
from abm.visualizations.dashboard.run import Run
from abm.visualizations.dashboard.track import Track

_PAIRED: dict[Side, int] = {"users": 40, "creators": 50}


def pairs(track: Track) -> Floats:
    """(pairs, 2): the true affinity and the score, for a sample of users and creators."""
    users, creators = (track.drawn(side, most) for side, most in _PAIRED.items())
    truth = track.population("users").vectors[users] @ track.population("creators").vectors[creators].T
    scores = [track.scores(row)[creators] for row in users.tolist()]
    return np.column_stack([truth.ravel(), np.ravel(scores)])


def agreement_view(run: Run) -> list[Markup]:
    width, height, scale = 540, 500, np.linspace(-1, 1, 5)
    axes = Axes(width, height, scale, scale, left=54, right=16)
    dots = "".join(f"M{x:.0f} {y:.0f}h0" for x, y in axes.place(pairs(run.main)).tolist())
    drawing = picture(
        width,
        height,
        "The recommender's scores against the true affinities",
        *axes.drawn("True affinity, from dislike (−1) to like (1)"),
        upright("The recommender's score", 12, height / 2 - 8),
        tag("path", d=trace(axes.place(np.array([[-1.0, -1], [1, 1]]))), stroke=GREY, stroke_dasharray="5 4"),
        tag("path", d=dots, stroke=BLUE, class_="dots"),
    )
    meaning = "Each dot is one user and one creator. On the dashed line, the score is the truth"
    scatter = card("What the recommender believes", meaning, drawing)
    charts = grid("1fr", chart(run, "agreement", 440, 214), chart(run, "like_rate", 440, 214))
    oracle = "The oracle knows every taste, so it cannot be wrong. Try a recommender that learns. "
    note = caption(oracle * (not run.main.recommender_learns), sample_note(run.main, _PAIRED))
    return [grid("minmax(0, 11fr) minmax(0, 9fr)", scatter, charts), note, chart_caption(run)]
