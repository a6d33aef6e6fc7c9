"""Surveys as their tools export them."""

import pandas as pd
import pytest

from abm.data.position_tables import read_positions
from abm.data.tables import typed_files
from abm.errors import InputError
from abm.settings.data_keys import DataSettings

SURVEY = pd.DataFrame({"id": range(11, 18), "group": [1, 2] * 3 + [3], "view": range(1, 8)})
CLEAN = {str(10 + answer): answer for answer in range(1, 8)}
LABELS = {"view": {1: "Far left", 7: "Far right", 99: "Unsure"}, "group": {1: "Red", 2: "Blue"}}


def positions(path, **settings):
    return read_positions(path, "users.positions", ["view"], DataSettings(position_range=[1, 7], **settings))


def answers(path, **settings):
    read = positions(path, **settings)
    return dict(zip(read.ids, read.values[:, 0].tolist(), strict=True))


def with_ends(low, high):
    return SURVEY.assign(view=[low, *range(2, 7), high]).to_csv(index=False)


@pytest.mark.parametrize("form", ["{0} - {1}", "{0}. {1}", "({0}) {1}", "{1} ({0})", "{0}={1}", "{1}\n{0}"])
def test_labelled_end_points_keep_the_extremists(saved, form):
    assert answers(saved(with_ends(form.format(1, "Far left"), form.format(7, "Far right")))) == CLEAN


def test_words_alone_need_their_numbers(saved):
    path = saved(with_ends("Far left", "Far right"))
    with pytest.raises(InputError, match=r"'Far left', 'Far right'.*data\.answer_labels"):
        answers(path)
    assert answers(path, answer_labels="1 = far left, 7 = Far right") == CLEAN


@pytest.mark.parametrize("code", ["-8", "88.0", "99. Not asked", "Unsure"])
def test_codes_for_no_answer(saved, code):
    path = saved(SURVEY.to_csv(index=False) + f"18,1,{code}\n")
    with pytest.raises(InputError, match=r"data\.missing_answers"):
        answers(path)
    assert answers(path, missing_answers=[-8, 88, 99, "unsure"]) == CLEAN


def test_a_key_chooses_the_ids(saved):
    path = saved(SURVEY.rename(columns={"id": "idno"}).to_csv(index=False))
    assert answers(path, user_id_column="idno") == CLEAN
    assert list(answers(path, user_id_column="-")) == list("0123456")


def test_a_qualtrics_export(saved):
    top = 'StartDate,ResponseId,view\nStart Date,Response ID,"Left,\nor right?"\n'
    top += ",".join(['"{""ImportId"":""QID1"",""timeZone"":""UTC""}"'] * 3) + "\n"
    rows = "".join(f"2024-01-01 10:00:00,{id},{answer}\n" for id, answer in CLEAN.items())
    assert answers(saved(top + rows)) == CLEAN


@pytest.mark.parametrize("kind", [114, 118, "sav"])
def test_stata_and_spss_give_codes_for_answers_and_labels_for_groups(tmp_path, kind):
    survey = pd.concat([SURVEY, pd.DataFrame({"id": [18, 19], "group": 1, "view": [99, None]})])
    survey = survey.astype(float)
    if kind == "sav":
        pyreadstat = pytest.importorskip("pyreadstat")
        pyreadstat.write_sav(survey, path := tmp_path / "survey.sav", variable_value_labels=LABELS)
    else:
        survey.to_stata(path := tmp_path / "survey.dta", write_index=False, value_labels=LABELS, version=kind)
    assert answers(path, missing_answers=99) == CLEAN
    assert list(positions(path, missing_answers=99).groups.values()) == ["Red", "Blue"] * 3 + ["3"]
    whole = path.read_bytes()
    for cut in (0, 30, len(whole) // 2):
        path.write_bytes(whole[:cut])
        with pytest.raises(InputError):
            answers(path)


def test_spss_names_its_extra(saved, monkeypatch):
    monkeypatch.setattr(typed_files, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"\[spss\]"):
        answers(saved("$FL2", "survey.sav"))


@pytest.mark.parametrize("ends", [("No", "Yes"), ("Dislike", "Like")])
def test_words_for_feedback_have_no_place_of_their_own_on_a_scale(saved, ends):
    path = saved(with_ends(*ends))
    with pytest.raises(InputError, match=r"data\.answer_labels"):
        answers(path)
    assert answers(path, answer_labels=[f"1 = {ends[0]}", f"7 = {ends[1]}"]) == CLEAN


def test_a_number_within_a_phrase_is_not_taken_for_its_code(saved):
    with pytest.raises(InputError, match="answer_labels"):
        answers(saved(with_ends("Less than 2", "More than 6")))
