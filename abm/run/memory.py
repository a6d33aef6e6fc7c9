"""Refusing a run that cannot fit in this computer's memory or on its disk, before it takes any."""

import math
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import psutil

from abm.components.contract import state_variables
from abm.errors import InputError
from abm.kernels.feed.top_lists import FEWEST_CREATORS, LARGEST_K
from abm.kernels.layout import TOP_LIST
from abm.mechanisms.groups import group_shares
from abm.run.inputs import Inputs
from abm.run.scenario import Scenario, components_of
from abm.settings.core import coordinate_count, draws_a_sample, planned_values, uses
from abm.settings.intervention_keys import Who
from abm.settings.keys import lookup
from abm.settings.scope import SIDES, Side

_BYTES_PER_RECORD, _BYTES_PER_FEEDBACK, _BYTES_PER_EDGE = 2000, 80, 4
_BYTES_PER_WEIGHT = 80  # with its gradient, Adam's state, and the copies that a fit makes
_BYTES_PER_SLOT, _BYTES_PER_IMPRESSION = 80, 20  # in a round; on disk
_BYTES_PER_POST = 300  # with the samplers' room for it
_BYTES_PER_CONSUMED = 16  # with the lists' room to grow
_SNAPSHOT_COPIES = 3  # as arrays, as a table, and as a file
_GRAPH_COPIES = 2  # the log's file is read into memory to be forked or stored


def memory_needed(scenario: Scenario, inputs: Inputs) -> dict[str, float]:
    """Roughly how many bytes one run takes, by the keys that would lower each part."""
    data, vector, record, duration = (
        inputs.data,
        8 * coordinate_count(scenario),
        scenario.record,
        scenario.duration,
    )
    users, creators = _founders(scenario, inputs)
    stages, components = _stages(scenario), components_of(scenario)
    variables = [variable for each in components for variable in state_variables(each)]
    of_user, of_creator = (
        sum(np.asarray(x.initial).nbytes for x in variables if x.per == side) for side in SIDES
    )

    def most(key: str) -> Any:
        return max(lookup(stage, key) for stage in stages)

    everybody, visits = users + creators, users * _mean_activity(scenario, inputs, users)
    newcomers, staying = np.sum([_newcomers(scenario, side) for side in SIDES], axis=0).tolist()
    present = everybody + staying
    memory = max(16, most("policy.diversity_memory"))
    snapshots = record.snapshots if isinstance(record.snapshots, int) else len(record.snapshots)
    width = max(map(_width, stages))
    posts = _live_posts(scenario, creators)
    items = posts or creators
    impressions = visits * min(items, most("policy.slate"))
    remembered = 0.0
    if posts or data or record.items or not all(planned_values(scenario, "policy.repeats")):
        remembered = min(users * items, impressions * (scenario.posts.lifetime if posts else duration))
    logged = max(
        min(most("recommender.window"), duration) * impressions,
        0 if data else users * most("recommender.warm_up"),
    )
    if isinstance(record.graphs, float):
        windows, graphed = duration / record.graphs + 1, duration
    else:
        spans = [min(end, duration) - start for start, end in record.graphs or () if start < duration]
        windows, graphed = len(spans), sum(spans)
    graph_log = windows * (present * (vector + 25) + 3000) + graphed * impressions * _BYTES_PER_EDGE
    of_user += vector * sum(uses(scenario, [f"users.{name}"]) for name in ("stubbornness", "boredom"))
    if creators >= FEWEST_CREATORS and any((each.policy.top_k or math.inf) <= LARGEST_K for each in stages):
        of_user += TOP_LIST.itemsize + max(vector, 8 * width)
    of_creator += 3 * vector  # where it started, and its strategy's two styles
    of_snapshots = "record.snapshots or the arrival rates" if newcomers else "record.snapshots"
    return {
        "users.count, creators.count or dimensions": users * (vector + 4 * memory + 160 + of_user)
        + creators * (vector * (2 + min(16, 1 + users // 4096)) + of_creator),
        "the arrival rates or the duration": newcomers
        * (2 * vector + 4 * memory + 160 + max(of_user, of_creator)),
        "policy.slate": users * max(0, most("policy.slate") - 1) * _BYTES_PER_SLOT,
        of_snapshots: snapshots * present * (vector + 50) * _SNAPSHOT_COPIES,
        "recommender.window, recommender.warm_up or the users' activity": bool(width)
        * logged
        * _BYTES_PER_FEEDBACK
        * (2 if posts else 1),
        "creators.post_rate or posts.lifetime": posts * (5 * vector + 30 * width + _BYTES_PER_POST),
        "the duration or posts.lifetime, over which users' consumption is kept": remembered
        * _BYTES_PER_CONSUMED,
        "recommender.width": (everybody + newcomers) * width * _BYTES_PER_WEIGHT,
        **{key: size for each in components for key, size in each.memory(scenario, users, creators).items()},
        "the size of the graph log, with fewer windows in record.graphs": graph_log * _GRAPH_COPIES,
        "the number of records, with a larger record.every": (
            duration / record.every if record.every else 200
        )
        * _BYTES_PER_RECORD,
    }


def check_memory(scenario: Scenario, inputs: Inputs) -> int:
    """Returns how many such runs fit at once."""
    parts, (limit, whose) = memory_needed(scenario, inputs), memory_limit()
    needed = sum(parts.values())
    if needed > limit:
        raise InputError(
            f"A run would need about {_gigabytes(needed)} of memory, and {whose} has {_gigabytes(limit)}. "
            f"Lower {max(parts, key=parts.__getitem__)}."
        )
    if scenario.record.impressions:
        check_disk(impressions_logged(scenario, inputs), Path(tempfile.gettempdir()))
    return int(limit // needed)


def impressions_logged(scenario: Scenario, inputs: Inputs) -> float:
    """Roughly how many rows one run adds to the impression log."""
    stages, duration, (users, _) = _stages(scenario), scenario.duration, _founders(scenario, inputs)
    arriving, staying = _newcomers(scenario, "users")
    visitors = users + min(arriving / 2, staying)
    slots = max(min(each.policy.slate, each.policy.top_k or math.inf) for each in stages)
    return scenario.record.impressions * duration * visitors * _mean_activity(scenario, inputs, users) * slots


def check_disk(impressions: float, folder: Path, copies: int = 1) -> None:
    existing = next(each for each in (folder.resolve(), *folder.resolve().parents) if each.exists())
    needed = copies * impressions * _BYTES_PER_IMPRESSION
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise InputError(
            f"record.impressions would log about {impressions:,.0f} rows, which need {_gigabytes(needed)} in "
            f"{folder}, and {_gigabytes(free)} are free there. Lower the duration, the users, "
            "policy.slate or the number of runs."
        )


@cache
def memory_limit(root: Path = Path("/")) -> tuple[int, str]:
    """The bytes that this process may use: the computer's, or less under `ulimit` or in a control group."""
    limits = [(psutil.virtual_memory().total, "this computer"), *_left_under_ulimit()]
    groups = root / "proc/self/cgroup"
    if groups.exists():
        for line in groups.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            folder, file = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
            own = PurePosixPath(group.lstrip("/"))
            for level in (own, *own.parents):
                with suppress(OSError, ValueError):  # no such level in this container, or "max"
                    limit = int((root / "sys/fs/cgroup" / folder / level / file).read_text())
                    limits.append((limit, "this container or job"))
    return min(limits)


def _left_under_ulimit() -> list[tuple[int, str]]:
    """These limits count the libraries too, so what the process has taken already is taken off."""
    if not psutil.LINUX:
        return []
    process, found = psutil.Process(), []
    taken = process.memory_info()
    for flag, resource, used in (("-v", psutil.RLIMIT_AS, taken.vms), ("-d", psutil.RLIMIT_DATA, taken.data)):
        limit = process.rlimit(resource)[0]
        if limit != psutil.RLIM_INFINITY:
            found.append((max(0, limit - used), f"this process, under `ulimit {flag}`,"))
    return found


def _newcomers(scenario: Scenario, side: Side) -> tuple[float, float]:
    """How many join in all, and the most of them who are present at once."""
    counts = [each.expected_newcomers(scenario, side) for each in components_of(scenario)]
    return sum(total for total, _ in counts), sum(present for _, present in counts)


def _live_posts(scenario: Scenario, founders: int) -> float:
    """At the highest rate of posting."""
    if scenario.creators.post_rate is None:
        return 0
    creators = founders + _newcomers(scenario, "creators")[1]
    return float(
        creators * max(planned_values(scenario, "creators.post_rate")) * math.ceil(scenario.posts.lifetime)
    )


def _founders(scenario: Scenario, inputs: Inputs) -> list[int]:
    listed = {side: len(start.ids) for side, start in inputs.starts().items()}
    if draws_a_sample(scenario):
        del listed["users"]
    return [listed.get(side) or getattr(scenario, side).count for side in SIDES]


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.{int(size < 1e10)}f} GB"


def _stages(scenario: Scenario) -> list[Scenario]:
    """The settings at the start, and after each intervention in turn."""
    stages = [scenario]
    for each in sorted(scenario.interventions, key=lambda each: each.at):
        changes = {key: value for key, value in each.set.items() if key in _SIZING_KEYS}
        if changes:
            stages.append(stages[-1].with_settings({"interventions": [], **changes}))
    return stages


_SIZING_KEYS = {
    *(f"recommender.{name}" for name in ("kind", "width", "window", "warm_up")),
    *(f"policy.{name}" for name in ("diversity_memory", "slate", "top_k")),
}


def _width(scenario: Scenario) -> int:
    """The length of a learned vector, or 0 under the oracle."""
    kind, width = scenario.recommender.kind, scenario.recommender.width
    if kind in ("oracle", "popularity", "item_knn"):
        return int(kind != "oracle")
    return width or (64 if kind in ("bpr", "apr", "pamacf", "denoised_bpr") else 16)


def _mean_activity(scenario: Scenario, inputs: Inputs, users: int) -> float:
    """At its highest, over the groups and the interventions."""
    settings, listed = scenario.users, Counter(inputs.files.get("groups", {}).get("users", {}).values())
    rows = len(inputs.starts()["users"].ids) if draws_a_sample(scenario) else users
    shares = {name: min(1, size / rows) for name, size in listed.items()} or group_shares(settings.groups)

    def reach(who: Who) -> float:
        share = who.share[1] - who.share[0] if isinstance(who.share, tuple) else who.share
        parts = (
            share,
            shares.get(who.group or ""),
            who.ids and len(who.ids) / users,
            who.top and who.top / users,
        )
        return min([1, *(part for part in parts if isinstance(part, int | float))])

    mean = settings.activity + sum(
        shares.get(name, 0) * (group.activity - settings.activity)
        for name, group in settings.groups.items()
        if group.activity is not None
    )
    for each in scenario.interventions:
        if "users.activity" in each.set:
            mean += (reach(each.who) if each.who else 1) * max(0, float(each.set["users.activity"]) - mean)
    return mean
