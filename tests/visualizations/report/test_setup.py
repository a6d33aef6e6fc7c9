"""What the report says was simulated, and what it must not give away."""

import re

import pytest

import abm
from abm.cli import app
from abm.visualizations.report.setup import arm_descriptions
from abm.visualizations.words.paths import without_folders
from tests.visualizations.report.studies import SMALL, TOP_2, run, said


@pytest.fixture
def survey(tmp_path):
    path = tmp_path / "my private folder" / "survey.csv"
    path.parent.mkdir()
    path.write_text("id,x\n" + "".join(f"p{n},{n / 7 - 0.5}\n" for n in range(7)), "utf-8")
    return path


@pytest.mark.parametrize(("count", "expected"), [(None, "7"), (30, "30")])
def test_the_number_of_people_is_that_of_the_data(survey, count, expected):
    keys = {"axes": ["x"], "users.positions": survey, "users.count": count}
    results = run(keys | {"duration": 2, "record.snapshots": 0}, replicates=1)
    assert re.findall(r"(\d+) (users|creators)", said(results, "setup")) == [
        ("12", "creators"),
        (expected, "users"),
    ]


def test_a_shared_report_names_its_files_but_not_their_folders(survey, tmp_path):
    other = survey.parent / "second" / "survey.csv"
    other.parent.mkdir()
    other.write_text(survey.read_text("utf-8") + "p9,0\n", "utf-8")
    scenario = SMALL.with_settings({"axes": ["x"], "duration": 2})
    results = abm.Study(scenario, sweep={"users.positions": [survey, other]}).run(tmp_path / "out", workers=1)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "second/survey.csv" in page and tmp_path.name not in page
    assert not any(tmp_path.name in text.get_text() for text in results.figure().legends[0].texts)


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("No such file: '/home/ann/w.npy'", "No such file: 'w.npy'"),
        ("C:\\Users\\Ann Lee\\w.npy is gone", "w.npy is gone"),
        ("1/n, </i></b> and https://a.org/b/c", "1/n, </i></b> and https://a.org/b/c"),
    ],
)
def test_an_unknown_path_is_cut_too_and_other_text_is_not(text, shared):
    assert without_folders(text) == shared


def test_no_escape_code_reaches_the_terminal(tmp_path, capsys):
    code = "\\u001b]0;x\\u0007\\u009b2J\\r"
    text = f'name = "a{code}"\nduration = 2\nreplicates = 2\n[arms."b{code}"]\n[arms."c{code}".set]\n'
    (tmp_path / "s.toml").write_text(text + "policy.beta = 0\ncreators.boost = 1\n", "utf-8")
    app(
        ["run", str(tmp_path / "s.toml"), "--out", str(tmp_path / "out"), "--workers", "1"],
        standalone_mode=False,
    )
    printed = capsys.readouterr()
    with pytest.raises(abm.InputError) as refusal:
        abm.Results(tmp_path / "out").agents("none")
    for shown in (printed.out, printed.err, str(refusal.value)):
        assert "\\x1b]0;x" in shown and not {"\x1b", "\x07", "\x9b", "\r"} & set(shown)


def test_an_arm_is_told_by_how_it_differs_and_an_attack_with_its_start():
    results = run(arms=TOP_2, replicates=1)
    assert re.findall(r"\d+", arm_descriptions(results._data)[1][1]) == ["10", "2"]
    settings = {"duration": 20, "recommender.kind": "popularity", "attack.start": 7}
    results = run(settings, arms={"safe": [], "attacked": {"attack.kind": "random"}}, replicates=2)
    assert "from round 7, fake accounts" in arm_descriptions(results._data)[1][1]
