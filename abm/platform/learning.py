"""The platform's learning loop: feedback in, retraining on a schedule, scores out."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from abm.arrays import Bools, Floats, Ints, Records, State
from abm.engine.clock import Order
from abm.engine.population import unit
from abm.kernels.draws import TRAINING, WARM_UP
from abm.kernels.layout import ORACLE, Views
from abm.kernels.vectors import in_blocks
from abm.platform.training_log import FeedbackLog
from abm.recommenders.base import Recommender
from abm.recommenders.embeddings import checked_embeddings
from abm.recommenders.kinds import build_recommender, one_thread
from abm.settings.recommender import RecommenderSettings
from abm.settings.scope import SCHEDULE

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation


@dataclass
class Trained:
    """A recommender with its matrices as of its last fit, scaled so that scores lie in [−1, 1]."""

    recommender: Recommender
    users: Floats
    creators: Floats


class Learning:
    def __init__(self, simulation: "Simulation") -> None:
        self._simulation = simulation
        self.trained: list[Trained] = []
        self.log: FeedbackLog | None = None
        self._last_fit = 0.0
        self._views: Views | None = None
        self._pool = simulation.creators.pool

    def refresh(self) -> list[int]:
        """Have a trained recommender for each that the settings ask for. Returns each segment's view."""
        simulation = self._simulation
        wanted, views = self._wanted()
        if not wanted:
            self.log = None
        elif self.log is None:
            self.log, self._last_fit = self._first_log(), simulation.clock.now
        else:
            self.log.enrol(len(simulation.users), len(simulation.creators))
        self._match(wanted)
        for settings, view in zip(simulation.users.segments, views, strict=True):
            zero_matters = view != ORACLE and settings.policy.threshold is not None
            if zero_matters and not self.trained[view].recommender.meaningful_zero:
                simulation.warn(
                    "policy.threshold is applied to a recommender whose scores only rank: their zero has no "
                    "meaning. policy.top_k is comparable between recommenders."
                )
        self._schedule()
        return views

    def observe(self, shown: Records) -> None:
        if self.log is not None:
            self.log.append(shown["time"], self.log.accounts[shown["user"]], shown["creator"], shown["liked"])

    def forget(self, now: float) -> None:
        if self.log is not None:
            self.log.forget_before(now - self._simulation.settings.recommender.window)

    def retrain(self) -> None:
        self.forget(self._simulation.clock.now)
        self.trained = [self._fit(trained.recommender) for trained in self.trained]
        self._last_fit = self._simulation.clock.now
        self._simulation.traffic.forget_world()
        self._schedule()

    def views(self) -> Views:
        """The kernels' matrices. Until the next fit a new user is the mean user, and a new creator 0."""
        users, creators, views = self._simulation.users, self._simulation.creators, self._views
        if views is None or views.users.shape[1] < len(users) or views.creators.shape[1] < len(creators):
            width = max((trained.users.shape[1] for trained in self.trained), default=1)
            # With room for those who will arrive before the next fit.
            sizes = (len(each) + (len(each) - each.founders) // 4 for each in (users, creators))
            tastes, styles = (np.zeros((len(self.trained), size, width)) for size in sizes)
            for view, trained in enumerate(self.trained):
                known, own_width = trained.users.shape
                tastes[view, :known, :own_width] = trained.users
                tastes[view, known:, :own_width] = trained.users.mean(0)
                styles[view, : len(trained.creators), :own_width] = trained.creators
        elif self._pool is creators.pool:
            return views
        else:
            tastes, styles = views.users, views.creators
        self._pool, pooled = creators.pool, styles[:, creators.pool]
        self._views = Views(tastes, styles, in_blocks(pooled), in_blocks(pooled, np.float32))
        return self._views

    def state(self) -> State:
        trained = [vars(each) | {"recommender": each.recommender.state()} for each in self.trained]
        return {"log": self.log and self.log.state(), "trained": trained, "last_fit": self._last_fit}

    def restore(self, state: State) -> None:
        self._last_fit = state["last_fit"]
        if state["log"]:
            self.log = FeedbackLog()
            self.log.restore(state["log"])
        for settings, saved in zip(self._wanted()[0], state["trained"], strict=True):
            recommender = build_recommender(settings)
            recommender.restore(saved["recommender"])
            self.trained.append(Trained(recommender, saved["users"], saved["creators"]))

    def _wanted(self) -> tuple[list[RecommenderSettings], list[int]]:
        wanted: list[RecommenderSettings] = []
        views = []
        for segment in self._simulation.users.segments:
            settings = segment.recommender
            if settings.kind != "oracle" and _design(settings) not in map(_design, wanted):
                wanted.append(settings)
            known = list(map(_design, wanted))
            views.append(ORACLE if settings.kind == "oracle" else known.index(_design(settings)))
        return wanted, views

    def _match(self, wanted: list[RecommenderSettings]) -> None:
        """Keep the recommenders still asked for. One whose settings changed goes on from what it learned."""
        spare = dict(enumerate(self.trained))
        kept: dict[int, Trained] = {}
        for likeness in (_design, lambda settings: settings.kind):
            for view, settings in enumerate(wanted):
                alike = [
                    n for n, old in spare.items() if likeness(old.recommender.settings) == likeness(settings)
                ]
                if alike and view not in kept:
                    kept[view] = spare.pop(alike[0])
                    kept[view].recommender.settings = settings
        trained = [kept.get(view) or self._fit(build_recommender(each)) for view, each in enumerate(wanted)]
        if list(map(id, trained)) != list(map(id, self.trained)):
            self.trained, self._views = trained, None

    def _fit(self, recommender: Recommender) -> Trained:
        assert self.log is not None
        feedback = self.log.feedback()
        with one_thread():
            recommender.fit(feedback, self._simulation.luck.seed(TRAINING, self._simulation.clock.now))
            users, creators = (each.astype(float) for each in checked_embeddings(recommender, feedback))
        self._views = None
        largest = np.sqrt((creators * creators).sum(1).max())
        return Trained(recommender, unit(users[self.log.accounts]), creators / (largest or 1.0))

    def _schedule(self) -> None:
        clock, every = self._simulation.clock, self._simulation.settings.recommender.retrain_every
        if self.trained and every:
            clock.schedule(
                "retrain", clock.next_tick(every, now_counts=clock.now > self._last_fit), Order.RETRAIN
            )
        else:
            clock.cancel("retrain")

    def _first_log(self) -> FeedbackLog:
        simulation, log = self._simulation, FeedbackLog()
        log.enrol(len(simulation.users), len(simulation.creators))
        log.append(*first_feedback(simulation))
        return log


def first_feedback(simulation: "Simulation") -> tuple[Any, Ints, Ints, Bools]:
    """Times, users, creators and likes: the real data, or else uniform impressions that move nobody.

    The impressions are dated over the past window, so that they leave the log as new feedback enters it.
    """
    now, data, settings = simulation.clock.now, simulation.inputs.data, simulation.settings.recommender
    if data is not None:
        return now, data.users, data.creators, data.liked
    users, creators, luck = simulation.users, simulation.creators, simulation.luck
    rows, turns = users.present, np.arange(settings.warm_up if len(creators.present) else 0)
    sharpness = users.setting("like_sharpness", rows)
    shown = creators.present[
        (luck.uniform(WARM_UP, rows, turns[:, None]) * len(creators.present)).astype(int)
    ]
    tastes, chance = users.vectors[rows], np.zeros(shown.shape)
    for turn in turns:
        affinities = np.einsum("ij,ij->i", tastes, creators.vectors[shown[turn]])
        chance[turn] = expit(sharpness * affinities + creators.records["quality"][shown[turn]])
    liked = luck.uniform(WARM_UP, rows, turns[:, None], slot=1) < chance
    times = now - settings.window * (1 - turns / settings.warm_up)
    return times.repeat(len(rows)), np.tile(rows, len(turns)), shown.ravel(), liked.ravel()


def _design(settings: RecommenderSettings) -> dict[str, Any]:
    return {name: value for name, value in vars(settings).items() if name not in SCHEDULE}
