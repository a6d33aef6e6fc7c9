"""The opening of the bundled studies' reports has every part, and its numbers are in comparisons.csv."""

import html
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abm

TUTORIAL = (Path(__file__).parents[3] / "docs/tutorial.md").read_text("utf-8")
QUICK = {"replicates": 4, "duration": 120, "users.count": 40, "creators.count": 20, "record.snapshots": 0}
NUMBER = r"(?<![\d.])([+−][\d.]+|0)"
ESTIMATE = re.compile(rf"{NUMBER} \({NUMBER} to {NUMBER}\)")


@pytest.fixture(
    scope="module",
    params=[
        "tutorial",
        "parties",
        "minority",
        "lin-beta",
        pytest.param("poisoning", marks=pytest.mark.torch),
    ],
)
def results(request, tmp_path_factory):
    folder, name, changes = tmp_path_factory.mktemp("first"), request.param, QUICK
    if name == "tutorial":
        (name := folder / "top5.toml").write_text(re.search(r"```toml\n(.*?)```", TUTORIAL, re.S)[1], "utf-8")
    elif name == "poisoning":
        changes = QUICK | {"duration": 30, "creators.count": 100}
    return abm.Study.load(name, changes).run(folder / "out", workers=1, progress=False)


def section(results, name):
    page = (results.folder / "report.html").read_text("utf-8")
    return html.unescape(
        re.sub(r"<.*?>", "", re.search(rf'<section id="{name}">(.*?)</section>', page, re.S)[1])
    )


def quoted_rows(text, table):
    """For each estimate in `text`, the rows of `table` that round to it."""
    for printed in ESTIMATE.findall(text):
        digits = max(len(each.partition(".")[2]) for each in printed) or 3
        values = [float(each.replace("−", "-")) for each in printed]
        plain, in_size = (
            (abs(table[columns] - values) <= 0.5001 * 10.0**-digits).all(axis=1)
            for columns in (["effect", "low", "high"], ["size_effect", "size_low", "size_high"])
        )
        yield table[plain | in_size]


def test_every_estimate_in_the_answer_and_its_price_is_in_the_tables(results):
    table, lead = pd.read_csv(results.folder / "comparisons.csv"), results._data.focus[0]
    answer, price = (list(quoted_rows(section(results, name), table)) for name in ("answer", "price"))
    assert answer and all((rows["measure"] == lead).any() for rows in answer)
    assert all(rows["clear"].any() for rows in price)


def test_the_opening_has_no_jargon_and_no_sign_that_rounding_made(results):
    text = " ".join(section(results, name) for name in ("setup", "answer", "price", "certainty"))
    assert not re.search(r"\b(arm|cell|replicate|hold|reverse)s?\b|[+−]0\.0+(?!\d)", text)
    assert f"run {np.max(results.runs()['replicate']) + 1} times" in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_phones_first_screen_has_the_question_the_answer_the_price_and_the_certainty(results):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 390, "height": 844})
        page.goto((results.folder / "report.html").as_uri())
        boxes = [page.locator(f"#{name}").bounding_box() for name in ("answer", "price", "certainty")]
        assert page.inner_text("h1").endswith("?")
    assert boxes[0]["y"] < boxes[1]["y"] < boxes[2]["y"] < 820
