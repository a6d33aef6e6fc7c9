"""The dashboard where the feed ranks posts."""

import numpy as np
import pytest

from abm.visualizations.dashboard.controls.control_panels import POST_SLIDERS
from abm.visualizations.dashboard.views.agreement import affinities_and_scores
from abm.visualizations.dashboard.views.tabs import VIEWS
from abm.visualizations.dashboard.views.topics import topics
from tests.visualizations.dashboard.sessions import card, chosen, do, seen, session_of, table

POSTS = {"creators.post_rate": 0.7, "posts.lifetime": 5, "record.impressions": True}
SHARED = POSTS | {
    "policy.slate": 3,
    "users.reshare_chance": 0.8,
    "friends.share": 0.5,
    "friends.network": "small_world",
    "friends.degree": 4,
}
OTHERS = {
    "reshares": SHARED,
    "fewer posts than creators": POSTS | {"creators.post_rate": 0.05},
    "no post": POSTS | {"creators.post_rate": 0},
    "continuous": SHARED | {"timing.mode": "continuous", "creators.leave_rate": 0.1},
    "flat": SHARED | {"space.kind": "flat", "axes": ["left-right"]},
    "attacked": POSTS | {"recommender.kind": "popularity", "attack.kind": "random", "policy.top_k": 2},
}


def after(steps, **settings):
    session = session_of(**settings)
    do(session, ("rounds", steps), "step")
    return session


@pytest.mark.parametrize("keys", OTHERS.values(), ids=OTHERS)
def test_every_view_can_be_drawn_and_every_measure_has_a_chart(keys):
    session = after(6, **keys)
    do(session, "fork", "step")
    for view in VIEWS:
        seen(session, view)
    do(session, ("inspect creators twin", "7"))
    seen(session, "Inspector")
    charted = {"sampled"}
    for topic in topics(session.run):
        do(session, ("topic", topic))
        charted |= {each.get("data-measure") for each in seen(session, "Measures").iter("section")}
    assert {name for name in session.run.model.measures() if "target" not in name} <= charted


def test_the_next_visit_has_the_softmax_over_unseen_posts_and_a_creator_the_sum_of_its_own():
    session = after(3, **POSTS)
    model = session.run.model
    items = model.platform.items
    weights = np.exp(model.tastes @ items.vectors.T)
    for user, posts in model.impressions().groupby("user", observed=True)["post"]:
        weights[int(user), np.isin(items.ids, posts)] = 0
    chances = weights / weights.sum(1, keepdims=True)
    do(session, ("inspect users", "4"))
    expected = [
        [str(items.authors[n]), str(items.ids[n]), f"{chances[4, n]:.1%}"] for n in (-chances[4]).argsort()
    ]
    assert table(seen(session, "Inspector"), "Next visit") == expected[:15]
    do(session, ("inspect creators", "2"))
    own = chances[:, items.authors == 2].sum(1)
    assert table(seen(session, "Inspector"), "Next visit") == [
        [str(n), f"{own[n]:.1%}"] for n in (-own).argsort()[:15]
    ]


def test_the_oracles_dots_lie_on_the_diagonal():
    truth, scores = affinities_and_scores(after(3, **POSTS).run.main).T
    assert len(truth) > 20 * 8
    np.testing.assert_allclose(truth, scores, atol=1e-9)


def test_a_creator_has_its_live_posts_and_a_post_its_cascade_until_it_expires():
    session = after(8, **SHARED)
    model = session.run.model
    items = model.platform.items
    reshares = model.component("reshares").reshares
    post = reshares["post"][(reshares["depth"] * np.isin(reshares["post"], items.ids)).argmax()]
    do(session, ("post", str(post)), "more")
    tree = seen(session, "Inspector")
    live = items.ids[items.authors == session.inspected.row]
    counts = model.impressions().groupby("post")[["consumed", "liked"]].sum().reindex(live, fill_value=0)
    counts["reshared"] = [np.count_nonzero(reshares["post"] == each) for each in live]
    found = [[int(cell) for cell in (line[0], *line[2:])] for line in table(tree, "Live posts")]
    assert post in live and found == counts.reset_index().to_numpy().tolist()

    title = f"Cascade of post {post}"
    own = np.column_stack([reshares["user"], reshares["sender"], reshares["depth"]])[reshares["post"] == post]
    found = [[int(cell) if cell.isdigit() else -1 for cell in line[:3]] for line in table(tree, title)]
    assert found == own.tolist() and own[:, 2].max() > 1
    assert len({(dot.get("cx"), dot.get("cy")) for dot in card(tree, title).iter("circle")}) == len(own)
    do(session, "step")
    assert table(seen(session, "Inspector"), title) == []
    session.act("post", str(post))
    assert session.error


def test_the_controls_change_the_running_model():
    session = after(2, **SHARED)
    for key in POST_SLIDERS:
        do(session, (f"set {key}", 1), "step")
        assert chosen(session, f"set {key}") == "1"
    do(session, ("set policy.repeats", "true"), "step")
    assert session.run.model.settings.policy.repeats
