import math

import numba
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abm.kernels.numeric import elementary

exp, log = numba.njit(lambda x: elementary.exp(x)), numba.njit(lambda x: elementary.log(x))


@given(st.floats(-708, 0) | st.floats(-2, 0))
def test_exp_agrees_with_the_standard_library(x):
    assert exp(x) == pytest.approx(math.exp(x), rel=1e-15, abs=0)


@given(st.floats(1e-300, 1) | st.floats(0.3, 1))
def test_log_agrees_with_the_standard_library(x):
    assert log(x) == pytest.approx(math.log(x), rel=1e-15, abs=0)


def test_the_ends_of_the_ranges_are_exact():
    assert [exp(0.0), exp(-709.0), exp(-math.inf), log(1.0)] == [1, 0, 0, 0]
