import pandas as pd
import pytest
from typer.testing import CliRunner

import abm
from abm.analysis import tidy
from abm.cli import app

NAMES = ["measure", "group", "axis", "tag", "contrast"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tidy")
    (folder / "tags.csv").write_text("id,tags\n0,a|b [1]\n1,a\n")
    keys = {"users.groups": {"x": {}, "=y": {}}, "creators.count": 2, "creators.tags": folder / "tags.csv"}
    study = abm.Study(
        abm.Scenario(duration=2, axes=["lr"], **keys), sweep={"policy.beta": [1, 2]}, replicates=2
    )
    return study.run(folder / "out", workers=1)


def test_every_value_has_one_row_and_its_name_is_taken_apart(results):
    long, wide = results.tidy(), results.measures()
    assert list(long.columns) == ["arm", "policy.beta", "replicate", "time", *NAMES, "value"]
    assert len(long) == wide.iloc[:, 4:].size
    assert not long.duplicated(long.columns[:-1]).any()
    assert not long["measure"].str.contains(r"\[").any()
    assert set(long["group"].dropna()) == {"x", "=y"}
    for column, names in {
        "polarization": ["polarization", "", "", "", ""],
        "like_rate[=y - x]": ["like_rate_contrast", "", "", "", "=y - x"],
        "user_mean[lr][x]": ["user_mean", "x", "lr", "", ""],
        "tag_exposure[b [1]]": ["tag_exposure", "", "", "b [1]", ""],
    }.items():
        rows = long[(long[NAMES].fillna("") == names).all(axis=1)]
        assert rows["value"].tolist() == pytest.approx(wide[column].tolist(), nan_ok=True)


@pytest.mark.parametrize("name", ["long.csv", "long.parquet"])
def test_the_exported_file_holds_the_table_however_it_is_cut(results, tmp_path, monkeypatch, name):
    whole = results.tidy()
    monkeypatch.setattr(tidy, "_ROWS_IN_A_PART", 500)
    assert CliRunner().invoke(app, ["export", str(results.folder), str(tmp_path / name)]).exit_code == 0
    if name.endswith("csv"):
        stored = pd.read_csv(tmp_path / name, dtype=dict.fromkeys(NAMES, "string"))
        for column in ("group", "contrast"):
            whole[column] = whole[column].str.replace("=y", "'=y")
    else:
        stored = pd.read_parquet(tmp_path / name)
    pd.testing.assert_frame_equal(stored, whole, check_dtype=False)


@pytest.mark.parametrize(
    ("name", "message"), [("long.dta", "csv or .parquet"), ("measures.csv", "own tables")]
)
def test_an_unknown_format_and_the_studys_own_files_are_refused(results, name, message):
    outcome = CliRunner().invoke(app, ["export", str(results.folder), str(results.folder / name)])
    assert message in str(outcome.exception)
