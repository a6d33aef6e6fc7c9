"""Every mechanism at once, with the rest of the product."""

import numpy as np
import pytest

import abm
from tests.abm.runs import MODES, assert_same_run, edges, exposures, finished, small

EVERYTHING = {
    "users": {
        "count": 40,
        "groups": {"many": {"direction": [1]}, "few": {"share": 0.3, "rate": 0.2, "activity_spread": 1}},
        "frustration": 0.05,
        "arrival_rate": 1,
    },
    "creators": {"quality_spread": 1, "viability": 3, "patience": 2, "arrival_rate": 0.5, "cold_start": 20},
    "friends": {"network": "blocks"},
    "record": {"graphs": 10},
}
LEARNED = [pytest.param(kind, marks=pytest.mark.torch) for kind in ("two_tower", "pamacf")]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ["oracle", "popularity", *LEARNED])
def test_forked_resumed_and_unbroken_runs_agree(mode, kind, tmp_path):
    def build():
        aimed = abm.at(5, {"policy.top_k": 3}, who="few", until=15)
        attack = {} if kind == "oracle" else {"attack": {"kind": "random", "targets": 1, "start": 3}}
        return small(aimed, mode=mode, recommender={"kind": kind}, **attack, **EVERYTHING)

    whole, model = finished(build()), build()
    model.run_until(8 if mode == "rounds" else 8.4)
    model.save(tmp_path / "saved")
    for other in (model.fork(), abm.Model.load(tmp_path / "saved"), model):
        assert_same_run(finished(other), whole)
    assert len(whole.styles) > 7 and whole.history["creator_retention"].iloc[-1] < 1
    shown = edges(whole, 0, 20)[0].sum(0)
    assert shown.tolist() == exposures(map(whole.creator, range(len(shown)))).tolist()


def test_threads_change_no_number():
    settings = EVERYTHING | {"users.count": 9000, "duration": 6, "record.graphs": "off"}
    assert_same_run(finished(small(**settings)), finished(small(threads=2, **settings)))


def test_a_change_by_hand_equals_an_intervention():
    changes = {"users.arrival_rate": 2, "creators.viability": 2, "creators.patience": 1}
    model = small(record={"churn": True})
    model.run_until(7)
    model.set(changes)
    assert_same_run(finished(model), finished(small(abm.at(7, changes))))


@pytest.mark.parametrize("kind", LEARNED)
def test_a_learned_recommender_takes_in_new_creators_after_their_cold_start(kind):
    sizes = {"users": {"count": 200, "rate": 0}, "creators": {"count": 30, "rate": 0, "cold_start": 300}}
    arrivals = abm.at(0, {"creators.arrival_rate": 1}, until=6)
    model = finished(small(arrivals, duration=51, recommender={"kind": kind}, policy={"beta": 3}, **sizes))
    scores = np.array([model.platform.scores(user)[30:] for user in model.users])
    assert (
        scores.size and np.corrcoef(scores.ravel(), (model.tastes @ model.styles[30:].T).ravel())[0, 1] > 0.6
    )
