"""Ratings and times."""

from datetime import UTC, datetime

import pytest

from abm.data.reader import read_interactions
from abm.errors import InputError
from abm.settings.data_keys import DataSettings


@pytest.fixture
def column(saved):
    def read(name, cells, **settings):
        content = f"user;item;{name}\n" if name else ""
        content += "".join(f"1;{item};{cell}\n" for item, cell in enumerate(cells))
        return read_interactions(saved(content), DataSettings(**settings))

    return read


@pytest.mark.parametrize(
    ("name", "cells", "liked"),
    [
        ("rating", [0.5, 3, 3.5, 5], [0, 0, 1, 1]),
        ("rating", [1, 6, 7, 10], [0, 0, 1, 1]),
        ("score", [20, 69, 70, 100], [0, 0, 1, 1]),
        ("rating", [-10, 0, 0.5, 10], [0, 1, 1]),
        ("rating", [1, 1], [1, 1]),
        ("label", [0, 1], [0, 1]),
        ("weight", [0, 1], [0, 1]),
        ("liked", ["TRUE", "false", "Yes"], [1, 0, 1]),
        ("plays", [1, 2, 5], [1, 1, 1]),
        ("plays", ["7", "1,234", "1.234.567", "12 345"], [1, 1, 1, 1]),
        ("plays", [0, 3, 9], [1, 1]),
        (None, [0, 1], [0, 1]),
        (None, [1, 5], [0, 1]),
        (None, [1, 500], [1, 1]),
    ],
)
def test_the_rule_for_likes(column, name, cells, liked):
    assert column(name, cells).liked.tolist() == liked


def test_the_threshold_overrides_the_rule(column):
    assert column("rating", [1, 2, 5], like_threshold=2).liked.tolist() == [0, 1, 1]
    assert column("plays", [9, "1,000"], like_threshold=10).liked.tolist() == [0, 1]


def test_ratings_that_fit_no_scale_are_not_guessed_at(column):
    with pytest.raises(InputError, match=r"reaches 99.*data\.like_threshold"):
        column("rating", [1, 4, 5, 99])
    with pytest.raises(InputError, match="thousands or decimals"):
        column("rating", ["1,234", "3"])


DAYS = [datetime(2024, 1, 31, 14, 5, tzinfo=UTC), datetime(2023, 2, 1, 9, 30, tzinfo=UTC)]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.%f%z",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M:%S",
        "%d %b %Y %H:%M",
        "%B %d, %Y %H:%M",
    ],
)
def test_dates_in_other_spellings(column, spelling):
    times = column("date", [day.strftime(spelling) for day in DAYS]).times
    assert times.tolist() == [day.timestamp() for day in DAYS]


def test_day_and_month_are_not_guessed_at(column):
    cells = ["01/02/1970", "02/01/1970"]
    with pytest.raises(InputError, match=r"'01/02/1970' on line 2.*data\.time_format"):
        column("date", cells)
    assert column("date", cells, time_format="%d/%m/%Y").times.tolist() == [31 * 86_400, 86_400]


def test_one_late_day_settles_the_order_for_the_whole_file(column):
    assert column("date", ["01/02/1970", "01/13/1970", *["01/02/1970"] * 999]).times[0] == 86_400


def test_a_row_with_no_readable_time_is_kept_as_the_oldest(column):
    data = column("time", [5, "", 3, "never", 4])
    assert data.times.tolist() == [5, 3, 3, 3, 4]
    assert "2 rows with no readable time" in data.notes[-1]


@pytest.mark.parametrize("settings", [{}, {"time_format": "%Q"}, {"time_format": "%d"}])
def test_unreadable_times_name_the_setting(column, settings):
    with pytest.raises(InputError, match=r"data\.time_format"):
        column("date", ["spring", "summer"], **settings)


def test_timestamps_that_a_spreadsheet_grouped(column):
    times = column("time", ["881,250,949", "881.250.950", "881\xa0250\xa0951", "1.250"]).times
    assert times.tolist() == [881_250_949, 881_250_950, 881_250_951, 1.25]
