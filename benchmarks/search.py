"""How well and how quickly `abm search` searches: `python -m benchmarks.search [NAME]...`."""

import multiprocessing
import resource
import statistics
import tempfile
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import entr, softmax

import abm
from benchmarks.timing import Row, _dismiss_workers, report

RANGES = {
    "policy.beta": [0.5, 12.0],
    "policy.uniform_traffic": [0.0, 0.5],
    "policy.top_k": [1, 50],
    "policy.threshold": [-1.0, 0.5],
}


class StillPlatform:
    """A problem whose optimum is known: the most relevant feed with at least a given entropy.

    Nobody moves. By the principle of maximum entropy, no feed of any kind beats the plain softmax whose β
    gives just that entropy. The feeds here are computed in NumPy, apart from the simulator.
    """

    ENTROPY = 3.0

    def __init__(self, seed: int, replicates: int = 2) -> None:
        settings = {"users.rate": 0, "creators.rate": 0, "record.snapshots": 0}
        self.scenario, self.replicates = abm.Scenario(duration=1, seed=seed, **settings), replicates
        models = [abm.Model(self.scenario, replicate=each) for each in range(replicates)]
        self.scores = np.vstack([each.tastes @ each.styles.T for each in models])

    def relevance_and_entropy(self, point: dict[str, Any]) -> tuple[float, float]:
        scores, count = self.scores, self.scores.shape[1]
        kth = np.sort(scores)[:, [count - point.get("policy.top_k", count)]]
        allowed = (scores >= kth) & (scores >= point.get("policy.threshold", -1))
        ranked = softmax(np.where(allowed, point["policy.beta"] * scores, -1e9), axis=1)  # none: uniform
        uniform = point.get("policy.uniform_traffic", 0)
        chances = (1 - uniform) * ranked + uniform / count
        return (chances * scores).sum(1).mean(), entr(chances).sum(1).mean()

    def optimum(self) -> float:
        beta = brentq(lambda x: self.relevance_and_entropy({"policy.beta": x})[1] - self.ENTROPY, 0.5, 12)
        return self.relevance_and_entropy({"policy.beta": beta})[0]

    def gap(self, point: dict[str, Any]) -> float:
        """The share by which a policy falls short of the optimum, or 1 if it lacks the entropy."""
        relevance, entropy = self.relevance_and_entropy(point)
        return 1 - relevance / self.optimum() if entropy >= self.ENTROPY - 1e-9 else 1.0

    def searched(self, keys: int, trials: int) -> float:
        search = abm.Search(
            self.scenario,
            maximize="recommendation_relevance",
            ranges=dict(list(RANGES.items())[:keys]),
            constraints={"feed_entropy": {"at_least": self.ENTROPY}},
            trials=trials,
            replicates=self.replicates,
            fresh_replicates=2,
        )
        return self.gap(_quietly(search).best)

    def at_random(self, trials: int) -> float:
        points = random_points(self.scenario.seed, trials)
        feasible = [x for x in points if self.relevance_and_entropy(x)[1] >= self.ENTROPY]
        return self.gap(max(feasible, key=self.relevance_and_entropy))


def random_points(seed: int, count: int) -> list[dict[str, Any]]:
    generator = np.random.default_rng(seed)
    return [
        {
            key: int(generator.integers(low, high + 1))
            if key == "policy.top_k"
            else generator.uniform(low, high)
            for key, (low, high) in RANGES.items()
        }
        for _ in range(count)
    ]


def _quietly(search: abm.Search) -> abm.SearchResults:
    with warnings.catch_warnings(action="ignore", category=abm.Caveat):
        return search.run(workers=1, progress=False)


def known_optimum() -> Iterator[Row]:
    problems = [StillPlatform(seed) for seed in range(8)]
    for keys in (1, 4):
        gaps = [each.searched(keys, 200) for each in problems]
        measured = f"{statistics.median(gaps):.2%} short in the median of 8 seeds, {max(gaps):.2%} at worst"
        yield Row(f"the known optimum, {keys} of 4 keys, 200 trials", measured, "2%", max(gaps) <= 0.02)
    random = [each.at_random(200) for each in problems]
    wins = sum(own < other for own, other in zip(gaps, random, strict=True))
    measured = f"{statistics.median(random):.2%} and {max(random):.2%}; the search wins on {wins} of 8 seeds"
    yield Row("random search on those four keys", measured, "to beat it", wins >= 7)


def against_random() -> Iterator[Row]:
    """With moving agents. Both searches are judged by their best feasible trial, on the same random draws."""
    constraints = {"recommendation_diversity": 0.3, "like_rate": 0.95}
    own, random = [], []
    for seed in range(6):
        scenario = abm.Scenario(duration=100, seed=seed, record={"every": 50, "snapshots": 0})
        search = abm.Search(
            scenario,
            minimize="user_division",
            ranges=RANGES,
            constraints={name: {"at_least": share, "of": "control"} for name, share in constraints.items()},
            replicates=2,
            fresh_replicates=2,
        )
        own.append(_quietly(search).trials().query("feasible")["user_division"].min())
        arms = {"control": {}} | {str(n): point for n, point in enumerate(random_points(seed, 100))}
        means = abm.Study(scenario, arms=arms, replicates=2).run(workers=1, progress=False).means()
        means = means[(means["summary"] == "time_mean") == (means["measure"] == "like_rate")]
        table = means.pivot(index="arm", columns="measure", values="mean")
        kept = np.all([table[name] >= x * table.loc["control", name] for name, x in constraints.items()], 0)
        random.append(table.loc[kept, "user_division"].drop("control").min())
    wins = sum(a < b for a, b in zip(own, random, strict=True))
    measured = f"{np.mean(own):.3f} against {np.mean(random):.3f}; the search wins on {wins} of 6 seeds"
    yield Row("least division against random search, 4 keys, 100 trials", measured, "to beat it", wins >= 5)


def speed(workers: int = 2) -> Iterator[Row]:
    search = abm.Search(
        minimize="user_division",
        ranges={"policy.beta": [0.5, 12.0], "policy.top_k": [1, 50]},
        constraints={"like_rate": {"at_least": 0.95, "of": "control"}},
        trials=200,
        replicates=10,
    )
    abm.Model(abm.Scenario(duration=2, policy={"top_k": 5})).run()  # so that the kernels are compiled
    start, used = time.perf_counter(), _processor_seconds()
    with tempfile.TemporaryDirectory() as folder:
        search.run(folder, workers=workers, progress=False)
    taken = time.perf_counter() - start
    _dismiss_workers()
    for worker in multiprocessing.active_children():
        worker.join()  # only then is its time counted
    measured = f"{taken:.0f} s on {workers} workers, {_processor_seconds() - used:.0f} s of processor time"
    yield Row(
        "200 trials of 10 replicates at the default size, with the report", measured, "180 s", taken <= 180
    )


def _processor_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


if __name__ == "__main__":
    report([known_optimum, against_random, speed])
