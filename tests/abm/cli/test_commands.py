import os
import subprocess
import sys
from importlib.metadata import version

import networkx as nx
import pandas as pd
import pytest
from PIL import Image

import abm
from abm.cli import main
from abm.scenarios.bundle import bundled
from abm.visualizations.words.prose import format_effect

AWKWARD = """
name = "<script>alert(1)</script> $x_$"
duration = 20
replicates = 2
users.count = 20
record = { graphs = 10 }
[arms."=1+1"]
[[arms."../x <script>$x_$".interventions]]
at = 5
until = 15
set = { policy.top_k = 2 }
[sweep]
policy.threshold = ["off", -0.5]
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["abm", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


def test_a_study_with_awkward_names_goes_from_file_to_report(command, tmp_path):
    (tmp_path / "s.toml").write_text(AWKWARD)
    status, said = command("run", "s.toml", "--out", "deep/out", "--workers", "1")
    out = tmp_path / "deep/out"
    assert (status, said.splitlines()[-1]) == (0, "Report: deep/out/report.html")
    assert [path.name for path in out.parent.iterdir()] == ["out"]

    measures, page = pd.read_csv(out / "measures.csv"), (out / "report.html").read_text("utf-8")
    assert list(measures.columns[:5]) == ["arm", "policy.threshold", "replicate", "time", "creator_diversity"]
    assert measures["arm"][0] == "'=1+1"
    assert list(pd.read_csv(out / "effects.csv").columns[2:7]) == [
        "measure",
        "summary",
        "effect",
        "low",
        "high",
    ]
    assert pd.read_csv(out / "events.csv")["time"].tolist() == [5, 15] * 4
    assert len(pd.read_parquet(out / "agents.parquet")) == 8 * 3 * 70
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert {path.stem for path in (out / "figures").iterdir()} >= {"sweep", "measures", "graph", "networks"}
    for name in ("measures", "effects", "curves", "sweep", "frontier", "outcomes", "context", "sphere"):
        assert abm.Results(out).figure(name).axes
    assert abm.Study.load(out / "scenario.toml").run(workers=1).measures().equals(abm.Results(out).measures())

    assert (
        command(
            "graph", "deep/out", "g.graphml", "--at", "policy.threshold=-0.5", "--start", "0", "--end", "20"
        )[0]
        == 0
    )
    assert nx.read_graphml(tmp_path / "g.graphml").size("weight") == 20 * 20
    assert len(abm.Results(out).networks()) == 4 * 2


def test_report_writes_other_formats_and_a_gif_for_the_smallest_study(command, tmp_path):
    tiny = ("--set", "duration=2", "--set", "users.count=1", "--set", "creators.count=1")
    assert "--set replicates=" in command("run", "default", *tiny)[1]
    assert command("report", "results/default", "--format", "svg", "--format", "pdf", "--gif")[0] == 0
    figures = tmp_path / "results/default/figures"
    assert {path.suffix for path in figures.glob("measures.*")} == {".png", ".svg", ".pdf"}
    assert Image.open(figures / "sphere.gif").n_frames == 3
    assert (
        "results/default-2/report.html\nresults/default holds a different study"
        in command("run", "default", "--set", "duration=0")[1]
    )


def test_with_theories_the_terminal_leads_with_the_verdict(command, tmp_path):
    changes = ("theories=all", "duration=3", "replicates=2", "arms.top-5.interventions.0.at=0")
    status, said = command(
        "run",
        "demo",
        "--workers",
        "1",
        "--set=recommender.kind=oracle",
        *(f"--set={each}" for each in changes),
    )
    assert status == 0 and " of 7 theories" in said.splitlines()[3]
    assert command("graph", "results/demo", "g.gexf")[0] == 2
    assert command("graph", "results/demo", "g.gexf", "--at", "theory=anchored")[0] == 0
    assert command("export", "results/demo", "long.parquet")[0] == 0
    assert pd.read_parquet(tmp_path / "long.parquet")["theory"].nunique() == 7


def test_list_and_new(command, tmp_path):
    assert [line.split()[0] for line in command("list")[1].splitlines()] == list(bundled())
    assert command("new", "rescue")[0] == 0
    assert (tmp_path / "rescue.toml").read_bytes() == bundled()["rescue"].read_bytes()
    assert command("new", "rescue")[0] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run rescu", "Did you mean 'rescue'?"),
        ("run default --set policy.topk=3", "Did you mean 'policy.top_k'?"),
        ("run default --set users.rate=2", "from 0 to 1"),
        ("run default --set theories=persuation", "Did you mean 'persuasion'?"),
        ("run movielens", "needs data.interactions"),
        ("run movielens --set data.interactions=none.csv", "none.csv: No such file"),
        ("run default --set users.count=100000000 --set dimensions=1000", "GB"),
        ("report .", "not a result folder"),
        ("new mine", "abm new default mine.toml"),
    ],
)
def test_a_mistake_exits_with_2_and_writes_nothing(command, tmp_path, arguments, message):
    status, said = command(*arguments.split())
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert message in said


def test_reproduce_judges_every_claim(command, tmp_path):
    status, said = command("reproduce", "--replicates", "2", "--workers", "1", "--out", "r")
    verdicts = pd.read_csv(tmp_path / "r/verdicts.csv")
    assert status == 0
    assert said.count("\n  met    ") + said.count("\n  FAILS  ") == len(verdicts) > 20
    assert len(list((tmp_path / "r").glob("*.png"))) == 19
    table = pd.read_csv(tmp_path / "r/theories.csv").query("measure == 'polarization'")
    effects = abm.Results(tmp_path / "r/lin-theories").effects()
    effects = effects.query("measure == 'polarization' and summary == 'final'")
    assert len(table) == 5 * 7
    assert sorted(table["effect"]) == pytest.approx(sorted(effects["effect"]))
    held = table[table["as_claimed"]]
    assert len(held) and ((held["high"] < 0) == held["claim"].str.contains("reduces")).all()
    assert all(format_effect(row) in said for _, row in table.iterrows())
    assert command("reproduce", "--out", ".")[0] == 2


def test_help_imports_nothing_heavy():
    script = "import sys, abm.cli; print(*sorted({'numpy', 'pydantic', 'torch', 'mesa'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_output_sent_to_a_file_is_utf_8_whatever_the_code_page(tmp_path):
    line = [sys.executable, "-c", "import abm.cli; abm.cli.main()", "run", "default"]
    line += ["--set", "name=β − 1", "--set", "duration=0"]
    said = subprocess.check_output(line, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "β − 1" in said.decode()


def test_the_version_is_the_packages(command):
    assert command("--version") == (0, f"DualDrift {version('dualdrift')}\n")
