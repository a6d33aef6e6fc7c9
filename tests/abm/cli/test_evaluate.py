import hashlib
import json

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from abm.cli.evaluate import evaluate
from abm.errors import InputError
from abm.evaluation import experiment
from abm.recommenders.stock.popularity import Popularity


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"u{user},i{(user * 7 + step**2) % 90}" for user in range(30) for step in range(10)]
    (tmp_path / "log.csv").write_text("\n".join(["user,item", *rows]))
    app = typer.Typer()
    app.command()(evaluate)
    start = ["log.csv", "--recommender", "popularity"]
    return lambda *more: CliRunner().invoke(app, [*start, *more], catch_exceptions=False).stdout


def test_the_file_the_printed_table_and_python_agree(run, tmp_path):
    printed = run("--attack", "random", "--seeds", "2", "--set", "attack.budget=0.2", "--out", "result")
    table = pd.read_csv("result/evaluation.csv")
    expected = experiment.evaluate(
        "log.csv", recommenders=["popularity"], attacks=["random"], seeds=2, settings={"attack.budget": 0.2}
    )
    pd.testing.assert_frame_equal(table, expected)
    assert f"{table['t_ndcg@50'][table['attack'] == 'random'].mean():.5f}" in printed
    manifest = json.loads((tmp_path / "result/evaluation.json").read_text())
    assert (manifest["format"], manifest["part"], manifest["attack"]["budget"]) == (1, "test", 0.2)
    assert (
        manifest["inputs"]["train"]["sha256"]
        == hashlib.sha256((tmp_path / "log.csv").read_bytes()).hexdigest()
    )
    assert all(target.startswith("i") for target in manifest["targets"]["1"])


def test_nothing_is_overwritten(run, tmp_path):
    (tmp_path / "evaluation.csv").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        run("--out", ".")
    with pytest.raises(InputError, match="Cannot write"):
        run("--out", "evaluation.csv")
    assert (tmp_path / "evaluation.csv").read_text() == "mine"
    assert "evaluation-1" in run()
    assert "evaluation-2" in (printed := run("--validation"))
    assert "On the validation part" in printed


def test_a_file_s_name_stays_text(run, tmp_path):
    (tmp_path / "=[red]1.json").write_text('{"target_items": ["i1"], "fake_users": {"a": ["i1"]}}')
    assert "=[red]1.json" in run("--attack", "=[red]1.json", "--out", "result")
    assert pd.read_csv("result/evaluation.csv")["attack"].tolist() == ["none", "'=[red]1.json"]


def test_a_late_failure_keeps_the_finished_rows(run, monkeypatch):
    fit = Popularity.fit

    def fail_later(self, feedback, seed):
        if seed == 2:
            raise InputError("collapsed")
        fit(self, feedback, seed)

    monkeypatch.setattr(Popularity, "fit", fail_later)
    with pytest.raises(InputError, match="collapsed"):
        run("--seeds", "3", "--out", "result")
    assert pd.read_csv("result/evaluation.csv")["seed"].tolist() == [0, 1]
