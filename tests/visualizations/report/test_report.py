"""The page and its figures: what they hold, and that they can be read."""

import io
import itertools
import shutil
import warnings

import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text

import abm
from abm.visualizations.figures import fonts
from abm.visualizations.figures.study_figures import study_figures
from abm.visualizations.figures.style import DPI, rendered

TINY = abm.Scenario(duration=6, users={"count": 12}, creators={"count": 6}, dimensions=4)
LONG = "a very long name for a version that goes on and on and on"


@pytest.fixture(scope="module")
def parties(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parties")
    (folder / "tags.csv").write_text("id,tags\n0,news|sport\n1,news\n2,music\n", "utf-8")
    scenario = TINY.with_settings(
        {
            "axes": ["left_right", "open_closed"],
            "data.position_range": [1, 7],
            "users.groups": {"left": {"direction": [-1]}, "right": {"direction": [1]}},
            "creators.tags": folder / "tags.csv",
            "record.graphs": 3,
        }
    )
    arms = {"a": [], LONG: [abm.at(2, {"policy.top_k": 1})]}
    study = abm.Study(scenario, arms=arms, sweep={"policy.threshold": ["off", -0.5]}, replicates=3)
    with warnings.catch_warnings(action="ignore", category=abm.Caveat):
        return study.run(folder / "out", workers=1, progress=False)


def test_every_panel_holds_its_own_text_and_no_two_texts_collide(parties):
    for name, entry in study_figures(parties._findings, []).items():
        if name == "sphere":  # not in the report
            continue
        rendered(figure := entry.draw())
        for axes, (left, top, right, bottom) in zip(figure.axes, figure.panel_boxes, strict=True):
            box, height = axes.get_tightbbox(), figure.get_figheight()
            assert left * DPI <= box.x0 and box.x1 <= right * DPI, name
            assert (height - bottom) * DPI <= box.y0 and box.y1 <= (height - top) * DPI, name
            texts = [*axes.texts, *axes.get_xticklabels(), axes.xaxis.label, axes.yaxis.label]
            boxes = [text.get_window_extent() for text in texts if text.get_text()]
            assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2)), name
        for legend in figure.legends:
            box = legend.get_window_extent()
            assert box.y0 >= 0 and box.x1 <= figure.legend_box[2] * DPI, name


def test_the_population_has_the_same_named_axes_in_every_panel(parties):
    panels = parties.figure("population").axes
    assert (
        len({(each.get_xlabel(), each.get_ylabel(), each.get_xlim(), each.get_ylim()) for each in panels})
        == 1
    )
    assert (panels[0].get_xlabel(), panels[0].get_ylabel()) == ("left_right", "open_closed")
    left = parties.agents().query("time == 6 and group == 'left'")
    assert sorted(panels[1].collections[0].get_offsets()[:, 0]) == pytest.approx(sorted(left["left_right"]))


def test_the_distribution_tells_the_groups_apart_on_the_surveys_scale(parties):
    panels = parties.figure("positions").axes
    assert len({each.get_xlim() for each in panels if each.get_xlabel() == "left_right"}) == 1
    for patch, side in zip(panels[0].patches[:2], (-1, 1), strict=True):
        tops, edges, bases = patch.get_data()
        middles = (edges[1:] + edges[:-1]) / 2
        assert (side * (middles[bases > tops] - 4) > 0).all() and (bases > tops).any()


def test_tags_are_drawn_at_their_mean_exposure(parties):
    axes = parties.figure("tags").axes[0]
    assert {text.get_text() for text in axes.texts} == {"news", "sport", "music"}
    means = parties.means().query("measure == 'tag_exposure[news]' and summary == 'time_mean'")["mean"]
    assert set(means) <= {line.get_xdata()[0] for line in axes.lines}


def test_one_colour_means_one_arm(parties):
    colours = [to_hex(line.get_color()) for line in parties.figure("measures").axes[0].lines[:4]]
    assert colours[0] == colours[1] != colours[2] == colours[3]
    assert [to_hex(line.get_color()) for line in parties.figure("sweep").axes[0].lines] == colours[1:3]
    assert {to_hex(line.get_color()) for line in parties.figure("effects").axes[0].lines[:-1]} == {colours[2]}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_phone_shows_every_panel_near_its_own_size_with_nothing_to_scroll_sideways(parties):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto((parties.folder / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        scales = page.evaluate("[...document.images].map(each => each.width / each.naturalWidth)")
    assert len(scales) > 10 and min(scales) * DPI >= 90  # of the 96 pixels that a browser gives an inch


def test_a_name_that_no_font_can_draw_is_announced(tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "_family_with", lambda character: None)
    abm.Study(TINY, arms={"对照": [], "b": {"policy.beta": 2}}).run(tmp_path, workers=1, progress=False)
    assert "No installed font has the characters 对照," in (tmp_path / "report.html").read_text("utf-8")


def test_an_installed_font_stands_in_where_the_usual_one_lacks_a_character():
    """Matplotlib's own STIX font has の, and DejaVu Sans has not."""
    assert fonts.font_caveats(["の"]) == []
    figure = abm.Study(TINY, arms={"の": [], "b": {"policy.beta": 2}}).run(workers=1, progress=False).figure()
    (text,) = (each for each in figure.findobj(Text) if each.get_text() == "の")
    assert len(text.get_fontfamily()) == 2
    with warnings.catch_warnings(action="error"):
        figure.savefig(io.BytesIO())


def broken(model):
    raise ValueError("broken")


@pytest.mark.filterwarnings("ignore::abm.Caveat")
@pytest.mark.parametrize(
    ("changes", "plan", "words"),
    [
        ({}, {"arms": {"a": [abm.at(1, broken)], "b": []}}, "2 runs failed"),
        ({"axes": ["x"], "dimensions": 1, "timing.mode": "continuous"}, {}, "6 units of time"),
        (
            {"axes": ["x"], "record.snapshots": [6]},
            {"sweep": {"users.leave_rate": [0, 99]}},
            "empty platform",
        ),
        (
            {"record.snapshots": 0},
            {"sweep": {"duration": ["2", "4"]}, "focus": ["like_rate"]},
            "sets the duration to 2 and 4",
        ),
        (
            {},
            {"sweep": {"users.impact": ["sign", "affine"], "dimensions": [2, 5]}},
            "number of dimensions = 5",
        ),
        ({}, {"arms": {f"k{k}": {"policy.top_k": k} for k in range(1, 15)}}, "6 more versions"),
        (
            {},
            {"arms": {"a": [], "b": []}, "sweep": {"arms.b.set.policy.top_k": [1, 2, 3, 4, 5]}},
            "only the 1, 2, 3, 4 or 5",
        ),
    ],
)
def test_unusual_studies_are_reported(changes, plan, words, tmp_path):
    abm.Study(TINY.with_settings(changes), replicates=2, **plan).run(tmp_path, workers=1, progress=False)
    assert words in (tmp_path / "report.html").read_text("utf-8")
