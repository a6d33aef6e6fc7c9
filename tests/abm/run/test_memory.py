import sys
import tracemalloc

import psutil
import pytest

import abm
from abm.model import view_of
from abm.run.inputs import Inputs
from abm.run.memory import memory_limit, memory_needed

BUSY = {
    "timing.mode": "continuous",
    "users.groups.busy": {"share": 0.5, "activity": 60},
    "recommender": {"kind": "popularity", "warm_up": 1, "retrain_every": 1},
}


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"users.count": 10**8, "dimensions": 1024, "record.snapshots": 0}, "users.count"),
        ({"users.count": 10**7, "record.snapshots": 10_000}, "record.snapshots"),
        ({"duration": 10**9, "record.every": 1}, "record.every"),
        ({"interventions": [abm.at(5, {"users.arrival_rate": "10000000"})]}, "arrival rates"),
        ({"users.count": 10**7, "recommender": {"kind": "popularity", "warm_up": 10_000}}, "warm_up"),
        ({"users.count": 10**7, "friends": {"network": "small_world", "degree": 1000}}, "friends.degree"),
        ({"users.count": 2 * 10**7, "recommender": {"kind": "bpr", "width": 1024}}, "recommender.width"),
        (
            {
                "users.count": 10**7,
                "interventions": [abm.at(5, {"recommender": {"kind": "bpr", "width": 1024}})],
            },
            "recommender.width",
        ),
        ({"users.count": 10**6, "duration": 10**5, "record.graphs": 1}, "record.graphs"),
        (BUSY | {"users.count": 10**7}, "activity"),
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
    "settings", [{}, {"recommender.kind": "popularity"}, {"friends.network": "scale_free"}, BUSY]
)
def test_the_estimate_is_near_the_memory_taken(settings):
    scenario = abm.Scenario(duration=2, users={"count": 20_000}).with_settings(settings)
    abm.Model(scenario.with_settings({"users.count": 9000})).run()  # loads the kernels
    tracemalloc.start()
    abm.Model(scenario).run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.8 * peak < sum(memory_needed(scenario, Inputs()).values()) < 4 * peak


def test_a_change_by_hand_is_refused_before_it_allocates():
    model = abm.Model(abm.Scenario(duration=10**6))
    with pytest.raises(abm.InputError, match="arrival rates"):
        model.set({"users.arrival_rate": 10**7})
    assert model.settings.users.arrival_rate == 0


def test_one_busy_user_does_not_count_as_everybody():
    def feedback(*interventions):
        settings = BUSY | {"users.groups": {}, "users.count": 10**6, "interventions": interventions}
        return sum(memory_needed(abm.Scenario(**settings), Inputs()).values())

    assert feedback(abm.at(1, {"users.activity": 1000}, who=[0])) < 1.01 * feedback()
    assert feedback(abm.at(1, {"users.activity": 1000})) > 30 * feedback()


def test_the_graph_logs_estimate_is_near_its_file(tmp_path):
    scenario = abm.Scenario(duration=20, users={"count": 2000}, record={"graphs": 1, "snapshots": 0})
    model = abm.Model(scenario)
    model.run()
    model.save(tmp_path / "run")
    (estimate,) = (size for key, size in memory_needed(scenario, Inputs()).items() if "graphs" in key)
    assert 1 < estimate / (tmp_path / "run").stat().st_size < 3


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/", {"memory.max": 2_000_000}),
        ("0::/slurm/job/step", {"slurm/job/memory.max": 2_000_000, "slurm/job/step/memory.max": "max"}),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 2_000_000}),
    ],
)
def test_a_containers_limit_counts(line, files, tmp_path):
    contents = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, text in (contents | {"proc/self/cgroup": f"3:cpu:/other\n{line}"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory_limit(tmp_path) == (2_000_000, "this container or job")
    assert memory_limit(tmp_path / "elsewhere")[1] == "this computer"


def test_the_estimate_counts_the_newcomers_in_each_snapshot():
    scenario = abm.Scenario(duration=40, users={"count": 10, "arrival_rate": 200}, record={"snapshots": 40})
    model = abm.Model(scenario)
    model.run()
    taken = view_of(model).snapshots().nbytes
    assert taken < memory_needed(scenario, Inputs())["record.snapshots or the arrival rates"] < 10 * taken


@pytest.mark.skipif(sys.platform != "linux", reason="psutil reads these limits on Linux")
def test_a_limit_on_the_address_space_counts(tmp_path):
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**9, before[1]))
    try:
        limit, whose = memory_limit(tmp_path)
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
    assert limit == pytest.approx(10**9, rel=0.1) and "ulimit -v" in whose


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"creators": {"count": 10**6, "post_rate": 400}, "posts.lifetime": 1000}, "post_rate"),
        (
            {"users.count": 10**6, "creators.count": 10**6, "policy.repeats": False, "duration": 10**6},
            "consumption",
        ),
    ],
)
def test_too_many_posts_or_too_much_to_remember_are_refused(keys, named):
    with pytest.raises(abm.InputError, match=named):
        abm.Model(abm.Scenario(**keys))
