import pandas as pd
import pytest

import abm
from tests.abm.cli.test_commands import command  # noqa: F401

pytest.importorskip("optuna")

AWKWARD = """
name = "<script>alert(1)</script> $x_$"
duration = 10
users = { count = 12, groups = { "<script>$x_$" = { share = 0.5 }, b = { share = 0.5 } } }
creators.count = 7
[arms."=1+1"]
[theories."=cmd [bold]"]
users.noise = 0.1
[search]
maximize = "like_rate[<script>$x_$]"
fresh_replicates = 2
[search.ranges]
policy.beta = { log = [0.5, 12] }
policy.top_k = ["off", 2]
[search.constraints]
feed_entropy = { at_least = 0.01, of = "control" }
"""


def test_a_search_with_awkward_names_goes_from_file_to_report(command, tmp_path):  # noqa: F811
    (tmp_path / "s.toml").write_text(AWKWARD)
    status, said = command("search", "s.toml", "--set", "search.trials=3", "--workers", "1")
    assert (status, said.splitlines()[-1]) == (0, "Report: results/s/report.html")
    out = tmp_path / "results/s"
    page, trials = (out / "report.html").read_text("utf-8"), pd.read_csv(out / "trials.csv")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "=cmd [bold]" in said
    assert trials["theory"].tolist() == ["'=cmd [bold]"] * 3
    assert (out / page.partition('<a href="')[2].partition('"')[0]).is_file()

    winner = pd.read_csv(out / "estimates.csv").query("winner").iloc[0]
    figure = "{mean:.3f} ({low:.3f} to {high:.3f})".format(**winner)
    assert figure in page
    assert figure in " ".join(said.split())
    best = abm.Study.load(out / "best.toml").scenario_of("best")
    assert best.policy.beta == winner["policy.beta"]
    (axes,) = abm.SearchResults(out).figure().axes
    assert [winner["mean"]] == pytest.approx(axes.containers[-1].lines[0].get_ydata().tolist())


def test_the_bundled_search_says_which_command_runs_it(command):  # noqa: F811
    assert "abm search least-division.toml" in command("new", "least-division")[1]
    status, said = command("search", "least-division.toml", "--set", "search.ranges.policy.beta=[3, 1]")
    assert status == 2
    assert "the range of policy.beta" in said
