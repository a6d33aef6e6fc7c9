"""The attacks of one evaluation, which all promote the same targets."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import fspath
from pathlib import Path
from typing import Any

import numpy as np

from abm.arrays import Ints
from abm.attacks.attack_contract import AttackSettings, AttackView, adapts, checked_profiles
from abm.attacks.profile_files import read_profiles
from abm.attacks.profiles import KINDS, account_count, build_attack, choose_targets, profile_length
from abm.data.interactions import Interactions
from abm.data.tables.table import counted
from abm.errors import InputError, suggestion
from abm.evaluation.datasets import indices_of
from abm.recommenders.recommender import Feedback
from abm.recommenders.scoring import ScoreFunction
from abm.settings.explain import checked
from abm.settings.keys import tables
from abm.settings.plugin_keys import HOW_TO_LOAD, REGISTERED
from abm.settings.wording import describe

NO_ATTACK = "none"


class Attacks:
    """Reads and checks the attacks before any training. `names` starts with the unattacked control."""

    def __init__(self, wanted: Sequence[Any], settings: AttackSettings, train: Interactions) -> None:
        self._settings = settings
        self._train = train
        self._targets = (
            None if isinstance(settings.targets, int) else self._find(settings.targets, "attack.targets")
        )
        self._file_profiles: dict[str, list[Ints]] = {}
        self.files: dict[str, Path] = {}
        self.notes: list[str] = []
        self.names = [NO_ATTACK]
        self._kinds: dict[str, Any] = {}
        self._latest: tuple[tuple[str, int], Feedback] | None = None
        given = list(dict.fromkeys(each if isinstance(each, type) else fspath(each) for each in wanted))
        texts = list(map(describe, given))
        for kind, text in zip(given, texts, strict=True):
            if isinstance(kind, type) or kind in (*KINDS, *REGISTERED["attack"]):
                if texts.count(text) > 1:
                    raise InputError(f"Two attacks are named {text}. Rename one of the classes.")
                self.names.append(text)
                self._kinds[text] = checked(AttackSettings, tables(settings) | {"kind": kind})
                accounts = account_count(settings.budget, len(train.user_ids))
                self.notes.append(f"{text}: {counted(accounts, 'fake account')} (attack.budget).")
            elif text != NO_ATTACK:
                # With its suffix, a file named random.json is told from the random attack.
                is_unique = [Path(other).name for other in texts].count(Path(text).name) == 1
                self._add_file(Path(text).name if is_unique else text, Path(text))

    def targets(self, seed: int) -> Ints:
        """The items to promote: those named in the settings or a file, else unpopular ones drawn here."""
        if self._targets is not None:
            return self._targets
        in_training = np.unique(self._train.items)
        likes = np.bincount(self._train.items[self._train.liked], minlength=len(self._train.item_ids))
        count = self._settings.targets
        assert isinstance(count, int)
        if "targets" not in self._settings.model_fields_set:
            count = min(count, len(in_training))
        chosen: Ints = in_training[choose_targets(likes[in_training], count, seed)]
        return chosen

    def feedback(self, name: str, seed: int, train: Callable[[Feedback], ScoreFunction]) -> Feedback:
        """The training log, followed by the fake accounts' likes.

        An adaptive attack first sees, `attack.rounds` times, what `train` makes of its profiles so far.
        """
        log = Feedback.of(self._train)
        settings = self._settings
        if name not in self._kinds:
            return log if name == NO_ATTACK else _poisoned(log, self._file_profiles[name])
        attack = build_attack(self._kinds[name])
        targets = self.targets(seed)
        if not adapts(attack) and self._latest and self._latest[0] == (name, seed):
            return self._latest[1]
        accounts = account_count(settings.budget, log.user_count)
        length = profile_length(log, targets, accounts, settings.profile_length)
        view = AttackView(log, targets.copy(), accounts, length, seed)
        profiles = checked_profiles(attack, view)
        rounds = settings.rounds if adapts(attack) else 0
        for number in range(rounds):
            poisoned = _poisoned(log, profiles)
            view = replace(
                view,
                feedback=poisoned,
                seed=int(np.random.default_rng([seed, number]).integers(2**63)),
                profiles=profiles,
                fake_accounts=np.arange(log.user_count, poisoned.user_count),
                _answers=(train(poisoned), poisoned.user_count),
            )
            profiles = checked_profiles(attack, view)
        self._latest = (name, seed), _poisoned(log, profiles)
        return self._latest[1]

    def _add_file(self, name: str, path: Path) -> None:
        if not path.exists():
            advice = (
                "Check the path."
                if path.suffix
                else f"{suggestion(str(path), [*KINDS, *REGISTERED['attack']])} {HOW_TO_LOAD}"
            )
            raise InputError(f"There is no attack or file named {str(path)!r}. {advice}")
        stored = read_profiles(path)
        targets = self._find(stored.targets, str(path))
        if self._targets is not None and not np.array_equal(targets, self._targets):
            raise InputError(
                f"{path} promotes other targets than attack.targets or an earlier file does, so they cannot "
                "share a control. Evaluate it on its own."
            )
        liked = indices_of(
            tuple(item for profile in stored.profiles for item in profile), self._train.item_ids
        )
        unknown = int((liked < 0).sum())
        if 2 * unknown > len(liked):
            raise InputError(f"Most items in {path} are not in the data. Give profiles made for this data.")
        if unknown:
            self.notes.append(f"{name}: left out {counted(unknown, 'fake like')} of items not in the data.")
        profiles = np.split(liked, np.cumsum([len(profile) for profile in stored.profiles])[:-1])
        self._targets = targets
        self._file_profiles[name] = [profile[profile >= 0] for profile in profiles]
        self.files[name] = path
        self.names.append(name)

    def _find(self, ids: tuple[str, ...], source: str) -> Ints:
        found = indices_of(ids, self._train.item_ids)
        if (found < 0).any():
            raise InputError(
                f"{source}: the target {ids[int(found.argmin())]!r} is not in the data. Use the file's own "
                f"ids, such as {self._train.item_ids[0]!r}."
            )
        return np.unique(found)


def _poisoned(log: Feedback, profiles: list[Ints]) -> Feedback:
    fakes = log.user_count + np.repeat(np.arange(len(profiles)), [len(liked) for liked in profiles])
    return Feedback(
        np.concatenate([log.users, fakes]),
        np.concatenate([log.creators, *profiles]),
        np.concatenate([log.liked, np.ones(len(fakes), bool)]),
        log.user_count + len(profiles),
        log.creator_count,
        times=None if log.times is None else np.pad(log.times, (0, len(fakes)), "maximum"),
    )
