import math
import tomllib

import pytest

import abm
from abm.run.inputs import InputCache
from abm.scenarios.bundle import bundled
from abm.scenarios.running.manifest import describe_study

TWO_ARMS = """
[policy]
beta = 2
top_k = 20
[arms.baseline]
[arms."k 0.5".set]
policy.top_k = 5
[[arms.early.interventions]]
at = 30
set = { policy.top_k = 5 }
"""


@pytest.fixture
def load(tmp_path):
    def load(text, changes=None):
        (tmp_path / "s.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return abm.Study.load(tmp_path / "s.toml", changes)

    return load


def identity(study):
    return describe_study(study, InputCache())["identity"]


def test_an_empty_file_is_one_replicate_of_the_defaults(load):
    study = load("")
    assert (study.arms, study.replicates, study.scenario) == (["baseline"], 1, abm.Scenario())
    assert identity(study) == identity(abm.Study.load("default"))


def test_later_wins_file_then_set_then_sweep_then_arm(load):
    study = load(TWO_ARMS + '[sweep]\n"policy.top_k" = [7, "off"]', {"policy.beta": "3"})
    found = [(cell.arm, cell.scenario.policy.beta, cell.scenario.policy.top_k) for cell in study._cells[:4]]
    assert found == [("baseline", 3, 7), ("baseline", 3, None), ("k 0.5", 3, 5), ("k 0.5", 3, 5)]
    assert [cell.control for cell in study._cells] == [None, None, 0, 1, 0, 1]


def test_set_reaches_arms_and_the_sweep(load):
    changes = {"arms.k 0.5.set.policy.top_k": "9", "arms.early.interventions.0.at": "4", "sweep.seed": [1, 2]}
    study = load(TWO_ARMS, changes)
    assert study.scenario_of("k 0.5").policy.top_k == 9
    assert study.scenario_of("early").interventions[0].at == 4
    assert [cell.scenario.seed for cell in study._cells] == [1, 2] * 3


def test_cells_that_a_swept_time_does_not_touch_share_their_runs(load):
    study = load(TWO_ARMS + '[sweep]\n"arms.early.interventions.0.at" = [10, 20]')
    assert [cell["runs"] for cell in describe_study(study, InputCache())["cells"]] == [0, 0, 2, 2, 4, 5]


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        ("replicate = 3", {}, "Did you mean 'replicates'"),
        ("replicates = 0", {}, "from 1 to 1,000,000"),
        ("[arms.a.set]\npolicy.topk = 3", {}, "In arm 'a'.*'policy.top_k'"),
        ("[arms.a]\npolicy.top_k = 3", {}, "arms.a: policy.top_k belongs under `set`"),
        ("[arms.a]\ncontrol = 'b'", {}, "'b', is no arm"),
        ("arms = 3", {}, "arms cannot be 3"),
        ("[sweep]\npolicy.beta = [1, -1]", {}, "policy.beta = -1.*at least 0"),
        ("[sweep]\npolicy.beta = [1, 1]", {}, "twice"),
        ("[sweep]\npolicy.beta = 1", {}, "sweep.*a list"),
        ("[sweep]\npolicy.beta = [1]", {"policy.beta": 2}, "is swept"),
        (TWO_ARMS, {"arms.erly.interventions.0.at": 1}, "Did you mean 'early'"),
        ("needs = ['data.interactions']", {}, "needs data.interactions"),
        ("duration = ", {}, "not valid TOML"),
        ('data.interactions = "C:\\Users\\r.csv"', {}, "single quotes"),
        ('data.interactions = "data\\ratings.csv"', {}, "escape"),
        ("name = 'é'".encode("utf-16"), {}, "Save it with the encoding UTF-8"),
        ("users.impact = { python = 'f', fingerprint = '0' }", {}, "your own Python code"),
        (f"[sweep]\nseed = {list(range(999))}\nduration = {list(range(999))}", {}, "998,001 cells"),
        (
            "[sensitivity]\nmethod = 'sobol'\nsamples = 6\nranges = {a = [0, 1], b = [0, 1]}",
            {},
            "power of two",
        ),
    ],
)
def test_a_mistake_is_named(load, text, changes, message):
    with pytest.raises(abm.InputError, match=message):
        load(text, changes)


def test_a_file_saved_on_windows_loads(load):
    windows = ("\ufeff" + TWO_ARMS.replace("\n", "\r\n")).encode()
    assert load(windows).toml() == load(TWO_ARMS).toml()


def test_paths_are_relative_to_the_file_but_set_paths_to_the_working_directory(load, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    study = load(
        "data.interactions = 'in\\a.csv'\n[arms.x.set]\ndata.names = 'n.csv'", {"data.item_creators": "c.csv"}
    )
    data = study.scenario_of("x").data
    assert (data.interactions, data.names) == (tmp_path / "in/a.csv", tmp_path / "n.csv")
    assert data.item_creators == tmp_path / "elsewhere/c.csv"


@pytest.mark.parametrize("name", bundled())
def test_a_bundled_scenario_is_commented_and_survives_being_written_out(name, load, tmp_path):
    text = bundled()[name].read_text("utf-8")
    (tmp_path / "r.csv").write_text("user,item\n1,2\n")
    study = abm.Study.load(name, dict.fromkeys(tomllib.loads(text).get("needs", ()), tmp_path / "r.csv"))
    assert "# " in text
    assert identity(load(study.toml())) == identity(study)


def test_identity_follows_what_decides_the_numbers(load, tmp_path):
    usual = identity(load(TWO_ARMS))
    harmless = {
        "name": "x",
        "replicates": 9,
        "users.rate": 0.1,
        "arms.early.interventions.0.set.policy.top_k": "5",
    }
    assert identity(load(TWO_ARMS, harmless)) == usual
    for change in ({"seed": 1}, {"policy.beta": math.inf}, {"arms.early.interventions.0.at": 31}):
        assert identity(load(TWO_ARMS, change)) != usual
    for name, text in {"a": "1,2", "b": "1,2", "c": "1,3"}.items():
        (tmp_path / name).write_text(text)
    a, b, c = (identity(load("", {"data.interactions": tmp_path / name})) for name in "abc")
    assert a == b != c


def test_an_unattacked_arm_measures_the_targets_too():
    study = abm.Study(arms={"quiet": [], "attacked": [abm.at(5, {"attack.kind": "random"})]})
    assert all(cell.scenario.record.targets for cell in study._cells)
