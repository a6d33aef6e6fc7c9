"""Arguments, options and interrupt handling that several subcommands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from abm.cli.output import echo
from abm.errors import InputError

ScenarioName = Annotated[str, typer.Argument(help="A scenario file, or a name from `abm list`.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as policy.beta=3."),
]
Workers = Annotated[int | None, typer.Option(metavar="N", min=1, help="By default, one for each core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def _load_plugins(files: list[Path] | None) -> list[Path] | None:
    from abm.run.plugins import load_installed, load_plugin

    load_installed()
    for file in files or ():
        load_plugin(file)
    return files


Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin",
        metavar="FILE",
        callback=_load_plugins,
        help="Run this Python file, which registers plug-ins.",
    ),
]
"""Parsing this option loads the files, and the installed plug-ins."""


@contextmanager
def resumable(folder: Path, kept: str = "Finished runs") -> Iterator[None]:
    """On Ctrl-C, say what is `kept` in `folder`, and exit with status 130."""
    try:
        yield
    except KeyboardInterrupt:
        echo(f"\nStopped. {kept} are kept in {folder}. Run the same command again to go on.", err=True)
        raise typer.Exit(130) from None


def claim_folder(folder: Path, command: str, marker: str) -> None:
    """Mark `folder` as this command's own, by a file named `marker`. Refuse one that holds anything else."""
    from abm.storage.files import replacing

    if folder.exists() and not (folder / marker).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files. It was left as it is: choose another folder.")
    with replacing(folder / marker) as draft:
        draft.write_text(f"Made by abm {command}, which may write here again.\n")
