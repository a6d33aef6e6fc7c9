"""fit.json: everything that a fit found, as plain numbers and text."""

import json
import math
from importlib.metadata import distributions
from pathlib import Path

from abm.arrays import State
from abm.errors import Damaged, InputError
from abm.fitting.fit_keys import FITTABLE
from abm.fitting.fitting import POPULARITY, STILL_TASTES, Fitting
from abm.fitting.future import NEGLIGIBLE
from abm.fitting.parameters import KEYS, RATES, SHARPNESS
from abm.fitting.shuffling import chance_of_such_a_gain
from abm.fitting.uncertainty import HIGHEST
from abm.settings.theories import THEORIES
from abm.storage.files import replacing

FORMAT = 1
LEVEL = 0.05
ESTIMATED = "estimated"
HELD = "held"
UNKNOWN = "unknown"
_PACKAGES = ("dualdrift", "numpy", "numba", "scipy")


def record_of(fitting: Fitting, path: Path, checksum: str) -> State:
    source = fitting.source
    request = fitting.request
    log = fitting.source.log
    estimates = _estimates(fitting)
    held_out = _held_out(fitting)
    shuffled = _shuffled(fitting)
    moving = any(
        estimates[KEYS[at]]["status"] == ESTIMATED and estimates[KEYS[at]]["low"] > 0 for at in RATES
    )
    worse = held_out["differences"][fitting.theory][STILL_TASTES]["low"] > NEGLIGIBLE
    unconverged = [name for name, each in fitting.past_fits.items() if not each.converged]
    return {
        "format": FORMAT,
        "versions": {name: found.version for name in _PACKAGES for found in distributions(name=name)},
        "log": {
            "path": str(path),
            "sha256": checksum,
            "rows": len(log),
            "users": log.user_count,
            "creators": log.creator_count,
            "span": source.timeline.span,
            "unit": source.timeline.unit,
            "end": source.timeline.end,
            "like_share": float(log.liked.mean()),
            "one_sitting_share": source.one_sitting,
        },
        "settings": request.stored,
        "theory": fitting.theory,
        "theory_keys": request.theories[fitting.theory],
        "dimensions": fitting.dimensions,
        "tastes_detected": fitting.uncertainty is not None,
        "drift_detected": bool(shuffled and shuffled["p"] <= LEVEL and moving and not worse),
        "estimates": estimates,
        "shuffled": shuffled,
        "held_out": held_out,
        "spreads": fitting.found.spreads._asdict(),
        "unconverged": {
            "whole_log": not fitting.found.converged,
            "held_out": unconverged,
            "refits": fitting.uncertainty.unconverged if fitting.uncertainty else 0,
        },
        "notes": source.notes,
    }


def _estimates(fitting: Fitting) -> State:
    found = fitting.uncertainty
    estimates = {}
    for place, key in enumerate(KEYS):
        as_key = math.exp if place == SHARPNESS else float
        if place in fitting.whole.held:
            value = fitting.request.given.get(key, 0.0)
            estimates[key] = {"value": value, "low": value, "high": value, "status": HELD}
        elif found is None:
            estimates[key] = {
                "value": 0.0,
                "low": 0.0,
                "high": round(as_key(HIGHEST[place]), 6),
                "status": UNKNOWN,
            }
        else:
            value, low, high = (
                round(float(each[place]), 4) for each in (found.values(), found.lows(), found.highs())
            )
            estimates[key] = {"value": value, "low": low, "high": high, "status": ESTIMATED}
            estimates[key]["uncorrected"] = as_key(fitting.found.parameters.flat[place])
    return estimates


def _shuffled(fitting: Fitting) -> State | None:
    if not fitting.orders:
        return None
    true, *shuffled = fitting.orders
    return {
        "p": chance_of_such_a_gain(true, shuffled),
        "gain": true.gain,
        "gains": [each.gain for each in shuffled],
        "rates": {KEYS[at]: [each.rates[at] for each in shuffled] for at in RATES},
    }


def _held_out(fitting: Fitting) -> State:
    future, losses = fitting.future, fitting.losses
    return {
        "rows": len(losses[POPULARITY]),
        "known_user_share": future.share_of_known_users(),
        "losses": {name: float(each.mean()) for name, each in losses.items()},
        "differences": {
            name: {
                other: future.difference(own, losses[other])._asdict() for other in losses if other != name
            }
            for name, own in losses.items()
        },
        "rates": {
            name: {KEYS[at]: float(fitting.past_fits[name].parameters.flat[at]) for at in RATES}
            for name in fitting.request.theories
        },
        "not_fitted": [name for name in THEORIES if name not in FITTABLE],
    }


def write_record(path: Path, record: State) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False) + "\n", "utf-8")


def read_record(path: Path) -> State:
    try:
        record: State = json.loads(path.read_bytes())
        version = int(record["format"])
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise Damaged(f"{path} is not a DualDrift fit, or it is damaged.") from error
    if version > FORMAT:
        raise InputError(f"{path} is in fit format {version}. Upgrade DualDrift to open it.")
    if missing := {"estimates", "drift_detected", "held_out", "log"} - record.keys():
        raise Damaged(f"{path} is not a DualDrift fit, or it is damaged: it has no {min(missing)!r}.")
    return record
