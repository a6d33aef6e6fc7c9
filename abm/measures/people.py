"""The founders one by one at the end of a period, so that two runs can be compared on the same people.

A side's *people* are a dict of arrays with an entry for each founder who is still there or, in a large
population, who is in the measures' fixed sample.
"""

import math
from collections.abc import Sequence

import numpy as np

from abm.arrays import Bools, Floats, Ints, State
from abm.measures import positions
from abm.measures.axes import describe_positions, gap_between_groups
from abm.measures.feeds import FEED_MEASURES, feed_by_feed
from abm.measures.visits import gini
from abm.measures.window import Window, ratio
from abm.platform.agent import states_probabilities
from abm.settings.scope import Side
from abm.state.population import Population
from abm.state.space import Space, stored_space


def users_counts(users: Population) -> State:
    """Each founding user's impressions and likes so far."""
    founders = users.records[: users.founders]
    return {"exposure": founders["exposure"].copy(), "likes": founders["likes"].copy()}


def take_people(window: Window, counts_before: State) -> State:
    """`counts_before` are the `users_counts` at the window's start."""
    context = window.context
    users = _founders(context.users, window.sampled_users)
    for name, counts in users_counts(context.users).items():
        users[name] = (counts - counts_before[name])[users["rows"]]
    creators = _founders(context.creators, window.sampled_creators)
    places = window.creators.searchsorted(creators["rows"])
    creators["exposure"] = window.exposure[places]
    creators["audience"] = window.audience[places]

    users["feeds"] = np.full((len(users["rows"]), len(FEED_MEASURES)), np.nan)
    creators["expected"] = np.full(len(creators["rows"]), np.nan)
    if states_probabilities(window.platform):
        described = context.users.sample(window.most_feeds)
        feeds, expected = feed_by_feed(window, described)
        _, among_people, among_feeds = np.intersect1d(users["rows"], described, return_indices=True)
        users["feeds"][among_people] = feeds[among_feeds]
        creators["expected"] = expected[context.creators.pool.searchsorted(creators["rows"])]
    return {"users": users, "creators": creators}


def measures_among(people: State, side: Side, rows: Ints, axes: Sequence[str]) -> dict[str, float]:
    """The measures of one side that can be taken for just the agents in `rows`, also group by group."""
    kept = np.isin(people["rows"], rows)
    columns = _measures(people, side, kept, axes)
    for number, axis in enumerate(axes):
        gap = gap_between_groups(_space(people), people["groups"][kept], people["vectors"][kept, number])
        columns[f"{side[:-1]}_gap[{axis}]"] = gap
    by_group = {
        name: _measures(people, side, kept & (people["groups"] == number), axes)
        for number, name in enumerate(people["group_names"])
    }
    for name, values in by_group.items():
        first = people["group_names"][0]
        for column, value in values.items():
            columns[f"{column}[{name}]"] = value
            columns[f"{column}[{name} - {first}]"] = value - by_group[first][column]
    return columns


def _founders(population: Population, sampled: Ints) -> State:
    rows = sampled[sampled < population.founders]
    return {
        "rows": rows,
        "groups": population.groups[rows],
        "group_names": population.group_names,
        "vectors": population.coordinates[rows],
        "space": population.space.state(),
    }


def _space(people: State) -> Space:
    return stored_space(people.get("space"), people["vectors"].shape[1])


def _measures(people: State, side: Side, kept: Bools, axes: Sequence[str]) -> State:
    vectors, kind = people["vectors"][kept], side.removesuffix("s")
    space = _space(people)
    columns = positions.spread(space, side, vectors, len(vectors))
    columns[f"{kind}_division"] = positions.division(space, vectors)
    for number, axis in enumerate(axes):
        for name, value in describe_positions(space, vectors[:, number]).items():
            columns[f"{kind}_{name}[{axis}]"] = value
    exposure = people["exposure"][kept]
    if side == "users":
        columns["like_rate"] = ratio(people["likes"][kept].sum(), exposure.sum())
        for name, values in zip(FEED_MEASURES, people["feeds"][kept].T, strict=True):
            columns[name] = _mean_of_known(values)
    else:
        columns["exposure_gini"] = gini(exposure)
        columns["attention_gini"] = gini(people["audience"][kept])
        columns["expected_exposure_gini"] = gini(people["expected"][kept])
        columns["active_creator_share"] = ratio(np.count_nonzero(exposure), len(exposure))
    return columns


def _mean_of_known(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else math.nan
