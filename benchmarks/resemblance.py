"""How well a simulation resembles its data: `python -m benchmarks.resemblance [NAME]...`.

DUALDRIFT_DATA names a folder that holds `ml-latest-small` and `movietweetings`. The fit takes some minutes.
"""

import os
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import abm
from benchmarks.timing import Row, report

DAY = 86_400
HELD_OUT = 0.2
REPLICATES = 3


def data_file(name: str) -> Path:
    return Path(os.environ.get("DUALDRIFT_DATA", "data"), name)


def gini(counts: pd.Series) -> float:
    """From the area under the Lorenz curve."""
    shares = np.sort(counts.to_numpy()).cumsum() / counts.sum()
    return float(1 - (2 * shares.sum() - 1) / len(shares))


def described(rows: pd.DataFrame, users: pd.Index, creators: pd.Index) -> pd.Series:
    """Whoever has no row counts with 0."""
    return pd.Series(
        {
            "like rate": rows["liked"].mean(),
            "Gini of attention": gini(rows["creator"].value_counts().reindex(creators, fill_value=0)),
            "Gini of activity": gini(rows["user"].value_counts().reindex(users, fill_value=0)),
        }
    )


def simulated(scenario: abm.Scenario, replicate: int = 0) -> pd.DataFrame:
    model = abm.Model(scenario.with_settings({"record.impressions": True}), replicate=replicate)
    model.run()
    return model.impressions().astype({"user": str, "creator": str})


def ratings() -> Iterator[Row]:
    """A start from ml-latest-small, for 500 rounds with the default settings."""
    path = data_file("ml-latest-small/ratings.csv")
    log = pd.read_csv(path, names=["user", "creator", "rating", "time"], header=0, dtype={0: str, 1: str})
    log["liked"] = log["rating"] >= 3.5
    scenario = abm.Scenario(duration=500, data={"interactions": path}, record={"every": 500})
    run = simulated(scenario)
    log = log[log["creator"].isin(run["creator"])]
    agents = pd.Index(log["user"].unique()), pd.Index(log["creator"].unique())
    real, found = (described(each, *agents)["Gini of activity"] for each in (log, run))
    yield Row("Gini of activity", f"{found:.2f}", f"within 0.1 of {real:.2f}", abs(found - real) <= 0.1)
    rates = [each.groupby("creator")["liked"].agg(["mean", "size"]) for each in (log, run)]
    correlation = rates[0].query("size >= 20")["mean"].corr(rates[1]["mean"])
    yield Row(
        "correlation of like rates, for films with 20 ratings", f"{correlation:.2f}", "0.5", correlation > 0.5
    )
    chance, chart = (
        simulated(scenario.with_settings(keys))["liked"].mean()
        for keys in ({"policy.beta": 0}, {"policy.order": "likes"})
    )
    yield Row(
        "like rate when ranking by likes", f"{chart:.2f}", f"above chance, {chance:.2f}", chart > chance
    )


def clicks() -> Iterator[Row]:
    """A made-up log in which 0.7% of the impressions are clicked."""
    rng = np.random.default_rng(0)
    tastes, styles = rng.normal(size=(300, 3)), rng.normal(size=(1000, 3))
    users, items = np.nonzero(rng.random((300, 1000)) < 0.6)
    log_odds = 0.5 * (tastes[users] * styles[items]).sum(1) + rng.normal(0, 0.7, 1000)[items] - 5.6
    log = pd.DataFrame(
        {"user": users, "item": items, "click": 1 * (rng.random(len(users)) < expit(log_odds))}
    )
    real = log["click"].mean()
    with tempfile.TemporaryDirectory() as folder:
        log.to_csv(path := Path(folder, "clicks.csv"), index=False)
        scenario = abm.Scenario(duration=300, data={"interactions": path}, record={"every": 300})
        for name, keys in {
            "nobody drifts": {"users.rate": 0, "creators.rate": 0},
            "default drift": {},
        }.items():
            found = simulated(scenario.with_settings(keys))["liked"].mean()
            close = abs(found / real - 1) <= 0.2
            yield Row(f"like rate from clicks, {name}", f"{found:.4f}", f"within 20% of {real:.4f}", close)


def held_out() -> Iterator[Row]:
    """MovieTweetings is fitted without the days that hold its last fifth, and the fit's scenario plays
    them."""
    path = data_file("movietweetings/ratings.dat")
    log, cut = read_tweets(path)
    keys = {"dimensions": 4, "fit.refits": 10, "data.time_range": [log["time"].min(), cut - 1]}
    with tempfile.TemporaryDirectory() as folder:
        abm.fit(path, keys, out=folder, progress=False)
        yield from against_the_future(Path(folder), log, cut)


def read_tweets(path: Path) -> tuple[pd.DataFrame, int]:
    """The log, and the midnight at which its held-out part starts."""
    names = ["user", "creator", "rating", "time"]
    log = pd.read_csv(path, sep="::", engine="python", names=names, dtype={"user": str, "creator": str})
    return log.assign(liked=log["rating"] >= 7), int(log["time"].quantile(1 - HELD_OUT) // DAY * DAY)


def against_the_future(fit: Path, log: pd.DataFrame, cut: int) -> Iterator[Row]:
    """Among the users and films that the fit knows, since no run can have the others."""
    past, future = log[log["time"] < cut], log[log["time"] >= cut]
    users, creators = pd.Index(past["user"].unique()), pd.Index(past["creator"].unique())
    days = round((future["time"].max() - cut) / DAY)
    future = future[future["user"].isin(users) & future["creator"].isin(creators)]
    scenario = abm.Study.load(fit / "scenario.toml", {"duration": days, "record.every": days}).scenario
    runs = [simulated(scenario, replicate) for replicate in range(REPLICATES)]
    print(f"{len(future):,} held-out rows in {days} days, and {len(runs[0]):,} simulated ones")
    found = pd.concat([described(run, users, creators) for run in runs], axis=1).mean(axis=1)
    for name, real in described(future, users, creators).items():
        allowed, words = (0.1 * real, "10%") if name == "like rate" else (0.1, "0.1")
        close = abs(found[name] - real) <= allowed
        yield Row(f"MovieTweetings: {name}", f"{found[name]:.3f}", f"within {words} of {real:.3f}", close)
    as_many = described(runs[0].head(len(future)), users, creators)
    print("In as many simulated rows:", as_many.round(3).to_dict())


if __name__ == "__main__":
    warnings.simplefilter("ignore", abm.Caveat)
    report([ratings, clicks, held_out])
