"""A mistake gets its message before anything runs."""

import sys

import pytest

import abm
from tests.scenarios.search.searches import SMALL, run, search

pytest.importorskip("optuna")

TWO = {"old": [abm.at(1, {"policy.beta": 2})], "new": [abm.at(2, {"policy.top_k": 5}, until=6)]}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"minimize": "user_divison"}, "search.minimize: .* Did you mean 'user_division'"),
        ({"constraints": {"likes": {"at_least": 1}}}, "search.constraints: .* no measure 'likes'"),
        ({"minimize": "user_retention"}, "no measure 'user_retention'"),
        ({"minimize": []}, "name a measure"),
        ({"maximize": "like_rate", "minimize": "like_rate"}, "named twice"),
        ({"summaries": {"like_rate": "final"}}, "neither an objective nor a constraint"),
        ({"constraints": {"like_rate": {}}}, "`at_least`, `at_most` or both"),
        ({"constraints": {"like_rate": {"at_least": 2, "at_most": 1}}}, "must be below"),
        ({"constraints": {"like_rate": {"at_least": 1, "of": "baseline"}}}, 'must be "control"'),
        ({"trials": 0}, "search.trials cannot be 0"),
        ({"ranges": {}}, "search.ranges: it needs a table"),
        ({"ranges": {"policy.bta": [0, 1]}}, "Did you mean 'policy.beta'"),
        ({"ranges": {"policy.beta": [-1, 1]}}, "policy.beta = -1. .* at least 0"),
        ({"ranges": {"policy.top_k": [1.5, 3]}}, "whole number"),
        ({"ranges": {"recommender.kind": ["oracle", "bpx"]}}, "recommender.kind = bpx"),
        ({"ranges": {"seed": [0, 9]}}, "the same in every run"),
        ({"ranges": {"friends.file": ["a.csv", "b.csv"]}}, "names a file"),
        ({"ranges": {"users.count": [10, 10**12]}}, "users.count"),
        ({"ranges": {"interventions.0.at": [0, 9]}}, "interventions.0.at"),
        ({"ranges": {"arms.old.interventions.0.at": [0, 4]}, "arms": TWO}, "is in the control"),
        ({"ranges": {"arms.new.interventions.0.at": [0, 9]}, "arms": TWO}, "must be later than at = 9"),
        ({"ranges": {"arms.new.interventions.0.at": [0, 4.5]}, "arms": TWO}, "counts rounds"),
        ({"arms": TWO | {"third": []}}, "at most two arms"),
        ({"ranges": {"users.stubbornness": [0, 1]}, "theories": "all"}, "The search sets .* anchored"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(given, message, tmp_path):
    with pytest.raises(abm.InputError, match=message):
        search(**given).run(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(abm.InputError, match=r"needs Optuna.*\[search\]"):
        search().run(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_file_needs_a_search_and_no_sweep():
    with pytest.raises(abm.InputError, match=r"no \[search\] table"):
        abm.Search.load("demo")
    with pytest.raises(abm.InputError, match="takes the place of a sweep"):
        abm.Search.load("least-division", {"sweep.users.rate": [0, 1]})


def test_a_multiple_of_a_control_that_is_zero_is_refused(tmp_path):
    with pytest.raises(abm.InputError, match=r"fallback_share: the control's mean is .* zero"):
        run(search(constraints={"fallback_share": {"at_most": 2, "of": "control"}}), tmp_path)


def test_a_key_that_does_nothing_or_is_overridden_gets_a_warning():
    ranges = {"policy.diversity_memory": [1, 20], "policy.top_k": [1, 7], "policy.beta": [0, 5]}
    idle, replaced = search(ranges=ranges, arms={"old": [], "new": TWO["new"]})._candidates.warnings()
    assert "policy.diversity_memory has no effect" in idle
    assert "sets policy.top_k from the start, and an intervention then replaces it" in replaced


def test_run_as_a_study_a_search_says_that_it_is_not_one(capsys):
    abm.Study(SMALL, search={"minimize": "like_rate", "ranges": {"policy.beta": [0, 1]}}).run(workers=1)
    assert "only `abm search` acts on it" in capsys.readouterr().err
