"""An impact function is compiled where it can be, and never stale."""

import math
import random
import types
import warnings
from functools import partial

import numpy as np
import pytest

import abm
from tests.abm.runs import MODES, CreatorSpy, Spy, everybody, finished, small

LIMIT = 0.3
WEIGHTS = np.array([1.0, 2.0])
TABLE = {"limit": 0.3}
config = types.ModuleType("config")
config.limit = 0.3


def above(a, limit):
    return a if a > limit else 0


def by_global(a):
    return above(a, LIMIT)


def by_module(a):
    return above(a, config.limit)


def by_array(a):
    return WEIGHTS[0] * a + WEIGHTS[1] * math.tanh(a)


def by_dict(a):
    return above(a, TABLE["limit"])


def by_closure(limit):
    return lambda a, scale=2: scale * above(a, limit)


def both(function, **keys):
    return small(
        **{"users.impact": function, "creators.impact": function, "users.dislike_weight": 0.5}, **keys
    )


def in_python(function, **keys):
    return both(function, **{"users.agent": Spy, "creators.agent": CreatorSpy}, **keys)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "function", [np.tanh, math.sin, by_global, by_array, by_closure(0.1), partial(above, limit=0.2)]
)
def test_a_numeric_function_runs_in_the_kernel_and_gives_what_python_gives(mode, function):
    with warnings.catch_warnings(action="error"):
        model = finished(both(function, mode=mode))
    assert not model._simulation.agents.scripted
    assert everybody(model) == pytest.approx(everybody(finished(in_python(function, mode=mode))), abs=1e-12)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (by_dict, "reads TABLE, a dict"),
        (lambda a: a + np.random.normal(), "draws random numbers"),
        (lambda a: a * random.random(), "draws random numbers"),
        (lambda a: float(f"{a:.1f}"), "Numba cannot compile"),
        (lambda a: a * (2**62 * (4 + int(a)) > 0), "another value"),
    ],
)
def test_any_other_function_runs_in_python_and_says_why_once(function, reason):
    with pytest.warns(abm.Caveat, match=reason) as said:
        model = finished(both(function))
    assert len(said) == 1
    assert not np.allclose(model.tastes, small().tastes)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("function", "edit"),
    [
        (by_global, lambda patch: patch.setitem(globals(), "LIMIT", -0.5)),
        (by_global, lambda patch: patch.setitem(globals(), "above", lambda a, limit: -a)),
        (by_global, lambda patch: patch.setattr(by_global, "__code__", by_array.__code__)),
        (by_module, lambda patch: patch.setattr(config, "limit", -0.5)),
        (by_array, lambda patch: WEIGHTS.fill(-1)),
    ],
)
def test_an_edit_counts_at_once_in_a_running_model_and_in_a_new_one(mode, function, edit, monkeypatch):
    monkeypatch.setitem(globals(), "WEIGHTS", WEIGHTS.copy())
    unedited, pair = (
        finished(both(function, mode=mode)),
        [both(function, mode=mode), in_python(function, mode=mode)],
    )
    for model in pair if mode == "rounds" else ():
        model.run_until(5)
    edit(monkeypatch)
    for compiled, plain in (pair, [both(function, mode=mode), in_python(function, mode=mode)]):
        assert everybody(finished(compiled)) == pytest.approx(everybody(finished(plain)), abs=1e-12)
        assert not np.allclose(compiled.tastes, unedited.tastes)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda a: math.sqrt(a), ValueError, "math domain"),
        (lambda a: 1 / int(a), ZeroDivisionError, "division"),
        (lambda a: WEIGHTS[int(abs(a) * 10)], IndexError, "out of bounds"),
        (lambda a: a if a > 0 else None, abm.InputError, "returned None"),
    ],
)
def test_a_fault_in_a_compiled_function_is_pythons_own_error(mode, function, error, message):
    with pytest.raises(error, match=message):
        small(mode=mode, users={"impact": function}).run()


def test_a_waiting_audience_is_kept_when_a_creator_stops_running_in_python():
    model = both(np.tanh, mode="continuous", **{"creators.agent": CreatorSpy})
    model.run_until(5.5)
    model.set({"creators.agent": None})
    assert everybody(finished(model)) == pytest.approx(
        everybody(finished(both(np.tanh, mode="continuous"))), abs=1e-12
    )
