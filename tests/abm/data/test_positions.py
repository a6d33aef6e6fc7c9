import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from tests.abm.runs import MODES, assert_same_run, finished

SURVEY = "id,party,left_right,green\nann,Left,1,7\n007,Right,7,7\ncy,Left,4,4\ndi,Right,5.5,3\n"
AXES = ["left_right", "green"]


def scenario(positions, axes=AXES, **settings):
    keys = {"duration": 6, "axes": axes, "users.positions": positions, "data.position_range": [1, 7]}
    return abm.Scenario(**keys | settings)


def start(model):
    return model.snapshots.query("time == 0 and kind == 'user'")


@pytest.fixture
def survey(tmp_path):
    def write(text=SURVEY, encoding="utf-8"):
        (tmp_path / "survey.csv").write_text(text, encoding)
        return tmp_path / "survey.csv"

    return write


def test_the_record_at_time_0_has_the_files_ids_groups_and_positions(survey):
    model = abm.Model(scenario(survey(), **{"users.attribute": "party"}))
    assert start(model)[["id", "group", *AXES]].to_numpy().tolist() == [
        ["ann", "Left", 1, 7],
        ["007", "Right", 7, 7],
        ["cy", "Left", 4, 4],
        ["di", "Right", 5.5, 3],
    ]
    assert model.history["user_gap[left_right]"][0] == pytest.approx(6.25 - 2.5)


def test_a_moderate_stays_a_moderate():
    model = abm.Model(scenario([1, 4, 4.6], ["x"]))
    assert model.tastes.tolist() == [[1], [4], [4.6]]
    assert model.history["user_extremity[x]"][0] == pytest.approx(1.2)


@given(st.lists(st.tuples(*[st.integers(100, 700)] * 3), min_size=1, max_size=8))
def test_any_positions_come_back_exactly(hundredths):
    positions = np.array(hundredths) / 100
    model = abm.Model(scenario(positions, list("abc"), duration=0, space={"neutral_distance": 2}))
    assert start(model)[list("abc")].to_numpy().tolist() == positions.tolist()


@pytest.mark.parametrize("index", [False, True])
def test_a_dataframe_gives_what_its_file_gives(survey, index):
    table = pd.read_csv(survey(), dtype={"id": str})
    given = table.set_index("id") if index else table
    from_table, from_file = (finished(abm.Model(scenario(each))) for each in (given, survey()))
    assert_same_run(from_table, from_file)
    assert from_table.snapshots["id"].equals(from_file.snapshots["id"])


def test_a_dataframe_keeps_the_numbers_in_its_index_as_ids():
    table = pd.DataFrame({"left_right": [1, 2, 3], "green": [4, 5, 6]}).query("green > 4")
    assert start(abm.Model(scenario(table)))["id"].tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SURVEY.replace("\n", "\r\n"), "utf-8-sig"),
        (SURVEY.replace(",", ";").replace("5.5", "5,5"), "utf-8"),
        (SURVEY.replace("id,party,left_right", "Respondent,party,Left Right").replace(",", "\t"), "utf-8"),
        ("".join(f"{n or ''},{line}\n" for n, line in enumerate(SURVEY.splitlines())), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_result(survey, text, encoding):
    clean = start(abm.Model(scenario(survey())))
    assert start(abm.Model(scenario(survey(text, encoding))))[["id", *AXES]].equals(clean[["id", *AXES]])


def test_missing_answers_are_left_out_with_a_count(survey):
    path = survey(SURVEY + "ed,Left,,2\nfay,Left,don't know,2\n")
    with pytest.warns(
        abm.Caveat, match=r"left out 2 rows with no number for left_right \(the first is line 6\)"
    ):
        assert len(abm.Model(scenario(path)).users) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SURVEY + "ed,Left,99,2\n", r"left_right is 99 on line 6, and data.position_range is \[1, 7\]"),
        (SURVEY + "ann,Left,2,2\n", "line 6 has the id 'ann'"),
        (SURVEY.replace("green", "grean"), "no column 'green'"),
        ("1,2,3\n2,3,4\n", "needs a header"),
        (SURVEY.replace("id,", "pid,"), r"pid.*data\.user_id_column"),
    ],
)
def test_a_table_that_cannot_be_meant_is_refused(survey, text, message):
    with pytest.raises(abm.InputError, match=message):
        abm.Model(scenario(survey(text)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"axes": []}, "needs the names"),
        ({"axes": ["a"]}, "has 2 columns, and axes names 1"),
        ({"space.kind": "sphere"}, "needs space.kind"),
        ({}, "neutral_distance"),
        ({"users.fixed_dimensions": 3}, "number of axes"),
        ({"data.interactions": "x.csv"}, "both say"),
        ({"users.groups.a.direction": [1]}, "users.positions says where"),
        ({"data.position_range": [7, 1]}, "low, high"),
    ],
)
def test_keys_that_contradict_the_table_are_refused(settings, message):
    with pytest.raises(abm.InputError, match=message):
        abm.Model(scenario([[1, 2]], **settings))


@pytest.mark.parametrize("mode", MODES)
def test_a_run_from_positions_goes_on_from_a_checkpoint_with_churn_and_learning(survey, tmp_path, mode):
    keys = {"timing.mode": mode, "users.arrival_rate": 1, "users.attribute": "party"}
    keys |= {"creators.positions": [[2, 2], [6, 5]], "recommender.kind": "popularity"}
    model = abm.Model(scenario(survey(), **keys))
    model.run_until(2)
    model.save(tmp_path / "run")
    survey().unlink()
    assert_same_run(finished(abm.Model.load(tmp_path / "run")), finished(model))
    assert len(model.users) > 4


def test_a_study_of_tables_in_python_is_repeated_by_its_scenario_file(tmp_path):
    arms = {"far": {}, "near": {"users.positions": pd.DataFrame({"left_right": [3, 5], "green": [4, 4]})}}
    results = abm.Study(scenario(np.array([[1, 1], [7, 7]])), arms=arms).run(tmp_path / "a", workers=1)
    again = abm.Study.load(tmp_path / "a/scenario.toml").run(workers=1)
    assert again.measures().equals(results.measures())
    stored = pd.read_parquet(tmp_path / "a/agents.parquet").query("time == 0 and kind == 'user'")
    assert stored["left_right"].tolist() == [1, 7, 3, 5]


@pytest.mark.parametrize("name", ["weight", "Survey Weight", "pspwght"])
def test_users_are_drawn_by_the_weights(survey, name):
    path = survey(f"id,group,left_right,green,{name}\nann,a,1,7,3\nbo,b,7,7,1\ncy,c,4,4,0\n")
    keys = {"users.count": 4000, "data.weight_column": name if name == "pspwght" else None}
    with pytest.warns(abm.Caveat, match="'c'"):
        drawn = start(abm.Model(scenario(path, **keys)))
    assert drawn["id"].is_unique
    assert set(zip(drawn["group"], drawn["left_right"], strict=True)) == {("a", 1), ("b", 7)}
    assert (drawn["group"] == "a").mean() == pytest.approx(0.75, abs=4 * np.sqrt(0.75 * 0.25 / 4000))


@pytest.mark.parametrize("weights", [("1", ""), ("1", "-1"), ("0", "0"), ("1", "heavy")])
def test_weights_that_cannot_be_meant_are_refused_only_where_they_count(survey, weights):
    path = survey("id,left_right,green,weight\nann,1,7,{}\nbo,7,7,{}\n".format(*weights))
    assert len(abm.Model(scenario(path)).users) == 2
    with pytest.raises(abm.InputError, match="weight"):
        abm.Model(scenario(path, **{"users.count": 9}))


def test_scaling_a_moderate_by_hand_is_not_silent():
    model = abm.Model(abm.Scenario(axes=["x"], dimensions=2))
    with pytest.warns(abm.Caveat, match="flat"):
        model.user(0).taste = [0.1, 0]
