import numpy as np
import pytest

pytest.importorskip("torch")

from abm.data.loading import load_interactions
from abm.recommenders.starting_fit import fit_start
from abm.settings.data_keys import DataSettings
from tests.abm.recommenders.logs import interactions_of

pytestmark = pytest.mark.torch


def test_it_finds_tastes_under_uneven_popularity():
    rng = np.random.default_rng(0)
    tastes, styles = (rng.normal(size=(count, 3)) for count in (200, 150))
    tastes, styles = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in (tastes, styles))
    odds = np.exp(4 * tastes @ styles.T + rng.normal(-3, 1, 150))
    rows = [(*pair, 1) for pair in np.argwhere(rng.random(odds.shape) < odds / (1 + odds))]
    start = fit_start(interactions_of(rows, 200, 150), 3, seed=0)
    assert np.corrcoef((start.tastes @ start.styles.T).ravel(), (tastes @ styles.T).ravel())[0, 1] > 0.85
    assert start.accuracy["recall@20"] > start.accuracy["popularity_recall@20"] + 0.1
    for side in (start.tastes, start.styles):
        np.testing.assert_allclose(np.linalg.norm(side, axis=1), 1, atol=1e-12)
        assert np.linalg.norm(side.mean(0)) < 0.4  # no common cone


def test_a_file_too_small_to_split_claims_no_accuracy():
    start = fit_start(interactions_of([(0, 0, 1), (1, 1, 1)], 2, 2), 20, seed=0)
    assert start.accuracy == {}
    assert start.tastes.shape == start.styles.shape == (2, 20)


def test_on_lastfm_it_beats_popularity(real_data):
    data = load_interactions(DataSettings(interactions=real_data / "lastfm-2k/user_artists.dat"), 2000, 2000)
    accuracy = fit_start(data, 16, seed=0).accuracy
    assert accuracy["recall@20"] > 1.5 * accuracy["popularity_recall@20"] > 0


def test_whitening_gives_unit_vectors_with_equal_variances():
    rng = np.random.default_rng(0)
    rows = [(user, item, user % 2 == item % 2) for user in range(60) for item in rng.choice(40, 20, False)]
    plain, white = (fit_start(interactions_of(rows, 60, 40), 4, 0, whiten).tastes for whiten in (False, True))
    assert np.linalg.eigvalsh(plain.T @ plain / 60)[-1] > 0.5
    np.testing.assert_allclose(white.T @ white / 60, np.eye(4) / 4, atol=0.01)
    np.testing.assert_allclose(np.linalg.norm(white, axis=1), 1)
