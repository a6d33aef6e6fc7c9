import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import abm
from abm.cli import app

pytestmark = pytest.mark.xdist_group("browser")

VIEWS = {
    "Measures": "Camp balance",
    "Graph": "Audience overlap",
    "Recommender": "What the recommender believes",
    "Inspector": "Recent feed",
    "Sphere": "A percentage counts",
}
CLIPPED = """() => [...document.querySelectorAll("html, .dd-top, .dd-side, .dd-stage, section, h3 span")]
    .filter(box => box.scrollHeight > box.clientHeight + 1 || box.scrollWidth > box.clientWidth + 1)
    .map(box => box.outerHTML.slice(0, 120))"""


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose(page, name):
    tab = page.get_by_role("tab", name=name, exact=True)
    tab.click()
    expect(tab).to_have_attribute("aria-selected", "true")


def show(page, view):
    choose(page, view)
    expect(page.locator(".frame")).to_contain_text(VIEWS[view])


def clock(page):
    return int(re.search(r"[\d,]+", page.locator(".is-clock").inner_text())[0].replace(",", ""))


def step_to(page, *times):
    for time in times:
        press(page, "Step")
        expect(page.locator(".is-clock")).to_contain_text(f"Time {time} of")


def figure(page, measure, line="now"):
    return page.locator(f"[data-measure={measure}] .{line}")


def test_step_play_switch_views_pause_and_reset(visit):
    page = visit()
    expect(page.locator(".dd-question")).to_have_text('<img src=x onerror="console.error(1)"> {{ 6 * 7 }}')
    start = figure(page, "polarization").text_content()
    step_to(page, 1, 2)
    press(page, "▶")
    for view in VIEWS:
        show(page, view)
        expect(page.locator(".is-clock")).not_to_contain_text(f"Time {clock(page)} of")
    page.get_by_label("Personalization").fill("4")
    expect(page.locator(".frame")).to_contain_text("policy.beta = 3 (by hand)")
    press(page, "❚❚")
    expect(page.get_by_role("button", name="Step")).to_be_enabled()
    show(page, "Graph")  # lets a frame that was under way arrive
    show(page, "Measures")
    paused = clock(page)
    for view in VIEWS:
        show(page, view)
        assert page.evaluate(CLIPPED) == []
    assert clock(page) == paused > 6

    press(page, "▶")
    expect(page.locator(".is-clock")).not_to_contain_text(f"Time {paused} of")
    press(page, "Reset")
    expect(page.locator(".is-clock")).to_contain_text("Time 0 of")
    expect(figure(page, "polarization")).to_have_text(start)
    expect(page.get_by_label("Personalization")).to_have_attribute("aria-valuetext", "1")
    step_to(page, 1)


def test_fork_change_inspect_download_and_replay(visit, tmp_path):
    page = visit()
    choose(page, "10")
    step_to(page, 10, 20)
    press(page, "Fork here")
    before = figure(page, "recommendation_diversity", "twin").text_content()
    page.get_by_label("Show only the best").fill("0")
    expect(figure(page, "recommendation_diversity")).to_have_text("0.00")
    assert figure(page, "recommendation_diversity", "twin").text_content() == before != "0.00"
    expect(page.locator("[data-measure=polarization] .mark")).to_contain_text("Time 20: policy.top_k = 1")
    step_to(page, 30, 40)
    for view in VIEWS:
        show(page, view)
        assert page.evaluate(CLIPPED) == []
    shown = {
        (arm, measure): float(figure(page, measure, line).text_content())
        for arm, line in (("changed", "now"), ("untouched twin", "twin"))
        for measure in ("polarization", "creator_diversity", "recommendation_relevance")
    }

    page.locator("section").first.locator("[data-act='inspect creators'][data-value='49']").click()
    expect(page.locator("[data-agent] h3")).to_have_text("Creator 49")
    choose(page, "A user")
    page.get_by_label("Id or name").fill("17")
    page.keyboard.press("Enter")
    expect(page.locator("[data-agent] h3")).to_have_text("User 17")
    expect(page.locator("table").last).to_contain_text("100.0%")

    with page.expect_download() as download:
        press(page, "Download scenario")
    download.value.save_as(tmp_path / "by-hand.toml")
    command = [
        "run",
        f"{tmp_path}/by-hand.toml",
        "--out",
        f"{tmp_path}/out",
        "--set",
        "duration=40",
        "--workers",
        "1",
    ]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    replayed = pd.read_csv(tmp_path / "out" / "measures.csv").query("time == 40").set_index("arm")
    assert {place: replayed.loc[place] for place in shown} == pytest.approx(shown, abs=0.005)


def test_two_browsers_have_their_own_models_and_restart_settings(visit):
    one, other = visit(), visit()
    press(one, "▶")
    other.get_by_label("Seed").fill("many")
    other.keyboard.press("Enter")
    expect(other.get_by_role("alert")).to_contain_text("seed")
    expect(other.get_by_label("Seed")).to_have_value("3")
    other.get_by_label("Scenario").select_option(label="default")
    expect(other.get_by_label("Seed")).to_have_value("0")
    other.get_by_label("Recommender").select_option(label="Popularity")
    expect(other.get_by_text("Press Reset to apply these")).to_be_visible()
    expect(other.get_by_role("button", name="Start an attack")).to_be_disabled()
    assert clock(other) == 0
    press(other, "Reset")
    expect(figure(other, "polarization")).to_have_text(f"{abm.Model().measures()['polarization']:.2f}")
    press(other, "Start an attack")
    expect(other.get_by_role("button", name="Stop the attack")).to_be_visible()
    step_to(other, 1)
    expect(other.locator(".frame")).to_contain_text("10 fake accounts")
    assert other.evaluate(CLIPPED) == []

    expect(one.locator(".is-clock")).to_contain_text(re.compile("Time [1-9].* of 3,000"))
    expect(one.get_by_role("button", name="Start an attack")).to_be_disabled()
    expect(one.locator(".mark")).to_have_count(0)
