"""Posts, no repeats, popularity and social proof, against their plain versions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abm
from abm.model import view_of
from abm.settings.theories import THEORIES
from tests.abm import plain, plain_items
from tests.abm.runs import FROZEN, LOGGED, MODES, Arbitrary, assert_same_run, finished, impressions, small

POSTS = {"creators.post_rate": 0.8, "posts.lifetime": 4}
FRIENDS = {
    "friends.network": "small_world",
    "friends.degree": 4,
    "friends.share": 0.4,
    "users.reshare_chance": 0.6,
}
VARIANTS = [
    {"policy.repeats": False, "creators.count": 30},
    {"policy.popularity": 1, "policy.slate": 3, "users.social_proof": 1, "users.attention_spread": 1},
    {"policy.order": "likes", "policy.slate": 2, "users.returns": False},
    *(POSTS | theory for theory in THEORIES.values()),
    POSTS | FRIENDS | {"policy.slate": 3, "policy.reshare_limit": 2, "policy.recency": 1},
    POSTS | {"policy.top_k": 3, "creators.count": 40, "policy.diversity": 0.2, "users.boredom": 1},
    POSTS
    | {
        "users.follow_chance": 0.5,
        "policy.following": 0.5,
        "policy.bridging": 1,
        "policy.exposure_floor": 0.5,
    },
    POSTS | {"recommender.kind": "popularity", "recommender.retrain_every": 3, "attack.kind": "random"},
    POSTS | {"recommender.kind": "item_knn", "creators.arrival_rate": 0.5, "creators.cold_start": 5},
    POSTS
    | {
        "creators.leave_rate": 0.05,
        "users.leave_rate": 0.05,
        "users.arrival_rate": 1,
        "policy.repeats": True,
    },
    POSTS | {"space.kind": "flat", "axes": ["x"], "policy.slate": 2, "users.choice": "cascade"},
    {"creators.post_rate": 0.02, "posts.lifetime": 2.5},
]


def items_of(model):
    return view_of(model).items


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("keys", VARIANTS)
def test_a_fork_a_checkpoint_and_the_readable_round_give_one_run(tmp_path, mode, keys):
    model = small(mode=mode, **keys)
    model.run_until(7 if mode == "rounds" else 7.5)
    model.save(tmp_path / "run")
    for other in (model.fork(), abm.Model.load(tmp_path / "run"), small(mode=mode, **keys, **LOGGED)):
        assert_same_run(finished(other), finished(model))


def test_threads_change_nothing():
    keys = POSTS | FRIENDS | {"users.count": 9000, "duration": 5, "policy.slate": 2, "policy.popularity": 1}
    assert_same_run(finished(small(**keys)), finished(small(threads=2, **keys)))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "policy", [{}, {"top_k": 2}, {"uniform_traffic": 0.5}, {"threshold": 0.9}, {"beta": np.inf}]
)
def test_without_repeats_a_user_consumes_everything_once_and_then_gets_nothing(mode, policy):
    keys = {"users.attention": 1, "duration": 150, "creators.count": 70, "record.every": 150, **LOGGED}
    model = finished(small(mode=mode, policy=policy | {"repeats": False, "slate": 3}, **keys))
    log = impressions(model)
    assert sorted(zip(log["user"], log["creator"], strict=True)) == [
        (j, i) for j in range(12) for i in range(70)
    ]
    last = model.history.iloc[-1]
    assert (last["repeat_share"], last["consumption_overlap"]) == (0, 1)
    if mode == "rounds" and not policy:
        assert last["exhausted_share"] == pytest.approx((150 - 23) / 150)


@settings(max_examples=60)
@given(
    st.fixed_dictionaries(
        {
            "beta": st.sampled_from([0, 3]),
            "top_k": st.none() | st.integers(1, 5),
            "threshold": st.none() | st.just(0.4),
            "repeats": st.booleans(),
            "popularity": st.sampled_from([0, 1.5]),
            "recency": st.sampled_from([0, 2]),
            "order": st.sampled_from(["utility", "utility", "likes"]),
            "uniform_traffic": st.sampled_from([0, 0.3]),
            "following": st.sampled_from([0, 0.5]),
            "slate": st.integers(1, 4),
        }
    ),
    st.sampled_from([7, 30]),
    st.sampled_from(["oracle", Arbitrary]),
)
def test_the_propensities_of_posts_are_the_plain_chances(policy, creators, kind):
    keys = (
        POSTS | FRIENDS | {"creators.count": creators, "users.follow_chance": 0.4, "recommender.kind": kind}
    )
    model = small(policy=policy, **keys, **LOGGED)
    model.run_until(6)
    model.set({"creators.banned": True}, who=[1])
    items, before = items_of(model), impressions(model)
    row_of = {id: row for row, id in enumerate(items.ids)}
    likes = before.groupby("post")["liked"].sum().reindex(items.ids, fill_value=0).to_numpy()
    shared = {"likes": likes, "ages": items.ages / 4, "authors": items.authors, "banned": [1], "share": 0.4}
    if kind == "oracle":
        scores = model.tastes @ items.vectors.T
    else:
        users, authors = model.platform.recommender.scaled()
        scores = (users @ authors.T)[:, items.authors]
    inboxes = pd.DataFrame(model.component("reshares").inboxes)[::-1]
    follows = {user.row: [each.row for each in user.follows] for user in model.users}
    model.step()
    for user, slate in impressions(model).query("time == 6").groupby("user"):
        own = {
            "seen": [row_of.get(id) for id in before.query(f"user == {user} and consumed")["post"]],
            "passed_on": [row_of.get(id) for id in inboxes.query(f"user == {user}")["post"]],
            "follows": follows[user],
        }
        shown = [row_of[id] for id in slate["post"]]
        assert slate["creator"].tolist() == shared["authors"][shown].tolist()
        chances = [
            plain_items.slot_chances(scores[user], model.settings.policy, shown[:slot], **shared, **own)[row]
            for slot, row in enumerate(shown)
        ]
        np.testing.assert_allclose(slate["propensity"], chances, atol=1e-9)
        assert min(chances) > 0


@pytest.mark.parametrize(
    "policy",
    [
        {"beta": 2, "popularity": 0.5, "recency": 1},
        {"top_k": 5},
        {"order": "likes"},
        {"uniform_traffic": 0.4, "following": 0.3},
    ],
)
def test_posts_are_drawn_by_their_chances(policy):
    keys = POSTS | FRIENDS | {"users.count": 4000, "creators.count": 25, "users.follow_chance": 0.5}
    model = small(policy=policy, **keys, **LOGGED)
    model.run_until(3)
    chances, ids = model.platform.probabilities(np.arange(4000)), items_of(model).ids
    model.step()
    found = impressions(model).query("time == 3")["post"].value_counts().reindex(ids, fill_value=0)
    assert (abs(found - chances.sum(0)) <= 4.5 * np.sqrt((chances * (1 - chances)).sum(0)) + 1).all()


def test_users_move_towards_posts_and_creators_towards_the_audience_of_all_theirs():
    model = small(policy={"slate": 3}, **POSTS, **LOGGED)
    model.run_until(5)
    tastes, styles = model.tastes, model.styles
    posts = dict(zip(items_of(model).ids, items_of(model).vectors, strict=True))
    model.step()
    consumed = impressions(model).query("time == 5 and consumed")
    for user, rows in consumed.groupby("user"):
        pull = sum((tastes[user] @ posts[id]) * posts[id] for id in rows["post"])
        np.testing.assert_allclose(model.tastes[user], plain.unit(tastes[user] + 0.1 * pull))
    for creator, rows in consumed.groupby("creator"):
        expected = plain.next_style(styles[creator], tastes[rows["user"]], model.settings.creators)
        np.testing.assert_allclose(model.styles[creator], expected)
    for id, vector in zip(items_of(model).ids, items_of(model).vectors, strict=True):
        assert id not in posts or (vector == posts[id]).all()


@pytest.mark.parametrize("mode", MODES)
def test_a_rule_of_ones_own_is_given_the_post(mode):
    class ByHand(abm.User):
        def next_taste(self, creator):
            style = self.consumed_style(creator)
            return self.taste + 0.1 * (self.taste @ style) * style

    own, stock = (finished(small(mode=mode, **POSTS, **{"users.agent": kind})) for kind in (ByHand, None))
    np.testing.assert_allclose(own.tastes, stock.tastes, atol=1e-9)


def test_posts_come_at_their_rate_around_their_authors():
    keys = {"creators.count": 2000, "creators.post_rate": 1.5, "creators.quality": 1, "dimensions": 50}
    model = small(posts={"lifetime": 3, "spread": 0.2, "quality_spread": 0.5}, **keys, **FROZEN)
    model.run_until(4)
    items = items_of(model)
    counts = np.bincount(items.authors, minlength=2000)
    assert (counts.mean(), counts.var()) == pytest.approx((4.5, 4.5), rel=0.1)
    assert set(items.ages) == {0, 1, 2}
    assert np.linalg.norm(items.vectors - model.styles[items.authors], axis=1).mean() == pytest.approx(
        0.2, rel=0.05
    )
    assert (items.qualities.mean(), items.qualities.std()) == pytest.approx((1, 0.5), abs=0.02)


@pytest.mark.parametrize("mode", MODES)
def test_no_post_outlives_its_lifetime_and_the_measures_are_the_logs(mode):
    keys = {"posts.lifetime": 2.5, "policy.repeats": True, "policy.slate": 2, "posts.quality_spread": 1}
    model = small(mode=mode, **POSTS | keys, **LOGGED, **{"record.every": 20})
    born, quality = {}, {}
    while model.running:
        items = items_of(model)
        born |= dict(zip(items.ids, model.time - items.ages, strict=True))
        quality |= dict(zip(items.ids, items.qualities, strict=True))
        model.step()
    log = impressions(model).assign(age=lambda log: log["time"] - log["post"].map(born))
    assert 0 <= log["age"].min() <= 2 <= log["age"].max() < 2.5
    consumed = log.query("consumed")
    live = consumed[consumed["post"].isin(items_of(model).ids)]
    sets = [set(live.query(f"user == {user}")["post"]) for user in range(12)]
    pairs = [(a, b) for n, a in enumerate(sets) for b in sets[:n] if a or b]
    expected = {
        "consumed_age": consumed["age"].mean(),
        "repeat_share": consumed.duplicated(["user", "post"]).mean(),
        "consumption_overlap": np.mean([len(a & b) / len(a | b) for a, b in pairs]),
        "shown_quality": log["post"].map(quality).mean(),
        "popularity_gini": plain.gini(
            log.groupby("post")["liked"].sum().reindex(items_of(model).ids, fill_value=0).to_numpy()
        ),
    }
    assert dict(model.history.iloc[-1][list(expected)]) == pytest.approx(expected)


def test_memory_follows_the_live_posts():
    model = small(duration=2000, policy={"slate": 3}, **POSTS)
    sizes = []
    for time in (200, 2000):
        model.run_until(time)
        sizes.append(len(model.fork()._simulation.context.consumption.arrays.marks) + len(items_of(model)))
    assert sizes[1] < 2 * sizes[0]


def test_in_continuous_time_a_like_counts_at_once():
    keys = {"users.count": 300, "users.like_sharpness": 0, "users.returns": False, **FROZEN, **LOGGED}
    log = impressions(finished(small(mode="continuous", policy={"popularity": 1, "beta": 1}, **keys)))
    model = small(**keys)
    likes = np.zeros(7)
    for row in log.itertuples():
        weights = np.exp(model.styles @ model.tastes[row.user]) * (1 + likes)
        assert row.propensity == pytest.approx(weights[row.creator] / weights.sum())
        likes[row.creator] += row.liked
    assert sorted(log["user"]) == list(range(300))


@pytest.mark.parametrize("choice", ["scan", "cascade"])
@pytest.mark.parametrize("level", [0.5, 1, 2])
def test_attention_follows_its_curve_and_its_level(choice, level):
    users = {
        "count": 5000,
        "attention_curve": "power",
        "attention_decay": 1,
        "attention_level": level,
        "choice": choice,
    }
    keys = {"creators.quality": 0, "users.like_sharpness": 0, "duration": 1}
    log = impressions(finished(small(users=users, policy={"slate": 4}, **keys, **LOGGED)))
    expected = np.minimum(1, level / np.arange(1, 5))
    if choice == "cascade":
        expected *= 0.5 ** np.arange(1, 5)
    np.testing.assert_allclose(log.groupby("position")["consumed"].mean(), expected, atol=0.025)


def test_users_differ_in_attention_around_a_mean_of_one():
    users = {"count": 3000, "attention": 1, "attention_level": 0.05, "attention_spread": 0.7}
    log = impressions(finished(small(users=users, policy={"slate": 7}, **LOGGED)))
    shares = log.groupby("user")["consumed"].mean()
    assert shares.mean() == pytest.approx(0.05, rel=0.05)
    assert shares.var() - 0.05 / 140 == pytest.approx(0.05**2 * np.expm1(0.7**2), rel=0.25)


def test_social_proof_shifts_attention_within_a_slate():
    users = {"count": 6000, "attention": 0.5, "social_proof": 1.5}
    model = small(users=users, policy={"slate": 3}, **LOGGED, **{"creators.quality_spread": 2})
    model.step()
    proof = (1.0 + items_of(model).likes) ** 1.5
    model.step()
    log = impressions(model).query("time == 1").assign(proof=lambda log: proof[log["creator"]])
    log["chance"] = np.minimum(
        1, 0.5 ** log["position"] * log["proof"] / log.groupby("user")["proof"].transform("mean")
    )
    means = log.groupby(["creator", "position"])[["consumed", "chance"]].mean()
    np.testing.assert_allclose(means["consumed"], means["chance"], atol=0.06)


def test_a_platform_of_ones_own_must_say_that_it_ranks_posts():
    class Newest(abm.Platform):
        def recommend(self, users):
            allowed = self.may_show(users)
            return np.where(allowed.any(1), allowed.argmax(1), -1)

    with pytest.raises(abm.InputError, match="ranks_items"):
        small(**POSTS, **{"platform.agent": Newest})
    Newest.ranks_items = True
    with pytest.warns(abm.Caveat):
        last = finished(small(**POSTS, **{"platform.agent": Newest})).history.iloc[-1]
    assert last["repeat_share"] == 0 and last["consumed_age"] < 0.2


def test_a_platform_of_ones_own_is_held_to_no_repeats():
    class TheFirst(abm.Platform):
        def recommend(self, users):
            return np.zeros(len(users), int)

    with pytest.warns(abm.Caveat), pytest.raises(abm.InputError, match="may_show"):
        small(**{"platform.agent": TheFirst, "policy.repeats": False}).run()


def test_a_reranker_sees_authors_and_posts():
    def only_fresh_by_the_first(candidates):
        ages = candidates.platform.items.ages[candidates.items]
        return np.where((candidates.creators == 0) & (ages == 0), candidates.scores, -np.inf)

    model = finished(
        small(policy={"rerankers": only_fresh_by_the_first, "fallback": "nothing"}, **POSTS, **LOGGED)
    )
    assert set(impressions(model)["creator"]) == {0}
    assert model.history["consumed_age"].max() == 0


@pytest.mark.parametrize(
    "keys",
    [
        {"interventions": [abm.at(3, {"creators.post_rate": 1})]},
        {"creators.post_rate": 1, "interventions": [abm.at(3, {"creators.post_rate": "off"})]},
        {"creators.groups.busy.post_rate": 2},
    ],
)
def test_posts_are_there_for_all_of_a_run_or_not_at_all(keys):
    with pytest.raises(abm.InputError, match="post_rate"):
        abm.Scenario(**keys)
