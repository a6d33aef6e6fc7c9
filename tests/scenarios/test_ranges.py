from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from abm.scenarios.ranges import Range, read_ranges


def test_every_form_is_read_nested_or_dotted_and_written_back():
    table = {"policy": {"beta": [0, 2.5], "top_k": [None, 5]}, "users.rate": {"log": (0.01, 1)}}
    ranges = read_ranges(table | {"policy.slate.choices": np.array([1, 3])})
    assert ranges == {
        "policy.beta": Range(0, 2.5),
        "policy.top_k": Range(choices=("off", 5)),
        "users.rate": Range(0.01, 1, log=True),
        "policy.slate": Range(choices=(1, 3)),
    }
    assert read_ranges({key: each.written() for key, each in ranges.items()}) == ranges


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (3, "must be .low, high., "),
        ([1, 2, 3], "choices"),
        ([], "must be .low, high., "),
        ([2, 1], "low below high"),
        ([1, 1], "low below high"),
        ([0, float("inf")], "finite"),
        ([0, float("nan")], "finite"),
        ({"log": [0, 1]}, "above 0"),
        ({"choices": [1, 1]}, "different choices"),
        (["bpr"], "two or more"),
        (["0.5", "12"], "without quotes"),
        ([print, len], "numbers, text"),
    ],
)
def test_a_bad_range_is_named(given, message):
    with pytest.raises(abm.InputError, match=f"policy.beta.*{message}"):
        read_ranges({"policy.beta": given})


@given(st.integers(1, 50), st.integers(1, 1000), st.booleans(), st.booleans(), st.floats(0, 1))
def test_a_share_gives_a_value_in_the_range_and_back(low, span, log, whole, share):
    numbers = Range(low, low + span, log, whole)
    assert numbers.holds(value := numbers.at(share))
    assert numbers.at(numbers.share_of(value)) == pytest.approx(value)
    assert (numbers.at(0), numbers.at(1)) == pytest.approx((low, low + span))


def test_whole_numbers_and_choices_get_equal_stretches():
    for each in (Range(3, 6, whole=True), Range(choices=tuple("abcd"))):
        assert list(Counter(each.at((n + 0.5) / 100) for n in range(100)).values()) == [25] * 4
