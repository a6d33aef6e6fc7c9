"""Accuracy and robustness on Gowalla: `python -m benchmarks.gowalla FOLDER`.

FOLDER holds train.txt and test.txt, and Zhang et al.'s four profile files in attacks/.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from abm.evaluation.experiment import Experiment

REFERENCE_RECALL = {"bpr": 0.1240, "apr": 0.1428, "pamacf": 0.1434}
"""The best Recall@20 of the PamaCF authors' trainer on this split, after 30 epochs."""
RECALL_SLACK = 0.003
REFERENCE_SETTINGS = {
    "initial_spread": 0.1,
    "learning_rate": 0.001,
    "batch_size": 2048,
    "rho": 0.5,
    "rho_scale": "absolute",
}
"""The settings of that trainer's runs under attack. The authors' own ρ, 0.9, collapses on this split."""
ATTACKS = ("random.json", "bandwagon.json", "dp.json", "rev.json")
REFERENCE_BPR_HITS = {"random.json": 0.00873, "dp.json": 0.00131, "rev.json": 0.00551}
"""The T-HR@50 of that trainer's BPR. A ratio to our own BPR would reward making it easier to attack."""


def misses(table: pd.DataFrame) -> Iterator[str]:
    recall, hits = (
        table.pivot_table(measure, "recommender", "attack") for measure in ("recall@20", "t_hr@50")
    )
    for kind, reference in REFERENCE_RECALL.items():
        if recall["none"][kind] < reference - RECALL_SLACK:
            yield f"Missed: {kind} within {RECALL_SLACK} of a Recall@20 of {reference}."
    for attack, reference in REFERENCE_BPR_HITS.items():
        left = hits[attack]["pamacf"] / hits[attack]["bpr"]
        print(f"Under {attack}, pamacf leaves {left:.2f} of this run's bpr.")
        if hits[attack]["pamacf"] > reference / 3:
            yield f"Missed: pamacf at a third of the reference BPR's T-HR@50 under {attack}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--reference", action="store_true", help="use the settings of the reference runs")
    parser.add_argument("--preset", default="off")
    arguments = parser.parse_args()
    folder, rows = arguments.folder, []
    parts, attacks = (folder / "train.txt", folder / "test.txt"), [folder / "attacks" / a for a in ATTACKS]
    settings = {
        "recommender": (REFERENCE_SETTINGS if arguments.reference else {}) | {"preset": arguments.preset}
    }
    for row in Experiment(*parts, list(REFERENCE_RECALL), attacks, arguments.seeds, settings, False).rows():
        rows.append(row)
        print(
            f"seed {row['seed']}  {row['attack']:14} {row['recommender']:6}  Recall@20 {row['recall@20']:.4f}"
            f"  NDCG@20 {row['ndcg@20']:.4f}  T-HR@50 {row['t_hr@50']:.4%}",
            flush=True,
        )
    sys.exit("\n".join(misses(pd.DataFrame(rows))) or None)


if __name__ == "__main__":
    main()
