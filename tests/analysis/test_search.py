import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from abm.analysis.search_folder import ratio_of_means
from abm.analysis.search_goals import MOST_CONFIRMED, Goal, Trials, non_dominated


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), max_size=12))
def test_a_row_is_on_the_front_unless_another_beats_or_repeats_it(rows):
    expected = [
        own not in rows[:place] and not any(x != own and np.less_equal(x, own).all() for x in rows)
        for place, own in enumerate(rows)
    ]
    assert non_dominated(np.array(rows, float).reshape(-1, 3)).tolist() == expected


@given(st.integers(0, 1000), st.integers(4, 30))
def test_a_ratios_interval_ends_where_students_test_starts_to_reject(seed, count):
    generator = np.random.default_rng(seed)
    control = generator.normal(5, 0.5, count)
    values = 0.8 * control + generator.normal(0, 0.3, count)
    mean, *ends = ratio_of_means(values, control)
    assert mean == pytest.approx(values.sum() / control.sum())
    assert ends[0] < mean < ends[1]
    assert [stats.ttest_1samp(values - end * control, 0).pvalue for end in ends] == pytest.approx([0.05] * 2)


def test_a_ratio_to_a_control_that_may_be_zero_has_no_ends():
    assert ratio_of_means(np.array([1.0, 2, 3]), np.array([-1.0, 0, 2]))[1:] == (-np.inf, np.inf)


def test_a_long_front_is_thinned_but_keeps_the_best_in_every_objective():
    points = np.random.default_rng(0).dirichlet([1, 1, 1], 40)  # none beats another
    goals = [Goal(name, "lower")._asdict() for name in "abc"]
    entries = [{"means": dict(zip("abc", row[:, None], strict=True)), "failure": None} for row in points]
    record = {"objectives": goals, "traded": goals[1:], "constraints": [], "theories": [], "summaries": "abc"}
    trials = Trials(record | {"trials": entries}, 40)
    assert len(trials.front) == 40
    assert set(points.argmin(0) + 1) < set(chosen := trials.spread_over_front())
    assert len(chosen) <= MOST_CONFIRMED
