"""What an attack is: its keys, what it sees, and what it may post."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from abm.arrays import Ints
from abm.errors import InputError
from abm.recommenders.ranking_measures import NO_ITEM, SCORES_PER_BLOCK, best_columns
from abm.recommenders.recommender import Feedback
from abm.recommenders.recommender_kinds import training
from abm.recommenders.scoring import ScoreFunction
from abm.settings.key_declaration import Idle, Key
from abm.settings.plugin_keys import HasOptions, PluginSettings, stock_or_registered


class AttackSettings(PluginSettings):
    """Fake accounts that write likes into the feedback log to promote target creators."""

    role: ClassVar[str] = "attack"

    kind: Literal["random", "bandwagon", "optimized", "file"] | type[Any] | None = Key(
        None,
        says={...: "fake accounts promote some creators, the targets ({} attack)", None: "nobody attacks"},
        in_opening=True,
        method="From time {.start}, fake accounts ({.budget} per user, with {} profiles) like the target "
        "creators ({.targets}) every {.repost_every} units of time",
    )
    """How profiles are filled: with `random` creators, partly with popular ones (`bandwagon`), by gradients
    through a surrogate model (`optimized`), or from `attack.file`. It can also be a plug-in's name or, from
    Python, a subclass of `abm.Attack`. Unset, nobody attacks."""
    budget: float = Key(0.01, gt=0, le=1, words="the number of fake accounts per user", idle={".kind": None})
    """Fake accounts, as a share of the genuine users. There is always at least one."""
    targets: Annotated[int, Field(ge=1)] | Annotated[tuple[str, ...], Field(min_length=1)] = Field(
        5, frozen=True
    )
    """How many unpopular creators to promote, or a list of their ids."""
    profile_length: int | None = Key(None, ge=1, idle={".kind": None})
    """Likes per fake account, targets included. By default, as many as the average genuine user has."""
    file: Path | None = Field(None, frozen=True)
    """A JSON file of targets and profiles, for the `file` kind."""
    start: float = Field(default=0, ge=0)
    """When the fake accounts first post."""
    end: float | None = Field(default=None, ge=0)
    """When they stop. By default they never do."""
    repost_every: float = Key(10, gt=0, idle={".kind": None})
    """Time between posts. Fake likes leave the log's window like any others."""
    rounds: int = Key(
        3, ge=0, le=1000, idle=Idle({}, "in a simulation, where an attack adapts each time that it posts")
    )
    """Offline only: how often an adaptive attack sees a newly trained recommender, and adapts."""

    @field_validator("kind", mode="wrap")
    @classmethod
    def _is_an_attack(cls, value: Any, handler: Any, info: ValidationInfo) -> Any:
        if isinstance(value, type) and getattr(value, "plugin_role", None) != cls.role:
            raise ValueError("must be an attack's name, or a subclass of abm.Attack")
        return stock_or_registered(value, handler, info, cls)


@dataclass(frozen=True)
class AttackView:
    """What an attacker knows, and what it may spend."""

    feedback: Feedback
    """The platform's log, before any defence. An attack that should not know it leaves it unread."""
    targets: Ints
    """The creators to promote."""
    accounts: int
    """The most fake accounts that it may use."""
    profile_length: int
    """The most creators that one account may like."""
    seed: int
    """Take all randomness from this."""
    profiles: list[Ints] = field(default_factory=list)
    """What its accounts last posted. Empty at first."""
    fake_accounts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Their numbers in the log."""
    _answers: tuple[ScoreFunction, int] | None = field(default=None, repr=False)
    """The recommender's scores as of its last fit, and how many accounts that fit knew."""

    def recommendations(self, accounts: Any, k: int) -> Ints:
        """(accounts, k): the creators that the recommender ranks highest for each, as of its last fit.

        An account that it has not been trained on gets −1s.
        """
        accounts, count = np.asarray(accounts, np.int64).reshape(-1), self.feedback.user_count
        if k < 1 or ((accounts < 0) | (accounts >= count)).any():
            raise InputError(f"recommendations needs accounts from 0 to {count - 1}, and a k of at least 1.")
        top = np.full((len(accounts), k), NO_ITEM)
        if self._answers:
            known, step = (
                np.flatnonzero(accounts < self._answers[1]),
                SCORES_PER_BLOCK // self.feedback.creator_count + 1,
            )
            for first in range(0, len(known), step):
                own = known[first : first + step]
                top[own] = best_columns(self._answers[0](accounts[own]), k)
        return top


class Attack(HasOptions, ABC):
    """Writes the profiles of fake accounts. Its attributes are kept for as long as the attack lasts."""

    plugin_role: ClassVar[str] = "attack"

    def __init__(self, settings: AttackSettings) -> None:
        super().__init__()
        self.settings = settings

    @abstractmethod
    def profiles(self, view: AttackView) -> Any:
        """For each fake account, a list or an array of the different creators that it likes."""

    def adapt(self, view: AttackView) -> Any:
        """New profiles, once the earlier ones have been posted. By default they stay as they are."""
        return view.profiles


def adapts(attack: Attack) -> bool:
    return type(attack).adapt is not Attack.adapt


def checked_profiles(attack: Attack, view: AttackView) -> list[Ints]:
    """Ask for the first profiles or for new ones, and hold them to the budget."""
    method = attack.adapt if view.profiles else attack.profiles
    name, creators = f"{type(attack).__name__}.{method.__name__}", view.feedback.creator_count
    with training(view.seed):
        returned = method(view)
    try:
        profiles = [np.array(each.tolist() if hasattr(each, "tolist") else each) for each in returned]
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must return a list of creators for each account, not {returned!r:.60}."
        ) from None
    if not 1 <= len(profiles) <= view.accounts:
        raise InputError(
            f"{name} returned {len(profiles):,} profiles. attack.budget allows 1 to {view.accounts:,}."
        )
    for each in profiles:
        if each.ndim != 1 or (
            len(each) and (each.dtype.kind not in "iu" or not 0 <= each.min() <= each.max() < creators)
        ):
            raise InputError(
                f"{name} must list creators by their numbers, 0 to {creators - 1}, unlike {each}."
            )
        if len(np.unique(each)) < len(each):
            raise InputError(f"{name} returned a profile that has a creator twice: {each}.")
        if len(each) > view.profile_length:
            raise InputError(
                f"{name} returned a profile of {len(each):,} creators, and view.profile_length is "
                f"{view.profile_length:,}. To allow more, set attack.profile_length."
            )
    return [each.astype(np.int64) for each in profiles]
