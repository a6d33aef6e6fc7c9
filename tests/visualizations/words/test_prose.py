import re

import pandas as pd
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from abm.analysis import intervals
from abm.visualizations.words.measure_labels import MeasureLabels
from abm.visualizations.words.prose import format_number, format_with_interval

NUMBERS = st.builds(lambda digits, power: digits * 10.0**power, st.floats(-10, 10), st.integers(-9, 4))


def read(text):
    return [float(each.replace("−", "-").replace(",", "")) for each in re.findall(r"[+−]?\d[\d,.]*", text)]


@seed(1)
@given(NUMBERS, NUMBERS, st.booleans())
def test_no_zero_has_a_sign_and_no_sign_is_wrong(value, margin, signed):
    numbers = value, value - abs(margin), value + abs(margin)
    text = f"{format_with_interval(*numbers, signed=signed)} {format_number(value, signed=signed)}"
    assert not re.search(r"[+−]0(\.0*)?(?![\d.])", text)
    for printed, exact in zip(read(text), [*numbers, value], strict=True):
        assert printed * exact >= 0
        assert abs(printed - exact) <= max(0.00051, 0.0051 * max(map(abs, numbers)))


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.05, 0.0002, 0.0998), "+0.0500 (+0.0002 to +0.0998)"),
        ((1e-9, -1e-8, 1e-8), "0 (0 to 0)"),
        ((-1234.4, -2000.2, -468.6), "−1,234 (−2,000 to −469)"),
    ],
)
def test_a_difference_shows_on_which_side_its_interval_ends(numbers, text):
    assert format_with_interval(*numbers, signed=True) == text


@seed(2)
@given(st.lists(st.floats(0, 1), min_size=2, max_size=6))
def test_the_interval_of_a_share_is_students_cut_off_at_0_and_1(shares):
    index = pd.MultiIndex.from_product([[0], range(len(shares))], names=["cell", "replicate"])
    plain = intervals.intervals(pd.DataFrame({"like_rate": shares}, index), ["cell"])
    row = intervals.within_range(plain, MeasureLabels().range).iloc[0]
    assert 0 <= row["low"] <= row["mean"] <= row["high"] <= 1
    assert (row["low"], row["high"]) == (max(0, plain["low"][0]), min(1, plain["high"][0]))


def test_a_gap_has_the_range_of_a_difference_and_a_group_with_a_dash_has_not():
    labels = MeasureLabels(columns=[f"like_rate[{name}]" for name in ("a", "b - c", "b - c - a")])
    assert labels.range("like_rate[b - c]") == (0, 1)
    assert labels.range("like_rate[b - c - a]") == (-1, 1)
    assert labels.phrase("like_rate[b - c - a]") == "the gap in like rate between “b - c” and “a”"
