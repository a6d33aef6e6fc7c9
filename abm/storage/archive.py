"""The one stored form of a state: a zip of NumPy arrays and JSON, which never needs pickle."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np

from abm.arrays import State
from abm.errors import Damaged, InputError
from abm.storage.files import replacing
from abm.storage.spool import Spool

# zipfile raises RuntimeError where damage passes for encryption, or for an unknown kind of zip.
_DAMAGE = (zipfile.BadZipFile, zlib.error, RuntimeError, KeyError, ValueError, TypeError, EOFError)


def write_archive(path: Path, state: State, *, kind: str, version: int) -> None:
    """Store `state` atomically. Tuples come back as lists."""
    arrays: dict[str, Any] = {}
    header = json.dumps({"kind": kind, "version": version, "state": _packed(state, kind, arrays)})
    spools = {name: arrays.pop(name) for name in list(arrays) if isinstance(arrays[name], Spool)}
    with replacing(path) as draft:
        with draft.open("wb") as file:
            np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)
        for name, spool in spools.items():
            with zipfile.ZipFile(draft, "a") as archive, archive.open(name, "w", force_zip64=True) as member:
                shutil.copyfileobj(spool.rewound(), member)


def read_archive(path: Path, *, kind: str, version: int, only: Container[str] | None = None) -> State:
    """What `write_archive` stored, or `only` some keys of it, if it is of this kind and no later format."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            found, stored_version = header["kind"], int(header["version"])
            # Unpacked only if it is known: a later format may lay its state out in another way.
            if found == kind and stored_version <= version:
                items = [item for item in header["state"]["items"] if only is None or item[0] in only]
                return dict(_unpacked({"items": items}, arrays))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        raise Damaged(f"{path} is not a DualDrift {kind}, or it is damaged.") from error
    if found != kind:
        raise InputError(f"{path} holds a {found}, not a {kind}.")
    raise InputError(f"{path} is in {kind} format {stored_version}. Upgrade DualDrift to open it.")


def check_storable(value: Any, where: str) -> None:
    _packed(value, where, {})


def _packed(value: Any, where: str, arrays: dict[str, Any]) -> Any:
    """`value` as JSON, with its arrays moved to `arrays`."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, Spool):
        arrays[name := f"file{len(arrays)}"] = value
        return {"file": name}
    if isinstance(value, dict):
        return {
            "items": [
                [_packed(k, where, arrays), _packed(v, f"{where}.{k}", arrays)] for k, v in value.items()
            ]
        }
    if isinstance(value, list | tuple):
        return [_packed(item, where, arrays) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f"Cannot store {where}, a {type(value).__name__}. Use numbers, text, lists, dicts and arrays."
    )


def _unpacked(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return [_unpacked(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "file" in value:
        with arrays.zip.open(value["file"]) as member:
            return Spool(member)
    return {tuple(k) if isinstance(k, list) else k: _unpacked(v, arrays) for k, v in value["items"]}
