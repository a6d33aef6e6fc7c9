"""The dashboard in a real browser: `python -m benchmarks.dashboard`. It needs `chromium` on the PATH."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from abm.visualizations.dashboard.views.tabs import VIEWS
from benchmarks.timing import Row, report

WATCHED_SECONDS = 4


@contextmanager
def served(*arguments: str) -> Iterator[Any]:
    """A browser page that shows `abm serve`."""
    line = [Path(sys.executable).with_name("abm"), "serve", *arguments, "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            address = next(found for said in server.stdout if (found := re.search(r"http://[\d.:]+\d", said)))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(address[0])
            page.locator(".frame section").first.wait_for()
            yield page
        finally:
            server.kill()


def clock(page: Any) -> int:
    return int(re.findall(r"[\d,]+", page.locator(".is-clock").inner_text())[0].replace(",", ""))


def play() -> Iterator[Row]:
    with served() as page:
        for place, view in enumerate(VIEWS):
            page.get_by_role("tab").nth(place).click()
            page.get_by_role("button", name="▶").click()
            first, start = clock(page), time.perf_counter()
            page.wait_for_timeout(1000 * WATCHED_SECONDS)
            rate = (clock(page) - first) / (time.perf_counter() - start)
            pressed = answered = time.perf_counter()
            page.get_by_role("button", name="❚❚").click()
            page.get_by_role("button", name="▶").wait_for()
            last = None
            while (
                last is None or time.perf_counter() < answered + 1
            ):  # until the clock has stood for a second
                if (shown := clock(page)) != last:
                    last, answered = shown, time.perf_counter()
            measured = f"{rate:.0f} frames a second; Pause within {answered - pressed:.2f} s"
            yield Row(f"dashboard, {view} view", measured, "4; 1 s", rate >= 4 and answered - pressed < 1)


if __name__ == "__main__":
    report([play])
