"""A catalogue's qualities and starting likes, from the table to the run."""

import numpy as np
import pandas as pd
import pytest

import abm
from abm.model import view_of
from tests.abm.runs import FROZEN, LOGGED, MODES, assert_same_run, finished, small

SONGS = pd.DataFrame({"id": ["a", "b", "c"], "quality": [-1.5, 0, 2], "likes": [1200, 0, 7]})


def with_catalogue(table=SONGS, **keys):
    scenario = abm.Scenario(duration=20, creators={"catalogue": table}, record={"every": 10})
    return abm.Model(scenario.with_settings(keys))


@pytest.mark.parametrize(
    "text",
    [
        "id,quality,likes\na,-1.5,1200\nb,0,0\nc,2,7\n",
        "Likes;Item;Quality\n1.200;a;-1,5\n0;b;0\n7;c;2\n",
        'id,genre,quality,likes\r\na,x,−1.5,"1,200"\r\n\r\nb,y,0,0.0\r\nc,z,2,7\r\n',
    ],
)
def test_a_file_reads_as_the_frame_does(text, tmp_path):
    (tmp_path / "songs.csv").write_text(text, "utf-8")
    model = with_catalogue(tmp_path / "songs.csv")
    assert view_of(model).items.likes.tolist() == [1200, 0, 7]
    assert view_of(model).items.qualities.tolist() == [-1.5, 0, 2]
    assert_same_run(finished(model), finished(with_catalogue()))


@pytest.mark.parametrize("row", ["b,1,-1", "b,1,2.5", "b,,2", "b,high,2", "b,1,", "b,inf,2", "a,1,2"])
def test_a_wrong_row_is_refused_by_its_line(row):
    with pytest.raises(abm.InputError, match="line 3"):
        with_catalogue(f"id,quality,likes\na,0,0\n{row}\nc,0,0\n")


def test_a_total_is_not_taken_for_a_creator():
    with pytest.raises(abm.InputError, match="Total"):
        with_catalogue("id,likes\na,1\nb,2\nTotal,3\n")


@pytest.mark.parametrize("mode", MODES)
def test_likes_follow_the_qualities_and_add_to_the_starting_ones(mode):
    model = finished(
        with_catalogue(**{"timing.mode": mode, "users.like_sharpness": 0, "policy.beta": 0}, **LOGGED)
    )
    liked = model.impressions().groupby("creator")["liked"]
    np.testing.assert_allclose(liked.mean(), 1 / (1 + np.exp(-SONGS["quality"])), atol=0.06)
    assert view_of(model).items.likes.tolist() == (liked.sum().to_numpy() + SONGS["likes"]).tolist()


def test_a_chart_begins_in_the_order_of_the_starting_likes():
    model = with_catalogue(policy={"order": "likes", "slate": 3}, **LOGGED)
    model.step()
    assert set(model.impressions().groupby("user")["creator"].sum()) == {"acb"}


def test_a_checkpoint_and_a_fork_go_on_alike(tmp_path):
    model = with_catalogue(**{"policy.popularity": 1, "creators.arrival_rate": 0.5})
    model.run_until(7)
    model.save(tmp_path / "saved")
    copies = [model.fork(), abm.Model.load(tmp_path / "saved")]
    model.run()
    for copy in copies:
        assert_same_run(finished(copy), model)
        np.testing.assert_equal(view_of(copy).likes, view_of(model).likes)


def test_it_is_matched_by_id_to_a_table_of_positions():
    positions = pd.DataFrame({"id": ["c", "d", "a"], "x": [0, 0.5, 1]})
    with pytest.warns(abm.Caveat, match="creators.catalogue"):
        model = with_catalogue(**{"axes": ["x"], "creators.positions": positions})
    assert view_of(model).items.likes.tolist() == [7, 0, 1200]
    assert view_of(model).items.qualities.tolist() == [2, 0, -1.5]


@pytest.mark.parametrize(
    "keys",
    [
        {"creators.post_rate": 1},
        {"data.fit": "state.npz"},
        {"axes": ["x"], "space.kind": "flat", "creators.fixed_catalogue": True},
    ],
)
def test_what_cannot_go_together_is_refused(keys):
    with pytest.raises(abm.InputError, match="catalogue"):
        with_catalogue(**keys)


def test_a_fixed_catalogue_is_that_of_the_first_replicate_and_leaves_the_users_random():
    creators = {"quality_spread": 1, "groups": {"a": {"direction": [1]}, "b": {}}}
    first = small(creators=creators, **FROZEN)
    usual = small(creators=creators, replicate=3, **FROZEN)
    fixed = small(creators=creators | {"fixed_catalogue": True}, replicate=3, **FROZEN)
    np.testing.assert_array_equal(fixed.styles, first.styles)
    np.testing.assert_array_equal(view_of(fixed).items.qualities, view_of(first).items.qualities)
    assert [each.group for each in fixed.creators] == [each.group for each in first.creators]
    np.testing.assert_array_equal(fixed.tastes, usual.tastes)
    assert not np.array_equal(usual.styles, first.styles)
