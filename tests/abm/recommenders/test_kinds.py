import numpy as np
import pytest

import abm
from abm.recommenders.recommender_kinds import one_thread
from tests.abm.recommenders.logs import fitted, log_of, scores


def test_popularity_counts_likes_and_not_views():
    log = log_of([(0, 1, 1), (1, 1, 1), (0, 0, 0), (1, 0, 0), (0, 0, 0), (0, 2, 1)], 2, 4)
    assert scores(fitted(log, kind="popularity")).tolist() == [[0, 2, 1, 0]] * 2


def test_the_oracle_cannot_be_trained():
    with pytest.raises(abm.InputError, match=r"recommender\.kind to one of: popularity"):
        fitted(log_of([], 1, 1), kind="oracle")


@pytest.mark.parametrize(
    ("users", "creators", "liked", "message"),
    [
        ([0, 2], [0, 1], [True, True], "users runs from 0 to 2, but user_count is 2"),
        ([0, 1], [-1, 1], [True, True], "creators runs from -1 to 1"),
        ([0, 0.5], [0, 1], [True, True], "integers"),
        ([0, 1], [0, 1], [5, 3], "booleans"),
        ([0, 1], [0], [True, True], "one length"),
    ],
)
def test_a_malformed_log_is_refused(users, creators, liked, message):
    with pytest.raises(abm.InputError, match=message):
        abm.Feedback(np.array(users), np.array(creators), np.array(liked), 2, 2)


class FirstCreator(abm.Recommender):
    def fit(self, feedback, seed):
        self.counts = [feedback.user_count, feedback.creator_count]

    def embeddings(self):
        return np.full((self.counts[0], 1), 7.0), 100 * np.eye(self.counts[1], 1)


def test_a_class_of_ones_own_drives_the_platform_and_survives_a_fork():
    model = abm.Model(abm.Scenario(recommender={"kind": FirstCreator}, policy={"top_k": 1})).fork()
    model.run_until(15)
    assert model.creator(0).exposure == 15 * 100


@pytest.mark.torch
def test_one_thread_gives_the_threads_back():
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    with one_thread():
        inside = torch.get_num_threads()
    after = torch.get_num_threads()
    torch.set_num_threads(threads)
    assert (inside, after) == (1, 2)


def test_a_preset_fills_the_keys_left_at_their_defaults_and_goes_again():
    scenario = abm.Scenario(recommender={"kind": "pamacf", "preset": "protective", "initial_spread": 0.05})
    assert (scenario.recommender.l2, scenario.recommender.initial_spread) == (0.01, 0.05)
    assert scenario.with_settings({"recommender.preset": "off"}).recommender.l2 == 1e-4
