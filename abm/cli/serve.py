"""`abm serve`: the dashboard."""

from pathlib import Path
from typing import Annotated

import typer

from abm.cli.options import Assignments, Plugins, ScenarioName


def serve(
    scenario: ScenarioName = "default",
    assignments: Assignments = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Whoever can reach it can use the page.")
    ] = "127.0.0.1",
    plugins: Plugins = None,
    components: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Run this Python file, and show its list `components` in a tab."),
    ] = None,
) -> None:
    """Watch one run in a browser, and change the platform as it goes."""
    from abm.scenarios.study.design import Design
    from abm.settings.keys import parse_assignments
    from abm.visualizations.dashboard import server

    design = Design.load(scenario, parse_assignments(assignments or []))
    server.serve(Path(scenario).name, design, host, port, components)
