import pickle
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import abm
from abm.data.reader import read_interactions
from abm.settings.data_keys import DataSettings
from tests.abm.runs import FROZEN, LOGGED, finished, impressions, small

STILL = {"users.count": 50, "creators.count": 8, "duration": 600, "record.every": 600, **FROZEN}


@pytest.mark.parametrize("slate", [1, 2])
def test_inverse_propensity_weighting_predicts_another_policys_like_rate(slate):
    logger = finished(small(policy={"beta": 0.5, "slate": slate}, **STILL, **LOGGED))
    target = finished(small(policy={"beta": 3, "slate": slate}, **STILL))
    log, weights = impressions(logger), np.exp(3 * logger.tastes @ logger.styles.T)
    own, visits = weights[log["user"], log["creator"]], [log["time"], log["user"]]
    taken = log.assign(own=own).groupby(visits)["own"].cumsum() - own
    ratios = (own / (weights.sum(1)[log["user"]] - taken) / log["propensity"]).groupby(visits).cumprod()
    truth = target.history["like_rate"].iloc[-1]
    assert (ratios * log["liked"]).mean() == pytest.approx(truth, abs=0.02)
    assert abs(log["liked"].mean() - truth) > 0.15
    if slate == 1:
        exact = (weights / weights.sum(1)[:, None] * expit(8 * logger.tastes @ logger.styles.T)).sum(1).mean()
        assert truth == pytest.approx(exact, abs=0.01)


def test_the_log_has_its_columns_and_survives_pickle():
    model = finished(small(policy={"slate": 2}, creators={"arrival_rate": 0.5}, **LOGGED))
    log = pickle.loads(pickle.dumps(model)).impressions()
    assert list(log) == ["time", "user", "creator", "position", "consumed", "liked", "propensity"]
    assert log["creator"].value_counts().to_dict() == {
        each.id: each.exposure for each in model.creators if each.exposure
    }


def test_memory_does_not_grow_with_the_log(tmp_path):
    model, peaks = small(policy={"slate": 5}, users={"count": 2000}, record={"every": 1000}, **LOGGED), []
    model.step()
    for end in (30, 130):
        tracemalloc.start()
        model.run_until(end)
        model.fork().save(tmp_path / "run")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
    assert len(abm.Model.load(tmp_path / "run").impressions()) == 130 * 2000 * 5


def test_an_impossible_log_is_refused_beforehand():
    with pytest.raises(abm.InputError, match=r"record.impressions would log about 10,000,000,000,000 rows"):
        small(
            users={"count": 1000},
            creators={"count": 50},
            policy={"slate": 10},
            duration=10**9,
            record={"every": 10**9},
            **LOGGED,
        )


def test_without_the_key_the_message_names_it():
    with pytest.raises(abm.InputError, match=r"Set record\.impressions"):
        small().impressions()


@pytest.fixture(scope="module", params=[1, 2], ids=["one process", "two workers"])
def logged(request, tmp_path_factory):
    scenario = abm.Scenario(duration=6, users={"count": 20}, policy={"slate": 3}, **LOGGED)
    study = abm.Study(scenario, arms={"plain": [], "sharp": [abm.at(0, {"policy.beta": 5})]}, replicates=2)
    return scenario, study.run(out=tmp_path_factory.mktemp("log"), workers=request.param)


def test_a_study_writes_the_log_of_every_run(logged):
    scenario, results = logged
    log = pd.read_parquet(results.folder / "impressions.parquet")
    assert log.groupby(["arm", "replicate"]).size().tolist() == [6 * 20 * 3] * 4
    alone = finished(abm.Model(scenario, replicate=1)).impressions()
    pd.testing.assert_frame_equal(results.impressions("plain", 1), alone)
    stored = log.query("arm == 'plain' and replicate == 1")[list(alone)].reset_index(drop=True)
    pd.testing.assert_frame_equal(stored, alone, check_dtype=False)
    assert not list(results.folder.glob("runs/.*"))


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_the_reader_takes_what_was_consumed_in_one_run(logged, tmp_path, suffix):
    _, results = logged
    path = results.folder / "impressions.parquet"
    if suffix == "csv":
        resaved = pd.read_parquet(path).rename(columns={"consumed": "Consumed", "user": "USER"})
        resaved[[*resaved.columns[2:], "arm", "replicate"]].to_csv(path := tmp_path / "log.csv")
    data = read_interactions(path, DataSettings(run=3))
    latest = results.impressions("sharp", 0).query("consumed").groupby(["user", "creator"])["liked"].last()
    read = zip(data.users, data.items, data.liked, strict=True)
    assert {(data.user_ids[u], data.item_ids[i]): liked for u, i, liked in read} == latest.to_dict()
    assert "it holds 4 runs, and number 3 is read: arm = sharp, replicate = 0" in " ".join(data.notes)
    with pytest.raises(abm.InputError, match=r"it holds 4 runs, and data\.run is 5"):
        read_interactions(path, DataSettings(run=5))


def test_a_study_whose_logs_cannot_fit_together_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=10**6))
    study = abm.Study(abm.Scenario(duration=100, **LOGGED), replicates=10)
    with pytest.raises(abm.InputError, match="would log about 100,000 rows"):
        study.run(out=tmp_path / "study", workers=1)
    assert not (tmp_path / "study").exists()
