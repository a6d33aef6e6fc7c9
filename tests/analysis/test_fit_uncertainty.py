"""A study's intervals include a fit's uncertainty, and its report says where its start came from."""

import numpy as np
import pandas as pd
import pytest

import abm
from abm.analysis.intervals import Doubt, intervals, means_of
from abm.analysis.search_folder import ratio_of_means
from abm.visualizations.report import caveats
from tests.visualizations.report.studies import said


@pytest.mark.parametrize("slope", [0, 1, 5])
def test_the_interval_covers_the_effect_at_the_true_rate_however_many_runs_there_are(slope):
    rng, covered, widths = np.random.default_rng(0), 0, []
    for _ in range(400):
        errors = rng.normal(size=(100, 3))
        found = means_of(slope * errors[:, :1] + rng.normal(size=(100, 1)), Doubt(errors, 1))
        covered += abs(found.mean[0] - slope * rng.normal()) < found.margin[0]
        widths.append(2 * found.margin[0])
    assert covered >= 370
    # The added variance is never below 0, so its own noise widens an interval that needs none.
    assert 0.95 < np.mean(widths) / (3.97 * np.hypot(slope, 0.1)) < (1.05 if slope else 1.4)


def test_each_columns_interval_is_its_own_with_runs_missing():
    rng = np.random.default_rng(1)
    errors = rng.normal(size=(12, 2))
    values = errors[:, :1] + rng.normal(size=(2, 12, 2))
    values[0, :9, 1] = np.nan
    index = pd.MultiIndex.from_product([[5, 3], range(12)], names=["cell", "replicate"])
    table = intervals(pd.DataFrame(values.reshape(24, 2), index), ["cell"], Doubt(errors, 1))
    alone = [means_of(column[:, None], Doubt(errors, 1)) for cell in values for column in cell.T]
    expected = [(each.mean + each.margin)[0] for each in alone]
    np.testing.assert_allclose(table["high"], expected)


def test_a_study_from_a_fit_has_wider_intervals_and_uses_the_unit(fitted):
    changes, widths = {"replicates": 30, "duration": 20, "timing.unit": "weeks"}, []
    for drawn in ({"data.drawn": "off"}, {}):
        results = abm.Study.load(fitted.folder / "scenario.toml", changes | drawn).run(workers=1)
        row = results.means().query("measure == 'polarization' and summary == 'final'").iloc[0]
        widths.append(row["high"] - row["low"])
    assert widths[1] > 1.5 * widths[0]
    assert "users from a fitted log for 20 weeks" in said(results, "setup")
    assert "the fit's uncertainty" in said(results, "certainty")
    assert results.figure().axes[0].get_xlabel() == "week"


@pytest.mark.parametrize(("recall", "warned"), [(0.074, True), (0.1, False)])
def test_a_start_that_predicts_worse_than_popularity_leads_the_warnings(recall, warned):
    results = abm.Study(abm.Scenario(duration=2), replicates=2).run(workers=1)
    for record in results._data.run_records.values():
        record["accuracy"] = {"recall@20": 0.2, "taste_recall@20": recall, "popularity_recall@20": 0.09}
    sentence = "worse than ranking by popularity does (Recall@20 of 0.074 against 0.090)"
    assert (sentence in "".join(caveats.caveats(results._findings)[:1])) == warned
    assert (sentence in results.report().read_text("utf-8").partition('id="setup"')[0]) == warned


def test_a_search_from_a_fit_judges_its_bounds_with_the_fits_error(fitted):
    pytest.importorskip("optuna")
    search = {"maximize": "like_rate", "ranges": {"policy.beta": {"choices": [4, 5]}}, "fresh_replicates": 20}
    search["constraints"] = {"recommendation_diversity": {"at_least": 0.001, "of": "control"}}
    changes = {f"search.{key}": value for key, value in search.items()} | {"duration": 20, "replicates": 1}
    results = abm.Search.load(fitted.folder / "scenario.toml", changes).run(workers=1)
    row = results.estimates().query("winner and measure == 'recommendation_diversity'").iloc[0]
    study = results.study()._data
    control, values = study.by_replicate("recommendation_diversity", "final")
    without = ratio_of_means(values, control)
    assert row["ratio_high"] - row["ratio_low"] > 1.5 * (without.high - without.low)
    for end in (row["ratio_low"], row["ratio_high"]):
        found = means_of((values - end * control)[:, None], study.doubt)
        assert abs(found.mean) == pytest.approx(found.margin)
