import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from abm.kernels.numeric import elementary
from abm.kernels.numeric.simd import LANES, load, store

exp, log = numba.njit(lambda x: elementary.exp(x)), numba.njit(lambda x: elementary.log(x))


@given(st.floats(-708, 0) | st.floats(-2, 0))
def test_exp_agrees_with_the_standard_library(x):
    assert exp(x) == pytest.approx(math.exp(x), rel=1e-15, abs=0)


@given(st.floats(1e-300, 1) | st.floats(0.3, 1))
def test_log_agrees_with_the_standard_library(x):
    assert log(x) == pytest.approx(math.log(x), rel=1e-15, abs=0)


def test_the_ends_of_the_ranges_are_exact():
    assert [exp(0.0), exp(-709.0), exp(-math.inf), log(1.0)] == [1, 0, 0, 0]


@numba.njit
def lane_by_lane(values, factor):
    close, rough = np.empty_like(values), np.empty_like(values)
    for first in range(0, len(values), LANES):
        store(close, first, elementary.single_exp(load(values, first), factor))
        store(rough, first, elementary.exp_or_more(load(values, first), factor))
    return close, rough


@given(st.floats(0.01, 1000))
def test_the_exponentials_of_single_precision_keep_their_bounds(factor):
    values = np.linspace(-80 / factor, 0, 1000 * LANES, dtype=np.float32)
    exact = np.exp(factor * values.astype(float))
    close, rough = lane_by_lane(values, factor)
    np.testing.assert_allclose(close, exact, rtol=1e-5)
    assert (exact <= rough).all() and (rough <= 1.07 * exact).all()


@numba.njit
def sigmoids(values):
    found = np.empty_like(values)
    for first in range(0, len(values), LANES):
        store(found, first, elementary.single_sigmoid(load(values, first)))
    return found


def test_the_sigmoid_of_single_precision_agrees_with_scipy():
    values = np.r_[np.linspace(-200, 200, 1000 * LANES - 3), 0, np.inf, -np.inf].astype(np.float32)
    np.testing.assert_allclose(sigmoids(values), expit(values.astype(float)), rtol=1e-5, atol=1e-25)
