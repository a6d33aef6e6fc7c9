"""A PamaCF epoch on Gowalla against the plain version: `python -m benchmarks.pamacf FOLDER`.

FOLDER holds train.txt and test.txt. Each trainer runs in a process of its own, on one thread.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import NamedTuple

import torch

from abm.evaluation.datasets import read_train_and_test
from abm.recommenders.ranking_measures import recall, top_items
from abm.recommenders.recommender import Feedback
from abm.recommenders.stock.pairwise import EPOCHS, PamaCF
from abm.recommenders.stock.training import MOST_BATCHES, RATE_OF_AN_EPOCH
from abm.settings.data_keys import DataSettings
from abm.settings.recommender_keys import RecommenderSettings
from benchmarks.gowalla import REFERENCE_SETTINGS
from benchmarks.pamacf_plain import PlainTrainer
from benchmarks.timing import in_a_new_process, peak_gigabytes

RATIO_TARGET, GB_TARGET, RECALL_SLACK = 3, 2, 0.003
PRODUCT, PLAIN = "DualDrift", "plain, reference settings"
SETTINGS = {
    PRODUCT: {},
    PLAIN: REFERENCE_SETTINGS,
    "plain, DualDrift's settings": {"batch_size": 16_203, "learning_rate": RATE_OF_AN_EPOCH / MOST_BATCHES},
}


class Result(NamedTuple):
    seconds: float
    """CPU time of one adversarial epoch."""
    recall: float
    gigabytes: float


def measure(folder: Path, trainer: str) -> Result:
    torch.set_num_threads(1)
    train, test, _ = read_train_and_test(
        folder / "train.txt", folder / "test.txt", DataSettings(), validation=False
    )
    feedback, settings = Feedback.of(train), RecommenderSettings(kind="pamacf", **SETTINGS[trainer])
    warm, timed = settings.plain_epochs, EPOCHS - settings.plain_epochs
    if trainer == PRODUCT:
        product = PamaCF(settings.model_copy(update={"epochs": warm, "retrain_epochs": timed}))
        product.fit(feedback, seed=0)
        start = time.process_time()
        product.fit(feedback, seed=1)
        vectors = product.embeddings()
    else:
        plain = PlainTrainer(feedback, settings, seed=0)
        for _ in range(warm):
            plain.epoch(perturbed=False)
        start = time.process_time()
        for _ in range(timed):
            plain.epoch(perturbed=True)
        vectors = plain.users.detach().numpy(), plain.items.detach().numpy()
    seconds = (time.process_time() - start) / timed
    accuracy = recall(top_items(*vectors, train, 20), test, 20)
    return Result(seconds, accuracy, peak_gigabytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, results = parser.parse_args().folder, {}
    for trainer in SETTINGS:
        results[trainer] = found = in_a_new_process(measure, folder, trainer)
        print(
            f"{trainer:28} {found.seconds:5.2f} s/epoch ({found.seconds / results[PRODUCT].seconds:.1f}×), "
            f"Recall@20 {found.recall:.4f}, {found.gigabytes:.2f} GB",
            flush=True,
        )
    ours, plain = results[PRODUCT], results[PLAIN]
    if plain.seconds < RATIO_TARGET * ours.seconds or ours.recall < plain.recall - RECALL_SLACK:
        sys.exit(f"Missed: {RATIO_TARGET}× the plain version's speed at its accuracy.")
    if ours.gigabytes >= GB_TARGET:
        sys.exit(f"Missed: under {GB_TARGET} GB.")


if __name__ == "__main__":
    main()
