"""search.json: what a search looks for, and the trials that it has finished."""

import hashlib
import json
from pathlib import Path

from abm.arrays import State
from abm.errors import Damaged, InputError
from abm.storage.files import replacing

FILE = "search.json"
VERSION = 2
_KIND = "DualDrift search"


def write_search(folder: Path, record: State) -> None:
    stored = {"kind": _KIND, "format_version": VERSION, "checksum": _checksum(record), "search": record}
    with replacing(folder / FILE) as draft:
        draft.write_text(json.dumps(stored), "utf-8")


def read_search(folder: Path) -> State:
    path = folder / FILE
    try:
        stored = json.loads(path.read_bytes())
        kind = stored["kind"]
        version = int(stored["format_version"])
        if kind == _KIND and version <= VERSION and stored["checksum"] == _checksum(stored["search"]):
            # Format 1 averaged the records of a measure that counts visits, over the whole run.
            return {"counts_period": False} | dict(stored["search"])
    except OSError as error:
        raise InputError(f"{folder} is not the folder of a search: {FILE}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError):
        kind = None
    if kind == _KIND and version > VERSION:
        raise InputError(f"{path} is in search format {version}. Upgrade DualDrift to open it.")
    raise Damaged(f"{path} is not a DualDrift search, or it is damaged. Search again in another folder.")


def _checksum(record: State) -> str:
    """A changed digit would otherwise steer the rest of the search unnoticed."""
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()
