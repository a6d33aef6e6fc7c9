"""Accuracy against protection, on validation parts only: `python -m benchmarks.protection FOLDER [DATA]...`.

FOLDER holds `gowalla` (with attacks/), `filmtrust` and `lastfm-2k`. Each file meets its strongest attack.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from abm.evaluation.experiment import Experiment

CASES = {
    "gowalla": ("train.txt", "attacks/rev.json", 1),
    "filmtrust": ("ratings.txt", "optimized", 3),
    "lastfm-2k": ("user_artists.dat", "random", 3),
}
"""Each data set's file, its attack and its number of seeds."""
VARIANTS: list[dict[str, Any]] = [
    {"kind": "bpr", "initial_spread": 0.1},
    {"kind": "bpr"},
    {"kind": "bpr", "preset": "protective"},
    *({"kind": "pamacf", "rho": rho} for rho in (0.1, 0.2, 0.4, 0.55)),
    {"kind": "pamacf", "preset": "protective"},
    {"kind": "denoised_bpr"},
    {"kind": "item_knn"},
    {"kind": "bpr", "defence": "detector"},
]


def measure(folder: Path, data: str, variant: dict[str, Any]) -> pd.Series:
    file, attack, seeds = CASES[data]
    own = {key: value for key, value in variant.items() if key != "defence"}
    settings = {"recommender": own, "defence.kind": variant.get("defence")}
    attacks = [folder / data / attack if attack.endswith(".json") else attack]
    experiment = Experiment(folder / data / file, None, [], attacks, seeds, settings, validation=True)
    experiment.attacks.names.remove("none")
    rows = pd.DataFrame(experiment.rows())
    return (rows[rows["defence"] != "none"] if "defence" in rows else rows).mean(numeric_only=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", nargs="*", default=list(CASES))
    given = parser.parse_args()
    for data in given.data:
        for variant in VARIANTS:
            mean = measure(given.folder, data, variant)
            hit = "".join(f"  {name} {mean[name]:.1%}" for name in mean.index if name.endswith("_hit"))
            print(
                f"{data} {variant}  Recall@20 {mean['recall@20']:.3f}  T-HR@50 {mean['t_hr@50']:.3%}{hit}",
                flush=True,
            )


if __name__ == "__main__":
    main()
