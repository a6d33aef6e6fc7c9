"""On a large platform, sharp and narrow feeds are still drawn exactly as the policy states."""

import numpy as np
import pytest
from scipy import stats

import abm
from abm.kernels.feed.screening import MANY_ITEMS
from tests.abm import plain, plain_flat, plain_items
from tests.abm.kernels.feed.test_sampler import assert_drawn_from
from tests.abm.runs import (
    FROZEN,
    LOGGED,
    MODES,
    Arbitrary,
    assert_same_run,
    everybody,
    exposures,
    finished,
    impressions,
    placed,
    small,
)

CREATORS = MANY_ITEMS + 25
LARGE = {"creators.count": CREATORS, "record.snapshots": 0}
SHARP = {"slate": 4, "beta": 20, "top_k": 100}


def crowd(users, **settings):
    """Users of one taste. Styles come in threes, so that scores tie, also at the k-th."""
    rng = np.random.default_rng(3)
    styles = rng.permutation(np.tile(rng.normal(size=(CREATORS // 3, 12)), (3, 1)))
    tastes = np.tile(styles[0] + styles[1], (users, 1))
    return placed(tastes, styles, record={"snapshots": 0, "every": 100}, **FROZEN, **settings)


def assert_shown_by(chances, model):
    before = exposures(model.creators)
    model.step()
    assert_drawn_from(exposures(model.creators) - before, chances, len(model.users))


@pytest.mark.parametrize(
    "policy",
    [
        {"beta": 12},
        {"beta": 40},
        {"beta": 900},
        {"beta": 0, "top_k": 40},
        {"beta": 3, "top_k": 100},
        {"beta": 30, "top_k": 400},
        {"threshold": 0.1},
        {"threshold": 0.55, "beta": 9},
        {"threshold": 0.3, "top_k": 50},
        {"threshold": 0.99, "fallback": "best"},
        {"threshold": 0.99, "fallback": "uniform"},
        {"beta": 15, "uniform_traffic": 0.3},
    ],
    ids=str,
)
def test_one_slot_comes_with_its_plain_chances(policy):
    """So many draws would show the table's rough weights, if they were taken for the true ones."""
    model = crowd(200_000 if policy == {"beta": 40} else 20_000, policy=policy)
    assert_shown_by(plain.probabilities(model.tastes[0], model.styles, model.settings.policy), model)


def test_boosts_bans_and_departures_count():
    model = crowd(20_000, policy={"beta": 15, "top_k": 60})
    best = np.argsort(-model.styles @ model.tastes[0]).tolist()
    boosts = np.zeros(CREATORS)
    boosts[best[20:30]] = 0.4
    model.set({"creators.boost": 0.4}, who=best[20:30])
    model.set({"creators.banned": True}, who=best[:2])
    model.creator(best[4]).remove()
    chances = plain.probabilities(
        model.tastes[0], model.styles, model.settings.policy, boosts=boosts, banned=[*best[:2], best[4]]
    )
    assert_shown_by(np.delete(chances, best[4]), model)


def test_a_learned_recommenders_scores_count():
    model = crowd(1, recommender={"kind": Arbitrary}, policy={"beta": 25, "top_k": 50})
    model.step()
    users, creators = model.platform.recommender.scaled()
    chances = plain.probabilities(users[0], creators, model.settings.policy)
    model.set({"recommender.retrain_every": 10**6})
    before = exposures(model.creators)
    model.run_for(3000)
    assert_drawn_from(exposures(model.creators) - before, chances, 3000)


def test_a_flat_spaces_affinities_count():
    keys = {"space.kind": "flat", "axes": ["a", "b"], "space.neutral_distance": 0.8, "users.count": 20_000}
    model = small(**keys, **LARGE, **FROZEN, policy={"beta": 20, "top_k": 70})
    model.tastes = np.tile([0.3, -0.2], (20_000, 1))
    assert_shown_by(plain_flat.slot_chances(model.tastes[0], model.styles, model.settings.policy, 0.8), model)


def assert_each_slot_follows(chances_under, slates):
    """A draw's place in its own distribution, spread evenly over its chance, is uniform."""
    rng, places = np.random.default_rng(0), []
    for user, slate in slates:
        for position, creator in enumerate(slate):
            chances = chances_under(user, slate[:position])
            assert chances[creator] > 0
            ties = chances == chances[creator]
            places.append(chances[chances > chances[creator]].sum() + rng.random() * chances[ties].sum())
    assert stats.kstest(places, "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    "policy",
    [{"beta": 6}, {"beta": 60}, {"beta": 1, "top_k": 34}, {"beta": 12, "slate_diversity": 0.5}],
    ids=str,
)
def test_every_slot_of_a_slate_has_its_plain_chances_given_those_above(policy):
    model = crowd(150, policy=policy | {"slate": 18}, **LOGGED)
    model.step()
    taste, styles, keys = model.tastes[0], model.styles, model.settings.policy
    slates = impressions(model).groupby("user")["creator"].agg(list)
    assert (slates.str.len() == 18).all()
    assert_each_slot_follows(lambda _, above: plain.slot_chances(taste, styles, keys, above), slates.items())


def test_what_a_user_has_consumed_leaves_the_top_k_and_popularity_counts():
    policy = {"slate": 3, "beta": 10, "top_k": 40, "repeats": False, "popularity": 0.05}
    model = crowd(300, policy=policy, **LOGGED)
    model.run_until(4)
    log = impressions(model)
    earlier = log[(log["time"] < log["time"].max()) & log["consumed"]]
    seen = earlier.groupby("user")["creator"].agg(list)
    bonus = 0.05 * np.log1p(np.bincount(earlier["creator"], earlier["liked"], CREATORS))
    taste, styles = model.tastes[0], model.styles
    keys = model.settings.policy.model_copy(update={"bridging": 1})
    assert_each_slot_follows(
        lambda user, above: plain.slot_chances(taste, styles, keys, above, bonus=bonus, banned=seen[user]),
        log[log["time"] == log["time"].max()].groupby("user")["creator"].agg(list).items(),
    )


@pytest.mark.parametrize("policy", [{"beta": 6}, {"beta": 20, "top_k": 60}], ids=str)
def test_a_few_hundred_posts_come_with_their_plain_chances(policy):
    policy = policy | {"slate": 6, "popularity": 0.1, "recency": 0.3}
    keys = {"users.count": 400, "creators.count": 50, "creators.post_rate": 1, "posts.lifetime": 4}
    model = small(policy=policy, **keys, **LOGGED)
    model.run_until(3)
    items, before = model.platform.items, impressions(model)
    assert 128 <= len(items) < MANY_ITEMS
    row_of = {id: row for row, id in enumerate(items.ids)}
    seen = before.query("consumed").groupby("user")["post"].agg(lambda ids: list(map(row_of.get, ids)))
    likes = before.groupby("post")["liked"].sum().reindex(items.ids, fill_value=0).to_numpy()
    shared = {"likes": likes, "ages": items.ages / 4, "authors": items.authors.copy()}
    scores, keys = model.tastes @ items.vectors.T, model.settings.policy
    model.step()
    shown = impressions(model).query("time == 3")
    assert_each_slot_follows(
        lambda user, above: plain_items.slot_chances(scores[user], keys, above, seen=seen[user], **shared),
        shown["post"].map(row_of).groupby(shown["user"]).agg(list).items(),
    )


def test_a_slate_ends_with_its_candidates():
    model = crowd(50, policy={"slate": 60, "top_k": 40, "beta": 30}, **LOGGED)
    model.step()
    best = set(np.argsort(-(model.styles * model.tastes[0]).sum(1), kind="stable")[:40])
    assert all(
        len(slate) == 40 and set(slate) == best for _, slate in impressions(model).groupby("user").creator
    )


@pytest.mark.parametrize("mode", MODES)
def test_logs_forks_checkpoints_and_the_platforms_methods_change_nothing(mode, tmp_path):
    class Passive(abm.Platform):
        def observe(self, responses):
            super().observe(responses)

    settings = LARGE | {"mode": mode, "policy": SHARP, "duration": 6, "creators.leave_rate": 0.003}
    usual, logged = finished(small(**settings)), small(**settings, **LOGGED)
    logged.run_until(3)
    logged.save(tmp_path / "run")
    for other in (logged.fork(), abm.Model.load(tmp_path / "run"), logged):
        assert_same_run(usual, finished(other))
    passive = finished(small(**settings, **{"platform.agent": Passive}))
    assert everybody(passive).tobytes() == everybody(usual).tobytes()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("policy", [{"beta": 6}, {"beta": 20}, {"threshold": 0.7}, {"top_k": 5}], ids=str)
def test_a_change_for_one_user_leaves_the_draws_of_the_others_alone(mode, policy):
    settings = LARGE | {"mode": mode, "policy": policy, "dimensions": 16, "creators.rate": 0}
    change = abm.at(0, {"policy": SHARP}, who=[0])
    control, treated = finished(small(**settings)), finished(small(change, **settings))
    assert np.flatnonzero(abs(control.tastes - treated.tastes).max(1) > 1e-12).tolist() == [0]


def test_threads_change_nothing():
    settings = LARGE | {"users.count": 9000, "policy": SHARP, "duration": 3}
    assert_same_run(*(finished(small(threads=count, **settings)) for count in (1, 2)))
