import math

import numpy as np
import pytest
from scipy import stats

import abm
from tests.abm.runs import MODES, edges, finished, placed, small

FROZEN = {"users.rate": 0, "creators.rate": 0}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ["user", "creator"])
def test_the_steady_population_is_arrivals_over_the_chance_of_leaving(mode, kind):
    settings = {f"{kind}s": {"arrival_rate": 30, "leave_rate": 0.5}, "record.every": 4}
    counts = small(mode=mode, duration=400, **settings).run()[f"{kind}_count"][5:]
    steady = 30 / (1 - math.exp(-0.5))
    assert counts.mean() == pytest.approx(steady, abs=4 * math.sqrt(steady / len(counts)) * 1.15)
    assert counts.var() == pytest.approx(steady, rel=0.5)


@pytest.mark.parametrize("rate", [0.3, 40])
def test_arrivals_are_poisson_and_ids_are_never_reused(rate):
    model = small(duration=600, users={"arrival_rate": rate, "leave_rate": 1000}, record={"every": 1})
    counts = model.run()["user_count"][2:]
    values = np.arange(80)
    found = (counts.to_numpy()[:, None] <= values).mean(0)
    assert abs(found - stats.poisson.cdf(values, rate)).max() < 0.07
    assert len(model.tastes) == 12 + counts.sum()
    assert not model.user(0).present


def test_retention_decays_with_dissatisfaction():
    """Half the users like every recommendation and half none, so satisfaction is known at each time."""
    tastes = np.repeat([[1, 0], [-1, 0]], 5000, axis=0)
    users = {"like_sharpness": 1000, "leave_rate": 0.01, "frustration": 0.1, "satisfaction_memory": 4}
    model = finished(placed(tastes, [[1, 0]], users=users, duration=10, **FROZEN))
    gaps = 0.5 * 0.75 ** np.arange(1, 11)
    stayed = np.bincount([user.row // 5000 for user in model.users]) / 5000
    hazards = np.array([(0.01 + 0.1 * gaps[:9]).sum(), (0.01 + 0.1 * (1 - gaps[:9])).sum()])
    assert stayed == pytest.approx(np.exp(-hazards), abs=0.025)
    assert model.history["user_retention"].iloc[-1] == pytest.approx(stayed.mean())
    assert next(iter(model.users)).satisfaction == pytest.approx(1 - gaps[-1])


def test_a_visit_that_shows_nothing_dissatisfies():
    model = finished(small(policy={"threshold": 1, "fallback": "nothing"}))
    assert model.user(0).satisfaction == pytest.approx(0.5 * 0.9**20)


@pytest.mark.parametrize("mode", MODES)
def test_a_creator_leaves_after_its_patience_of_lean_units_in_a_row(mode):
    relief = abm.at(3, {"creators.boost": 0}, who=[1], lasts=1)
    model = placed(
        [[1, 0]] * 200, [[1, 0]] * 3, abm.at(0, {"creators.boost": -1000}, who=[0, 1]), relief,
        mode=mode, creators={"viability": 5, "patience": 4}, record={"every": 1},
    )  # fmt: skip
    assert model.run()["creator_count"][:11].tolist() == [3] * 5 + [2] * 4 + [1] * 2
    assert model.creators.get("id") == ["2"]


def test_welfare_counts_the_likes_of_those_who_left():
    model = small(users={"leave_rate": 0.05, "arrival_rate": 1}, record={"graphs": 20})
    assert model.run()["welfare"].iloc[-1] == edges(model)[1].sum() / 12
    assert model.history["user_retention"].iloc[-1] < 1


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("side", ["users", "creators"])
def test_an_empty_platform_ends_the_run_and_says_so(mode, side):
    model = small(abm.at(2.5, {f"{side}.leave_rate": 1000}), mode=mode, record={"graphs": 10})
    with pytest.warns(UserWarning, match=f"no {side} left"):
        last = model.run().iloc[-1]
    end = 5 if mode == "rounds" else 4
    assert (last["time"], last[f"{side[:-1]}_count"], model.running) == (end, 0, False)
    assert model.graph_windows == [(0, end)] and model.snapshots["time"].max() == end
    model.step()
    assert (model.time, model.fork().ended) == (end, f"The platform has no {side} left.")


def test_an_empty_platform_waits_for_planned_arrivals():
    model = finished(small(abm.at(10, {"users.arrival_rate": 5}), users={"leave_rate": 1000}))
    assert model.ended is None and len(model.users) > 0


def test_a_study_reports_the_runs_that_emptied_and_measures_churn_in_the_control(tmp_path):
    arms = {"stay": {}, "go": {"creators.leave_rate": 1000}}
    results = abm.Study(small().scenario, arms=arms, replicates=2).run(tmp_path, workers=1)
    assert results.outcomes()["empty"].tolist() == [0, 1]
    assert results.effects().query("measure == 'creator_count' and summary == 'final'")["effect"].item() == -7
    assert "2 runs ended early: The platform has no creators left." in (tmp_path / "report.html").read_text(
        "utf-8"
    )


def test_the_mean_over_time_of_a_run_that_emptied_covers_the_whole_period():
    scenario = small(duration=100, record={"every": 1}).scenario
    arms = {"stay": [], "go": [abm.at(20, {"users.leave_rate": 1000})]}
    effects = abm.Study(scenario, arms=arms).run(workers=1).effects()
    means = effects.query("summary == 'time_mean'").set_index("measure")["effect"]
    # All are there through t = 21, and the record at 22 finds nobody.
    assert means["user_retention"] == pytest.approx(1.5 / 80 - 1)
    assert np.isnan(means["polarization"])


def test_a_creators_exit_under_churn_changes_only_the_picks_that_were_of_it():
    turnover = {"arrival_rate": 0.5, "leave_rate": 0.02}
    model = small(users={"count": 300, **turnover}, creators={"count": 20, **turnover}, record={"graphs": 1})
    model.run_until(15)
    twin, gone = model.fork(), model.creators.get("row")[0]
    twin.creator(gone).remove()
    model.step(), twin.step()
    (before, _), (after, _) = edges(model), edges(twin)
    assert before[:, gone].any()
    assert ((before != after).any(1) == before[:, gone]).all()
