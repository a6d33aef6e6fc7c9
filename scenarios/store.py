"""A result folder. `runs/` holds one file for each finished run; every table is made from those."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from abm.archive import read_archive, write_archive
from abm.arrays import State
from abm.errors import InputError
from abm.files import DRAFT, replacing

VERSION = 1
_RUN: dict[str, Any] = {"kind": "run", "version": 1}
_KIND = "DualDrift study"
_LEFT_BY_SYSTEMS = (DRAFT, ".DS_Store", "Thumbs.db", "desktop.ini")


def run_name(number: int, replicate: int) -> str:
    return f"{int(number)}-{int(replicate)}"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def manifest(self) -> State:
        path = self.folder / "manifest.json"
        try:
            manifest: State = json.loads(path.read_bytes())
            kind, version = manifest["kind"], int(manifest["format_version"])
        except OSError as error:
            raise InputError(
                f"{self.folder} is not a result folder: {path.name}: {error.strerror}."
            ) from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not the manifest of a study, or it is damaged.") from error
        if kind != _KIND:
            raise InputError(f"{path} is not the manifest of a study.")
        if version > VERSION:
            raise InputError(f"{self.folder} is in result format {version}. Upgrade DualDrift to open it.")
        return manifest

    def refusal(self, identity: str) -> str | None:
        """Why the study with this identity cannot be stored here, if it cannot."""
        try:
            if not self.folder.exists() or all(
                p.name.startswith(_LEFT_BY_SYSTEMS) for p in self.folder.iterdir()
            ):
                return None
        except OSError as error:
            return f"cannot be used as a folder: {error.strerror}"
        try:
            manifest = self.manifest()
        except InputError:
            return "holds files that are not a study of this version"
        if manifest["identity"] != identity and self.finished():
            return "holds a different study (see its scenario.toml)"
        return None

    def claim(self, manifest: State, scenario: str) -> None:
        """Write the study's description, and clear away what an interrupted command left."""
        stale = [*self.folder.glob(f"{DRAFT}*"), *self.folder.glob(f"runs/{DRAFT}*")]
        if (self.folder / "manifest.json").exists() and self.manifest()["identity"] != manifest["identity"]:
            stale += self.folder.glob("runs/*.checkpoint")
        for path in stale:
            path.unlink(missing_ok=True)
        self.write_manifest(manifest)
        with replacing(self.folder / "scenario.toml") as draft:
            draft.write_text(scenario, "utf-8")

    def write_manifest(self, manifest: State) -> None:
        with replacing(self.folder / "manifest.json") as draft:
            draft.write_text(json.dumps({"kind": _KIND, "format_version": VERSION} | manifest, indent=1))

    def scenario(self) -> str:
        try:
            return (self.folder / "scenario.toml").read_text("utf-8", errors="replace")
        except OSError as error:
            raise InputError(
                f"Cannot read {error.filename}: {error.strerror}. Run the study again."
            ) from error

    def finished(self) -> set[str]:
        return {path.stem for path in self.folder.glob("runs/[0-9]*.npz")}

    def checkpoint(self, name: str) -> Path:
        return self.folder.resolve() / "runs" / f"{name}.checkpoint"

    def put(self, name: str, run: State) -> None:
        write_archive(self.folder / "runs" / f"{name}.npz", run, **_RUN)
        self.checkpoint(name).unlink(missing_ok=True)

    def get(self, name: str, part: str) -> Any:
        """A run's "summary", "agents" or "graphs"."""
        try:
            found = read_archive(self.folder / "runs" / f"{name}.npz", only=part, **_RUN)[part]
        except InputError as error:
            raise InputError(f"{error} If it is damaged, delete it and run the study again.") from error
        return pq.read_table(pa.BufferReader(found.tobytes())) if part == "agents" else found
