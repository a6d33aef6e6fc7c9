"""Whole fits: what they find, what they write, and what they say."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import abm
from abm.cli import app
from abm.visualizations.report import fit_findings
from benchmarks.fit_logs import make_log
from tests.abm.fitting.sizes import QUICK, SMALL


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


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"timing.mode": "continuous"},
        {"users.groups.few.share": 0.3, "users.groups.few.rate": 0, "users.groups.many.share": 0.7},
        {"users.frustration": 0.2, "users.arrival_rate": 3, "creators.arrival_rate": 1},
        {"policy.slate": 3, "users.attention": 0.7},
        pytest.param(
            {"recommender.kind": "two_tower", "recommender.retrain_every": 4}, marks=pytest.mark.torch
        ),
    ],
    ids=str,
)
def test_a_fork_and_a_checkpoint_keep_what_came_from_the_fit(fitted, keys, tmp_path):
    folder = shutil.copytree(fitted.folder, tmp_path / "fit")
    model = abm.Model(scenario_of(folder, keys | {"duration": 10}), replicate=3)
    model.run_until(5)
    model.save(tmp_path / "at-5.npz")
    shutil.rmtree(folder)
    copies, whole = (model.fork(), abm.Model.load(tmp_path / "at-5.npz")), model.run()
    for copy in copies:
        assert copy.settings.users.rate == model.settings.users.rate != model.scenario.users.rate
        pd.testing.assert_frame_equal(copy.run(), whole)


def test_what_contradicts_the_fit_is_refused_and_what_it_overrides_is_named(fitted):
    for keys in (
        {"data.interactions": fitted.record["log"]["path"]},
        {"users.groups.all.share": 1, "users.groups.all.direction": [1, 0, 0]},
    ):
        with pytest.raises(abm.InputError, match=r"data\.fit (both )?says? where"):
            scenario_of(fitted.folder, keys)
    for key in ("users.count", "data.like_threshold"):
        with pytest.warns(abm.Caveat, match=f"{key} has no effect"):
            abm.Model(scenario_of(fitted.folder, {key: 4}))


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
    with pytest.warns(abm.Caveat, match="popularity"):
        fit = abm.fit(tmp_path / "log.csv", out=tmp_path / "fit")
    assert not fit.drift_detected
    assert fit.estimates["users.rate"] == {
        "value": None,
        "low": 0,
        "high": 1,
        "status": "unknown",
        "why": "no_tastes",
    }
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
    assert fit_findings.study_caveats(record | {"drift_detected": False}, 0)[0] == worse


def test_a_feed_that_learns_does_not_hide_drift(tmp_path):
    make_log(3, 0.08, 0.08, feed="learning", **SMALL).to_csv(tmp_path / "log.csv", index=False)
    fit = abm.fit(tmp_path / "log.csv", QUICK)
    throughout, at_first = (part["users.rate"] for part in fit.record["parts"][:2])
    assert throughout["value"] < at_first["value"]
    assert fit.drift_detected
    for key in ("users.rate", "creators.rate"):
        assert fit.estimates[key]["low"] < 0.08 < fit.estimates[key]["high"]


@pytest.mark.filterwarnings("ignore::abm.Caveat")
def test_a_rate_that_the_log_cannot_tell_gets_no_number_and_moves_nobody(tmp_path):
    make_log(3, 0.08, 0.08, feed="top-k", **SMALL | {"creators": 60}).to_csv(
        tmp_path / "log.csv", index=False
    )
    fit = abm.fit(tmp_path / "log.csv", QUICK, out=tmp_path / "fit")
    assert (fit.estimates["users.rate"]["value"], fit.drift_detected) == (None, False)
    scenario = scenario_of(fit.folder)
    assert scenario.users.rate == 0
    assert "users.rate" not in (scenario.data.drawn or ())


def test_an_earlier_result_is_never_replaced(fitted):
    before = (fitted.folder / "fit.json").read_bytes()
    with pytest.raises(abm.InputError, match="exists already"):
        abm.fit(fitted.record["log"]["path"], out=fitted.folder)
    with pytest.raises(abm.InputError):
        abm.Study(abm.Scenario(duration=1)).run(fitted.folder)
    assert abm.Fit.load(fitted.folder).record == json.loads(before)


def test_a_later_or_damaged_record_is_refused(tmp_path):
    for text, message in (('{"format": 3}', "Upgrade"), ('{"format": 1}', "damaged"), ("{", "damaged")):
        (tmp_path / "fit.json").write_text(text)
        with pytest.raises(abm.InputError, match=message):
            abm.Fit.load(tmp_path)


def test_movietweetings_is_read_in_days_with_still_films(real_data):
    from abm.fitting.fit_keys import Request
    from abm.fitting.source.reading import read_source

    source = read_source(real_data / "movietweetings" / "ratings.dat", Request.of({}))
    assert (len(source.log), source.timeline.span, source.timeline.unit) == (100_000, 186, "days")
    assert not source.creators_move
