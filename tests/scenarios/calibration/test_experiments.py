"""The bundled experiments do what their descriptions say, and their predictions are scored rightly."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import abm
from abm.analysis.papers import held_out
from abm.cli import app
from abm.run.starts.from_catalogue import likes_record

pytestmark = pytest.mark.filterwarnings("ignore::abm.Caveat")


def model_of(name, arm, changes=None, theory=None):
    return abm.Model(abm.Study.load(name, changes).scenario_of(arm, theory=theory))


def test_a_visitor_to_an_independent_world_listens_as_often_as_was_observed():
    changes = {"music_lab.appeal_3": 50, "users.attention_spread": 1}
    model = model_of("music-lab", "independent-3", changes)
    last = model.run().iloc[-1]
    assert last["downloads_per_visitor"] == pytest.approx(8.1, rel=0.06)
    assert last["download_gini"] == pytest.approx(last["popularity_gini"])


def test_inverting_gives_each_song_the_opposite_count_and_only_new_downloads_are_counted(tmp_path):
    first_stage = model_of("music-lab", "unchanged-4")
    first_stage.run_until(1)
    before = first_stage.platform.items.likes.copy()
    model = model_of("music-lab", "inverted-4")
    model.run_until(1.01)
    model.save(tmp_path / "saved")
    model = abm.Model.load(tmp_path / "saved")
    last = model.run().iloc[-1]
    lab = model.component("music_lab")
    inverted = model.platform.items.likes - lab.song_downloads
    assert sorted(inverted) == sorted(before)
    assert (np.diff(inverted[np.lexsort((-inverted, before))]) <= 0).all()
    assert lab.has_visited.sum() == 2000
    assert last["former_top_share"] == lab.song_downloads[before.argmax()] / lab.song_downloads.sum()
    record = likes_record(model._simulation.context, model._simulation.inputs)
    np.testing.assert_array_equal(record["final"] - record["start"], before + lab.song_downloads)


def test_youtubes_diets_and_opinions_have_their_closed_forms(tmp_path):
    slanted = model_of("youtube", "slanted-anti-seed")
    slanted.run_until(2)
    slanted.save(tmp_path / "saved")
    history = slanted.fork().run()
    assert abm.Model.load(tmp_path / "saved", code=[type(slanted.platform)]).run().equals(history)
    same_side = np.mean(0.5 + 0.5 ** np.arange(2, 6))
    diets = history.iloc[-1][["diet[pro]", "diet[moderate]", "diet[anti]"]].tolist()
    assert diets == pytest.approx([same_side, 1 - same_side, 1 - same_side], abs=0.03)
    fixed = model_of("youtube", "anti-videos", theory="persuasion").run()["user_mean[wage][moderate]"]
    assert 1 - fixed.iloc[-1] == pytest.approx((1 - fixed[0]) * 0.97**5, abs=1e-3)


def made_up_record(scenario, factors):
    """Each theory predicts this multiple of what was observed."""
    values = {each.name: np.nan_to_num(each.observed, nan=1) for each in held_out.HELD_OUT[scenario]}
    quantities = abm.Calibration.load(scenario)._problem.predictions
    theories = [
        {
            "name": name,
            "allowed": bool(factor),
            "weight": bool(factor) / np.count_nonzero(list(factors.values())),
            "estimates": {},
            "predictions": [
                dict.fromkeys(("value", "low", "high"), factor * values.get(each.name, 0.00445 / 1.5))
                for each in quantities
            ],
        }
        for name, factor in factors.items()
    ]
    asked = [{"name": each.name} for each in quantities]
    return {"predictions": asked, "theories": theories, "ranges": {}, "versions": []}


def test_validate_scores_each_theory_and_their_mean_against_no_effect(tmp_path, monkeypatch):
    records = {
        "music-lab": made_up_record("music-lab", {"": 1.5}),
        "youtube": made_up_record("youtube", {"low": 0.5, "high": 2.5, "ruled out": 0}),
    }

    def run(_, folder, workers):
        return type("Found", (), {"record": records[folder.name]})

    monkeypatch.setattr(abm.Calibration, "run", run)
    monkeypatch.setattr("abm.visualizations.report.calibration.calibration_findings.doubts", lambda _: [])
    assert CliRunner().invoke(app, ["validate", "--out", str(tmp_path)]).exit_code == 0
    table = pd.read_csv(tmp_path / "predictions.csv")
    assert table["experiment"].value_counts().to_dict() == {
        "youtube-3": 24,
        "music-lab-4": 6,
        "music-lab-3": 3,
    }
    assert held_out.is_missed(table).tolist()[:4] == [True, True, True, False]
    errors = pd.read_csv(tmp_path / "errors.csv").set_index(["score", "theory"])
    independent = np.sqrt(np.mean(np.square([1 - 0.27 / 0.461, 0.5, 1 - 1.16 / 1.39])))
    assert errors.loc[held_out.MUSIC_LAB.label, "none"].tolist() == pytest.approx([0.5, independent])
    opinions = errors.loc[held_out.OPINIONS.label]
    assert (opinions["error"] / opinions["no_effect"]).tolist() == pytest.approx([0.5, 0.5, 1.5])
    assert opinions["no_effect"].iloc[0] == pytest.approx(0.035, abs=0.0005)
