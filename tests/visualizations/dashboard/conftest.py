import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

SCENARIO = """
name = '<img src=x onerror="console.error(1)"> {{ 6 * 7 }}'
duration = 3000
record.every = 10
users.count = 40
creators.count = 20
"""
COMPONENTS = """
import solara
from mesa.visualization import make_plot_component

components = [lambda model: solara.Text(f"Mine, at {model.time:g}"), make_plot_component("like_rate")]
"""
# The `abm` command, except that any attempt to reach out is refused and printed.
COMMAND = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print("Reached out:", event, arguments, flush=True)
        raise OSError(event)

sys.addaudithook(refuse)
from abm.cli import main
main()
"""
PATIENCE_MS = 90_000


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "no chromium on PATH: apt-get install chromium"
        )
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@contextmanager
def served(folder, *options, **variables):
    """A server started as a new user would: in a folder of their own, with Solara never run before."""
    (folder / "own.toml").write_text(SCENARIO, "utf-8")
    (folder / "mine.py").write_text(COMPONENTS, "utf-8")
    arguments = ["own.toml", "--port", "0", "--set", "seed=3", "--components", "mine.py", *options]
    (folder / "analysis.py").write_text("raise SystemExit('not ours')")
    # Solara holds back its calls home when it sees pytest.
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    with (folder / "errors").open("w") as errors:
        server = subprocess.Popen(
            [sys.executable, "-c", COMMAND, "serve", *arguments],
            cwd=folder,
            env=environment | {"SOLARA_HOME": str(folder / "solara")} | variables,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
    try:
        said = server.stdout.readline() + server.stdout.readline()
        found = re.search(r"http://127\.0\.0\.1:\d+", said)
        assert found, said + (folder / "errors").read_text()
        yield found[0]
    finally:
        server.kill()
        said = server.communicate()[0]
    errors = [
        line for line in (folder / "errors").read_text().splitlines() if not line.startswith("Compiling")
    ]
    assert (said, errors) == ("", [])


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    with served(tmp_path_factory.mktemp("served")) as address:
        yield address


@pytest.fixture
def visit(browser, address):
    """Opens the page in a new browser. Afterwards, no error may have shown and no request have left."""
    contexts, faults, requests = [], [], []

    def open_page(width=1366):
        contexts.append(browser.new_context(viewport={"width": width, "height": 768}))
        contexts[-1].on("request", lambda request: requests.append(request.url))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("websocket", lambda socket: requests.append(socket.url.replace("ws", "http", 1)))
        page.goto(f"{address}/")
        page.get_by_text("Time 0 of 3,000").wait_for()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
    own = f"{address}/", "blob:"  # a blob is in the page's own memory
    assert requests and [url for url in requests if not url.startswith(own)] == []
