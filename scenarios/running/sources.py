"""The source files of a user's own modules, hashed so that a resumed study notices an edit."""

import hashlib
import re
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path

from abm.arrays import State
from abm.run.scenario import Scenario
from abm.scenarios.running.identity import digest
from abm.settings.code import Code, code_in, stored
from abm.settings.keys import tables
from abm.settings.plugin_keys import plugins_in

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_REPLICATES = re.compile(rb"\breplicates=\d+")


def own_code(scenario: Scenario) -> dict[str, Code]:
    """The user's functions and classes that a run uses: those in its settings, and the plug-ins it names."""
    return code_in(tables(scenario)) | plugins_in(scenario)


def own_files() -> list[str]:
    """The files of the modules imported so far that are neither installed libraries nor DualDrift."""
    files = (
        object.__getattribute__(module, "__dict__").get("__file__")  # getattr would load a lazy module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] != "abm" and isinstance(module, type(sys))
    )
    return [
        file
        for file in files
        if isinstance(file, str)
        and not (file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file)
        and Path(file).is_file()
    ]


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
    return {"files": hashes(own_files()), "arguments": digest([sys.argv[1:], stored(code)])}


def unchanged(earlier: State | None, now: State | None) -> bool:
    """Whether the same files are in use, with the same contents and arguments."""
    if earlier is None or now is None or earlier["arguments"] != now["arguments"]:
        return False
    files: dict[str, str | None] = earlier["files"]
    return files.keys() >= set(now["files"]) and hashes(files) == files
