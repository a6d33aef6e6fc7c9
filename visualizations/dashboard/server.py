"""Runs Solara's server, set to serve every script from this installation and to make no outside request."""

import os
import socket
import warnings
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import uvicorn

from abm.errors import Caveat, InputError
from abm.scenarios.study.design import Design
from abm.visualizations.dashboard.browser_tabs import BrowserTabs
from abm.visualizations.dashboard.controls.menu import ScenarioMenu
from abm.visualizations.dashboard.own_components import load_components


def serve(name: str, design: Design, host: str, port: int, components: Path | None = None) -> None:
    """Run until interrupted. Port 0 takes any free one. `components` is a file of the user's own."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such address"
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Try another --port or --host."
        ) from error
    with listener:
        print("Preparing the model…", flush=True)
        menu = ScenarioMenu(name, design)
        menu.model(menu.first).step()  # compiles the kernels now, and not at the first click

        root_path = f"/{os.environ.get('SOLARA_ROOT_PATH', '').strip('/')}".rstrip("/")
        # Solara reads its settings as it is imported.
        os.environ.update(_settings(root_path))
        from solara.server.starlette import app as server

        from abm.visualizations.dashboard import app

        app.served.append((BrowserTabs(menu), load_components(components) if components else []))
        warnings.filterwarnings("ignore", category=Caveat)  # from here on, the page shows them
        warnings.filterwarnings("ignore", "Cookies with samesite")  # advice for embedding in another site
        address = f"[{host}]" if family == socket.AF_INET6 else host
        url = f"http://{address}:{listener.getsockname()[1]}"
        place = f"{root_path}/ on your proxy, which must forward to {url}" if root_path else url
        print(f"The dashboard is at {place} (Ctrl-C stops it)", flush=True)
        uvicorn.Server(configuration(server, root_path)).run([listener])


def configuration(server: Any, root_path: str) -> uvicorn.Config:
    """A ping has no deadline, since its answer waits unread behind a click that compiles or trains."""
    return uvicorn.Config(
        server, root_path=root_path, log_level="warning", timeout_graceful_shutdown=1, ws_ping_timeout=None
    )


def _settings(root_path: str) -> dict[str, str]:
    """Solara's environment variables. `root_path` is the prefix that a proxy strips, such as /proxy/8765."""
    assets = distribution("solara-assets")
    script = next(file for file in assets.files or () if "cdn" in file.parts)
    folder = Path(*script.parts[: script.parts.index("cdn")])
    return {
        "SOLARA_APP": "abm.visualizations.dashboard.app",
        "SOLARA_MODE": "production",
        "SOLARA_ROOT_PATH": root_path,
        "SOLARA_ASSETS_PROXY": "false",
        "SOLARA_ASSETS_CDN": f"{root_path}/static/assets/cdn",
        "SOLARA_ASSETS_EXTRA_LOCATIONS": str(Path(str(assets.locate_file(folder))).resolve()),
        "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
        "SOLARA_KERNEL_CULL_TIMEOUT": "1h",
        "SOLARA_THEME_LOADER": "plain",
        "SOLARA_THEME_SHOW_BANNER": "false",
        "SOLARA_THEME_TITLE": "DualDrift",
    }
