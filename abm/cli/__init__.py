"""The `abm` command. Each subcommand imports what it needs when it runs, which keeps `--help` quick."""

import io
import sys

import typer

from abm.cli import data
from abm.cli.evaluate import evaluate
from abm.cli.fit import fit
from abm.cli.output import echo
from abm.cli.plugins import plugins
from abm.cli.reproduce import reproduce
from abm.cli.results import export, graph, report
from abm.cli.run import run
from abm.cli.scenarios import list_scenarios, new
from abm.cli.search import search
from abm.cli.serve import serve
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
app.command()(run)
app.command()(search)
app.command("list")(list_scenarios)
for command in (new, report, export, serve, graph, evaluate, fit, plugins, reproduce):
    app.command()(command)
app.add_typer(data.app, name="data")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would give a pipe a code page that has no β or −.
    try:
        app()
    except InputError as error:
        echo(error, err=True)
        sys.exit(2)
    except ModuleNotFoundError as error:
        if (missing := str(error.name).partition(".")[0]) not in _LEFT_OUT_BY_THE_DEMO:
            raise
        echo(
            f"This needs {missing}, which is not installed. Run `make install`, or `pip install .`.", err=True
        )
        sys.exit(2)
