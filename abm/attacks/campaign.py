"""An attack inside the loop: fake accounts that post and repost their likes."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from abm.agents.start import starting_vectors
from abm.arrays import Floats, Ints, State
from abm.attacks.profiles import account_count, choose_targets, fake_profiles
from abm.engine.clock import Order
from abm.errors import InputError
from abm.kernels.draws import ATTACK
from abm.platform.training_log import FeedbackLog
from abm.simulation.scenario import Scenario

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation


class Targets(NamedTuple):
    rows: Ints
    styles: Floats
    """(targets, d), at the start."""
    tastes: Floats
    """(users, d), at the start."""


def attacks(scenario: Scenario) -> bool:
    """Whether the scenario holds an attack, from the start or as an intervention."""
    planned = (each.set.get("attack.kind", "off") for each in scenario.interventions)
    return scenario.attack.kind is not None or any(kind not in (None, "off") for kind in planned)


class Campaign:
    def __init__(self, simulation: "Simulation") -> None:
        self._simulation, self._clock = simulation, simulation.clock
        self.measured = simulation.scenario.record.targets or attacks(simulation.scenario)
        self._plan: list[Any] | None = None
        """The attack's settings, as of the last change."""
        self._origin = 0.0
        self._posting = False
        self._profiles: list[Ints] = []

    @cached_property
    def targets(self) -> Targets:
        """Chosen from the start alone, so that every arm of a replicate has the same."""
        simulation, given = self._simulation, self._simulation.inputs.profiles
        tastes, styles = (
            starting_vectors(simulation, each, each.records["group"])
            for each in (simulation.users, simulation.creators)
        )
        wanted, data = (
            given["targets"] if given else simulation.scenario.attack.targets,
            simulation.inputs.data,
        )
        if isinstance(wanted, int):
            appeal = np.einsum("ij,j->i", styles, tastes.sum(0))
            popularity = np.bincount(data.creators[data.liked], minlength=len(styles)) if data else appeal
            rows = choose_targets(popularity, wanted, simulation.luck.seed(ATTACK, 0, slot=1))
        else:
            try:
                rows = np.unique(simulation.creators.rows_of(wanted, among=len(styles)))
            except InputError as error:
                raise InputError(f"{'attack.file' if given else 'attack.targets'}: {error}") from None
        return Targets(rows, styles[rows], tastes)

    def refresh(self) -> None:
        """Book the next post if the attack's settings have changed."""
        attack = self._simulation.settings.attack
        plan = [
            attack.kind,
            attack.budget,
            attack.profile_length,
            attack.start,
            attack.end,
            attack.repost_every,
        ]
        if plan == self._plan:
            return
        if attack.kind == "file" and not self._simulation.inputs.profiles:
            raise InputError('attack.kind = "file" needs attack.file, a file of profiles.')
        if attack.kind is not None:
            _ = self.targets  # a fault in them shows now, while the change can still be refused
            self.measured = True
        self._plan, self._origin, self._profiles = plan, max(attack.start, self._clock.now), []
        if attack.kind is not None or self._posting:
            self._clock.schedule("attack", self._clock.now if self._posting else self._origin, Order.ATTACK)

    def post(self) -> None:
        simulation, now = self._simulation, self._clock.now
        attack, log = simulation.settings.attack, simulation.learning.log
        end = math.inf if attack.end is None else attack.end
        if attack.kind is None or not attack.start <= now < end:
            if self._posting:
                simulation.interventions.note("attack", "end", "fake accounts stop")
            self._posting = False
            if attack.kind is not None and now < attack.start:
                self._clock.schedule("attack", attack.start, Order.ATTACK)
            return
        if log is None:
            simulation.warn(
                "Fake accounts change nothing while the oracle ranks, since it learns from no log."
            )
        else:
            self._write(log)
        tick = self._clock.next_tick(attack.repost_every, origin=self._origin)
        self._clock.schedule("attack", min(tick, end), Order.ATTACK)

    def state(self) -> State:
        return {
            name: getattr(self, name) for name in ("measured", "_plan", "_origin", "_posting", "_profiles")
        }

    def restore(self, state: State) -> None:
        vars(self).update(state)

    def _write(self, log: FeedbackLog) -> None:
        if not self._profiles:
            self._profiles, self._posting = self._new_profiles(log), True
            change = f"{len(self._profiles):,} fake accounts, {self._simulation.settings.attack.kind}"
            self._simulation.interventions.note("attack", "start", change)
        accounts = log.fake_accounts(len(self._profiles)).repeat([len(each) for each in self._profiles])
        log.append(self._clock.now, accounts, np.concatenate(self._profiles), True)

    def _new_profiles(self, log: FeedbackLog) -> list[Ints]:
        simulation, attack = self._simulation, self._simulation.settings.attack
        if attack.kind == "file" and (given := simulation.inputs.profiles):
            known = simulation.creators.rows_by_id
            profiles = [np.array([known[id] for id in ids if id in known], int) for ids in given["profiles"]]
            if lost := sum(map(len, given["profiles"])) - sum(map(len, profiles)):
                simulation.warn(f"attack.file: {lost:,} likes of creators not on this platform are left out.")
            return profiles
        accounts = account_count(attack.budget, len(simulation.users.present))
        seed = simulation.luck.seed(ATTACK, self._clock.now)
        kind, targets = str(attack.kind), self.targets.rows
        return fake_profiles(kind, log.feedback(), targets, accounts, attack.profile_length, seed)
