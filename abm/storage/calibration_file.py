"""calibration.json: what a calibration aimed at, and the settings that it accepted."""

import hashlib
import json
from pathlib import Path

from abm.arrays import State
from abm.errors import Damaged, InputError
from abm.storage.files import replacing

FILE = "calibration.json"
VERSION = 1
_KIND = "DualDrift calibration"


def write_calibration(path: Path, record: State) -> None:
    stored = {"kind": _KIND, "format_version": VERSION, **record, "checksum": _checksum(record)}
    with replacing(path) as draft:
        draft.write_text(json.dumps(stored, indent=1, allow_nan=False), "utf-8")


def read_calibration(path: Path) -> State:
    try:
        record: State = json.loads(path.read_bytes())
        kind = record.pop("kind")
        version = int(record.pop("format_version"))
        if kind == _KIND and version <= VERSION and record.pop("checksum") == _checksum(record):
            return record
    except OSError as error:
        raise InputError(f"Cannot read the calibration {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError):
        kind = None
    if kind == _KIND and version > VERSION:
        raise InputError(f"{path} is in calibration format {version}. Upgrade DualDrift to open it.")
    raise Damaged(
        f"{path} is not a DualDrift calibration, or it was edited or damaged. Calibrate again in another "
        "folder."
    )


def _checksum(record: State) -> str:
    """A changed digit would otherwise enter every study of the calibration unnoticed."""
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()
