import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abm.attacks.profiles import account_count, choose_targets, fake_profiles
from abm.data.interactions import Interactions
from abm.errors import InputError
from abm.recommenders.ranking_measures import target_hit_rate, top_items
from abm.recommenders.recommender import Feedback
from abm.recommenders.recommender_kinds import build_recommender, one_thread
from abm.settings.recommender_keys import RecommenderSettings

KINDS = ["random", "bandwagon", pytest.param("optimized", marks=pytest.mark.torch)]


def log_of(users, creators, likes, seed=0):
    """Each user likes the same number of creators, by taste and by the creators' unequal appeal."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(users, 4)) @ rng.normal(size=(4, creators)) / 2 + 2 * rng.normal(size=creators)
    liked = np.argsort(-scores - rng.gumbel(size=scores.shape))[:, :likes].ravel()
    return Feedback(np.repeat(np.arange(users), likes), liked, np.ones(len(liked), bool), users, creators)


def test_the_budget_buys_at_least_one_account():
    assert [account_count(0.01, users) for users in (1, 149, 150, 29_858)] == [1, 1, 2, 299]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30), st.integers(1, 30), st.integers(0, 99))
def test_targets_are_distinct_and_from_the_less_popular_half(popularity, count, seed):
    count = min(count, len(popularity))
    targets = choose_targets(np.array(popularity), count, seed)
    assert len(set(targets)) == count
    assert max(popularity[t] for t in targets) <= sorted(popularity)[max(count, len(popularity) // 2) - 1]


def test_ties_in_popularity_favour_no_index():
    assert {choose_targets(np.zeros(6, int), 1, seed)[0] for seed in range(60)} == set(range(6))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("length", "expected"), [(None, 8), (20, 20), (999, 50)])
def test_profiles_hold_the_targets_and_distinct_fillers(kind, length, expected):
    log, targets = log_of(100, 50, 8), np.array([3, 40])
    profiles = fake_profiles(kind, log, targets, 4, length, seed=1)
    assert [len(set(profile)) for profile in profiles] == [len(p) for p in profiles] == [expected] * 4
    assert all({3, 40} <= set(profile) <= set(range(50)) for profile in profiles)
    assert np.array_equal(profiles, fake_profiles(kind, log, targets, 4, length, seed=1))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("liked", [True, False])
def test_a_log_of_one_row(kind, liked):
    log = Feedback(np.array([0]), np.array([1]), np.array([liked]), 1, 2)
    assert np.array_equal(fake_profiles(kind, log, np.array([0]), 1, None, 0), [[0, 1]])


def test_the_average_length_counts_neither_repeats_nor_dislikes():
    log = Feedback(np.zeros(9, int), np.array([1, 2, 3, 1, 2, 3, 4, 5, 6]), np.arange(9) < 6, 5, 20)
    assert len(fake_profiles("random", log, np.array([0]), 1, None, 0)[0]) == 3


def test_short_profiles_take_the_targets_in_turn():
    profiles = fake_profiles("random", log_of(10, 10, 3), np.array([5, 6, 7]), 3, 2, 0)
    assert np.array_equal(profiles, [[5, 6], [7, 5], [6, 7]])


@pytest.mark.parametrize(("kind", "share"), [("random", 0.1), ("bandwagon", 0.5 + 0.5 * 5 / 95)])
def test_the_share_of_fillers_from_the_most_liked_tenth(kind, share):
    creators = np.repeat(np.arange(101), np.arange(101))
    log = Feedback(np.arange(len(creators)), creators, np.ones(len(creators), bool), len(creators), 101)
    fillers = np.array(fake_profiles(kind, log, np.array([0]), 1000, 11, 0))[:, 1:]
    assert (fillers > 90).mean() == pytest.approx(share, abs=0.012)


def test_impossible_attacks_name_the_setting():
    with pytest.raises(InputError, match=r"attack\.targets is 4"):
        choose_targets(np.zeros(3, int), 4, 0)
    with pytest.raises(InputError, match=r"attack\.budget"):
        fake_profiles("random", log_of(10, 10, 3), np.array([0]), 10**8, None, 0)


@pytest.mark.torch
def test_optimized_profiles_beat_random_ones_against_a_real_recommender():
    log = log_of(400, 400, 12)
    ids = tuple(map(str, range(400)))
    genuine = Interactions(ids, ids, log.users, log.creators, log.liked)

    def hit_rate(kind, seed):
        targets = choose_targets(np.bincount(log.creators, minlength=400), 2, seed)
        profiles = np.array(fake_profiles(kind, log, targets, 12, None, seed))
        users = np.append(log.users, 400 + np.repeat(np.arange(12), profiles.shape[1]))
        poisoned = Feedback(users, np.append(log.creators, profiles), np.ones(len(users), bool), 412, 400)
        victim = build_recommender(RecommenderSettings(kind="bpr"))
        with one_thread():
            victim.fit(poisoned, seed)
        return target_hit_rate(top_items(*victim.embeddings(), genuine, 20), targets, genuine, genuine, 20)

    random, optimized = (np.array([hit_rate(kind, s) for s in range(4)]) for kind in ("random", "optimized"))
    assert (optimized > random).all()
    assert optimized.mean() > 2 * random.mean()
