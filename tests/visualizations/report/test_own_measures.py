"""Measures that a user's own component declares, as a result folder's manifest describes them."""

import html
import json
import shutil

import pytest
from matplotlib.text import Text

import abm
from abm.cli import app
from abm.run.catalogue import MEASURES, Measure
from abm.visualizations.words.measure_labels import MeasureLabels

LABEL = r"Fines in $\nosuch$ <b>[/red]"
MEANING = "What <i>creators</i> paid & owe."


def fines(model):
    return min(model.time, 4)


@pytest.fixture(scope="module")
def undeclared(tmp_path_factory):
    scenario = abm.Scenario(
        duration=6, users={"count": 12}, creators={"count": 6}, record={"measures": {"fines": fines}}
    )
    arms = {"control": [], "sharp": [abm.at(2, {"policy.top_k": 1})]}
    study = abm.Study(scenario, arms=arms, sweep={"policy.beta": [1, 3]}, replicates=2)
    return study.run(workers=1, progress=False)


def declare(results, folder, **changes):
    shutil.copytree(results.folder, folder)
    manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
    manifest["measures"] = {
        "fines": {"label": LABEL, "meaning": MEANING, "ceiling": 4},
        "never_recorded": {"label": "Never recorded", "meaning": "", "ceiling": None},
    }
    (folder / "manifest.json").write_text(json.dumps(manifest | changes), "utf-8")
    return abm.Results(folder)


def titles(figure):
    return [axes.get_title("left").replace("\n", " ") for axes in figure.axes]


def test_the_report_and_the_terminal_show_the_declared_text_as_text(undeclared, tmp_path, capsys):
    results = declare(undeclared, tmp_path / "study")
    app(["report", str(results.folder)], standalone_mode=False)
    printed, page = (
        " ".join(capsys.readouterr().out.split()),
        (results.folder / "report.html").read_text("utf-8"),
    )
    assert f"end with f{LABEL[1:]} at its ceiling of 4" in printed
    assert f"<h3>{html.escape(LABEL)} at the end</h3>" in page and html.escape(MEANING[1:]) in page
    assert "<b>[" not in page and "<i>" not in page and "Never recorded" not in page


@pytest.mark.parametrize("name", ["measures", "effects", "curves", "sweep"])
def test_figures_lead_with_the_usual_measures_and_then_the_declared_ones(undeclared, tmp_path, name):
    figure = declare(undeclared, tmp_path / "study").figure(name)
    assert titles(figure)[:-1] == titles(undeclared.figure(name))
    (title,) = (text for text in figure.findobj(Text) if "nosuch" in text.get_text())
    assert title.get_text().startswith(LABEL) and not title.get_parse_math()


def test_a_focus_replaces_the_declared_measures(undeclared, tmp_path):
    assert titles(declare(undeclared, tmp_path / "study", focus=["like_rate"]).figure()) == ["Like rate"]


def test_one_folder_does_not_label_another(undeclared, tmp_path):
    assert titles(declare(undeclared, tmp_path / "study").figure("measures", "fines")) == [LABEL]
    assert titles(abm.Results(undeclared.folder).figure("measures", "fines")) == ["fines"]
    assert "fines" not in MEASURES


@pytest.mark.parametrize(
    ("label", "column", "expected"),
    [
        ("Click rate", "ctr[new]", "click rate [new]"),
        ("CTR", "ctr", "CTR"),
        ("", "ctr", "ctr"),
        ("Click rate", "Other", "Other"),
    ],
)
def test_a_label_inside_a_sentence(label, column, expected):
    assert MeasureLabels({"ctr": Measure(label, "")}).in_sentence(column) == expected
