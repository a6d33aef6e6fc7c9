"""The loop around a recommender: what it sees, when it is fitted, and what is made of its vectors."""

import numpy as np
import pytest
from scipy import stats

import abm
from abm.errors import Caveat
from tests.abm.runs import MODES, Arbitrary, edges, finished, small


def test_the_first_log_holds_uniform_impressions_that_move_nobody():
    model = small(recommender={"kind": Arbitrary})
    log = model.platform.feedback
    assert np.bincount(log.users).tolist() == [100] * 12
    assert stats.chisquare(np.bincount(log.creators)).pvalue > 1e-4
    chances = 1 / (1 + np.exp(-8 * (model.tastes[log.users] * model.styles[log.creators]).sum(1)))
    for part in (chances < 0.5, chances >= 0.5):
        error = np.sqrt((chances * (1 - chances))[part].sum())
        assert abs(log.liked[part].sum() - chances[part].sum()) < 4 * error
    np.testing.assert_array_equal(model.tastes, small().tastes)


@pytest.mark.parametrize("mode", MODES)
def test_the_log_holds_exactly_the_visits_of_the_window(mode):
    model = finished(small(mode=mode, recommender={"kind": Arbitrary, "window": 5}, record={"graphs": 5}))
    log, (shown, liked) = model.platform.feedback, np.zeros((2, 12, 7), int)
    np.add.at(shown, (log.users, log.creators), 1)
    np.add.at(liked, (log.users, log.creators), log.liked)
    np.testing.assert_array_equal([shown, liked], edges(model, 15, 20))


@pytest.mark.parametrize(("every", "changes"), [(6, [7, 13, 19]), ("off", [])])
def test_scores_are_stale_until_the_next_retraining(every, changes):
    model = small(recommender={"kind": Arbitrary, "retrain_every": every})
    scores = [model.platform.scores(model.user(0))]
    while model.running:
        model.step()
        scores.append(model.platform.scores(model.user(0)))
    assert (1 + np.flatnonzero(np.diff(scores, axis=0).any(1))).tolist() == changes
    assert len(model.platform.recommender.sizes) == 1 + len(changes)


def test_a_swap_from_the_oracle_starts_a_log_and_a_swap_back_drops_it():
    model = small(abm.at(5, {"recommender.kind": Arbitrary}, until=12))
    assert (model.platform.feedback, model.platform.recommender) == (None, None)
    model.run_until(11)
    assert model.platform.recommender.sizes == [1200, 1200]
    model.run()
    assert (model.platform.feedback, model.platform.recommender) == (None, None)
    np.testing.assert_allclose(model.platform.scores(model.user(0)), model.styles @ model.tastes[0])


def test_a_swap_between_learned_recommenders_keeps_the_log():
    model = small(recommender={"kind": Arbitrary})
    model.run_until(5)
    log = model.platform.feedback
    model.set({"recommender.kind": "popularity"})
    likes = np.bincount(log.creators[log.liked])
    centred = likes - likes.mean()
    np.testing.assert_allclose(model.platform.scores(model.user(0)), centred / abs(centred).max())


def test_a_threshold_on_ranking_scores_gets_a_warning():
    with pytest.warns(Caveat, match="their zero has no meaning"):
        small(recommender={"kind": "popularity"}, policy={"threshold": 0})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda users: users[1:], r"matrices of shape \(12, width\)"),
        (lambda users: users * np.nan, "not finite"),
    ],
)
def test_a_faulty_recommender_is_named_and_the_swap_to_it_is_undone(spoil, message):
    class Faulty(Arbitrary):
        def embeddings(self):
            return spoil(self.users), self.creators

    model = small()
    with pytest.raises(abm.InputError, match=f"Faulty.*{message}"):
        model.set({"recommender.kind": Faulty})
    assert model.run().equals(small().run())
