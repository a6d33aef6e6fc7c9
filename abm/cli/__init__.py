"""The `abm` command. Each subcommand imports what it needs when it runs, which keeps `--help` quick."""

import io
import sys
from typing import Annotated

import typer

from abm.cli import data_commands
from abm.cli.calibrate_command import calibrate
from abm.cli.evaluate import evaluate
from abm.cli.fit_command import fit
from abm.cli.output import echo
from abm.cli.plugin_command import plugins
from abm.cli.reproduce import reproduce
from abm.cli.result_commands import export, graph, report
from abm.cli.run_command import run
from abm.cli.scenarios import list_scenarios, new
from abm.cli.search_command import search
from abm.cli.serve import serve
from abm.cli.validate_command import validate
from abm.errors import InputError

_LEFT_OUT_BY_THE_DEMO = (
    "SALib",
    "altair",
    "ipyvue",
    "ipyvuetify",
    "pooch",
    "requests",
    "solara",
    "starlette",
    "uvicorn",
)

app = typer.Typer(
    help="DualDrift: if the platform did this, what would become of its users and creators?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        echo(f"DualDrift {version('dualdrift')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Options that stand before any command."""


app.command()(run)
app.command()(search)
app.command()(calibrate)
app.command("list")(list_scenarios)
for command in (new, report, export, serve, graph, evaluate, fit, plugins, reproduce, validate):
    app.command()(command)
app.add_typer(data_commands.app, name="data")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would give a pipe a code page that has no β or −.
    try:
        app()
    except InputError as error:
        echo(error, err=True)
        sys.exit(2)
    except ModuleNotFoundError as error:
        missing = str(error.name).partition(".")[0]
        if missing not in _LEFT_OUT_BY_THE_DEMO:
            raise
        echo(
            f"This needs {missing}, which is not installed. Run `make install`, or `pip install .`.", err=True
        )
        sys.exit(2)
