import itertools

import numpy as np
import pytest

import abm
from tests.abm.runs import MODES, assert_same_run, exposures, finished, small

FILMS = 'movieId,title,genres\n0,"Up, Up",Comedy|Drama\n1,B,Drama\n' + "".join(
    f"{n},C,Horror\n" for n in range(2, 7)
)


@pytest.fixture
def tags(tmp_path):
    def write(text=FILMS):
        (tmp_path / "tags.csv").write_text(text)
        return {"creators.tags": tmp_path / "tags.csv"}

    return write


@pytest.mark.parametrize("mode", MODES)
def test_a_tags_exposure_is_the_share_of_impressions_of_all_who_carry_it(tags, mode):
    model = small(mode=mode, **tags())
    model.run_until(10)
    shares, last = exposures(model.creators) / exposures(model.creators).sum(), model.history.iloc[-1]
    found = [last[f"tag_exposure[{tag}]"] for tag in ("Comedy", "Drama", "Horror")]
    assert found == pytest.approx([shares[0], shares[:2].sum(), shares[2:].sum()])
    assert model.creator(0).tags == ["Comedy", "Drama"]


def test_a_row_for_each_tag_gives_the_same(tags):
    wide = finished(small(**tags()))
    rows = "id,tag\n0,Comedy\n0,Drama\n1,Drama\n" + "".join(f"{n},Horror\n" for n in range(2, 7))
    assert_same_run(finished(small(**tags(rows))), wide)


def test_many_combinations_are_few_tags_and_too_many_groups(tags):
    combinations = list(itertools.combinations("abcdefghij", 3))
    keys = tags("id,genres\n" + "".join(f"{n},{'|'.join(each)}\n" for n, each in enumerate(combinations)))
    size = {"creators.count": len(combinations)}
    last = finished(small(**keys, **size)).history.filter(like="tag_exposure").iloc[-1]
    assert (len(last), last.sum()) == (10, pytest.approx(3))
    with pytest.raises(abm.InputError, match=r"120 groups.*creators\.tags"):
        small(**{"creators.attributes": keys["creators.tags"]}, **size)


def test_an_intervention_aims_at_a_tag_and_its_newcomers_through_a_checkpoint(tags, tmp_path):
    ban = abm.at(0, {"creators.banned": True}, who={"tag": "Horror"})
    model = small(ban, **tags(), **{"creators.arrival_rate": 1})
    model.run_until(5)
    model.save(tmp_path / "run")
    assert_same_run(finished(abm.Model.load(tmp_path / "run")), finished(model))
    assert np.nanmax(model.history["tag_exposure[Horror]"]) == 0
    newcomers = list(model.creators)[7:]
    assert {each.settings.creators.banned for each in newcomers} == {False, True}
    assert all(each.settings.creators.banned == (each.tags == ["Horror"]) for each in newcomers)


def test_unknown_and_missing_ids_are_counted_and_a_wrong_tag_is_named(tags):
    with pytest.warns(abm.Caveat) as said:
        small(**tags("id,tag\n0,a\n99,a\n"))
    assert ["1 ids not on" in str(said[0].message), "6 creators have no tag" in str(said[1].message)] == [
        True
    ] * 2
    with pytest.raises(abm.InputError, match=r"no tag 'Horor'.*'Horror'"):
        small(abm.at(5, {"creators.boost": 1}, who={"tag": "Horor"}), **tags())
    with pytest.raises(abm.InputError, match="lists none"):
        small(**tags("id,tag\nx,a\ny,b\n"))


@pytest.mark.torch
def test_movielens_has_its_genres(real_data):
    folder = real_data / "ml-latest-small"
    keys = {"data.interactions": folder / "ratings.csv", "creators.tags": folder / "movies.csv"}
    with pytest.warns(abm.Caveat, match="not on this platform"):
        model = abm.Model(abm.Scenario(duration=1, **keys))
    assert model.creator(1).tags == ["Adventure", "Animation", "Children", "Comedy", "Fantasy"]
    assert 0.3 < model.run()["tag_exposure[Drama]"].iloc[-1] < 0.6
