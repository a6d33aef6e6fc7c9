"""Which comparisons are clear, against plain versions of the tests and against placebos."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import abm
from abm.analysis.intervals import means_of, rejected_by_holm
from benchmarks import claims
from tests.visualizations.report.studies import SMALL, TOP_2, run


def plain_holm(p_values, weights):
    """Reject whatever passes Bonferroni's test among those left, until nothing does."""
    left = set(range(len(p_values)))
    while passing := {n for n in left if p_values[n] <= 0.05 * weights[n] / sum(weights[k] for k in left)}:
        left -= passing
    return [n not in left for n in range(len(p_values))]


@given(st.lists(st.tuples(st.floats(0, 0.2).map(lambda p: p * p), st.sampled_from([1, 0.1])), min_size=1))
def test_holms_test_is_the_plain_one(tests):
    p_values, weights = np.array(tests).T
    assert rejected_by_holm(p_values, weights).tolist() == plain_holm(p_values, weights)


@given(st.integers(0, 999), st.integers(2, 8), st.floats(-2, 2))
def test_a_mean_has_students_interval_and_p_value(seed, size, shift):
    values = np.random.default_rng(seed).normal(shift, size=size)
    found, test = means_of(np.append(values, np.nan)[:, None]), stats.ttest_1samp(values, 0)
    assert [*(found.mean - found.margin), *(found.mean + found.margin)] == pytest.approx(
        test.confidence_interval()
    )
    assert found.p_values() == pytest.approx([test.pvalue])


def test_the_leading_measure_is_judged_by_holms_test_over_all_theories():
    results = run({"duration": 14, "record.every": 2}, arms=TOP_2, theories="all", replicates=5)
    finals = results.measures().query("time == 14").groupby(["theory", "arm"])["user_division"].apply(list)
    table = results.comparisons().query("measure == 'user_division'")
    main = (table["kind"] == "effect") & (table["summary"] == "final")
    expected = [stats.ttest_rel(*finals[theory]).pvalue for theory in table["theory"][main]]
    assert table["p"][main].tolist() == pytest.approx(expected)
    assert table["clear"].tolist() == plain_holm(table["p"].to_numpy(), np.where(main, 1, 0.1))
    assert table["clear"].sum() < (table["p"] < 0.05).sum()


def test_placebos_seldom_claim_anything_though_their_plain_intervals_often_would():
    small = claims.PLATFORM.with_settings({"duration": 20, "users.count": 16, "creators.count": 10})
    found = [claims.claims("a sweep of 8", seed, 3, platform=small) for seed in range(30)]
    counts = {name: sum(each[name] for each in found) for name in found[0]}
    assert max(counts["answer"], counts["price"]) <= 4 < 8 <= counts["plain answer"]


def test_a_count_that_happens_to_differ_alike_in_two_runs_is_not_clear():
    def count(model):
        return model.replicate * 5 + (model.settings.policy.beta > 1)

    results = run(
        {"duration": 1, "record.measures.n": count}, arms={"a": [], "b": {"policy.beta": 2}}, replicates=2
    )
    row = results.effects().query("measure == 'n' and summary == 'final'").iloc[0]
    assert (row["low"], row["high"], row["clear"]) == (1, 1, False)


def test_cells_that_share_their_runs_are_one_comparison():
    arms = TOP_2 | {"sharp": {"policy.beta": 9}}
    results = run(
        {"duration": 20}, arms=arms, sweep={"arms.top-2.interventions.0.at": [5, 10, 15]}, replicates=2
    )
    tallies = results._findings.tallies("effect", "user_division", "final")
    assert sorted(len(each.rows) for each in tallies) == [1, 3]


@pytest.mark.parametrize("side", ["users", "creators"])
def test_the_same_people_are_the_founders_whom_both_runs_kept(side):
    arms = {"a": {f"{side}.leave_rate": 0.01}, "b": {f"{side}.leave_rate": 0.03, "policy.top_k": 2}}
    kind, settings = side[:-1], {"duration": 20, f"{side}.arrival_rate": 0.3, "record.impressions": True}
    counted = "like_rate" if side == "users" else "exposure_gini"
    results = run(settings, arms=arms, replicates=1, focus=[f"{kind}_division", counted])
    ends = [results.agents(arm).query(f"time == 20 and kind == '{kind}'").set_index("id") for arm in arms]
    founders = results.agents().query("time == 0 and kind == @kind")["id"]
    both = sorted(set(founders) & set(ends[0].index) & set(ends[1].index))
    same = results.comparisons().query("kind == 'same_people'").set_index("measure")
    divisions = [np.linalg.eigvalsh(np.cov(np.stack(end["vector"][both]).T, ddof=0))[-1] for end in ends]
    assert same.loc[f"{kind}_division", ["before", "after", "people"]].tolist() == pytest.approx(
        [*divisions, len(both)]
    )
    log = results.impressions("b").query(f"{kind} in @both")
    shown = log["creator"].astype(str).value_counts().reindex(both, fill_value=0).to_numpy()
    expected = (
        log["liked"].mean() if side == "users" else abs(shown[:, None] - shown).mean() / 2 / shown.mean()
    )
    assert same.loc[counted, "after"] == pytest.approx(expected)


def test_equal_departures_need_no_comparison_of_the_same_people():
    results = run({"duration": 20, "users.leave_rate": 0.02}, arms=TOP_2, replicates=2)
    assert set(results.comparisons()["kind"]) == {"effect", "course"}


@pytest.mark.parametrize(
    "plan",
    [
        {"sweep": {"users.confidence": [0.2, 0.5]}},
        {"sweep": {"policy.beta": [0], "creators.boost": [0, 1]}},
        {"sweep": {"policy.beta": [1, 2]}, "arms": {"a": {"policy.beta": 3}, "b": {"policy.beta": 4}}},
        {"sweep": {"arms.top-2.interventions.0.set.friends.share": [0.1, 0.5]}, "arms": TOP_2},
    ],
)
def test_a_sweep_over_a_key_with_no_effect_is_refused(plan, tmp_path):
    with pytest.raises(abm.InputError, match="would show nothing"):
        abm.Study(SMALL, **plan).run(tmp_path / "out", workers=1)
    assert not (tmp_path / "out").exists()


def test_a_key_that_matters_in_one_arm_is_swept_and_one_that_turns_out_idle_is_named():
    arms = {"a": [], "b": {"users.impact": "bounded"}}
    sweep = {"users.confidence": [0.2, 0.5], "record.snapshots": [0, 2]}
    assert run({"duration": 5}, arms=arms, sweep=sweep, replicates=2)._findings.idle_keys == [
        "record.snapshots"
    ]
