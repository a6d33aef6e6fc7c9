"""Reading a checkpoint of an earlier format."""

import numpy as np

from abm.arrays import State

_EVENTS = {
    "cold-start": "cold_start.recount",
    "turnover": "churn.turnover",
    "closing": "churn.closing",
    "attack": "attack.post",
}


def from_version_3(contents: State) -> State:
    """The contents of a checkpoint of version 3, as version 4 has them. Its agents are on the sphere.

    It has no posts, and did not count the likes of its creators. From a file it took only the vectors.
    """
    settings = contents["settings"]
    settings["space"] = {"kind": "sphere"}
    if settings["data"]["interactions"]:
        settings["data"]["start"] = "plain"
    simulation = contents["simulation"]
    core = simulation["core"]
    items = {"creators": {"born": 0.0}, "counted_from": core["clock"]["time"], "checksum": None}
    core |= {"space": {}, "items": items, "consumption": {}}
    simulation["feed"]["inbox"] = np.zeros(0, np.int64), np.zeros(0, np.int32)
    simulation["components"]["unread"]["items"] = simulation["components"]["unread"]["creators"]
    if log := simulation["learning"]["log"]:
        log |= {"positions": 0, "propensities": None, "posts": None, "born": None}
    for side, start in contents["inputs"]["positions"].items():
        start["weights"] = None
        if side == "users":  # the table alone said who is there
            settings["users"]["count"] = None
    return contents


def from_version_2(contents: State) -> State:
    """The contents of a checkpoint of version 2, as version 3 has them. It counted no period."""
    simulation = contents["simulation"]
    simulation["period"] = {"period": None, "counts": {}, "summary": {}, "people": {}}
    if "following" in simulation["components"]["states"]:
        simulation["components"]["states"]["following"]["followed_impressions"] = 0
    simulation["feed"] = _feed_by_component(simulation["feed"])
    return contents


def _feed_by_component(old: State) -> State:
    """In version 2 only one component could add a bonus, or diversify. Version 1 had no follows or reserved
    slots."""
    feed: State = {
        "follows": np.zeros((0, 1), np.int32),
        "reserved": np.zeros((0, 1), np.int32),
        "reserved_at": np.zeros(0, np.int64),
        "bonuses": {},
        "similarity_keys": {},
    }
    feed |= old
    bonus = feed.pop("bonus", None)
    if "bonus_weight" in feed["keys"]:
        owner, key = feed["keys"].pop("bonus_weight")
        feed["bonuses"][owner] = [key, bonus]
    if "similarity_weight" in feed["keys"]:
        owner, key = feed["keys"].pop("similarity_weight")
        feed["similarity_keys"][owner] = key
    return feed


def from_version_1(contents: State) -> State:
    """The contents of a checkpoint of version 1, as version 2 has them."""
    old = contents["model"]["simulation"]
    inputs = contents["inputs"]
    traffic = old["traffic"]
    creators = old["creators"]
    friends = old["friends"]
    attack = old["campaign"]
    _, _, running, memory = contents["model"]["attributes"]
    users, creators = (
        {**side, "actions": side["turns"], "next_action": side["due"], "tags": {}, "origins": []}
        for side in (old["users"], creators)
    )
    creators |= {"skipped": 0, "last_post": 0.0}
    creators["exposure"] = creators["exposure"] + traffic["audiences"][0]
    events = sorted(old["clock"]["events"], key=lambda event: event[2])
    layers = [
        layer
        | {
            "per_agent": False,
            "ramps": [layer["progress"]] if layer.get("progress", 1) < 1 else [],
            "ramp_origins": layer.get("unset", {}),
        }
        for layer in old["layers"]["stack"]
    ]
    log = old["learning"]["log"]
    owed = np.flatnonzero(creators["owed"])
    states = {
        "attack": {"measured": attack["measured"], "first_post": attack["_origin"], "attacker": {}}
        | {key: attack[f"_{key}"] for key in ("plan", "posting", "profiles")},
        "churn": old["churn"]
        | {"exposure_before": creators["counted"], "units_below_viability": creators["lean"]},
        "friends": {
            "known_rows": friends["_known"],
            "known_present": friends["_present"],
            "founders_degree": friends["_degree"],
        },
    }
    simulation = {
        "core": {
            "clock": {
                "time": old["clock"]["now"],
                "events": [[_EVENTS.get(name, name), time] for time, *_, name in events],
            },
            "users": users,
            "creators": creators,
            "notes": {"caveats": old["notes"], "events": old["interventions"]["log"], "ended": old["ended"]},
            "totals": traffic["totals"][0, :4],
        },
        "agents": {
            "recently_shown": traffic["recent"],
            "audiences": {
                row: [(*each, True) for each in own] for row, own in traffic.get("gathered", {}).items()
            },
            "consumed_means": [],
            "strategies": {},
            "pulls": traffic["pulls"][0],
            "audience_sizes": traffic["audiences"][0],
        },
        "learning": old["learning"]
        | {"log": log and {"user_accounts": log["accounts"], "fake_accounts": log["fakes"], **log["rows"]}},
        "feed": {
            "promotions": {"cold_start": (owed, creators["owed"][owed].astype(float))} if len(owed) else {},
            "ties": friends["pairs"],
            "keys": {"friend_share": ["friends", "friends.share"]} if friends["_known"] else {},
        },
        "components": {
            "states": states,
            "unread": {key: [] for key in ("times", "users", "creators", "liked", "skipped", "positions")},
        },
        "graphs": old["graphs"],
        "impressions": {"file": None},
        "records": {
            "records": old["recorder"]["rows"],
            "snapshots": old["recorder"]["snapshots"],
            "observer": _observer(old["recorder"]["observer"]),
        },
        "interventions": {
            "ramp_starts": old["interventions"]["ramps"],
            "observers": {
                number: _observer(each) for number, each in old["interventions"]["observers"].items()
            },
        },
    }
    own = {
        **{side: old[f"{side[:-1]}_roster"]["attributes"] for side in ("users", "creators")},
        "model": {"memory": memory},
        "platform": {},
        "agents": [],
        "last_id": 0,
        "running": running,
        **{key: contents["model"][key] for key in ("rng", "random")},
    }
    files = {
        "attack": inputs["profiles"] or {},
        "groups": inputs["attributes"],
        "friends": {"ties": inputs["ties"]},
    }
    contents["scenario"]["recommender"]["scaling"] = "norms"
    return {
        "settings": contents["scenario"] | {"changes": {"layers": layers}, "classes": []},
        "inputs": inputs | {"files": files, "positions": {}},
        "replicate": contents["replicate"],
        "simulation": simulation,
        "own": own,
    }


def _observer(state: State) -> State:
    sizes = ((each, len(each["exposure"])) for each in state["tallies"])
    return {"counts": [each | {"creators": np.arange(size), "creator_count": size} for each, size in sizes]}
