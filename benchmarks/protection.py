"""Accuracy against protection, on validation parts only: `python -m benchmarks.protection FOLDER`.

FOLDER holds `gowalla` (with attacks/), `filmtrust` and `lastfm-2k`. Each row is the mean of the seeds.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

import abm
from benchmarks.gowalla import ATTACKS, PUBLISHED

FILES = {"gowalla": "train.txt", "filmtrust": "ratings.txt", "lastfm-2k": "user_artists.dat"}
STEPS = {name: PUBLISHED[name] for name in ("learning_rate", "batch_size")}
CURVE: list[dict[str, Any]] = [
    {"kind": "bpr"},
    *({"kind": "pamacf", "rho": rho} for rho in (0.05, 0.1, 0.2, 0.3, 0.4)),
    *({"kind": "pamacf", "rho": rho, "adversarial_weight": 4} for rho in (0.1, 0.2)),
    {"kind": "pamacf", "l2": 0.003},
    {"kind": "pamacf", "epochs": 60},
    {"kind": "pamacf", "initial_spread": 0.002},
    {"kind": "denoised_bpr"},
    {"kind": "bpr", "defence": "detector"},
    {"kind": "item_knn"},
]
FROM_THE_DEFAULTS_TO_THE_REFERENCE: list[dict[str, Any]] = [
    {"kind": kind} | changes
    for changes in ({"initial_spread": 0.1}, STEPS, STEPS | {"initial_spread": 0.1})
    for kind in ("bpr", "pamacf")
]


def measure(folder: Path, data: str, variant: dict[str, Any], seed: int, device: str) -> pd.DataFrame:
    attacks: list[Any] = ["random", "optimized"]
    if data == "gowalla":
        attacks = [folder / data / "attacks" / name for name in ATTACKS]
    own = {key: value for key, value in variant.items() if key != "defence"}
    settings = {"seed": seed, "recommender": own | {"device": device}, "defence.kind": variant.get("defence")}
    name = ", ".join(f"{key} = {value}" for key, value in variant.items())
    try:
        table = abm.evaluate(folder / data / FILES[data], attacks=attacks, settings=settings, validation=True)
    except abm.InputError as error:  # a collapse is a result
        print(f"{data}, {name}, seed {seed}: {error}", flush=True)
        return pd.DataFrame()
    return (table[table["defence"] != "none"] if "defence" in table else table).assign(
        data=data, variant=name
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", action="append", choices=list(FILES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=-1)
    parser.add_argument("--out", type=Path, default=Path("protection.csv"))
    given, tables = parser.parse_args(), []
    jobs = (
        delayed(measure)(given.folder, data, variant, seed, given.device)
        for seed in range(given.seeds)
        for data in given.data or FILES
        for variant in CURVE + FROM_THE_DEFAULTS_TO_THE_REFERENCE * (data == "gowalla")
    )
    for table in Parallel(given.workers, return_as="generator_unordered")(jobs):
        tables.append(table)
        pd.concat(tables).to_csv(given.out, index=False)
    for data, rows in pd.concat(tables).groupby("data"):
        hits = 100 * rows.pivot_table("t_hr@50", "variant", "attack")
        hits.insert(0, "Recall@20", rows[rows["attack"] == "none"].groupby("variant")["recall@20"].mean())
        print(
            f"\n{data}: Recall@20 without an attack, and T-HR@50 in % under each\n{hits.round(4).to_string()}"
        )


if __name__ == "__main__":
    main()
