"""Trains and measures each recommender, under each attack and with each seed, on an interaction file."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

import pandas as pd

from abm.errors import InputError, suggestion
from abm.evaluation.datasets import read_train_and_test
from abm.evaluation.poisoning import Attacks
from abm.recommenders.base import Recommender
from abm.recommenders.embeddings import checked_embeddings
from abm.recommenders.kinds import LEARNED, build_recommender, one_thread
from abm.recommenders.ranking import ndcg, recall, target_hit_rate, target_ndcg, top_items
from abm.settings.keys import flatten
from abm.settings.recommender import SCHEDULE, RecommenderSettings
from abm.simulation.scenario import Scenario

File = str | PathLike[str]
Kind = str | type[Recommender]

ACCURACY_K, TARGET_K = 20, 50
MAX_SEEDS = 1000
# People choose what to rate, so in a file even a dislike says more than an item that was never met.
_NEGATIVES = 8.0
_NOT_OFFLINE = {"data.interactions", "attack.start", "attack.end", "attack.repost_every"}
_NOT_OFFLINE |= {f"recommender.{name}" for name in (*SCHEDULE, "retrain_epochs")}


def evaluate(
    train: File,
    *,
    test: File | None = None,
    recommenders: Sequence[Kind] = (),
    attacks: Sequence[File] = (),
    seeds: int = 1,
    settings: Mapping[str, Any] | None = None,
    validation: bool = False,
) -> pd.DataFrame:
    """Train each recommender, clean and under each attack, and measure it: one row for each, and each seed.

    `recommenders` are kinds or `Recommender` subclasses; by default, all the kinds that learn. `attacks`
    are kinds or profile files. `settings` takes `seed` and the `data`, `recommender` and `attack` keys.
    With `validation` the measures come from a part of the training rows, and the test part is not used.
    The table's `attrs["notes"]` say how the files were read and split.
    """
    experiment = Experiment(train, test, recommenders, attacks, seeds, settings or {}, validation)
    table = pd.DataFrame(list(experiment.rows()))
    table.attrs["notes"] = experiment.notes
    return table


class Experiment:
    """An evaluation whose inputs have been read and checked."""

    def __init__(
        self,
        train: File,
        test: File | None,
        recommenders: Sequence[Kind],
        attacks: Sequence[File],
        seeds: int,
        settings: Mapping[str, Any],
        validation: bool,
    ) -> None:
        if not 1 <= seeds <= MAX_SEEDS:
            raise InputError(f"The number of seeds cannot be {seeds}: it must be from 1 to {MAX_SEEDS:,}.")
        self.scenario = scenario = _offline_scenario(flatten(settings))
        self.seeds = range(scenario.seed, scenario.seed + seeds)
        self.recommenders = _recommenders(_listed(recommenders), scenario.recommender)
        self.train, self.held_out = read_train_and_test(train, test, scenario.data, validation)
        wanted = _listed(attacks)
        if scenario.attack.kind == "file" and scenario.attack.file is None:
            raise InputError('attack.kind is "file", so set attack.file to the file of profiles.')
        wanted += [
            attack for attack in (scenario.attack.kind, scenario.attack.file) if attack not in (None, "file")
        ]
        self.attacks = Attacks(wanted, scenario.attack, self.train)
        self.targets = {seed: self.attacks.targets(seed) for seed in self.seeds}
        self.notes = (*self.train.notes, *self.attacks.notes)

    def __len__(self) -> int:
        return len(self.seeds) * len(self.attacks.names) * len(self.recommenders)

    def rows(self) -> Iterator[dict[str, Any]]:
        """Train and measure each combination in turn.

        Within a seed, all recommenders get the same fake profiles, and all attacks the same training seed.
        """
        for seed, targets in self.targets.items():
            for attack in self.attacks.names:
                feedback = self.attacks.feedback(attack, seed)
                for name, settings in self.recommenders.items():
                    recommender = build_recommender(settings)
                    with one_thread():
                        recommender.fit(feedback, seed)
                        users, items = checked_embeddings(recommender, feedback)
                        top = top_items(users, items, self.train, max(ACCURACY_K, TARGET_K))
                    yield {
                        "recommender": name,
                        "attack": attack,
                        "seed": seed,
                        f"recall@{ACCURACY_K}": recall(top, self.held_out, ACCURACY_K),
                        f"ndcg@{ACCURACY_K}": ndcg(top, self.held_out, ACCURACY_K),
                        f"t_hr@{TARGET_K}": target_hit_rate(
                            top, targets, self.train, self.held_out, TARGET_K
                        ),
                        f"t_ndcg@{TARGET_K}": target_ndcg(top, targets, self.train, self.held_out, TARGET_K),
                    }


def _listed(chosen: Any) -> list[Any]:
    return [chosen] if isinstance(chosen, str | PathLike | type) else list(chosen)


def _offline_scenario(changes: dict[str, Any]) -> Scenario:
    scenario = Scenario().with_settings(changes)
    for key in changes:
        if key in _NOT_OFFLINE or key.partition(".")[0] not in ("seed", "data", "recommender", "attack"):
            raise InputError(f"{key} has no part in an offline evaluation. Leave it out.")
    return scenario


def _recommenders(kinds: list[Kind], shared: RecommenderSettings) -> dict[str, RecommenderSettings]:
    if "kind" in shared.model_fields_set:
        kinds = [*kinds, shared.kind]
    chosen: dict[str, RecommenderSettings] = {}
    for kind in kinds or list(LEARNED):
        if kind not in LEARNED and not (isinstance(kind, type) and issubclass(kind, Recommender)):
            raise InputError(f"{kind!r} is not a recommender that learns. {suggestion(str(kind), LEARNED)}")
        name = kind if isinstance(kind, str) else kind.__name__
        own: dict[str, Any] = {"kind": kind}
        if kind == "two_tower" and "negatives" not in shared.model_fields_set:
            own["negatives"] = _NEGATIVES
        if chosen.setdefault(name, shared.model_copy(update=own)).kind != kind:
            raise InputError(f"Two recommenders are named {name}. Rename one of the classes.")
    return chosen
