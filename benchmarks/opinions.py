"""A flat space's clusters, intervals and cost: `python -m benchmarks.opinions`."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

import abm
from benchmarks.speed import PAPER, in_turns
from benchmarks.timing import Row, report, unrecorded

_LARGE = 0.05
"""The share of the users from which a cluster counts."""


def deffuant_clusters(reach: float, users: int, replicate: int) -> int:
    """How many large clusters remain on a scale from 0 to 1, if friends within `reach` pull each other."""
    scenario = abm.Scenario(
        duration=300,
        axes=["opinion"],
        space={"kind": "flat", "neutral_distance": 1},
        data={"position_range": [0, 1]},
        users={"count": users, "impact": "bounded", "confidence": 1 - reach**2, "rate": 0.3},
        friends={"network": "complete", "influence": 1},
        policy={"slate": 0},
        record={"every": 300},
    )
    model = abm.Model(scenario, replicate=replicate)
    model.run()
    opinions = np.sort(model.tastes[:, 0])
    clusters = np.split(opinions, np.flatnonzero(np.diff(opinions) > reach / 2) + 1)
    return sum(len(cluster) >= _LARGE * users for cluster in clusters)


def deffuant() -> Iterator[Row]:
    for reach in (0.4, 0.25, 0.2, 0.15, 0.1, 0.05):
        found = np.mean([deffuant_clusters(reach, 1000, replicate) for replicate in range(20)])
        expected = 1 / (2 * reach)
        met = expected - max(1, 0.2 * expected) <= found <= expected + 0.5
        yield Row(f"ε = {reach}", f"{found:.2f} clusters", f"about {expected:.2f}", met)


def survey_coverage() -> Iterator[Row]:
    """How often the interval from one survey of 100 holds what the whole population would give."""
    population = np.random.default_rng(0).choice(
        np.arange(1.0, 8), 100_000, p=[0.2, 0.2, 0.1, 0.1, 0.1, 0.15, 0.15]
    )

    def final_mean(answers: np.ndarray, count: int | None, replicates: int) -> np.ndarray:
        users = {"positions": answers, "count": count}
        scenario = abm.Scenario(
            duration=20, axes=["x"], users=users, data={"position_range": [1, 7]}, record={"every": 20}
        )
        means = abm.Study(scenario, replicates=replicates).run(workers=1, progress=False).means()
        return means.query("measure == 'user_mean[x]' and summary == 'final'")[
            ["mean", "low", "high"]
        ].to_numpy()[0]

    truth = final_mean(population, 100, 1000)[0]
    for count in (None, 100):
        surveys = (np.random.default_rng(number).choice(population, 100) for number in range(1, 61))
        ends = np.array([final_mean(answers, count, 30)[1:] for answers in surveys])
        share = np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1]))
        yield Row(
            f"users.count = {count or 'off'}",
            f"{share:.0%}",
            "90%" if count else "none",
            not count or share >= 0.9,
        )


FEEDS = {
    "β = 1": {},
    "β = 6": {"policy.beta": 6},
    "top-10": {"policy.top_k": 10},
    "slates of 10": {"policy.slate": 10},
    "continuous time": {"timing.mode": "continuous"},
}


def cost() -> Iterator[Row]:
    """The time of a flat space with two axes, over that of the sphere."""
    flat = {"space.kind": "flat", "axes": ["x", "y"]}
    for work, settings in FEEDS.items():
        ratios = []
        for size, rounds in (((100, 50, 10), 10_000), (PAPER, 100)):
            unrecorded(*size, **settings).run_until(2)
            models = (unrecorded(*size, **settings, **space) for space in (flat, {}))
            own, sphere = in_turns(10, *(partial(model.run_for, rounds // 10) for model in models))
            ratios.append(own / sphere)
        measured = f"{ratios[0]:.2f}× at 100 × 50, {ratios[1]:.2f}× at 2,000 × 2,000"
        yield Row(work, measured, "1.5×", max(ratios) <= 1.5)


if __name__ == "__main__":
    with warnings.catch_warnings(
        action="ignore", category=abm.Caveat
    ):  # `dimensions` is idle where it is flat
        report([deffuant, survey_coverage, cost])
