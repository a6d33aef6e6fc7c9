"""An attack inside the loop: fake accounts that post and repost their likes."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from abm.arrays import Floats, Ints, State
from abm.attacks.attack_contract import AttackSettings, AttackView, adapts, checked_profiles
from abm.attacks.profile_files import read_profiles
from abm.attacks.profiles import account_count, build_attack, choose_targets, profile_length
from abm.components.contract import Component
from abm.components.declarations import StateVariable, event
from abm.errors import InputError
from abm.kernels.numeric.draws import ATTACK
from abm.measures.descriptions import SHARE, Measure
from abm.measures.window import Window, ratio
from abm.recommenders.recommender import Feedback, attributes_of
from abm.settings.base import Settings
from abm.settings.wording import describe
from abm.state.clock import Order


class AttackRecordKeys(Settings):
    targets: bool = False
    """Measure the attack's targets although there is no attack. A study sets it for its unattacked arms."""


class Targets(NamedTuple):
    rows: Ints
    styles: Floats
    """(targets, d), at the start."""
    tastes: Floats
    """(users, d), at the start."""


class Campaign(Component):
    name = "attack"
    settings: AttackSettings
    extends: ClassVar[Mapping[str, type[Settings]]] = {"record": AttackRecordKeys}
    measures: ClassVar[Mapping[str, Measure]] = {
        "target_exposure": Measure(
            "Targets' exposure",
            "The share of recommendations that showed an attack's target",
            range=SHARE,
            better="lower",
            counts_visits=True,
            rank=0,
        ),
        "target_drift_liked": Measure(
            "Drift of the targets' fans",
            "How far users who began by liking a target have moved towards it",
            range=(-2, 2),
            rank=7,
        ),
        "target_drift_disliked": Measure(
            "Drift of the targets' critics",
            "How far users who began by disliking a target have moved towards it",
            range=(-2, 2),
            rank=8,
        ),
    }
    measured = StateVariable("measured", False)
    plan = StateVariable("plan", list[Any]())
    """The attack's settings, as of the last change."""
    first_post = StateVariable("first_post", 0.0)
    posting = StateVariable("posting", False)
    profiles = StateVariable("profiles", list[Ints]())
    attacker = StateVariable("attacker", dict[str, Any]())
    """The budget of the attack under way, and the attributes of its `abm.Attack`."""

    @classmethod
    def check(cls, scenario: Any) -> None:
        attack = scenario.attack
        if attack.end is not None and attack.end < attack.start:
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
        return ["record.targets"] if any(kind not in (None, "off") for kind in kinds) else []

    def start(self) -> None:
        self.measured = self.scenario.record.targets or bool(self.measure_in_all_arms(self.scenario))

    def refresh(self) -> None:
        """Schedule the next post if the attack's settings have changed."""
        attack = self.settings
        plan = [
            attack.kind and describe(attack.kind),
            attack.budget,
            attack.profile_length,
            attack.start,
            attack.end,
            attack.repost_every,
        ]
        plan += [repr(options) for options in (attack.model_extra or {}).values()]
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
        if not self.profiles:
            if feedback := self.feedback:
                self.profiles, self.posting = self._new_profiles(feedback), True
                self.note("start", f"{len(self.profiles):,} fake accounts, {describe(attack.kind)}")
        elif attack.kind != "file" and adapts(build_attack(attack)):
            feedback = self.feedback
            if feedback:
                self.profiles = self._ask_attacker(feedback)
        if not self.post_fake_likes(self.profiles):
            self.warn("Fake accounts change nothing while the oracle ranks, since it learns from no log.")
        self.schedule("post", min(self.clock.next_tick(attack.repost_every, origin=self.first_post), end))

    def measure(self, window: Window) -> dict[str, float]:
        """Drift is a(u(t), v(0)) − a(u(0), v(0)), averaged over pairs of a founding user and a target.

        The target's starting style is the fixed mark, so that a target's own move does not pass for
        persuasion.
        """
        if not self.measured:
            return {}
        rows, styles, tastes = self._targets
        founding = window.sampled_users < len(tastes)
        before = self.users.space.affinities(tastes[window.sampled_users[founding]], styles)
        drift = self.users.space.affinities(window.tastes[founding], styles) - before
        return {
            "target_exposure": ratio(
                window.exposure[np.isin(window.creators, rows)].sum(), window.exposure.sum()
            ),
            "target_drift_liked": ratio(drift[before > 0].sum(), int((before > 0).sum())),
            "target_drift_disliked": ratio(drift[before < 0].sum(), int((before < 0).sum())),
        }

    @property
    def target_rows(self) -> Ints:
        return self._targets.rows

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
            lost = sum(map(len, given)) - sum(map(len, profiles))
            if lost:
                self.warn(f"attack.file: {lost:,} likes of creators not on this platform are left out.")
            return profiles
        accounts = account_count(attack.budget, len(self.users.present))
        length = profile_length(feedback, self._targets.rows, accounts, attack.profile_length)
        self.attacker = {"budget": [accounts, length], "attributes": {}}
        return self._ask_attacker(feedback)

    def _ask_attacker(self, feedback: Feedback) -> list[Ints]:
        attack = build_attack(self.settings)
        vars(attack).update(self.attacker["attributes"])
        accounts, length = self.attacker["budget"]
        view = AttackView(
            feedback,
            self._targets.rows.copy(),
            accounts,
            length,
            self.random.seed(ATTACK, self.clock.now),
            self.profiles,
            self.fake_accounts[: len(self.profiles)],
            self.last_scores,
        )
        profiles = checked_profiles(attack, view)
        self.attacker = self.attacker | {"attributes": attributes_of(attack)}
        return profiles
