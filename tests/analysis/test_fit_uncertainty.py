"""A study's intervals include a fit's uncertainty, and its report says where its start came from."""

import numpy as np
import pandas as pd
import pytest

import abm
from abm.analysis import caveats
from abm.analysis.changes import Change
from abm.analysis.effects import intervals
from abm.visualizations.summary import summarize_study


@pytest.mark.parametrize("slope", [0, 1, 5])
def test_the_interval_covers_the_effect_at_the_true_rate_however_many_runs_there_are(slope):
    rng, covered, widths = np.random.default_rng(0), 0, []
    for _ in range(400):
        errors = rng.normal(size=(100, 3))
        change = Change.between(np.zeros(100), slope * errors[:, 0] + rng.normal(size=100), errors=errors)
        covered += change.low < slope * rng.normal() < change.high
        widths.append(change.high - change.low)
    assert covered >= 370
    # The added variance is never below 0, so its own noise widens an interval that needs none.
    assert 0.95 < np.mean(widths) / (3.97 * np.hypot(slope, 0.1)) < (1.05 if slope else 1.4)


def test_tables_and_sentences_have_the_same_intervals_with_runs_missing():
    rng = np.random.default_rng(1)
    errors = rng.normal(size=(12, 2))
    values = errors[:, :1] + rng.normal(size=(2, 12, 2))
    values[0, :9, 1] = np.nan
    index = pd.MultiIndex.from_product([[5, 3], range(12)], names=["cell", "replicate"])
    table = intervals(pd.DataFrame(values.reshape(24, 2), index), ["cell"], errors)
    expected = [
        Change.between(np.zeros(12), column, errors=errors).high for cell in values for column in cell.T
    ]
    np.testing.assert_allclose(table["high"], expected)


def test_a_study_from_a_fit_has_wider_intervals_and_uses_the_unit(fitted):
    changes, widths = {"replicates": 30, "duration": 20, "timing.unit": "weeks"}, []
    for drawn in ({"data.drawn": "off"}, {}):
        results = abm.Study.load(fitted.folder / "scenario.toml", changes | drawn).run(workers=1)
        row = results.means().query("measure == 'polarization' and summary == 'final'").iloc[0]
        widths.append(row["high"] - row["low"])
    assert widths[1] > 1.5 * widths[0]
    summary = summarize_study(results)
    assert "of a fitted log to its users for 20 weeks" in summary.setup
    assert "the fit's uncertainty" in " ".join(summary.certainty)
    assert results.figure().axes[0].get_xlabel() == "week"


@pytest.mark.parametrize(("recall", "warned"), [(0.074, True), (0.1, False)])
def test_a_start_that_predicts_worse_than_popularity_leads_the_warnings(recall, warned):
    results = abm.Study(abm.Scenario(duration=2), replicates=2).run(workers=1)
    for record in results._data.run_records.values():
        record["accuracy"] = {"recall@20": 0.2, "taste_recall@20": recall, "popularity_recall@20": 0.09}
    sentence = "worse than ranking by popularity does (Recall@20 of 0.074 against 0.090)"
    assert (sentence in "".join(caveats.caveats(results._data)[:1])) == warned
    assert (sentence in results.report().read_text("utf-8").partition('id="opening"')[0]) == warned
