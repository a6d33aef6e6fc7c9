"""The manual's figures on pairing, sampling and learning: `python -m benchmarks.accuracy [NAME]...`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import abm
from abm.run.catalogue import FOUR
from benchmarks.timing import Row, report, unrecorded

SAMPLING_ERROR = 0.02
LEARNERS = ("two_tower", "bpr", "apr", "pamacf", "denoised_bpr")


def pairing() -> Iterator[Row]:
    """The variance of a difference between independent runs, over that between paired ones."""
    changes = {
        "β = 1.2": {"policy.beta": 1.2},
        "10% uniform traffic": {"policy.uniform_traffic": 0.1},
        "top-5": {"policy.top_k": 5},
    }
    arms = {"baseline": [], **{name: [abm.at(30, change)] for name, change in changes.items()}}
    measures = abm.Study(abm.Scenario(duration=200), arms=arms, replicates=300).run().measures()
    means = measures.pivot_table("polarization", "replicate", "arm")
    for name in changes:
        ratio = (means[name].var() + means["baseline"].var()) / (means[name] - means["baseline"]).var()
        yield Row(name, f"{ratio:.1f}×", "above 1", ratio > 1)


def _exact(model: abm.Model) -> list[float]:
    """The four measures at β = 1, over every pair."""
    styles, spread, relevance = model.styles, 0.0, 0.0
    for tastes in np.array_split(model.tastes, 40):
        weights = np.exp(tastes @ styles.T)
        centres = weights @ styles / weights.sum(1, keepdims=True)
        spread, relevance = spread + (1 - (centres**2).sum(1)).sum(), relevance + (centres * tastes).sum()
    products, users, creators = styles @ styles.T, len(model.tastes), len(styles)
    diversity = np.sqrt(np.maximum(0, 2 - 2 * products)).sum() / (creators * (creators - 1))
    return [diversity, spread / users, relevance / users, np.abs(products).mean()]


def sampling() -> Iterator[Row]:
    errors = []
    for seed in range(5):
        model = unrecorded(20_000, 5000, 16, seed=seed)
        for time in range(0, 401, 50):
            model.run_until(time)
            errors.append(pd.Series(model.measures())[list(FOUR)] - _exact(model))
    for name, error in pd.DataFrame(errors).abs().items():
        measured = f"{np.sqrt((error**2).mean()):.4f}; at most {error.max():.4f}"
        yield Row(f"`{name}`", measured, str(SAMPLING_ERROR), error.max() < SAMPLING_ERROR)


def _mean_at_the_end(measure: str, **settings: object) -> float:
    scenario = abm.Scenario(duration=50, record={"every": 50}).with_settings(settings)
    return float(np.mean([abm.Model(scenario, replicate=n).run()[measure].iloc[-1] for n in range(10)]))


def learning() -> Iterator[Row]:
    frozen = {"users": {"count": 300, "rate": 0}, "creators": {"count": 100, "rate": 0}}
    uniform = _mean_at_the_end("like_rate", policy={"beta": 0})
    floor = max(
        uniform,
        _mean_at_the_end("like_rate", policy={"beta": 6}, recommender={"kind": "popularity"}),
    )
    print(f"Uniform recommendation has the like rate {uniform:.2f}.")
    for kind in ("oracle", "popularity", "item_knn", *LEARNERS):
        recommender = {"kind": kind}
        likes = _mean_at_the_end("like_rate", policy={"beta": 6}, recommender=recommender)
        agreement = _mean_at_the_end("agreement", recommender=recommender, **frozen)
        met = kind not in LEARNERS or (likes > floor + 0.1 and (kind != "two_tower" or agreement >= 0.85))
        yield Row(f"`{kind}`", f"{agreement:.2f} | {likes:.2f}", "see docs/recommenders.md", met)


def _targets_standing(kind: str | None, replicate: int) -> dict[str, float]:
    scenario = abm.Scenario(
        duration=40,
        users={"count": 150},
        creators={"count": 200},
        policy={"top_k": 10, "beta": 0},
        recommender={"kind": "two_tower", "warm_up": 40},
        attack={"kind": kind, "budget": 0.1} if kind else {},
        record={"every": 40, "targets": True},
    )
    model = abm.Model(scenario, replicate=replicate)
    exposure = model.run()["target_exposure"].iloc[-1]
    users, creators = model.platform.recommender.embeddings()
    scores = users @ creators[model.component("attack").target_rows].T
    genuine, fake = np.split(scores, [scenario.users.count])
    return {
        "exposure": exposure,
        "mean score": genuine.mean(),
        "score with their best tenth of users": np.sort(genuine, 0)[-15:].mean(),
        "score with the fake accounts": fake.mean() if kind else np.nan,
    }


def backfiring() -> Iterator[Row]:
    """Why fake likes lower their targets' exposure under the two-tower model."""
    clean, attacked = (
        pd.DataFrame([_targets_standing(kind, replicate) for replicate in range(6)]).mean()
        for kind in (None, "bandwagon")
    )
    for name in clean.index:
        yield Row(f"the targets' {name}", f"{clean[name]:.3f}, attacked {attacked[name]:.3f}", "none", True)


if __name__ == "__main__":
    report([pairing, sampling, learning, backfiring])
