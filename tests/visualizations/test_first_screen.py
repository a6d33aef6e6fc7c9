"""The opening of the bundled studies' reports has every part, and its numbers are those of effects.csv."""

import html
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abm

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text("utf-8")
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
        digits = max(3, *(len(each.partition(".")[2]) for each in printed))
        values = [float(each.replace("−", "-")) for each in printed]
        yield table[(abs(table[["effect", "low", "high"]] - values) <= 0.5001 * 10.0**-digits).all(axis=1)]


def test_every_estimate_in_the_answer_and_its_price_is_in_the_tables(results):
    effects, lead = pd.read_csv(results.folder / "effects.csv"), results._data.focus[0]
    others = [results.means().query("measure == @lead").rename(columns={"mean": "effect"})] * (" - " in lead)
    if "pamacf-attacked" in set(effects["arm"]):  # these compare two controls, which effects.csv does not
        pairs = ("pamacf-attacked", "pamacf"), ("bpr-attacked", "bpr")
        others += [results.contrast("pamacf", "bpr"), results.difference_in_differences(*pairs)]
    table = pd.concat([effects.assign(listed=True), *(each.assign(listed=False) for each in others)])
    answer, price = (list(quoted_rows(section(results, name), table)) for name in ("answer", "price"))
    assert all((rows["measure"] == lead).any() for rows in answer)
    told = pd.concat(answer).query("listed and measure == @lead")
    assert set(told["arm"]) == set(effects["arm"])
    assert price and all(len(rows) and (rows["low"] * rows["high"] > 0).any() for rows in price)
    unclear = sum(bool((rows["low"] * rows["high"] <= 0).all()) for rows in answer)
    assert section(results, "answer").count("no clear change, at") == unclear


def test_the_opening_has_no_jargon_and_no_sign_that_rounding_made(results):
    text = " ".join(section(results, name) for name in ("setup", "answer", "price", "certainty"))
    assert not re.search(r"\b(arm|cell|replicate)s?\b|[+−]0\.0+(?!\d)", text)
    assert f"run {np.max(results.runs()['replicate']) + 1} times" in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_phones_first_screen_has_the_question_the_answer_the_price_and_the_certainty(results):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 390, "height": 660})
        page.goto((results.folder / "report.html").as_uri())
        box, text = page.locator("#brief").bounding_box(), page.inner_text("#brief")
        assert page.inner_text("h1").endswith("?") and page.inner_text("#answer .headline") in text
    assert box["y"] + box["height"] < 660 and "The price: " in text and "How certain: " in text
