import tracemalloc

import pytest

import abm
from abm.inputs import Inputs
from abm.limits import memory_needed


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"users.count": 10**8, "dimensions": 1024, "record.snapshots": 0}, "users.count"),
        ({"users.count": 10**7, "record.snapshots": 10_000}, "record.snapshots"),
        ({"duration": 10**9, "record.every": 1}, "record.every"),
        ({"interventions": [abm.at(5, {"users.arrival_rate": "10000000"})]}, "arrival rates"),
        ({"users.count": 10**7, "recommender": {"kind": "popularity", "warm_up": 10_000}}, "warm_up"),
        ({"users.count": 10**7, "friends": {"network": "small_world", "degree": 1000}}, "friends.degree"),
    ],
)
def test_a_run_too_large_is_refused_with_its_estimate_and_the_key_to_lower(settings, key):
    with pytest.raises(abm.InputError, match=rf"about [\d,]+ GB .*{key}"):
        abm.Model(abm.Scenario(**settings))


def test_a_study_is_refused_before_its_folder_is_made(tmp_path):
    with pytest.raises(abm.InputError, match="GB"):
        abm.Study(abm.Scenario(duration=10**9, record={"every": 1})).run(tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "settings", [{}, {"recommender.kind": "popularity"}, {"friends.network": "scale_free"}]
)
def test_the_estimate_is_near_the_memory_taken(settings):
    scenario = abm.Scenario(duration=2, users={"count": 20_000}).with_settings(settings)
    abm.Model(scenario.with_settings({"users.count": 9000})).run()  # loads the kernels
    tracemalloc.start()
    abm.Model(scenario).run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.8 * peak < sum(memory_needed(scenario, Inputs()).values()) < 4 * peak
