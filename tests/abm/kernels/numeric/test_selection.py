import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from abm.kernels.numeric.selection import highest, kth_highest


@numba.njit
def compiled(values, count, k, spare):
    return kth_highest(values, count, k, spare)


@given(st.integers(0, 99), st.sampled_from([1, 15, 16, 17, 48, 49, 200]), st.sampled_from([2, 9, 10**6]))
def test_the_kth_highest_and_its_ties_are_those_of_a_sort(seed, count, levels):
    values = np.full(208, np.inf)  # what lies beyond the count must not matter
    values[:count] = np.random.default_rng(seed).integers(levels, size=count)
    values[values == 0] = -np.inf
    ordered = np.sort(values[:count])[::-1]
    for k in range(1, count + 1):
        expected = ordered[k - 1], (ordered[:k] == ordered[k - 1]).sum()
        assert compiled(values, count, k, np.full((2, 208), np.inf)) == expected


@numba.njit
def place_of_highest(values, count):
    return highest(values, count)


@given(st.lists(st.sampled_from([-np.inf, -1.0, 0.0, 0.5, 2.0]), min_size=1, max_size=70), st.integers(0, 40))
def test_the_highest_is_the_first_among_equals_and_nothing_past_the_count_is_read(values, lowest):
    values = [-np.inf] * lowest + values
    assert place_of_highest(np.array(values + [9.0] * 16), len(values)) == np.argmax(values)
