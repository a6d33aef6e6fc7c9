"""`abm data`: look at an interaction file, or fetch a public one."""

import json
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from abm.cli.output import echo
from abm.errors import InputError

app = typer.Typer(help="Inspect an interaction file, or fetch a public one.", no_args_is_help=True)


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="An interaction file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="data.KEY=VALUE", help="How to read it, such as data.encoding=latin-1."
        ),
    ] = None,
) -> None:
    """Say what is read from a file, and which rows are left out and why."""
    from abm.data.loading import with_creators
    from abm.data.reader import inspect_interactions
    from abm.run.scenario import Scenario
    from abm.settings.keys import parse_assignments

    changes = parse_assignments(assignments or [])
    settings = Scenario().with_settings(changes).data
    for key in changes:
        if key == "data.interactions" or key.partition(".")[0] != "data":
            raise InputError(f"{key} does not change how {file} is read. Leave it out.")
    reading = inspect_interactions(file, settings)
    data = reading.interactions
    likes = int(data.liked.sum())
    counts = {"users": len(data.user_ids), "items": len(data.item_ids), "interactions": len(data.users)}
    counts |= {"likes": likes, "dislikes": len(data.users) - likes, "rows": reading.rows}
    credited = with_creators(data, settings)
    if settings.item_creators:
        counts["creators"] = len(credited.item_ids)
    if as_json:
        account = {"format": reading.format, "columns": reading.columns, "left_out": reading.left_out}
        echo(json.dumps(counts | account | {"notes": credited.notes}, indent=2))
        return
    for name, count in (counts | {"left out": sum(reading.left_out.values())}).items():
        echo(f"{name:<14}{count:>12,}")
    echo()
    for note in credited.notes:
        echo(textwrap.fill(note, 100, subsequent_indent="  "))


@app.command()
def fetch(
    name: Annotated[
        str, typer.Argument(help="ml-latest-small, ml-100k, ml-1m, ml-20m, lastfm-2k or movietweetings.")
    ],
    out: Annotated[Path, typer.Option(help="The folder in which it gets a folder of its own.")] = Path(
        "data"
    ),
) -> None:
    """Download a public data set from its makers, check its checksum and unpack it."""
    from abm.data import downloads

    folder = downloads.fetch(name, out)
    data_set = downloads.DATA_SETS[name]
    echo(f"{name} is in {folder}. {data_set.terms} In a scenario:\n\n[data]")
    for key, file in (("interactions", data_set.interactions), ("names", data_set.names)):
        echo(f"{key} = {json.dumps((folder / file).as_posix(), ensure_ascii=False)}")
    echo(f'encoding = "{data_set.encoding}"')
