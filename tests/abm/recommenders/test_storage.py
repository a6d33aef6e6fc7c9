from pathlib import Path

import numpy as np
import pytest

from abm.errors import InputError
from abm.recommenders.stock.popularity import Popularity
from abm.recommenders.storage import VERSION, load_recommender, save_recommender
from abm.storage.archive import read_archive, write_archive
from tests.abm.recommenders.logs import LEARNERS, fitted, scores, two_camps

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.mark.torch
@pytest.mark.parametrize("learner", [{"kind": "popularity"}, *LEARNERS.values()], ids=str)
def test_a_loaded_model_scores_and_trains_on_as_the_original(learner, tmp_path):
    original = fitted(two_camps(), **learner, epochs=3)
    save_recommender(original, tmp_path / "saved")
    loaded = load_recommender(tmp_path / "saved")
    assert (type(loaded), loaded.settings) == (type(original), original.settings)
    assert np.array_equal(scores(loaded), scores(original))
    for each in (original, loaded):
        each.fit(two_camps(44, 22, seed=1), 1)
    assert np.array_equal(scores(loaded), scores(original))
    with np.load(tmp_path / "saved", allow_pickle=False) as arrays:
        assert not any(array.dtype.hasobject for array in arrays.values())


@pytest.mark.torch
@pytest.mark.parametrize("kind", ["two_tower", "pamacf"])
def test_a_stored_file_of_format_1_opens(kind):
    """Each sample was fitted to `two_camps(8, 6)` at width 4."""
    recommender = load_recommender(SAMPLES / f"recommender-1-{kind}.npz")
    assert (recommender.settings.kind, recommender.settings.width) == (kind, 4)
    for _ in range(2):
        assert (scores(recommender).argmax(1) % 2).tolist() == [0, 1] * 4
        recommender.fit(two_camps(8, 6), 1)


@pytest.mark.torch
@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("popularity", {"user_count", "likes"}),
        ("two_tower", {"weights"}),
        ("pamacf", {"weights", "epochs_done", "smoothed"}),
    ],
)
def test_the_stored_keys_are_those_of_format_1(kind, keys):
    assert set(fitted(two_camps(), kind=kind, epochs=1).state()) == keys


def test_a_subclass_keeps_its_own_attributes_in_its_state():
    original = fitted(two_camps(), kind="popularity")
    original.fits = 3
    restored = Popularity(original.settings)
    restored.restore(original.state())
    assert restored.fits == 3
    assert np.array_equal(scores(restored), scores(original))


def test_a_subclass_is_not_saved_as_its_parent(tmp_path):
    class Own(Popularity):
        pass

    save_recommender(fitted(two_camps(), kind=Own), tmp_path / "saved")
    assert type(load_recommender(tmp_path / "saved", code=[Own])) is Own
    with pytest.raises(InputError, match=r"Pass it again: code=\[Own\]"):
        load_recommender(tmp_path / "saved")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored["settings"].update(kind="transformer"), r"recommender\.kind .* Upgrade"),
        (lambda stored: stored.pop("settings"), "damaged"),
        (lambda stored: stored["state"].pop("likes"), "damaged"),
        (lambda stored: stored["state"].update(fit=1), "damaged"),
    ],
)
def test_a_file_with_other_contents_is_refused(change, message, tmp_path):
    save_recommender(fitted(two_camps(), kind="popularity"), path := tmp_path / "saved")
    change(stored := read_archive(path, kind="recommender", version=VERSION))
    write_archive(path, stored, kind="recommender", version=VERSION)
    with pytest.raises(InputError, match=message):
        load_recommender(path)
