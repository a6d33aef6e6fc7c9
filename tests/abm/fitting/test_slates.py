"""Whole fits to logs of slates: the attention that they find, and the run that goes on from them."""

import pandas as pd
import pytest

import abm
from tests.abm.fitting.sizes import QUICK

SLATES = {"users.count": 80, "creators.count": 16, "dimensions": 3, "duration": 30, "policy.slate": 3}
SLATES |= {"users.attention": 0.6, "users.rate": 0.04, "creators.rate": 0.08, "users.like_sharpness": 8}
SLATES |= {"record.impressions": True}


def impressions_of(scenario):
    model = abm.Model(scenario)
    model.run()
    return model.impressions()


def check_slates(fit, shown, choice):
    """The fit finds the attention, and its run has the log's traffic."""
    assert len(fit.record["attention"]) == 3
    for position, found in enumerate(fit.record["attention"]):
        assert found["low"] <= 0.6**position <= found["high"] + 1e-9
        assert found["high"] - found["low"] < 0.4
    scenario = abm.Study.load(fit.folder / "scenario.toml", {"record.impressions": True}).scenario
    users = scenario.users
    assert (scenario.policy.slate, users.choice, users.attention_level) == (3, choice, 1)
    second = users.attention if users.attention_curve == "geometric" else 2**-users.attention_decay
    assert second == pytest.approx(0.6, abs=0.12)
    assert len(impressions_of(scenario)) == pytest.approx(len(shown), rel=0.05)


def test_a_studys_own_impression_log_gives_back_its_rates(tmp_path):
    scenario = abm.Scenario().with_settings(SLATES)
    results = abm.Study(scenario, replicates=2).run(tmp_path, workers=1)
    fit = abm.fit(tmp_path / "impressions.parquet", QUICK | {"data.run": 2}, out=tmp_path / "fit")
    shown = pd.read_parquet(results.folder / "impressions.parquet").query("replicate == 1")
    assert fit.record["log"]["rows"] == len(shown) > shown["consumed"].sum()
    assert (fit.record["log"]["span"], fit.record["log"]["unit"], fit.drift_detected) == (30, "rounds", True)
    for key, found in fit.estimates.items():
        assert found["low"] < SLATES[key] < found["high"]
    check_slates(fit, shown, "scan")


@pytest.mark.parametrize("choice", ["logit", "cascade"])
def test_a_log_of_single_choices_goes_on_with_them(choice, tmp_path):
    shown = impressions_of(abm.Scenario().with_settings(SLATES | {"users.choice": choice}))
    shown.to_parquet(tmp_path / "log.parquet")
    fit = abm.fit(tmp_path / "log.parquet", QUICK, out=tmp_path / "fit")
    assert fit.record["log"]["responses"] == choice
    check_slates(fit, shown, choice)


def test_clicks_and_ranks_alone_give_the_attention(tmp_path):
    shown = impressions_of(abm.Scenario().with_settings(SLATES))
    clicks = {"user_id": shown["user"], "channel": shown["creator"], "rank": shown["position"] + 1}
    clicks |= {"click": shown["liked"].astype(int), "timestamp": 1_700_000_000 + 86_400 * shown["time"]}
    pd.DataFrame(clicks).to_csv(tmp_path / "log.csv", index=False)
    fit = abm.fit(tmp_path / "log.csv", QUICK, out=tmp_path / "fit")
    assert fit.record["log"]["responses"] == "clicks"
    check_slates(fit, shown, "scan")
