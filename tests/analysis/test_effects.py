import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import abm
from abm.analysis import endings, intervals, summaries, tradeoffs
from abm.analysis.sensitivity import indices
from abm.measures.period import Period
from abm.run.catalogue import STOCK_COLUMNS
from abm.scenarios.study.plan import Sensitivity
from abm.scenarios.study.sampling import unit_sample
from abm.visualizations.report.caveats import caveats
from tests.visualizations.report.studies import TOP_2, run

SMALL = abm.Scenario(
    duration=200, users={"count": 20}, creators={"count": 10}, dimensions=4, record={"every": 20}
)


@pytest.fixture(scope="module")
def results():
    arms = {
        "a": [],
        "b": [abm.at(20, {"policy.top_k": 2})],
        "c": {"set": {"users.rate": 0.2}, "control": "b"},
    }
    return abm.Study(SMALL, arms=arms, sweep={"policy.beta": [0, 1]}, replicates=6).run(workers=1)


def finals(results, arm, beta):
    rows = results.measures().query(f"arm == '{arm}' and `policy.beta` == {beta} and time == 200")
    return rows["polarization"].to_numpy()


def final_row(table):
    (row,) = table.query("measure == 'polarization' and summary == 'final'")[
        ["effect", "low", "high"]
    ].to_numpy()
    return row


@pytest.mark.parametrize(("arm", "control"), [("b", "a"), ("c", "b")])
def test_effects_are_scipys_paired_intervals(results, arm, control):
    own, other = finals(results, arm, 1), finals(results, control, 1)
    expected = [(own - other).mean(), *stats.ttest_rel(own, other).confidence_interval()]
    assert final_row(results.effects().query(f"arm == '{arm}' and `policy.beta` == 1")) == pytest.approx(
        expected
    )
    cells = [{"arm": name, "policy.beta": 1} for name in (arm, control)]
    assert final_row(results.contrast(*cells)) == pytest.approx(expected)


def test_a_difference_in_differences_pairs_all_four_cells(results):
    gaps = [finals(results, "b", beta) - finals(results, "a", beta) for beta in (1, 0)]
    pairs = [tuple({"arm": arm, "policy.beta": beta} for arm in "ba") for beta in (1, 0)]
    expected = [(gaps[0] - gaps[1]).mean(), *stats.ttest_rel(*gaps).confidence_interval()]
    assert final_row(results.difference_in_differences(*pairs)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("a", "fits 2 cells"), ("z", "No cell has arm = z"), ({"policy.bta": 1}, "'policy.beta'")],
)
def test_a_cell_must_be_named_exactly(results, cell, message):
    with pytest.raises(abm.InputError, match=message):
        results.contrast(cell, cell)


def test_a_saturated_measure_and_an_idle_intervention_are_flagged():
    arms = {
        "a": [],
        "slow": {"users.rate": 0.08},
        "idle": abm.when("polarization", {"policy.beta": 2}, above=2),
    }
    results = abm.Study(SMALL.with_settings({"duration": 1000}), arms=arms, focus=["polarization"]).run(
        workers=1
    )
    said = " ".join(caveats(results._findings))
    assert results.effects()["low"].isna().all()
    for part in (
        "polarization at its ceiling of 1",
        "In idle, intervention 0 fired in 0 of 1",
        "In “idle”, every measure is exactly the control's",
    ):
        assert part in said


def test_the_mean_over_time_joins_levels_by_lines_and_holds_rates_over_their_window():
    columns = {"time": [0, 1, 4], "polarization": [0.0, 2, 4], "like_rate": [np.nan, 1, 0]}
    records = pd.DataFrame({"cell": 0, "replicate": 0} | columns)
    unplayed = pd.Series(0.0, pd.MultiIndex.from_tuples([(0, 0)], names=summaries.RUN))
    whole, late = (summaries.summarize(records, STOCK_COLUMNS, Period(n), unplayed, {}) for n in (0, 2.5))
    assert whole.to_numpy().tolist() == [[4, (1 + 3 * 3) / 4, 0, 1 / 4]]
    assert late.to_numpy().tolist() == [[4, 3.5, 0, 0]]


@pytest.mark.parametrize(
    ("times", "share", "median"), [([10, 30, None], 2 / 3, 30), ([10, None], 0.5, np.nan)]
)
def test_runs_that_never_polarize_count_in_the_median(times, share, median):
    runs = pd.DataFrame(
        {"cell": 0, "replicate": range(len(times)), "state": "neither", "time_to_polarization": times}
    )
    outcome = endings.outcomes(runs.set_index(["cell", "replicate"])).loc[0]
    assert (outcome["polarized"], outcome["median_time"]) == pytest.approx((share, median), nan_ok=True)


def test_intervals_cover_a_known_effect_95_times_in_100():
    """Two frozen opposite camps: going from β = 0 to 1 raises the like rate by tanh(1)·tanh(4)/2."""
    frozen = {"users.rate": 0, "creators.rate": 0, "dimensions": 1, "record": {"every": 5, "snapshots": 0}}
    studies, size, rates = 400, 5, []
    for beta in (0, 1):
        model = abm.Model(SMALL.with_settings(frozen | {"policy.beta": beta, "duration": 5 * studies * size}))
        model.tastes, model.styles = np.resize([1, -1], (20, 1)), np.resize([1, -1], (10, 1))
        rates += model.run()["like_rate"][1:].tolist()  # nothing moves, so the windows are independent
    index = pd.MultiIndex.from_product([range(2 * studies), range(size)], names=["cell", "replicate"])
    paired = intervals.differences(
        pd.DataFrame({"like_rate": rates}, index), {n + studies: n for n in range(studies)}
    )
    table = intervals.intervals(paired, ["cell"])
    covered = ((table["low"] <= (known := np.tanh(1) * np.tanh(4) / 2)) & (table["high"] >= known)).sum()
    assert stats.binomtest(int(covered), studies, 0.95).pvalue > 0.01


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=8))
def test_the_frontier_is_the_unbeaten_cells(cells):
    table = tradeoffs.frontier(pd.DataFrame(cells, columns=["polarization", *tradeoffs.GAINS], dtype=float))
    beaten = [any(q <= p and s >= r and (q, s) != (p, r) for q, s, _ in cells) for p, r, _ in cells]
    assert (~table["relevance_frontier"]).tolist() == beaten


def test_a_gain_in_the_last_digits_buys_no_place_on_the_frontier():
    means = pd.DataFrame([[0.3, 1 - 1e-7, 0], [0.9, 1, 1e-9]], columns=["polarization", *tradeoffs.GAINS])
    assert tradeoffs.frontier(means)["frontier"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("method", "index", "expected"), [("morris", "mu_star", [3, 1, 0]), ("sobol", "ST", [0.9, 0.1, 0])]
)
def test_indices_of_a_linear_outcome_are_known(method, index, expected):
    sample = unit_sample(Sensitivity(method=method, samples=256, ranges=dict.fromkeys("abc", (0, 1))), 0)
    table = indices(method, list("abc"), sample, sample @ [3, -1, 0])
    assert table[table["index"] == index]["value"].tolist() == pytest.approx(expected, abs=0.02)


def test_a_sensitivity_study_finds_the_key_that_cannot_matter(tmp_path):
    ranges = {"policy.top_k": [1, 10], "users.like_sharpness": [0, 8]}
    study = abm.Study(SMALL.with_settings({"duration": 20}), sensitivity={"samples": 4, "ranges": ranges})
    table = study.run(tmp_path, workers=1).sensitivity().query("index == 'mu_star'").set_index("key")["value"]
    assert table["policy.top_k"] > table["users.like_sharpness"] == 0
    assert "rank by Morris" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "figures/sensitivity.png").exists()


def test_no_interval_of_a_level_leaves_its_range():
    results = run(arms=TOP_2, replicates=2)
    means, labels = results.means().dropna(), results._data.columns
    low, high = np.array([labels.range(name) for name in means["measure"]]).T
    assert (means["low"] >= low).all() and (means["high"] <= high).all()
    assert ((means["low"] == low) & (means["mean"] > low)).any()
    band = results.figure("measures", "camp_balance").axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert 0 <= band.min() < band.max() <= 1
