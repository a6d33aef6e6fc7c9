"""Trains and measures each recommender, under each attack and with each seed, on an interaction file."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from abm.arrays import Floats
from abm.attacks.attack_contract import Attack
from abm.defences.defence_contract import Defence, checked_weights, harm, weighted
from abm.defences.defence_kinds import build_defence
from abm.errors import InputError, suggestion
from abm.evaluation.datasets import read_train_and_test
from abm.evaluation.file_feedback import fit_to_file
from abm.evaluation.poisoning import Attacks
from abm.recommenders.ranking_measures import best_items, ndcg, recall, target_hit_rate, target_ndcg
from abm.recommenders.recommender import Feedback, Recommender
from abm.recommenders.recommender_kinds import LEARNED, build_recommender, training
from abm.recommenders.scoring import ScoreFunction, score_function
from abm.run.scenario import Scenario
from abm.settings.defence_keys import DefenceSettings
from abm.settings.keys import flatten
from abm.settings.plugin_keys import HOW_TO_LOAD, REGISTERED
from abm.settings.recommender_keys import SCHEDULE, RecommenderSettings
from abm.settings.wording import describe

File = str | PathLike[str]
Kind = str | type[Recommender]

ACCURACY_K = 20
TARGET_K = 50
MAX_SEEDS = 1000
# People choose what to rate, so in a file even a dislike says more than an item that was never met.
_NEGATIVES = 8.0
_NOT_OFFLINE = {"data.interactions", "attack.start", "attack.end", "attack.repost_every"}
_NOT_OFFLINE |= {f"recommender.{name}" for name in (*SCHEDULE, "retrain_epochs", "scaling")} | {"data.whiten"}
_USUAL = ("popularity", "two_tower", "bpr", "apr", "pamacf")


def evaluate(
    train: File,
    *,
    test: File | None = None,
    recommenders: Sequence[Kind] = (),
    attacks: Sequence[File | type[Attack]] = (),
    defences: Sequence[str | type[Defence]] = (),
    seeds: int = 1,
    settings: Mapping[str, Any] | None = None,
    validation: bool = False,
    split: str = "user",
) -> pd.DataFrame:
    """Train each recommender, clean and under each attack, and measure it: one row for each, and each seed.

    `recommenders`, `attacks` and `defences` are kinds, plug-ins' names or subclasses, and an attack may be a
    file of profiles. By default the recommenders are popularity, two_tower, bpr, apr and pamacf. `settings`
    takes `seed` and the `data`, `recommender`, `attack` and `defence` keys.
    With `validation` the measures come from a part of the training rows, and the test part is not used.
    `split` holds out each user's latest fifth, or with "time" the latest fifth of all rows.
    The table's `attrs["notes"]` say how the files were read and split.
    """
    experiment = Experiment(
        train, test, recommenders, attacks, seeds, settings or {}, validation, defences, split
    )
    table = pd.DataFrame(list(experiment.rows()))
    table.attrs["notes"] = tuple(experiment.notes)
    return table


class Experiment:
    """An evaluation whose inputs have been read and checked."""

    def __init__(
        self,
        train: File,
        test: File | None,
        recommenders: Sequence[Kind],
        attacks: Sequence[File | type[Attack]],
        seeds: int,
        settings: Mapping[str, Any],
        validation: bool,
        defences: Sequence[str | type[Defence]] = (),
        split: str = "user",
    ) -> None:
        if not 1 <= seeds <= MAX_SEEDS:
            raise InputError(f"The number of seeds cannot be {seeds}: it must be from 1 to {MAX_SEEDS:,}.")
        self.scenario = scenario = _offline_scenario(flatten(settings))
        self.seeds = range(scenario.seed, scenario.seed + seeds)
        self.recommenders = _recommenders(_listed(recommenders), scenario.recommender)
        self.defences = _defences(_listed(defences), scenario)
        self.train, self.held_out, self.split = read_train_and_test(
            train, test, scenario.data, validation, split
        )
        wanted = _listed(attacks)
        if scenario.attack.kind == "file" and scenario.attack.file is None:
            raise InputError('attack.kind is "file", so set attack.file to the file of profiles.')
        wanted += [
            attack for attack in (scenario.attack.kind, scenario.attack.file) if attack not in (None, "file")
        ]
        self.attacks = Attacks(wanted, scenario.attack, self.train)
        self.targets = {seed: self.attacks.targets(seed) for seed in self.seeds}
        self.notes = [*self.train.notes, *self.attacks.notes]

    def __len__(self) -> int:
        return len(self.seeds) * len(self.attacks.names) * len(self.defences) * len(self.recommenders)

    def rows(self) -> Iterator[dict[str, Any]]:
        """Train and measure each combination in turn.

        Within a seed, all attacks have the same training seed, and all recommenders get the same fake
        profiles, unless the attack adapts to each.
        """
        combinations = product(self.seeds, self.attacks.names, self.defences, self.recommenders)
        for seed, attack, defence, name in combinations:
            train = partial(
                self._trained, self.recommenders[name], build_defence(self.defences[defence]), seed
            )
            feedback = self.attacks.feedback(attack, seed, lambda log, train=train: train(log)[0])  # type: ignore[misc]
            scores, weights = train(feedback)
            top = best_items(scores, self.train, max(ACCURACY_K, TARGET_K))
            targets = self.targets[seed]
            measures = {
                f"recall@{ACCURACY_K}": recall(top, self.held_out, ACCURACY_K),
                f"ndcg@{ACCURACY_K}": ndcg(top, self.held_out, ACCURACY_K),
                f"t_hr@{TARGET_K}": target_hit_rate(top, targets, self.train, self.held_out, TARGET_K),
                f"t_ndcg@{TARGET_K}": target_ndcg(top, targets, self.train, self.held_out, TARGET_K),
            }
            row: dict[str, Any] = {"recommender": name, "attack": attack}
            if len(self.defences) > 1:
                genuine, fake = np.split(np.arange(feedback.user_count), [len(self.train.user_ids)])
                row["defence"] = defence
                measures |= harm(feedback, weights, genuine, fake)
            yield row | {"seed": seed} | measures | {"split": self.split}

    def _trained(
        self, settings: RecommenderSettings, defence: Defence | None, seed: int, feedback: Feedback
    ) -> tuple[ScoreFunction, Floats]:
        """The scores of a new recommender, and the defence's weights."""
        recommender = build_recommender(settings)
        weights = np.ones(len(feedback.users))
        if defence is not None:
            weights = checked_weights(defence, feedback, seed)
            feedback, caveat = weighted(feedback, weights, recommender, seed)
            if caveat:
                self._note(caveat)
        with training(seed):
            fit_to_file(recommender, feedback, seed, self._note)
            return score_function(recommender, feedback.user_count, feedback.creator_count), weights

    def _note(self, caveat: str) -> None:
        if caveat not in self.notes:
            self.notes.append(caveat)


def _defences(kinds: list[Any], scenario: Scenario) -> dict[str, DefenceSettings]:
    """By name, starting with the undefended control."""
    chosen: dict[str, DefenceSettings] = {}
    for kind in (None, *(each for each in kinds if each != "none"), scenario.defence.kind):
        settings = scenario.with_settings({"defence.kind": kind}).defence
        name = describe(kind or "none")
        if chosen.setdefault(name, settings).kind != settings.kind:
            raise InputError(f"Two defences are named {name}. Rename one of the classes.")
    return chosen


def _listed(chosen: Any) -> list[Any]:
    return [chosen] if isinstance(chosen, str | PathLike | type) else list(chosen)


def _offline_scenario(changes: dict[str, Any]) -> Scenario:
    scenario = Scenario().with_settings(changes)
    for key in changes:
        if key in _NOT_OFFLINE or key.partition(".")[0] not in (
            "seed",
            "data",
            "recommender",
            "attack",
            "defence",
        ):
            raise InputError(f"{key} has no part in an offline evaluation. Leave it out.")
    return scenario


def _recommenders(kinds: list[Kind], shared: RecommenderSettings) -> dict[str, RecommenderSettings]:
    if "kind" in shared.model_fields_set:
        kinds = [*kinds, shared.kind]
    chosen: dict[str, RecommenderSettings] = {}
    for kind in kinds or _USUAL:
        known = [*LEARNED, *REGISTERED["recommender"]]
        if kind not in known and not (isinstance(kind, type) and issubclass(kind, Recommender)):
            advice = suggestion(str(kind), known)
            raise InputError(f"{kind!r} is not a recommender that learns. {advice} {HOW_TO_LOAD}")
        name = kind if isinstance(kind, str) else kind.__name__
        own = shared.of_one(kind)
        if kind == "two_tower" and "negatives" not in shared.model_fields_set:
            own = own.model_copy(update={"negatives": _NEGATIVES})
        if chosen.setdefault(name, own).kind != kind:
            raise InputError(f"Two recommenders are named {name}. Rename one of the classes.")
    return chosen
