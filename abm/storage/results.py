"""A result folder. `runs/` holds one file for each finished run; every table is made from those."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from abm.arrays import State
from abm.errors import Damaged, InputError
from abm.storage.archive import read_archive, write_archive
from abm.storage.files import replacing
from abm.storage.spool import Spool

VERSION = 4
_RUN: dict[str, Any] = {"kind": "run", "version": 3}
_KIND = "DualDrift study"


def run_name(number: int, replicate: int) -> str:
    return f"{int(number)}-{int(replicate)}"


def run_numbers(name: str) -> tuple[int, int]:
    """The cell and the replicate in a run's name."""
    number, replicate = name.split("-")
    return int(number), int(replicate)


def stamp(identity: str, name: str) -> str:
    """What a run's file and its checkpoint carry, to show whose they are."""
    return f"{identity}/{name}"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._identity = ""
        self._unstamped = set[str]()
        self._period: list[float | None] | None = None

    def manifest(self) -> State:
        path = self.folder / "manifest.json"
        try:
            manifest: State = json.loads(path.read_bytes())
            kind = manifest["kind"]
            version = int(manifest["format_version"])
        except OSError as error:
            raise InputError(
                f"{self.folder} is not a result folder: {path.name}: {error.strerror}."
            ) from error
        except (ValueError, KeyError, TypeError) as error:
            if (self.folder / "scenario.toml").exists():
                raise Damaged(f"{path} is damaged. To write it anew, run the same study again.") from error
            raise InputError(f"{path} is not the manifest of a study.") from error
        if kind != _KIND:
            raise InputError(f"{path} is not the manifest of a study.")
        if version > VERSION:
            raise InputError(f"{self.folder} is in result format {version}. Upgrade DualDrift to open it.")
        if version == 1:  # its files carry no stamp, and nothing is known of its author's code
            manifest |= {"unstamped": [path.name for path in self.folder.glob("runs/*")], "sources": None}
        if version <= 2:  # its runs counted their visits only from record to record
            manifest["period"] = None
        if version <= 3:
            manifest["space"] = "sphere"
        return manifest

    def claim(self, manifest: State, scenario: str) -> None:
        """Write the study's description."""
        self.write_manifest(manifest)
        with replacing(self.folder / "scenario.toml") as draft:
            draft.write_text(scenario, "utf-8")

    def write_manifest(self, manifest: State) -> None:
        with replacing(self.folder / "manifest.json") as draft:
            draft.write_text(json.dumps({"kind": _KIND, "format_version": VERSION} | manifest, indent=1))
        self.expect(manifest)

    def expect(self, manifest: State) -> None:
        """From now on, read only the runs of this study."""
        self._identity = manifest["identity"]
        self._unstamped = set(manifest["unstamped"])
        self._period = manifest["period"] and list(manifest["period"])

    def scenario(self) -> str:
        try:
            return (self.folder / "scenario.toml").read_text("utf-8", errors="replace")
        except OSError as error:
            raise InputError(
                f"Cannot read {error.filename}: {error.strerror}. Run the study again."
            ) from error

    def finished(self) -> set[str]:
        return self._names("npz")

    def under_way(self) -> set[str]:
        """The runs that have a checkpoint."""
        return self._names("checkpoint")

    def _names(self, suffix: str) -> set[str]:
        stems = (path.stem for path in self.folder.glob(f"runs/*.{suffix}"))
        return {stem for stem in stems if re.fullmatch(r"\d+-\d+", stem)}

    def checkpoint(self, name: str) -> Path:
        return self.folder.resolve() / "runs" / f"{name}.checkpoint"

    def stamps(self, name: str) -> tuple[str | None, ...]:
        """The stamps that this run's checkpoint may carry."""
        own = stamp(self._identity, name)
        return (own, None) if f"{name}.checkpoint" in self._unstamped else (own,)

    def put(self, name: str, run: State) -> None:
        """Store a finished run. One from before format 3 is left as it is, and the new one goes beside it."""
        run = run | {part: Spool.taken_from(log) for part, log in run.items() if isinstance(log, Path)}
        path, corrected = self._files(name)
        if self._is_uncorrected(path):
            path = corrected
        else:
            corrected.unlink(missing_ok=True)
        write_archive(path, run | {"stamp": stamp(self._identity, name)}, **_RUN)
        self.checkpoint(name).unlink(missing_ok=True)

    def counts_the_period(self, summary: State) -> bool:
        """Whether a run with this summary counted its visits in the period that the study judges."""
        return self._period is None or summary.get("period", {}).get("bounds") == self._period

    def get(self, name: str, part: str) -> Any:
        """A run's "summary", "agents", "people", "likes", "graphs", "cascades" or "impressions".

        The last four may be None.
        """
        path, corrected = self._files(name)
        if self._period is not None and corrected.exists():
            path = corrected
        try:
            run = read_archive(path, only=(part, "stamp"), **_RUN)
        except Damaged as error:
            raise Damaged(
                f"{path} is damaged. To make that run anew, delete it and run the study again."
            ) from error
        if run.get("stamp") != stamp(self._identity, name) and (
            "stamp" in run or path.name not in self._unstamped
        ):
            raise InputError(f"{path} belongs to another study or run. Move it out, and run the study again.")
        return agent_table(run[part]) if part == "agents" else run.get(part)

    def _files(self, name: str) -> tuple[Path, Path]:
        """A run's usual file, and the one that takes its place if that is from before format 3."""
        return self.folder / "runs" / f"{name}.npz", self.folder / "runs" / "corrected" / f"{name}.npz"

    def _is_uncorrected(self, path: Path) -> bool:
        try:
            return "period" not in read_archive(path, only=["summary"], **_RUN)["summary"]
        except InputError:  # missing or damaged
            return False


def agent_table(stored: Any) -> Any:
    """A run's "agents", which are the bytes of a Parquet file."""
    return pq.read_table(pa.BufferReader(stored.tobytes()))
