"""`abm list` and `abm new`: the bundled scenarios."""

import tomllib
from pathlib import Path
from typing import Annotated

import typer

from abm.cli.output import echo
from abm.errors import InputError, suggestion
from abm.scenarios.bundle import bundled
from abm.storage.files import replacing


def list_scenarios() -> None:
    """List the bundled scenarios."""
    for name, path in bundled().items():
        settings = tomllib.loads(path.read_text("utf-8"))
        needs = f" (needs {', '.join(settings['needs'])})" if "needs" in settings else ""
        if _command_for(settings) != "run":
            needs += f" (for `abm {_command_for(settings)}`)"
        echo(f"{name:<22}{settings['name']}{needs}")


def new(
    name: Annotated[str, typer.Argument(help="A name from `abm list`.")],
    file: Annotated[Path | None, typer.Argument(help="The file to write. By default, NAME.toml.")] = None,
) -> None:
    """Copy a bundled scenario, with its comments, to edit."""
    if name not in bundled():
        raise InputError(
            f"There is no bundled scenario {name!r}. {suggestion(name, bundled())}\n"
            f"To start one of your own: abm new default {name.removesuffix('.toml')}.toml"
        )
    file = file or Path(f"{name}.toml")
    if file.exists():
        raise InputError(f"{file} exists, and was left as it is. Name another: abm new {name} FILE")
    with replacing(file) as draft:
        draft.write_bytes(bundled()[name].read_bytes())
    command = _command_for(tomllib.loads(file.read_text("utf-8")))
    echo(f"Wrote {file}. Edit it, then: abm {command} {file}")


def _command_for(settings: dict[str, object]) -> str:
    return next((table for table in ("search", "calibrate") if table in settings), "run")
