"""The user's own components, in the forms that Mesa's `SolaraViz` takes."""

import runpy
from pathlib import Path
from typing import Any

from abm.errors import InputError


def checked_components(components: Any) -> list[tuple[Any, int]]:
    """Each as a pair of a function of the model and the number of its page."""
    if not isinstance(components, list | tuple):
        raise InputError(f"components must be a list, not {components!r}.")
    pairs = [each if isinstance(each, tuple) else (each, 0) for each in components]
    for pair in pairs:
        if len(pair) != 2 or not callable(pair[0]) or not isinstance(pair[1], int):
            raise InputError(
                f"A component is a function of the model, or a pair of one and a page, not {pair[0]!r}."
            )
    return pairs


def load_components(path: Path) -> list[tuple[Any, int]]:
    """Run a Python file, and return its list named `components`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise InputError(f"{path} failed: {type(error).__name__}: {error}") from error
    if "components" not in names:
        raise InputError(f"{path} needs a list named components, such as components = [my_plot].")
    return checked_components(names["components"])
