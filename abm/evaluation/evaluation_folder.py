"""Writes an evaluation's folder: its table, and a manifest of how it was made."""

import json
from collections.abc import Mapping
from importlib.metadata import distributions
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pandas as pd

from abm.errors import InputError
from abm.evaluation.experiment import Experiment
from abm.settings.base import Settings
from abm.settings.code import stored
from abm.settings.keys import tables
from abm.storage.files import replacing, sha256_of
from abm.storage.spreadsheet import write_csv

FORMAT = 1
TABLE = "evaluation.csv"
MANIFEST = "evaluation.json"
_PACKAGES = ("dualdrift", "numpy", "torch")


def prepare_folder(out: Path | None) -> Path:
    """A writable folder that holds no evaluation: `out`, or else a new one under results/."""
    if out is None:
        folders = (Path("results", f"evaluation-{number}") for number in count(1))
        out = next(folder for folder in folders if not folder.exists())
    for name in (TABLE, MANIFEST):
        if (out / name).exists():
            raise InputError(f"{out / name} exists already. Move it, or choose another --out.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"Cannot write in {out}: {error.strerror or error}. Choose another --out.") from None
    return out


def describe_evaluation(
    experiment: Experiment, files: Mapping[str, Path | None], validation: bool
) -> dict[str, Any]:
    """The manifest: the versions, inputs and settings that it takes to repeat the evaluation."""
    scenario = experiment.scenario
    inputs = {**files, "item_creators": scenario.data.item_creators, **experiment.attacks.files}
    ids = experiment.train.item_ids
    return {
        "format": FORMAT,
        "versions": {name: found.version for name in _PACKAGES for found in distributions(name=name)},
        "part": "validation" if validation else "test",
        "split": experiment.split,
        "planned_rows": len(experiment),
        "inputs": {
            role: {"path": str(path), "sha256": sha256_of(path)} for role, path in inputs.items() if path
        },
        "data": scenario.data.model_dump(mode="json"),
        "attack": _described(scenario.attack),
        "recommenders": {name: _described(chosen) for name, chosen in experiment.recommenders.items()},
        "defences": {name: _described(each) for name, each in experiment.defences.items() if each.kind},
        "targets": {
            seed: [ids[target] for target in targets] for seed, targets in experiment.targets.items()
        },
        "notes": experiment.notes,
    }


def write_results(folder: Path, table: pd.DataFrame, manifest: Mapping[str, Any]) -> None:
    write_csv(table, folder / TABLE)
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")


def _described(settings: Settings) -> Any:
    return stored(tables(settings, defaults=True))
