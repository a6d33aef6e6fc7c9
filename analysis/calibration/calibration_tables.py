"""The contents of calibration.json as tables. Each starts with `theory` if the calibration has theories."""

from itertools import combinations

import numpy as np
import pandas as pd

from abm.arrays import State

_QUANTITY = ["name", "measure", "time", "arm", "against", "runs"]


def accepted(record: State) -> pd.DataFrame:
    rows = [
        (theory["name"], *values)
        for theory in record["theories"]
        for values in zip(*theory["accepted"].values(), strict=True)
    ]
    return _table(record, rows, list(record["ranges"]))


def theories(record: State) -> pd.DataFrame:
    rows = [(each["name"], each["allowed"], each["weight"]) for each in record["theories"]]
    return pd.DataFrame(rows, columns=["theory", "allowed", "weight"])


def targets(record: State) -> pd.DataFrame:
    asked = [*_QUANTITY, "value", "error"]
    rows = [
        (theory["name"], *map(target.get, asked), *map(found.get, ("value", "low", "high", "verdict")))
        for theory in record["theories"]
        for target, found in zip(record["targets"], theory["targets"], strict=True)
    ]
    return _table(record, rows, [*asked, "simulated", "low", "high", "verdict"])


def predictions(record: State) -> pd.DataFrame:
    rows = [
        (theory["name"], *map(quantity.get, _QUANTITY), *map(found.get, ("value", "low", "high")))
        for theory in record["theories"]
        if theory["allowed"]
        for quantity, found in zip(record["predictions"], theory["predictions"], strict=True)
    ]
    return _table(record, rows, [*_QUANTITY, "predicted", "low", "high"])


def dependences(record: State, theory: State) -> list[tuple[str, str, float]]:
    """Each pair of numeric keys with its rank correlation in the accepted set, the strongest first."""
    numeric = [key for key, given in record["ranges"].items() if "choices" not in given]
    correlations = pd.DataFrame({key: theory["accepted"][key] for key in numeric}).corr("spearman")
    places = combinations(range(len(numeric)), 2)
    pairs = [(numeric[i], numeric[j], float(np.nan_to_num(correlations.to_numpy()[i, j]))) for i, j in places]
    return sorted(pairs, key=lambda pair: -abs(pair[2]))


def _table(record: State, rows: list[tuple[object, ...]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["theory", *columns])
    return table if record["theories"][0]["name"] else table.drop(columns="theory")
