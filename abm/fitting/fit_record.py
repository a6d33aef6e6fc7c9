"""fit.json: everything that a fit found, as plain numbers and text."""

import json
from importlib.metadata import distributions
from pathlib import Path

from abm.arrays import State
from abm.errors import Damaged, InputError
from abm.fitting.comparison import STILL_TASTES
from abm.fitting.fit_keys import FITTABLE
from abm.fitting.fitting import Fitting
from abm.fitting.future import NEGLIGIBLE
from abm.fitting.parameters import KEYS, RATES, SHARPNESS, key_values
from abm.fitting.shuffling import chance_of_such_a_gain
from abm.fitting.slot_attention import attention
from abm.fitting.uncertainty import HIGHEST, Uncertainty
from abm.settings.theories import THEORIES
from abm.storage.files import replacing

FORMAT = 2
LEVEL = 0.05
ESTIMATED = "estimated"
HELD = "held"
UNKNOWN = "unknown"
NO_TASTES, NO_DISLIKES, FEED_UNKNOWN, TOO_WIDE = "no_tastes", "no_dislikes", "feed_unknown", "too_wide"
"""The values of an unknown estimate's `why`."""
_WIDEST = 0.2
_LARGEST_RATIO = 3
"""A rate is unknown if its interval is wider than _WIDEST, and its ends differ by more than this factor."""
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
    return {
        "format": FORMAT,
        "versions": {name: found.version for name in _PACKAGES for found in distributions(name=name)},
        "log": {
            "path": str(path),
            "sha256": checksum,
            "rows": len(log),
            "visits": log.visit_count,
            "responses": log.responses,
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
        "dimensions": fitting.comparison.layout.dimensions,
        "tastes_detected": fitting.uncertainty is not None,
        "drift_detected": bool(shuffled and shuffled["p"] <= LEVEL and moving and not worse),
        "estimates": estimates,
        "shuffled": shuffled,
        "held_out": held_out,
        "theory_weights": {name: round(weight, 3) for name, weight in fitting.weights.items()},
        "parts": _parts(fitting),
        "attention": [each and each._asdict() for each in attention(log, fitting.posteriors[0])],
        "notes": source.notes,
    }


def _estimates(fitting: Fitting) -> State:
    found = _intervals(fitting.uncertainty) if fitting.uncertainty else {}
    estimates: State = {}
    for place, key in enumerate(KEYS):
        if place in fitting.held:
            value = fitting.request.given.get(key, 0.0)
            estimates[key] = {"value": value, "low": value, "high": value, "status": HELD}
        elif why := _why_unknown(fitting, place, found.get(key)):
            high = round(float(key_values(HIGHEST)[place]), 6)
            estimates[key] = {"value": None, "low": 0.0, "high": high, "status": UNKNOWN, "why": why}
        else:
            estimates[key] = found[key] | {"status": ESTIMATED}
    return estimates


def _why_unknown(fitting: Fitting, place: int, found: State | None) -> str | None:
    if found is None:
        return NO_TASTES
    if fitting.source.log.responses == "none":
        if place == SHARPNESS:
            return NO_DISLIKES
        if not fitting.posteriors[0].feed_follows_tastes():
            return FEED_UNKNOWN
    is_wide = found["high"] - found["low"] > _WIDEST and found["high"] > _LARGEST_RATIO * found["low"]
    return TOO_WIDE if place in RATES and is_wide else None


def _intervals(found: Uncertainty) -> State:
    ends = {"value": found.values(), "low": found.lows(), "high": found.highs()}
    return {key: {end: round(float(ends[end][place]), 4) for end in ends} for place, key in enumerate(KEYS)}


def _parts(fitting: Fitting) -> list[State]:
    """What each theory and view of the feed would give by itself."""
    if fitting.uncertainty is None:
        return []
    return [
        {"theory": each.theory, "evidence": each.evidence}
        | _intervals(Uncertainty.of([each], {each.theory: 1}))
        for each in fitting.posteriors
    ]


def _shuffled(fitting: Fitting) -> State | None:
    if fitting.gains is None:
        return None
    true, *shuffled = fitting.gains.tolist()
    return {"p": chance_of_such_a_gain(fitting.gains), "gain": true, "gains": shuffled}


def _held_out(fitting: Fitting) -> State:
    future, models = fitting.comparison.future, fitting.comparison.models
    return {
        "rows": len(fitting.source.log) - len(future.past),
        "known_user_share": future.share_of_known_users(),
        "losses": {name: float(each.losses[future.later].mean()) for name, each in models.items()},
        "differences": {
            name: {
                other: future.difference(own.losses, models[other].losses, future.later)._asdict()
                for other in models
                if other != name
            }
            for name, own in models.items()
        },
        "rates": {
            name: {KEYS[at]: float(models[name].values[at]) for at in RATES}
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
