"""Plug-ins: their names, their options, their files, and the contract tests."""

import importlib.util
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import abm
from abm.cli import app
from abm.settings.plugin_keys import REGISTERED
from tests.abm.recommenders.test_scoring import Votes

EXAMPLES = Path(__file__).parents[3] / "examples" / "plugins"
PLUGIN = """
import numpy as np
from pydantic import Field
import abm

class Options(abm.Settings):
    creator: int = Field(0, ge=0, le=9)

@abm.register("favourite")
class Favourite(abm.Recommender):
    options: Options

    def fit(self, feedback, seed):
        self.count = feedback.creator_count

    def scores(self, users):
        return np.tile(np.arange(self.count) == self.options.creator, (len(users), 1))

@abm.register("top")
class Top(abm.Component):
    name = "top"
    measures = {"most_shown": abm.Measure("Most shown", "The row of the most shown creator")}

    def measure(self, window):
        return {"most_shown": self.creators.exposure.argmax()}

@abm.register("unchanged")
def unchanged(candidates):
    return candidates.scores
"""
STUDY = """
duration = 3
components = ["top"]
recommender.kind = "favourite"
policy = { top_k = 1, rerankers = ["unchanged"] }
sweep = { "recommender.favourite.creator" = [2, 7] }
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my_models.py").write_text(PLUGIN)
    Path("study.toml").write_text(STUDY)


def most_shown(folder):
    return abm.Results(folder).measures().query("time == 3")["most_shown"].tolist()


def test_options_are_swept_and_recorded_on_workers(files):
    command = ["run", "study.toml", "--plugin", "my_models.py", "--workers", "2", "--out", "out"]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    assert most_shown("out") == [2, 7]
    assert tomllib.loads(Path("out/scenario.toml").read_text())["recommender"]["favourite"] == {"creator": 0}
    for known in REGISTERED.values():
        known.clear()
    assert "favourite" in Path(abm.Results("out").report()).read_text("utf-8")  # needs no plug-in


def test_a_cluster_needs_no_copy_of_the_file(files):
    distributed = pytest.importorskip("distributed")
    abm.load_plugin("my_models.py")
    Path("my_models.py").unlink()
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster:
        abm.Study.load("study.toml").run("out", scheduler=cluster.scheduler_address)
    assert most_shown("out") == [2, 7]


def test_an_edited_plugin_is_not_served_old_runs(files):
    abm.load_plugin("my_models.py")
    abm.Study.load("study.toml").run("out", workers=1)
    Path("my_models.py").write_text(PLUGIN.replace("== self.options.creator", "== self.options.creator + 1"))
    abm.load_plugin("my_models.py")
    with pytest.raises(abm.InputError, match="gives other numbers"):
        abm.Study.load("study.toml").run("out", workers=1)


def test_options_change_during_a_run_and_a_checkpoint_needs_only_the_name(files):
    abm.load_plugin("my_models.py")
    change = abm.at(2, {"recommender.favourite.creator": 4}, who=[0])
    model = abm.Model(
        abm.Scenario(
            duration=5, recommender={"kind": "favourite"}, policy={"top_k": 1}, interventions=[change]
        )
    )
    model.run_until(3)
    model.save("checkpoint")
    (model := abm.Model.load("checkpoint")).run()
    assert [model.creator(row).exposure for row in (0, 4)] == [497, 3]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        (
            "recommender.favourite.creator",
            10,
            "recommender.favourite.creator cannot be 10: it must be a whole number from 0 to 9",
        ),
        ("recommender.favourite.creater", 1, "Did you mean 'recommender.favourite.creator'"),
        ("recommender.favorite.creator", 1, "Did you mean 'recommender.favourite.creator'"),
        ("recommender.kind", "favorite", "no recommender named 'favorite'. Did you mean 'favourite'"),
        ("defence.kind", "favourite", "no defence named 'favourite'"),
    ],
)
def test_a_wrong_option_or_name_is_explained(files, key, value, message):
    abm.load_plugin("my_models.py")
    with pytest.raises(abm.InputError, match=message):
        abm.Scenario().with_settings({key: value})


@pytest.mark.parametrize("name", ["my_models", "my_models.py", "my_models:Favourite"])
@pytest.mark.parametrize(
    "key", ["recommender.kind", "attack.kind", "defence.kind", "policy.rerankers", "components"]
)
def test_a_scenario_file_never_imports_what_it_names(files, monkeypatch, key, name):
    monkeypatch.syspath_prepend(".")
    Path("study.toml").write_text(f"{key} = {[name] if key.endswith('s') else name!r}")
    with pytest.raises(abm.InputError, match="--plugin FILE"):
        abm.Study.load("study.toml")
    assert "my_models" not in sys.modules
    assert not any(REGISTERED.values())


def test_an_installed_package_registers_through_its_entry_point(files):
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text(
        "[dualdrift.plugins]\nmine = my_models\nbroken = absent\n"
    )
    code = "import abm; print(abm.Study.load('study.toml').scenario.recommender.favourite)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "creator=0\n"
    assert "The installed plug-in absent is left out" in done.stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "registers nothing"),
        ("\n1 / 0", "failed on line 2: ZeroDivisionError"),
        (PLUGIN.replace('"favourite"', '"bpr"'), "already uses the name 'bpr'"),
        (PLUGIN.replace('"favourite"', '"width"'), "already uses the name 'width'"),
        (PLUGIN.replace("(abm.Recommender)", ""), "must derive from abm.Recommender"),
        (PLUGIN.replace("Field(0, ", "Field("), "'creator' needs a default"),
        (PLUGIN + "abm.register('unchanged')(lambda each: 0)", "are both named 'unchanged'"),
    ],
    ids=range(7),
)
def test_a_faulty_file_is_explained(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(abm.InputError, match=message):
        abm.load_plugin(tmp_path / "mine.py")


def test_the_contract_tests_catch_unseeded_draws_and_state_that_cannot_be_stored():
    class Unseeded(Votes):
        def scores(self, users):
            return np.random.default_rng().random(self.votes[users].shape)

    class Unstorable(Votes):
        def fit(self, feedback, seed):
            super().fit(feedback, seed)
            self.link = abs

    with pytest.raises(abm.InputError, match=r"A run repeats: FAILED\. The numbers differ"):
        abm.check_plugin(Unseeded)
    with pytest.raises(abm.InputError, match=r"(?s)fails 2 of 9 checks.*Cannot store recommender.state.link"):
        abm.check_plugin(Unstorable)


@pytest.mark.torch
@pytest.mark.parametrize(
    ("file", "needs"), [("my_models", "torch"), ("implicit_als", "implicit"), ("lenskit_knn", "lenskit")]
)
def test_the_examples_keep_the_contract_and_learn(file, needs):
    if not importlib.util.find_spec(needs):
        pytest.skip(f"{needs} is not installed")
    done = CliRunner().invoke(app, ["plugins", "--plugin", str(EXAMPLES / f"{file}.py"), "--check"])
    assert done.exit_code == 0, done.stdout
    for name in REGISTERED["recommender"]:
        model = abm.Model(abm.Scenario(recommender={"kind": name}))
        assert model.measures()["agreement"] > 0.3
