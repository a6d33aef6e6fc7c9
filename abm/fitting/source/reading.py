"""Reading a log for a fit, and refusing one that could not show drift."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from abm.arrays import Bools
from abm.data.interactions import Interactions
from abm.data.likes import check_enough_likes
from abm.data.loading import only_rows, with_creators
from abm.data.reader import inspect_interactions
from abm.data.slots.visit_finding import numbered
from abm.data.tables.first_lines import column_key
from abm.data.tables.roles import CREATORS, keys
from abm.data.tables.table import counted
from abm.errors import InputError
from abm.fitting.fit_keys import Request
from abm.fitting.fitted_log import Log, Responses
from abm.fitting.source.choices import chances_of_being_seen, responses_of
from abm.fitting.source.timeline import Timeline, timeline_of

FEWEST_ROUNDS = 5
FEWEST_ROWS = 100
_BYTES_PER_ROW = 5000
_BYTES_PER_AGENT = 25_000
_CREATOR_COLUMNS = CREATORS | keys("artistname")


@dataclass(frozen=True)
class Source:
    """A log, and what was learned in reading it."""

    data: Interactions
    log: Log
    timeline: Timeline
    creators_move: bool
    one_sitting: float
    """The share of the users who did everything in one sitting."""
    notes: list[str]


def read_source(path: Path, request: Request) -> Source:
    settings = request.scenario.data
    given = request.given
    reading = inspect_interactions(path, settings, repeats=True, slot_names=request.fit.slot_names)
    counts = given.get("users.count"), given.get("creators.count")
    data = with_creators(reading.interactions, settings, *counts, repeats=True)
    responses, on_responses = responses_of(reading.interactions, given.get("users.choice"))
    if responses in ("logit", "cascade"):
        data = _with_every_choice(reading.interactions, data, responses)
    elif responses == "likes" and data.liked.all():
        responses, on_responses = responses_of(data, None)
    if data.times is None:
        raise InputError(
            f"{path} has no times, and a fit needs the order of its rows. If a column holds them, set "
            "data.columns to the user, item, rating and time columns."
        )
    if np.ptp(data.times) == 0:
        raise InputError(f"The times in {path} carry no order: every row has the same one.")
    timeline = timeline_of(data.times, request.scenario.timing.unit, request.fit.round_length)
    _check_likes(path, data, reading.is_random)
    _check_order(path, data, timeline)
    _check_memory(path, data)
    notes = [*data.notes, timeline.note, *filter(None, [on_responses])]
    column = reading.columns["item"]
    creators_move = request.fit.creators_move
    if creators_move is None and "creators.rate" not in given:
        creators_move = bool(settings.item_creators) or column_key(column) in _CREATOR_COLUMNS
        notes.append(
            "The log is of creators, who can adapt, so creators.rate is estimated (fit.creators_move)."
            if creators_move
            else f"The ids in {column} are taken for items, such as films, which do not adapt. If they "
            "are creators, set fit.creators_move to true."
        )
    if repeats := int(pd.DataFrame({"user": data.users, "item": data.items}).duplicated().sum()):
        notes.append(f"Of the rows, {repeats:,} repeat a pair. Each counts as one more exposure.")
    spans = pd.Series(data.times).groupby(data.users).agg(["min", "max"])
    one_sitting = float((spans["max"] - spans["min"] < timeline.sitting).mean())
    log = _log_of(data, timeline, responses, reading.is_random)
    return Source(data, log, timeline, bool(creators_move), one_sitting, notes)


def _log_of(data: Interactions, timeline: Timeline, responses: Responses, is_random: bool) -> Log:
    slots = data.slots
    rounds = timeline.rounds
    if slots is None:
        return Log.of(data.users, data.items, rounds, data.liked, responses, is_random=is_random)
    visits = slots.visits
    if slots.positions is None and responses not in ("logit", "cascade"):
        visits = numbered(visits, rounds)
    else:  # A slate lies in the round in which it began.
        rounds = pd.Series(rounds).groupby(visits).transform("min").to_numpy()
    consumed = None
    if responses == "clicks" and slots.positions is not None:
        consumed = chances_of_being_seen(slots.positions, data.liked)
    elif responses != "likes":
        consumed = _consumed(data).astype(float)
    return Log.of(
        data.users, data.items, rounds, data.liked, responses,
        visits=visits, positions=slots.positions, consumed=consumed, is_random=is_random,
    )  # fmt: skip


def _consumed(data: Interactions) -> Bools:
    return data.liked if data.slots is None or data.slots.consumed is None else data.slots.consumed


def _with_every_choice(whole: Interactions, kept: Interactions, choice: str) -> Interactions:
    """Leave out each visit whose one consumed slot was not kept, since it would seem to have taken none."""
    assert whole.slots and kept.slots
    visits = kept.slots.visits
    taken = np.bincount(visits, _consumed(kept))[visits]
    if taken.max() > 1:
        raise InputError(
            f"data.item_creators gives a consumed item several creators, and under {choice} a user takes "
            "one. Give each item one creator, or set users.choice to scan."
        )
    is_lost = taken < np.bincount(whole.slots.visits, _consumed(whole))[visits]
    if not is_lost.any() or is_lost.all():
        return kept
    lost = counted(len(np.unique(visits[is_lost])), "visit")
    note = f"Left out {lost} in which the user took a creator who was not kept."
    return replace(only_rows(kept, ~is_lost), notes=(*kept.notes, note))


def _check_likes(path: Path, data: Interactions, is_random: bool) -> None:
    if len(data.liked) < FEWEST_ROWS:
        raise InputError(
            f"{path} has {counted(len(data.liked), 'row')}, and a fit needs at least {FEWEST_ROWS}."
        )
    advice = "Name the column that tells likes from dislikes in data.columns, or set data.like_threshold."
    if not data.liked.any():
        raise InputError(f"Every row of {path} is a dislike, and a fit needs likes. {advice}")
    if data.liked.all() and is_random:
        raise InputError(
            f"Every row of {path} is a like, and its feed drew uniformly, so neither the responses nor what "
            f"was shown says anything of tastes. {advice} If the file holds only the slots that were liked, "
            'set fit.propensity_column to "-".'
        )
    check_enough_likes(data)


def _check_order(path: Path, data: Interactions, timeline: Timeline) -> None:
    rounds = pd.Series(timeline.rounds)
    fault = f"The times in {path} carry no order that a fit can use"
    finer = "If the times are finer than that, choose a shorter timing.unit or fit.round_length."
    count = rounds.nunique()
    if count < FEWEST_ROUNDS:
        raise InputError(
            f"{fault}: they make {counted(count, 'round')}, and it needs {FEWEST_ROUNDS}. {finer}"
        )
    users = rounds.groupby(data.users).agg(["min", "max"]).sort_values(["min", "max"])
    if (users["min"] == users["max"]).all():
        raise InputError(f"{fault}: each user's rows are all in one round. {finer}")
    if len(users) > 1 and (users["min"].to_numpy()[1:] >= users["max"].to_numpy()[:-1]).all():
        raise InputError(
            f"{fault}: each user ends before the next begins, as if the column numbered the rows."
        )
    if len(data.item_ids) < len(rounds) / 2 and (rounds.groupby(data.items).nunique() == 1).all():
        raise InputError(
            f"{fault}: each item's rows are all in one round, as if the column held its release."
        )


def _check_memory(path: Path, data: Interactions) -> None:
    needed = _BYTES_PER_ROW * len(data.users) + _BYTES_PER_AGENT * (len(data.user_ids) + len(data.item_ids))
    free = psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"A fit to {path} needs about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free. Set "
            "users.count to keep only the most active users."
        )
