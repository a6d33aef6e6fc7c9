"""A log of 30 days lasts 30 days, however a few of its times are written."""

import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abm.data.reader import inspect_interactions
from abm.errors import InputError
from abm.settings.data_keys import DataSettings
from tests.abm.data.test_misreadings import seeded, table

DAYS = pd.date_range("2021-03-10", periods=30)
STAMPS = [int(day.timestamp()) for day in DAYS]
DATES = list(DAYS.strftime("%Y-%m-%d"))


@pytest.fixture
def times(saved):
    def read(cells, exact=True, **settings):
        path = saved(table([(1, at, cell) for at, cell in enumerate(cells)], "user,item,time"))
        reading = inspect_interactions(path, DataSettings(**settings), repeats=exact)
        assert sum(reading.left_out.values()) == len(cells) - len(reading.interactions.times)
        return reading.interactions.times.tolist()

    return read


@pytest.mark.parametrize("pattern", ["%y/%m/%d", "%d/%m/%y", "%y-%m-%d", "%y.%m.%d %H:%M", "%y-%b-%d"])
def test_a_two_digit_year_is_not_guessed_at(times, pattern):
    cells = DAYS.strftime(pattern)
    with pytest.raises(InputError, match=rf"data\.time_format.*{pattern}"):
        times(cells)
    assert times(cells, time_format=pattern) == STAMPS


@pytest.mark.parametrize(
    "cells", [[*STAMPS, 0], [*STAMPS, -1], [*STAMPS, ""], [*DATES, "1970-01-01"], [*DATES, "0000-00-00"]]
)
def test_a_placeholder_is_no_time(times, cells):
    assert times(cells) == STAMPS
    assert times(cells, exact=False) == [*STAMPS, STAMPS[0]]


@seeded
@given(st.lists(st.sampled_from([10**3, 10**6, 10**9]), max_size=14))
def test_mixed_units_give_the_clean_times(times, ticks):
    cells = [stamp * each for stamp, each in zip(STAMPS, ticks, strict=False)] + STAMPS[len(ticks) :]
    assert times(cells) == times(cells, exact=False) == pytest.approx(STAMPS, abs=1e-3)


@pytest.mark.parametrize(
    ("cells", "clean"),
    [
        ([*DATES, "2012-03-10"], STAMPS),
        ([*DATES, "1900-01-01", "2099-12-31"], STAMPS),
        ([*DATES, *["1900-01-01"] * 20], STAMPS),
        ([*STAMPS, 20210310], STAMPS),
        ([*range(30), 9999], list(range(30))),
    ],
)
def test_stray_times_are_refused_with_ranges_that_settle_it(times, cells, clean):
    with pytest.raises(InputError, match=r"data\.time_range") as refusal:
        times(cells)
    narrow, wide = map(json.loads, re.findall(r"\[.*?\]", str(refusal.value))[-2:])
    assert times(cells, time_range=narrow) == clean
    assert len(times(cells, time_range=wide)) == len(cells)


@pytest.mark.parametrize(
    "cells", [[*range(30), *range(150, 180)], list(range(0, 4 * 10**8, 10**7)), [0, *range(20, 60)]]
)
def test_two_waves_and_times_that_count_from_0_are_kept(times, cells):
    assert times(cells) == cells


def test_a_range_of_dates_includes_its_last_day(times):
    noons = [1000 * (stamp + 43_200) for stamp in STAMPS]
    assert times(noons, time_range="2021-03-11,2021-03-12") == noons[1:3]
    with pytest.raises(InputError, match=r"data\.time_range"):
        times(noons, time_range=["spring", "summer"])


@pytest.mark.parametrize("end", [DAYS.strftime("%d/%m/%Y")[20:], STAMPS[20:]])
@pytest.mark.parametrize("exact", [True, False])
def test_a_change_of_form_does_not_cut_the_log_short(times, end, exact):
    with pytest.raises(InputError, match="line 22"):
        times([*DATES[:20], *end], exact)
