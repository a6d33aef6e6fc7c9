"""What the commands print."""

import typer

from abm.errors import printable


def echo(text: object = "", *, err: bool = False) -> None:
    """Print a line. An escape code in a name from a file is spelled out, and not obeyed."""
    typer.echo(printable(text), err=err)
