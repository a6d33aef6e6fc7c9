"""Whole fits: what they find, what they write, and what they say."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import abm
from abm.analysis import fit_findings
from abm.cli import app
from benchmarks.fit_logs import make_log
from tests.abm.calibration.sizes import QUICK, SMALL


def scenario_of(folder, changes=None):
    return abm.Study.load(folder / "scenario.toml", changes).scenario


def test_the_folder_holds_what_the_fit_returned(fitted):
    opened = abm.Fit.load(fitted.folder)
    assert opened.record == json.loads(json.dumps(fitted.record))
    assert opened.drift_detected
    assert all(each["low"] < each["value"] < each["high"] for each in opened.estimates.values())
    assert opened.held_out().loc["assimilation", "high"] < 0 < opened.held_out().loc["popularity", "low"]
    assert fit_findings.headline(opened.record) in (fitted.folder / "report.html").read_text("utf-8")


def test_a_moved_folder_goes_on_from_the_true_end_with_the_real_ids(fitted, drifting, tmp_path):
    model = abm.Model(scenario_of(shutil.copytree(fitted.folder, tmp_path / "moved")))
    assert model.scenario.data.fit.parent == tmp_path / "moved"
    tastes = np.array([model.user(f"u{n}").taste for n in range(80)])
    styles = np.array([model.creator(f"c{n}").style for n in range(16)])
    truth = np.array(drifting.attrs["tastes"]) @ np.array(drifting.attrs["styles"]).T
    assert np.corrcoef((tastes @ styles.T).ravel(), truth.ravel())[0, 1] > 0.95
    assert model.run()["time"].max() == 40


def test_a_scenario_without_its_state_or_with_other_dimensions_says_so(fitted, tmp_path):
    shutil.copy(fitted.folder / "scenario.toml", tmp_path)
    with pytest.raises(abm.InputError, match=r"data.fit: cannot read .*state.npz"):
        abm.Study.load(tmp_path / "scenario.toml").run(workers=1)
    with pytest.raises(abm.InputError, match=r"has 3\. Set it to 3"):
        abm.Model(scenario_of(fitted.folder, {"dimensions": 5}))


def test_replicates_draw_from_the_fits_interval_unless_the_key_is_changed(fitted):
    scenario, estimate = scenario_of(fitted.folder), fitted.estimates["users.rate"]
    rates = np.array([abm.Model(scenario, replicate=n).settings.users.rate for n in range(60)])
    assert rates.std() == pytest.approx((estimate["high"] - estimate["low"]) / 3.92, rel=0.3)
    assert rates.mean() == pytest.approx(estimate["value"], abs=rates.std() / 2)
    study = abm.Study(scenario, arms={"fitted": {}, "frozen": {"users.rate": 0}})
    for frozen in (study.scenario_of("frozen"), scenario_of(fitted.folder, {"users.rate": 0})):
        for number in range(4):
            settings = abm.Model(frozen, replicate=number).settings
            assert settings.users.rate == 0
            assert settings.creators.rate == abm.Model(scenario, replicate=number).settings.creators.rate
    assert (
        abm.Model(scenario_of(fitted.folder, {"data.drawn": "off"})).settings.users.rate == estimate["value"]
    )


def test_a_checkpoint_keeps_what_came_from_the_fit(fitted, tmp_path):
    model = abm.Model(scenario_of(fitted.folder), replicate=3)
    model.run_until(5)
    model.save(tmp_path / "at-5.npz")
    pd.testing.assert_frame_equal(abm.Model.load(tmp_path / "at-5.npz").run(), model.run())


def test_a_dated_log_of_films_goes_on_in_days_with_its_traffic_popularity_and_anchors(tmp_path):
    log = make_log(8, 0.08, 0, **SMALL).rename(columns={"creator": "movie"})
    log = log[(log["user"] != "u0") | (log["time"] % 4 == 0)]
    log.loc[log["movie"] == "c0", "liked"] = 0
    log["time"] = 1_700_000_000 + 86_400 * log["time"]
    log["user"] = log["user"].replace("u1", "=1+1")
    log.to_csv(path := tmp_path / "<b>log.csv", index=False)
    options = [f"--set={key}={value}" for key, value in (QUICK | {"fit.theory": "anchored"}).items()]
    printed = CliRunner().invoke(app, ["fit", str(path), *options, "--out", str(tmp_path / "fit")])
    assert printed.exit_code == 0
    assert "over 40 days" in printed.output
    assert "<b>log" not in (tmp_path / "fit" / "report.html").read_text("utf-8")
    agents = pd.read_csv(tmp_path / "fit" / "agents.csv", index_col="id")
    assert "'=1+1" in agents.index

    model = abm.Model(scenario_of(tmp_path / "fit", {"users.rate": 1, "users.stubbornness": 1000}))
    settings = model.settings
    assert (settings.timing.unit, settings.timing.mode, settings.creators.rate) == ("days", "continuous", 0)
    assert (model.user("u0").activity, model.user("u2").activity) == pytest.approx((0.25, 1), rel=1e-3)
    assert model.creator("c0").quality == pytest.approx(agents.loc["c0", "offset"], abs=1e-5)
    assert model.creator("c0").quality < -3
    model.run_until(10)
    np.testing.assert_allclose(model.user("u2").taste, agents.filter(like="start").loc["u2"], atol=0.01)


def test_a_log_with_no_tastes_says_so_and_so_does_its_study(drifting, tmp_path):
    noise = drifting.assign(liked=np.random.default_rng(0).integers(0, 2, len(drifting)))
    noise.to_csv(tmp_path / "log.csv", index=False)
    with pytest.warns(abm.Caveat, match="not clearly better than popularity"):
        fit = abm.fit(tmp_path / "log.csv", out=tmp_path / "fit")
    assert not fit.drift_detected
    assert fit.estimates["users.rate"] == {"value": 0, "low": 0, "high": 1, "status": "unknown"}
    assert "cannot tell them apart" in (tmp_path / "fit" / "report.html").read_text("utf-8")
    study = abm.Study.load(tmp_path / "fit" / "scenario.toml", {"replicates": 2, "duration": 3})
    assert "starting vectors are random" in study.run(workers=1).report().read_text("utf-8")


def test_a_fit_that_predicts_worse_than_popularity_says_so_plainly(fitted):
    record = json.loads(json.dumps(fitted.record))
    assert fit_findings.caveats(record) == []
    record["held_out"]["differences"]["assimilation"]["popularity"] = {
        "value": 0.02,
        "low": 0.01,
        "high": 0.03,
    }
    record["log"]["one_sitting_share"] = 0.59
    worse, sitting = fit_findings.caveats(record)
    assert "predicts held-out likes worse than popularity" in worse
    assert "59% of the log's users did everything in one sitting" in sitting


def test_an_earlier_result_is_never_replaced(fitted):
    before = (fitted.folder / "fit.json").read_bytes()
    with pytest.raises(abm.InputError, match="exists already"):
        abm.fit(fitted.record["log"]["path"], out=fitted.folder)
    with pytest.raises(abm.InputError):
        abm.Study(abm.Scenario(duration=1)).run(fitted.folder)
    assert abm.Fit.load(fitted.folder).record == json.loads(before)


def test_a_later_or_damaged_record_is_refused(tmp_path):
    for text, message in (('{"format": 2}', "Upgrade"), ('{"format": 1}', "damaged"), ("{", "damaged")):
        (tmp_path / "fit.json").write_text(text)
        with pytest.raises(abm.InputError, match=message):
            abm.Fit.load(tmp_path)


def test_movietweetings_is_read_in_days_with_still_films(real_data):
    from abm.calibration.reading import read_source
    from abm.calibration.settings import Request

    source = read_source(real_data / "movietweetings" / "ratings.dat", Request.of({}))
    assert (len(source.log), source.timeline.span, source.timeline.unit) == (100_000, 186, "days")
    assert not source.creators_move
