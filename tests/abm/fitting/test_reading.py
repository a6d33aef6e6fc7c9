"""What a fit makes of times, creators and settings, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abm import InputError
from abm.fitting.fit_keys import Request
from abm.fitting.source.reading import read_source
from abm.fitting.source.timeline import timeline_of


@pytest.fixture
def read(tmp_path):
    def read(table, **settings):
        table.to_csv(tmp_path / "log.csv", index=False)
        return read_source(tmp_path / "log.csv", Request.of(settings))

    return read


def dated(table, pattern="%Y-%m-%d %H:%M"):
    dates = pd.Timestamp("2024-01-20 09:00") + pd.to_timedelta(table["time"], "D")
    return table.assign(time=dates.dt.strftime(pattern))


def test_every_row_is_kept_in_any_order_and_spelling_of_time(drifting, read):
    plain = read(drifting)
    assert (len(plain.log), plain.timeline.unit, plain.timeline.span) == (len(drifting), "rounds", 40)
    seconds = 1_705_741_200 + 86_400 * drifting["time"]
    for table, settings in [
        (dated(drifting), {}),
        (dated(drifting, "%Y%m%d"), {"data": {"time_format": "%Y%m%d"}}),
        (drifting.assign(time=seconds), {}),
        (drifting.assign(time=seconds * 1000), {}),
        (
            drifting.assign(time=45_000 + drifting["time"]),
            {"fit": {"round_length": 1}, "timing": {"unit": "days"}},
        ),
    ]:
        source = read(table, **settings)
        assert (source.timeline.unit, source.timeline.span) == ("days", 40)
        np.testing.assert_array_equal(source.log.liked, plain.log.liked)
    backwards = read(drifting[::-1]).log
    likes = np.add.reduceat(backwards.liked, backwards.rounds.row_starts[:-1])
    assert likes.tolist() == drifting.groupby("time")["liked"].sum().tolist()


@given(st.lists(st.integers(0, 10**7), min_size=2), st.sampled_from([1, 10**3, 10**6]))
def test_dates_fall_in_their_calendar_days(offsets, ticks):
    seconds = 1_400_000_000 + np.array(offsets)
    days = pd.to_datetime(seconds, unit="s").normalize()
    assert (
        timeline_of(seconds * float(ticks), "day", None).rounds.tolist() == (days - days.min()).days.tolist()
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="time"), "has no times"),
        (lambda t: t.assign(time=5), "carry no order: every row has the same"),
        (lambda t: t.assign(time=t["time"] // 10), "they make 4 rounds"),
        (lambda t: t.assign(time=t["user"].str[1:]), "each user's rows are all in one round"),
        (lambda t: t.sort_values("user").assign(time=range(len(t))), "as if the column numbered the rows"),
        (lambda t: t.assign(time=t["creator"].str[1:]), "as if the column held its release"),
        (lambda t: t.assign(time=t["time"] + 1980), "Set fit.round_length"),
        (lambda t: dated(t, "%Y%m%d"), "set data.time_format to %Y%m%d"),
        (lambda t: t.assign(liked=0), "is a dislike"),
        (lambda t: t[::40], "at least 100"),
    ],
)
def test_a_log_that_could_not_show_drift_is_refused(drifting, read, change, message):
    with pytest.raises(InputError, match=message):
        read(change(drifting))


def test_creators_move_only_if_they_are_creators_or_are_asked_to(drifting, read, tmp_path):
    films = drifting.rename(columns={"creator": "movie"})
    assert read(drifting).creators_move
    assert not read(films).creators_move
    assert read(films, fit={"creators_move": True}).creators_move
    assert not read(drifting, fit={"creators_move": False}).creators_move
    (tmp_path / "by.csv").write_text("item,creator\n" + "".join(f"c{n},by{n % 4}\n" for n in range(16)))
    credited = read(films, data={"item_creators": tmp_path / "by.csv"})
    assert (credited.creators_move, credited.log.creator_count, len(credited.log)) == (True, 4, len(films))


def test_one_sitting_is_a_day_even_across_midnight(drifting, read):
    hasty = drifting["user"].str[1:].astype(int) < 60
    times = 1_705_791_600 + drifting["time"] * np.where(hasty, 600, 86_400)
    assert read(drifting.assign(time=times)).one_sitting == 0.75


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"policy.beta": 3}, "no part in a fit"),
        ({"fit.refit": 3}, "Did you mean 'fit.refits'"),
        ({"fit.shuffles": 5}, "fit.shuffles cannot be 5"),
        ({"fit.theory": "strategic"}, "depend on the feed"),
        ({"fit.theory": "persuasian"}, "Did you mean 'persuasion'"),
        ({"fit.theory": "persuasion", "users.impact": "sign"}, "Give one of them"),
        ({"fit.creators_move": True, "creators.rate": 0}, "Give one of them"),
        ({"users.impact": abs}, "A function cannot be fitted"),
        ({"users.like_sharpness": 0}, "say nothing of tastes"),
        ({"dimensions": 17}, "from 2 to 16"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Request.of(settings)
