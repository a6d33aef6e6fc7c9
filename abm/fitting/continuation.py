"""What it takes to run on from where a log ends: the agents' state, and a scenario that starts from it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from abm.arrays import Floats, State
from abm.data.end_state import EndState
from abm.data.log_counts import LogCounts
from abm.fitting.fit_record import ESTIMATED, NO_DISLIKES
from abm.fitting.fitted_log import Log
from abm.fitting.fitting import Fitting
from abm.fitting.imitation import Agents, imitating_keys
from abm.fitting.parameters import KEYS
from abm.fitting.slot_attention import slate_keys
from abm.settings.keys import assign
from abm.settings.scope import SIDES
from abm.state.space import unit

STATE_FILE = "state.npz"
LEAST_CERTAINTY = 0.5
"""The best guesses at agents who are known less well crowd on a few axes, and would pass for polarization."""
_DRAWS = 2000
_REPLICATES = 20
_LONGEST = 1000


def certainties(fitting: Fitting) -> Floats:
    """For each agent, the length of its fitted vector."""
    return np.asarray(np.linalg.norm(fitting.posteriors[0].ends, axis=1))


def end_state(fitting: Fitting, record: State, caveats: list[str]) -> EndState:
    data = fitting.source.data
    log = fitting.source.log
    posterior = fitting.posteriors[0]
    tastes, styles = _directions(fitting, posterior.ends, posterior.drawn_ends)
    starts = _directions(fitting, posterior.starts, posterior.drawn_starts)
    sides = zip(SIDES, fitting.rules(fitting.theory), starts, strict=True)
    visits = np.bincount(log.users[log.visit_starts[:-1]])
    consumed = log.consumed > 0
    errors = {}
    if found := fitting.uncertainty:
        draws = found.draws(_DRAWS, fitting.rng) - found.values()
        errors = {key: draws[:, KEYS.index(key)].copy() for key in _estimated(record)}
    about = record["log"]
    notes = [
        f"The run goes on from a fit to {Path(about['path']).name} under the theory {record['theory']}. Its "
        f"time 0 is the end of that log ({about['end']})."
    ]
    return EndState(
        data.user_ids, data.item_ids, data.item_names or (), tastes, styles,
        log.users[consumed], log.creators[consumed], log.liked[consumed] > 0,
        activity=visits / visits.mean(),
        quality=posterior.offsets[log.user_count :] * (log.responses != "none"),
        anchors={side: starts for side, rule, starts in sides if rule.stubbornness},
        errors=errors, notes=notes, caveats=caveats, rows_are_impressions=log.responses == "clicks",
    )  # fmt: skip


def agents_table(fitting: Fitting, end: EndState) -> pd.DataFrame:
    """Each agent's fitted direction at the log's start, and the vector from which a run goes on."""
    log, posterior = fitting.source.log, fitting.posteriors[0]
    table = pd.DataFrame(
        {
            "kind": ["user"] * log.user_count + ["creator"] * log.creator_count,
            "id": [*end.user_ids, *end.creator_ids],
            "rows": np.r_[np.bincount(log.users), np.bincount(log.creators)],
            "certainty": certainties(fitting),
            "offset": np.r_[posterior.offsets[: log.user_count] * (log.responses != "none"), end.quality],
        }
    )
    for name, vectors in {
        "start": unit(posterior.starts.copy()),
        "end": np.r_[end.tastes, end.styles],
    }.items():
        table[[f"{name}_{number + 1}" for number in range(vectors.shape[1])]] = vectors
    return table.round(6)


def scenario_text(fitting: Fitting, record: State, end: EndState) -> str:
    """It lasts as long as the log did, with the same traffic. Its one file is named by a relative path."""
    log = fitting.source.log
    timeline = fitting.source.timeline
    given = fitting.request.given
    slates = slate_keys(log, fitting.posteriors[0])
    activity = len(log) / slates.get("policy.slate", 1) / log.user_count / timeline.span
    once_a_round = len(np.unique(log.rounds.viewers)) == log.visit_count and activity <= 1
    settings: dict[str, Any] = {
        "name": given.get("name", f"What follows {Path(record['log']['path']).name}?"),
        "duration": min(timeline.span, max(_LONGEST, timeline.span // log.round_count * _LONGEST)),
        "seed": fitting.request.scenario.seed,
        "dimensions": record["dimensions"],
        "replicates": _REPLICATES,
        "timing.mode": "rounds" if timeline.in_rounds and once_a_round else "continuous",
        "timing.unit": timeline.unit,
        "data.fit": STATE_FILE,
        "data.drawn": _estimated(record),
        "users.activity": float(f"{activity:.4g}"),
        **{key: _value_to_run(record["estimates"][key]) for key in KEYS},
        **slates,
        **_imitation(log, record, end),
    }
    for key, value in record["theory_keys"].items():
        rate = record["estimates"][f"{key.partition('.')[0]}.rate"]
        if rate["value"] or rate["status"] == ESTIMATED:
            settings[key] = value
    tree: dict[str, Any] = {}
    for key, value in settings.items():
        if value is not None:
            assign(tree, key, value)
    return (
        f"# Written by `abm fit`. Time 0 is the end of the log. Keep {STATE_FILE} in the same folder.\n"
        "# [policy] imitates the logged feed. If you know the real one, describe it there and under "
        "[recommender].\n"
    ) + tomli_w.dumps(tree)


def _directions(fitting: Fitting, means: Floats, drawn: Floats) -> list[Floats]:
    """The users' unit vectors, and the creators'."""
    is_vague = certainties(fitting)[:, None] < LEAST_CERTAINTY
    return np.split(unit(np.where(is_vague, drawn, means)), [fitting.source.log.user_count])


def _imitation(log: Log, record: State, end: EndState) -> dict[str, Any]:
    counts = LogCounts.of(end.users, end.creators, end.liked, log.user_count, log.creator_count)
    sharpness = _value_to_run(record["estimates"]["users.like_sharpness"]) or 0.0
    agents = Agents(end.tastes, end.styles, end.quality, sharpness)
    return imitating_keys(log, agents, once_only=counts.is_once_only)


def _estimated(record: State) -> list[str]:
    return [key for key in KEYS if record["estimates"][key]["status"] == ESTIMATED]


def _value_to_run(estimate: State) -> float | None:
    """What is unknown is 0, so that no study rests on a guess at it. Without dislikes the default stays."""
    return None if estimate.get("why") == NO_DISLIKES else estimate["value"] or 0.0
