"""`abm plugins`: list the registered plug-ins, and check them."""

from typing import Annotated

import typer

from abm.cli.options import Plugins
from abm.cli.output import echo
from abm.errors import InputError


def plugins(
    files: Plugins = None,
    check: Annotated[bool, typer.Option("--check", help="Run the contract tests on each.")] = False,
) -> None:
    """List the plug-ins that are installed or given, with their options."""
    from abm.evaluation.plugin_checks import check_plugin
    from abm.settings.plugin_keys import REGISTERED, options_class
    from abm.settings.wording import describe

    found = [(role, *each) for role, known in REGISTERED.items() for each in known.items()]
    failed = False
    if not found:
        echo("No plug-in is installed. Give a file with --plugin FILE.")
    for role, name, code in found:
        options = ", ".join(f"{key} = {describe(value)}" for key, value in (options_class(code) or dict)())
        echo(f"{role} {name} ({options})" if options else f"{role} {name}")
        try:
            if check:
                echo(f"  passed {len(check_plugin(code))} checks")
        except InputError as error:
            failed = True
            echo("\n".join(f"  {line}" for line in str(error).splitlines()))
    if failed:
        raise typer.Exit(1)
