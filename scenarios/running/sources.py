"""All that a researcher's own code depends on, hashed so that a resumed study notices a change."""

import hashlib
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from abm.arrays import State
from abm.run.scenario import Scenario
from abm.scenarios.running import outside_reads
from abm.scenarios.running.held_values import held_values
from abm.scenarios.running.identity import digest
from abm.scenarios.running.own_modules import own_files
from abm.settings.code import Code, code_in, stored
from abm.settings.keys import tables
from abm.settings.plugin_keys import plugins_in

_GREW_FROM: dict[str, str] = {}
"""For the values that runs have left in this process, the values with which they began."""
_REPLICATES = re.compile(rb"\breplicates=\d+")


def own_code(scenario: Scenario) -> dict[str, Code]:
    """The user's functions and classes that a run uses: those in its settings, and the plug-ins it names."""
    return code_in(tables(scenario)) | plugins_in(scenario)


def hashes(files: Iterable[str]) -> dict[str, str | None]:
    """None for a file that is gone. `replicates=N` is left out, since raising it only extends a study."""
    return {
        file: hashlib.sha256(_REPLICATES.sub(b"", Path(file).read_bytes())).hexdigest()
        if Path(file).is_file()
        else None
        for file in files
    }


def describe_sources(code: Mapping[str, Code]) -> State | None:
    """The manifest's `sources`, or None if the code has no file, as in a notebook."""
    modules = {getattr(getattr(each, "func", each), "__module__", None) for each in code.values()}
    if "__main__" in modules and not Path(getattr(sys.modules["__main__"], "__file__", "")).is_file():
        return None
    return {
        "files": hashes(own_files()),
        "arguments": digest([sys.argv[1:], stored(code)]),
        "directory": str(Path.cwd()),  # on which every relative path depends
        "values": _values_at_first(code),
        "reads": {},
    }


@contextmanager
def own_changes(code: Mapping[str, Code], known: State | None) -> Iterator[None]:
    """What the code does to its own variables meanwhile, such as adding to a log, counts as no change."""
    before = known and known["values"]
    try:
        yield
    finally:
        after = before and held_values(code.values())
        if before and after:
            _GREW_FROM[after] = before


def _values_at_first(code: Mapping[str, Code]) -> str | None:
    values = held_values(code.values())
    return values and _GREW_FROM.get(values, values)


def add_sources(known: State, files: Iterable[str], reads: outside_reads.Reads) -> bool:
    """Add the modules that a run imported and what it read. Returns whether any of that was new."""
    new = hashes(set(files) - known["files"].keys())
    earlier = known["reads"]
    known["files"] |= new
    known["reads"] = outside_reads.merged(earlier, reads)
    return bool(new) or known["reads"] != earlier


def unchanged(earlier: State | None, now: State | None) -> bool:
    """Whether the code has the same text, arguments, directory and values, and would read the same."""
    if earlier is None or now is None or now["values"] is None:
        return False
    if any(earlier.get(key) != now[key] for key in ("arguments", "directory", "values")):
        return False
    if not outside_reads.still_the_same(earlier["reads"]):
        return False
    files: dict[str, str | None] = earlier["files"]
    return files.keys() >= set(now["files"]) and hashes(files) == files
