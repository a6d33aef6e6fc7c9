"""The parts of a model, wired together. Only `abm.Model` holds this, and no part knows of it."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from abm.agents.behaviour import Behaviour
from abm.agents.cache import AgentCache, make_agent, subclass
from abm.agents.members import Creator, User
from abm.agents.publishing import Publishing
from abm.agents.start import Admission
from abm.arrays import State
from abm.components.feed_access import Services
from abm.components.running import Components
from abm.errors import Caveat, InputError
from abm.measures.axes import axes_of_group
from abm.measures.graph_log import LiveGraphLog
from abm.measures.impression_log import ImpressionLog
from abm.measures.observer import CORE_FAMILIES, Family, Measures, core_of_group, functions_of, sampled
from abm.measures.period import PeriodCounter
from abm.measures.recorder import Recorder
from abm.measures.user_outcomes import UserOutcomes
from abm.measures.visits import popularity, quality, uses_quality, visits
from abm.mechanisms.churn import Churn
from abm.platform.agent import Platform, PlatformParts, check_ranks_items, overrides
from abm.platform.learning import Learning
from abm.platform.policy import Policy
from abm.run.continuous import play_continuously
from abm.run.inputs import Inputs
from abm.run.interventions import Interventions
from abm.run.memory import check_memory
from abm.run.rounds import play_rounds
from abm.run.scenario import STOCK, Scenario, components_of, own_measures
from abm.run.starts.from_catalogue import catalogue_checksum, give_likes, give_qualities
from abm.run.starts.from_fit import give_anchors, with_drawn_errors
from abm.run.starts.from_log import give_consumption, give_traits, with_logged_values
from abm.run.starts.survey_sample import starts_of
from abm.run.treatment import Treatment
from abm.settings.scope import SIDES
from abm.state.clock import Order
from abm.state.context import Context
from abm.state.items import Posts

_MOST_REFRESHES = 20
_BEFORE_QUALITY = STOCK.index(Churn) + 1
"""How many of the stock components have their columns before `shown_quality`, which belongs to none."""


class Simulation:
    """`stock` has the classes of the agents where the settings name no subclass."""

    def __init__(
        self,
        model: Any,
        stock: tuple[type[User], type[Creator], type[Platform]],
        scenario: Scenario,
        inputs: Inputs,
        replicate: int,
        threads: int,
    ) -> None:
        check_memory(scenario, inputs)
        self._model = model
        self._stock_platform = stock[2]
        self.inputs = inputs
        self.threads = threads
        data = inputs.data
        feedback = data.feedback() if data else None
        starts = starts_of(scenario, inputs, replicate)
        ids = [
            *(starts[side].ids if side in starts else () for side in SIDES),
            data.creator_names if data else (),
        ]
        settled = with_logged_values(with_drawn_errors(scenario, inputs, replicate), inputs)
        self.context = context = Context(settled, replicate, ids)
        give_traits(context, inputs)
        give_qualities(context, inputs)
        context.users.drawn_from = starts["users"].drawn_from if "users" in starts else None
        caches = AgentCache(model, context.users, stock[0]), AgentCache(model, context.creators, stock[1])
        self.caches: tuple[AgentCache[Any], ...] = caches
        self._admission = Admission(context, {side: each.vectors for side, each in starts.items()})
        self.agents = Behaviour(context, *caches, self._admission)
        items = context.items
        self._publishing = Publishing(context, items) if isinstance(items, Posts) else None
        self.learning = Learning(context, feedback)
        self.policy = Policy(context, self.agents, self.learning, threads)
        self.platform_parts = PlatformParts(self.agents, self.policy, self.learning)
        services = Services(context, self._admission, self.platform_parts, feedback, self._call, self.end)
        self.components = Components(components_of(scenario), services, inputs.files)
        self.own_measures = own_measures(scenario)
        measures = self._measures()
        self.recorder = Recorder(context, measures)
        self.period = PeriodCounter(context, measures, UserOutcomes(context, caches[0].__getitem__))
        self.graphs = LiveGraphLog(context)
        self.impressions = ImpressionLog(context)
        self.treatment = Treatment(context, lambda: self.policy.additions.pairs)
        self.interventions = Interventions(context, measures, self.refresh, self._call, self.treatment)
        context.clock.on("step", Order.AGENT_STEPS, self._step_agents)
        context.clock.on("retrain", Order.RETRAIN, self._retrain)
        self._platform: Platform | None = None
        self._version: tuple[int, ...] = ()
        self._refreshing = self.under_way = self._needs_first_retrain = False

    @property
    def platform(self) -> Platform:
        kind = self._platform_class()
        if type(self._platform) is not kind:
            self._platform = make_agent(kind, self._model)
            self._needs_first_retrain = overrides(kind, "retrain")
        return cast(Platform, self._platform)

    def start(self) -> None:
        self._admission.admit_founders()
        give_anchors(self.context, self.inputs)
        give_likes(self.context, self.inputs)
        give_consumption(self.context, self.inputs)
        self._refreshing = True  # nothing but the agents exists before the components have started
        for cache in self.caches:
            cache.refresh()
        if self._publishing:
            self._publishing.start()
        self.components.start()
        self._refreshing = False
        self.refresh()
        self.context.items.checksum = catalogue_checksum(self.context)
        self.recorder.start()
        self.graphs.turn()
        self.run_until(0)
        self.interventions.start(self.recorder.columns())

    def run_until(self, time: float, through: float = Order.RECORD) -> None:
        """Advance to just after the record at `time`, or after its events up to the order `through`."""
        self.check_at_rest()
        self.under_way = True
        while self.context.notes.ended is None and self.context.clock.advance(time, self._play, through):
            self.refresh()
        self.under_way = False

    def refresh(self, *, agents: bool = True) -> None:
        """Bring every part in line with the settings in force and the agents present.

        Pass `agents=False` if the latest change cannot touch the agents' classes or rules.
        """
        if self._refreshing:  # the loop below will see the change
            return
        self._refreshing = True
        try:
            for _ in range(_MOST_REFRESHES):
                if self._version == self.context.version:
                    return
                self._version = self.context.version
                self._refresh_parts(agents)
                agents = True
        finally:
            self._refreshing = False
        raise InputError("A component changes settings or agents in every `refresh`. Do that in an event.")

    def end(self, reason: str) -> None:
        """Stop for good, with a last record."""
        self.context.clock.check_between_visits()
        self.refresh()
        self.context.notes.ended = reason
        self.recorder.finish()
        self.period.look()
        self.graphs.close()
        warnings.warn(f"The run ends at time {self.context.clock.now:g}. {reason}", Caveat, stacklevel=2)

    def check_at_rest(self) -> None:
        if self.under_way:
            raise InputError(
                "The model is in the middle of a step, or a step was interrupted, so it cannot be run, "
                "forked or saved. Go on from an earlier fork or checkpoint, or start again."
            )

    def state(self) -> State:
        self.check_at_rest()
        return {key: part.state() for key, part in self._stored_parts().items()}

    def restore(self, state: State) -> None:
        """No hook of a component is called, and no `__init__` of an agent: their work is in the state."""
        for key, part in self._stored_parts().items():
            part.restore(state[key])
        for cache in self.caches:
            cache.revive()
        self._platform = make_agent(self._platform_class(), self._model, init=self._stock_platform)
        self.agents.refresh()
        self.policy.refresh()
        self._version = self.context.version

    def release(self) -> None:
        """Free a finished run's arrays now. Its parts refer to each other, and would wait for the
        collector."""
        for part in (
            self.context.users,
            self.context.creators,
            self.policy,
            *self._stored_parts().values(),
            self,
        ):
            vars(part).clear()

    def _stored_parts(self) -> dict[str, Any]:
        """By their keys in a checkpoint, in the order in which they are restored."""
        return {
            "core": self.context,
            "agents": self.agents,
            "learning": self.learning,
            "feed": self.policy.additions,
            "components": self.components,
            "graphs": self.graphs,
            "impressions": self.impressions,
            "records": self.recorder,
            "period": self.period,
            "interventions": self.interventions,
        }

    def _measures(self) -> Measures:
        stock = self.components.all[: len(STOCK)]
        own = self.components.all[len(STOCK) :]
        planned = self.context.scenario.record.quality or uses_quality(self.context.scenario)
        added: list[Family] = [  # in the order of their columns
            *(each.measure for each in stock[:_BEFORE_QUALITY]),
            partial(quality, planned),
            *(each.measure for each in stock[_BEFORE_QUALITY:]),
            popularity,
            sampled,
            *(partial(self.components.measure, each) for each in own),
        ]
        return Measures(
            families=[*CORE_FAMILIES, *added, partial(functions_of, self._model)],
            counting=[visits, *added],
            of_groups=[core_of_group, axes_of_group, *(each.measure_group for each in self.components.all)],
            platform=lambda: self.platform,
            tallies=self.components.tallies,
        )

    def _refresh_parts(self, agents: bool) -> None:
        if agents:
            for cache in self.caches:
                cache.refresh()
            self.agents.refresh()
        check_ranks_items(self._platform_class(), self.context.items)
        self.policy.refresh()
        self.learning.refresh(keep_log=overrides(self._platform_class(), "observe", "retrain"))
        self.components.refresh()
        self.treatment.mark_newcomers()
        if self.platform and self._needs_first_retrain:
            self._needs_first_retrain = False
            self.learning.just_fitted = True
            try:
                self._retrain()
            finally:
                self.learning.just_fitted = False
        self._schedule_steps()

    def _platform_class(self) -> type[Platform]:
        return subclass("platform.agent", self.context.settings.platform.agent, self._stock_platform)

    def _play(self, end: float) -> None:
        if self.context.clock.whole_times:
            play_rounds(self.agents, self.platform, self.context.log, end, self.threads)
        else:
            play_continuously(self.agents, self.platform, self.context.log, end)

    def _call(self, function: Callable[[Any], Any]) -> Any:
        return function(self._model)

    def _retrain(self) -> None:
        self.learning.forget(self.context.clock.now)
        self.platform.retrain()
        self.learning.schedule(just_retrained=True)

    def _step_agents(self) -> None:
        for cache in self.caches:
            for row in cache.stepping().tolist():
                if cache[row].present:
                    cache[row].step()
        self.platform.step()
        self._schedule_steps()

    def _schedule_steps(self) -> None:
        if overrides(self.platform, "step") or any(len(cache.stepping()) for cache in self.caches):
            self.context.clock.schedule("step", self.context.clock.next_tick())
