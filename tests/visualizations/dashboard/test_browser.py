import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import abm
from abm.cli import app
from tests.visualizations.dashboard.conftest import served

pytestmark = pytest.mark.xdist_group("browser")

VIEWS = {
    "Axes": "All 40 users",
    "Measures": "Camp balance",
    "Graph": "Audience overlap",
    "Recommender": "What the recommender believes",
    "Inspector": "Recent feed",
    "Sphere": "A percentage counts",
}
# The sidebar and the stage may scroll down. Nothing may scroll sideways, or be cut off.
CLIPPED = """() => [...document.querySelectorAll("html, .dd-top, .dd-side, .dd-stage, section")]
    .filter(box => box.scrollWidth > box.clientWidth + 1
        || (box.scrollHeight > box.clientHeight + 1 && !box.matches(".dd-side, .dd-stage")))
    .map(box => box.outerHTML.slice(0, 120))"""
CONTROLS = ".dualdrift :is(button, input, select):enabled"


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
    assert page.locator(".dd-side, .dd-stage").evaluate_all(
        "all => all.every(x => x.scrollHeight <= x.clientHeight)"
    )
    expect(page.locator(".dd-question")).to_have_text('<img src=x onerror="console.error(1)"> {{ 6 * 7 }}')
    start = figure(page, "user_division").text_content()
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
    expect(figure(page, "user_division")).to_have_text(start)
    expect(page.get_by_label("Personalization")).to_have_attribute("aria-valuetext", "1")
    press(page, "▶")
    expect(page.locator(".is-clock")).not_to_contain_text("Time 0 of")
    press(page, "Bring it back")
    expect(page.get_by_label("Personalization")).to_have_attribute("aria-valuetext", "3")
    restored = clock(page)
    for view in VIEWS:
        show(page, view)
    assert clock(page) == restored > paused
    step_to(page, restored + 1)


def test_fork_change_inspect_reload_download_and_replay_in_a_narrow_window(visit, tmp_path):
    page = visit(width=1024)
    page.get_by_label("Rounds per frame").select_option(label="25")
    step_to(page, 25)
    page.get_by_label("Fork a twin under").select_option(label="persuasion")
    page.get_by_label("Show only the best").fill("0")
    expect(page.locator("[data-measure=user_division] .mark")).to_contain_text("Time 25: policy.top_k = 1")
    page.get_by_label("Rounds per frame").select_option(label="2")
    step_to(page, 27)
    page.reload()
    expect(page.locator(".is-clock")).to_contain_text("Time 27 of")
    expect(figure(page, "recommendation_diversity")).to_have_text("0.00")
    for view in VIEWS:
        show(page, view)
        assert page.evaluate(CLIPPED) == []
    shown = {
        (arm, measure): float(figure(page, measure, line).text_content())
        for arm, line in (("changed", "now"), ("twin under persuasion", "twin"))
        for measure in ("user_division", "creator_diversity", "recommendation_relevance")
    }

    page.locator("section").nth(1).locator("circle[data-value='39']").click()
    expect(page.locator("[data-agent] h3")).to_have_text("User 39Twin under persuasion")
    expect(page.locator("table").last).not_to_contain_text("100.0%")
    choose(page, "Your platform")
    expect(page.locator("table").last).to_contain_text("100.0%")

    with page.expect_download() as download:
        press(page, "Download scenario")
    download.value.save_as(tmp_path / "by-hand.toml")
    command = ["run", f"{tmp_path}/by-hand.toml", "--out", f"{tmp_path}/out", "--workers", "1"]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    replayed = pd.read_csv(tmp_path / "out" / "measures.csv").groupby("arm").last()
    assert list(replayed["time"]) == [27, 27]
    assert {place: replayed.loc[place] for place in shown} == pytest.approx(shown, abs=0.005)


def test_no_control_keeps_a_value_that_the_model_lacks_and_the_keyboard_reaches_all(visit):
    page = visit()
    slider = page.get_by_label("Personalization")
    box = slider.bounding_box()
    start, y = box["x"] + 8 + (box["width"] - 16) * 2 / 8, box["y"] + box["height"] / 2
    page.mouse.move(start, y)
    page.mouse.down()
    page.mouse.move(start + 100, y)
    expect(slider).not_to_have_attribute("aria-valuetext", "1")
    page.mouse.move(start, y)  # back to where it was, so the browser reports no change
    page.mouse.up()
    page.get_by_label("More settings").evaluate(
        "(box, name) => { box.value = [...box.options].find(x => x.text === name).value;"
        " box.dispatchEvent(new Event('change')); }",
        "policy",
    )
    beta = page.get_by_label("beta", exact=True)
    beta.wait_for()
    # Events that move no focus, as when an intervention changes the key.
    beta.evaluate(
        "box => { box.value = '7'; box.dispatchEvent(new Event('input'));"
        " box.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter'})); }"
    )
    expect(slider).to_have_attribute("aria-valuetext", "7")
    beta.fill("-1")
    beta.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("policy.beta cannot be")
    expect(beta).to_have_value("7")

    page.get_by_role("button", name="Step").press("Enter")
    page.get_by_role("tab", name="Inspector").press("Enter")
    page.get_by_label("Id or name").press_sequentially("17\n")
    expect(page.locator("[data-agent] h3")).to_have_text("User 17")
    page.evaluate("addEventListener('focusin', event => event.target.dataset.reached = '')")
    page.get_by_role("button", name="Reset").focus()
    for _ in range(page.locator(CONTROLS).count()):
        page.keyboard.press("Tab")
    assert page.locator(f"{CONTROLS}:not([data-reached])").all_inner_texts() == []
    link = page.locator("section", has_text="Recent feed").locator("td button").first
    name = link.inner_text()
    link.press("Enter")
    expect(page.locator("[data-agent] h3")).to_have_text(f"Creator {name}")
    expect(page.locator(".frame button:focus")).to_have_count(1)

    choose(page, "Yours")
    expect(page.get_by_text("Mine, at 1")).to_be_visible()
    step_to(page, 2)
    expect(page.get_by_text("Mine, at 2")).to_be_visible()
    expect(page.locator(".dd-stage img")).to_be_visible()


def test_two_browsers_have_their_own_models_and_restart_settings(visit):
    one, other = visit(), visit()
    step_to(other, 1)
    other.get_by_label("Seed").fill("many")
    press(other, "Reset")
    expect(other.get_by_role("alert")).to_contain_text(re.compile("seed cannot be.*The run is as it was"))
    assert clock(other) == 1
    other.get_by_label("Seed").fill("0")
    other.get_by_label("Seed").press("Enter")
    other.get_by_label("Recommender").select_option(label="Popularity")
    other.get_by_label("Scenario").select_option(label="default")
    expect(other.get_by_text("Press Reset to apply these")).to_be_visible()
    expect(other.get_by_role("button", name="Start an attack")).to_be_disabled()
    press(other, "Reset")
    expect(figure(other, "user_division")).to_have_text(f"{abm.Model().measures()['user_division']:.2f}")
    press(other, "Start an attack")
    expect(other.get_by_role("button", name="Cancel the attack")).to_be_visible()
    step_to(other, 1)
    expect(other.get_by_role("button", name="Stop the attack")).to_be_visible()
    expect(other.locator(".frame")).to_contain_text("10 fake accounts")
    assert other.evaluate(CLIPPED) == []

    step_to(one, 1)
    expect(one.get_by_role("button", name="Start an attack")).to_be_disabled()
    expect(one.locator(".mark")).to_have_count(0)


def test_a_flat_space_opens_as_a_plane_whose_axes_and_feed_can_be_changed(browser, tmp_path):
    keys = "space.kind=flat", 'axes=["tax", "war", "god"]', "friends.network=small_world"
    with served(tmp_path, *(part for key in keys for part in ("--set", key))) as address:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(address)
        expect(page.get_by_role("tab", name="Plane")).to_have_attribute("aria-selected", "true")
        page.get_by_label("Up", exact=True).select_option(label="god")
        expect(page.locator(".frame svg").first).to_contain_text("god")
        press(page, "Fork here")
        page.get_by_label("Feed", exact=True).select_option(label="none")
        expect(page.get_by_label("Personalization")).to_have_count(0)
        page.get_by_label("Chance of meeting a friend").fill("7")
        expect(page.locator(".frame")).to_contain_text("friends.influence = 1")
        step_to(page, 1)
        for view in ("Axes", "Graph", "Recommender", "Inspector"):
            show(page, view)
            assert page.evaluate(CLIPPED) == []
        page.close()


# A step waits for as long as the file `hold` exists, as it would for the compiler.
HELD = """
import os
import time

import abm

@abm.register("held")
class Held(abm.Component):
    name = "held"

    def observe(self, responses):
        while os.path.exists("hold"):
            time.sleep(0.05)
"""


def test_a_sign_shows_for_as_long_as_a_step_or_play_is_at_work(browser, tmp_path):
    (tmp_path / "held.py").write_text(HELD, "utf-8")
    with served(tmp_path, "--plugin", "held.py", "--set", 'components=["held"]') as address:
        page = browser.new_page()
        page.goto(address)
        sign = page.locator(".dd-busy")
        for time, button in enumerate(["Step", "▶"]):
            expect(page.locator(".is-clock")).to_contain_text(f"Time {time} of")
            expect(sign).to_be_hidden()
            (tmp_path / "hold").touch()
            press(page, button)
            expect(sign).to_be_visible()
            assert clock(page) == time
            (tmp_path / "hold").unlink()
        press(page, "❚❚")
        expect(sign).to_be_hidden()
        page.close()


def test_a_click_on_a_post_opens_its_cascade(browser, tmp_path):
    keys = "creators.post_rate=0.5", "policy.slate=3", "users.reshare_chance=1", "friends.network=small_world"
    with served(tmp_path, *(f"--set={key}" for key in keys)) as address, browser.new_context() as context:
        page = context.new_page()
        page.goto(address)
        step_to(page, 1, 2, 3)
        show(page, "Inspector")
        assert page.evaluate(CLIPPED) == []
        link = page.locator("[data-act=post]").first
        post = link.inner_text()
        link.click()
        expect(page.locator(".frame")).to_contain_text(f"Cascade of post {post}")
        assert page.evaluate(CLIPPED) == []
