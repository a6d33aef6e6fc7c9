"""An attack inside the loop: fake accounts that post and repost their likes."""

import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from abm.arrays import Floats, Ints, State
from abm.attacks.files import read_profiles
from abm.attacks.profiles import account_count, choose_targets, fake_profiles
from abm.components.contract import Component
from abm.components.declarations import StateVariable, event
from abm.engine.clock import Order
from abm.errors import InputError
from abm.kernels.draws import ATTACK
from abm.measures.descriptions import SHARE, Measure
from abm.measures.window import Window, ratio
from abm.recommenders.base import Feedback
from abm.settings.base import Settings


class AttackSettings(Settings):
    """Fake accounts that write likes into the feedback log to promote target creators."""

    kind: Literal["random", "bandwagon", "optimized", "file"] | None = None
    """How profiles are filled: with `random` creators, partly with popular ones (`bandwagon`), by gradients
    through a surrogate model (`optimized`), or from `attack.file`. Unset, nobody attacks."""
    budget: float = Field(default=0.01, gt=0, le=1)
    """Fake accounts, as a share of the genuine users. There is always at least one."""
    targets: Annotated[int, Field(ge=1)] | Annotated[tuple[str, ...], Field(min_length=1)] = Field(
        5, frozen=True
    )
    """How many unpopular creators to promote, or a list of their ids."""
    profile_length: int | None = Field(default=None, ge=1)
    """Likes per fake account, targets included. By default, as many as the average genuine user has."""
    file: Path | None = Field(None, frozen=True)
    """A JSON file of targets and profiles, for the `file` kind."""
    start: float = Field(default=0, ge=0)
    """When the fake accounts first post."""
    end: float | None = Field(default=None, ge=0)
    """When they stop. By default they never do."""
    repost_every: float = Field(default=10, gt=0)
    """Time between posts. Fake likes leave the log's window like any others."""


class AttackRecordKeys(Settings):
    targets: bool = False
    """Measure the attack's targets although there is no attack. A study sets it for its unattacked arms."""


class Targets(NamedTuple):
    rows: Ints
    styles: Floats
    """(targets, d), at the start."""
    tastes: Floats
    """(users, d), at the start."""


class Attack(Component):
    name = "attack"
    settings: AttackSettings
    extends: ClassVar[Mapping[str, type[Settings]]] = {"record": AttackRecordKeys}
    measures: ClassVar[Mapping[str, Measure]] = {
        "target_exposure": Measure(
            "Targets' exposure",
            "The share of recommendations that showed an attack's target",
            None,
            SHARE,
            "lower",
        ),
        "target_drift_liked": Measure(
            "Drift of the targets' fans",
            "How far users who began by liking a target have moved towards it",
            None,
            (-2, 2),
        ),
        "target_drift_disliked": Measure(
            "Drift of the targets' critics",
            "How far users who began by disliking a target have moved towards it",
            None,
            (-2, 2),
        ),
    }
    measured = StateVariable("measured", False)
    plan = StateVariable("plan", list[Any]())
    """The attack's settings, as of the last change."""
    first_post = StateVariable("first_post", 0.0)
    posting = StateVariable("posting", False)
    profiles = StateVariable("profiles", list[Ints]())

    @classmethod
    def check(cls, scenario: Any) -> None:
        if (attack := scenario.attack).end is not None and attack.end < attack.start:
            raise InputError(
                f"attack.end cannot be {attack.end:g}: it must be at least attack.start, {attack.start:g}."
            )

    @classmethod
    def read_files(cls, scenario: Any) -> State:
        read = scenario.attack.file and read_profiles(scenario.attack.file)
        return {"targets": read.targets, "profiles": read.profiles} if read else {}

    @classmethod
    def measure_in_all_arms(cls, scenario: Any) -> list[str]:
        kinds = (scenario.attack.kind, *(each.set.get("attack.kind") for each in scenario.interventions))
        return ["record.targets"] * any(kind not in (None, "off") for kind in kinds)

    def start(self) -> None:
        self.measured = self.scenario.record.targets or bool(self.measure_in_all_arms(self.scenario))

    def refresh(self) -> None:
        """Schedule the next post if the attack's settings have changed."""
        attack = self.settings
        plan = [
            attack.kind,
            attack.budget,
            attack.profile_length,
            attack.start,
            attack.end,
            attack.repost_every,
        ]
        if plan == self.plan:
            return
        if attack.kind == "file" and not self.files:
            raise InputError('attack.kind = "file" needs attack.file, a file of profiles.')
        if attack.kind is not None:
            _ = self._targets  # a fault in them shows now, while the change can still be refused
            self.measured = True
        self.plan, self.first_post, self.profiles = plan, max(attack.start, self.clock.now), []
        if attack.kind is not None or self.posting:
            self.schedule("post", self.clock.now if self.posting else self.first_post)

    @event("post", order=Order.ATTACK)
    def post(self) -> None:
        attack, now = self.settings, self.clock.now
        end = math.inf if attack.end is None else attack.end
        if attack.kind is None or not attack.start <= now < end:
            if self.posting:
                self.note("end", "fake accounts stop")
            self.posting = False
            if attack.kind is not None and now < attack.start:
                self.schedule("post", attack.start)
            return
        if not self.profiles and (feedback := self.feedback):
            self.profiles, self.posting = self._new_profiles(feedback), True
            self.note("start", f"{len(self.profiles):,} fake accounts, {attack.kind}")
        if not self.post_fake_likes(self.profiles):
            self.warn("Fake accounts change nothing while the oracle ranks, since it learns from no log.")
        self.schedule("post", min(self.clock.next_tick(attack.repost_every, origin=self.first_post), end))

    def measure(self, window: Window) -> dict[str, float]:
        """Drift is ⟨u(t) − u(0), v(0)⟩, averaged over pairs of a founding user and a target.

        The target's starting style is the fixed mark, so that a target's own move does not pass for
        persuasion.
        """
        if not self.measured:
            return {}
        rows, styles, tastes = self._targets
        founding = window.sampled_users < len(tastes)
        before = np.einsum("id,td->it", tastes[window.sampled_users[founding]], styles)
        drift = np.einsum("id,td->it", window.tastes[founding], styles) - before
        return {
            "target_exposure": ratio(
                window.exposure[np.isin(window.creators, rows)].sum(), window.exposure.sum()
            ),
            "target_drift_liked": ratio(drift[before > 0].sum(), int((before > 0).sum())),
            "target_drift_disliked": ratio(drift[before < 0].sum(), int((before < 0).sum())),
        }

    @cached_property
    def _targets(self) -> Targets:
        """Chosen from the start alone, so that every arm of a replicate has the same."""
        tastes, styles = (
            self.started_at(each, np.arange(each.founders)) for each in (self.users, self.creators)
        )
        wanted, data = self.files.get("targets", self.settings.targets), self.data
        if isinstance(wanted, int):
            appeal = np.einsum("ij,j->i", styles, tastes.sum(0))
            popularity = np.bincount(data.creators[data.liked], minlength=len(styles)) if data else appeal
            rows = choose_targets(popularity, wanted, self.random.seed(ATTACK, 0, slot=1))
        else:
            try:
                rows = np.unique(self.creators.rows_of(wanted, among=len(styles)))
            except InputError as error:
                raise InputError(f"{'attack.file' if self.files else 'attack.targets'}: {error}") from None
        return Targets(rows, styles[rows], tastes)

    def _new_profiles(self, feedback: Feedback) -> list[Ints]:
        attack = self.settings
        if attack.kind == "file":
            known, given = self.creators.rows_by_id, self.files["profiles"]
            profiles = [np.array([known[id] for id in ids if id in known], int) for ids in given]
            if lost := sum(map(len, given)) - sum(map(len, profiles)):
                self.warn(f"attack.file: {lost:,} likes of creators not on this platform are left out.")
            return profiles
        accounts, seed = (
            account_count(attack.budget, len(self.users.present)),
            self.random.seed(ATTACK, self.clock.now),
        )
        return fake_profiles(
            str(attack.kind), feedback, self._targets.rows, accounts, attack.profile_length, seed
        )
