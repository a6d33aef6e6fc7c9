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
from abm.storage.objects import put_together, taken_apart
from abm.storage.spool import Spool

# zipfile raises RuntimeError where damage passes for encryption, or for an unknown kind of zip.
_DAMAGE = (zipfile.BadZipFile, zlib.error, RuntimeError, KeyError, ValueError, TypeError, EOFError)


def write_archive(path: Path, state: State, *, kind: str, version: int) -> None:
    """Store `state` atomically. Tuples come back as lists."""
    packer = _Packer()
    header = json.dumps({"kind": kind, "version": version, "state": packer.packed(state, kind)})
    arrays = packer.arrays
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
            found = header["kind"]
            stored_version = int(header["version"])
            # Unpacked only if it is known: a later format may lay its state out in another way.
            if found == kind and stored_version <= version:
                items = [item for item in header["state"]["items"] if only is None or item[0] in only]
                return dict(_unpacked({"items": items}, arrays, {}))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except InputError:
        raise
    except _DAMAGE as error:
        raise Damaged(f"{path} is not a DualDrift {kind}, or it is damaged.") from error
    if found != kind:
        raise InputError(f"{path} holds a {found}, not a {kind}.")
    raise InputError(f"{path} is in {kind} format {stored_version}. Upgrade DualDrift to open it.")


def check_storable(value: Any, where: str) -> None:
    _Packer().packed(value, where)


class _Packer:
    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self._objects: dict[int, tuple[int | None, Any]] = {}
        """Each object met so far with its number, by id. An optimizer shares its tensors with a module."""

    def packed(self, value: Any, where: str, in_object: bool = False) -> Any:
        """`value` as JSON, with its arrays moved to `arrays`. Inside an object, tuples stay tuples."""
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            name = f"array{len(self.arrays)}"
            self.arrays[name] = value
            return {"array": name}
        if isinstance(value, Spool):
            name = f"file{len(self.arrays)}"
            self.arrays[name] = value
            return {"file": name}
        if isinstance(value, dict):
            items = [
                (key, item, f"{where}.{key}" if isinstance(key, str | int) else where)
                for key, item in value.items()
            ]
            return {"items": [[self.packed(each, at, in_object) for each in pair] for *pair, at in items]}
        if isinstance(value, list | tuple) and not (in_object and type(value) is tuple):
            return [self.packed(item, where, in_object) for item in value]
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        return self._object(value, where)

    def _object(self, value: Any, where: str) -> Any:
        if id(value) in self._objects:
            known = self._objects[id(value)][0]
            if known is None:
                raise InputError(f"Cannot store {where}, a {type(value).__name__} that holds itself.")
            return {"same": known}
        found = taken_apart(value)
        if found is None:
            raise InputError(
                f"Cannot store {where}, a {type(value).__name__}. Use numbers, text, lists, dicts, arrays, "
                "and PyTorch's tensors, modules and optimizers."
            )
        number = len(self._objects)
        self._objects[id(value)] = (None, value)
        parts = self.packed(found[1], where, in_object=True)
        self._objects[id(value)] = number, value
        return {"object": found[0], "number": number, "parts": parts}


def _unpacked(value: Any, arrays: Any, objects: dict[int, Any]) -> Any:
    if isinstance(value, list):
        return [_unpacked(item, arrays, objects) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "file" in value:
        with arrays.zip.open(value["file"]) as member:
            return Spool(member)
    if "object" in value:
        objects[value["number"]] = put_together(value["object"], _unpacked(value["parts"], arrays, objects))
        return objects[value["number"]]
    if "same" in value:
        return objects[value["same"]]
    pairs = (_unpacked(pair, arrays, objects) for pair in value["items"])
    return {tuple(key) if isinstance(key, list) else key: item for key, item in pairs}
