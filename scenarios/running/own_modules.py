"""Telling a researcher's own modules from DualDrift and from installed libraries."""

import importlib.util
import sys
import sysconfig
from pathlib import Path

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def is_installed(file: str) -> bool:
    return file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file


def is_own_module(name: str) -> bool:
    """Whether or not it has been imported yet. Code that was typed in a notebook is one's own."""
    package = name.partition(".")[0]
    if package == "abm" or package in sys.stdlib_module_names:
        return False
    if package == "__main__":
        return True
    if package in sys.modules:
        return not is_installed(_file_of(sys.modules[package]) or "")
    found = importlib.util.find_spec(package) if package else None
    return not (found and is_installed(found.origin or ""))


def own_files() -> list[str]:
    """The files of the researcher's modules that have been imported so far."""
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] != "abm"]
    files = [_file_of(module) for module in modules]
    return [file for file in files if file and not is_installed(file) and Path(file).is_file()]


def _file_of(module: object) -> str | None:
    if not isinstance(module, type(sys)):
        return None
    file = object.__getattribute__(module, "__dict__").get("__file__")  # getattr would load a lazy module
    return file if isinstance(file, str) else None
