"""The platform's learning loop: feedback in, retraining on a schedule, embeddings out."""

import math
from typing import Any

import numpy as np
from scipy.special import expit

from abm.arrays import Floats, Ints, State
from abm.errors import InputError
from abm.kernels.layout import ORACLE, Embeddings
from abm.kernels.numeric.draws import TRAINING, WARM_UP
from abm.kernels.numeric.vectors import in_blocks
from abm.platform.defending import Defending
from abm.platform.trained import Known, Trained
from abm.platform.training_log import TrainingLog
from abm.recommenders.recommender import Feedback, Recommender, has_embeddings
from abm.recommenders.recommender_kinds import LEARNED, build_recommender, class_of, training
from abm.recommenders.scoring import ScaledScores, scales_by_scores
from abm.settings.core import CoreScenario
from abm.settings.keys import lookup
from abm.settings.plugin_keys import resolved
from abm.settings.recommender_keys import SCHEDULE, RecommenderSettings
from abm.settings.wording import describe
from abm.state.context import Context
from abm.state.log import Responses
from abm.state.population import Population


class Learning:
    """There is one recommender for each distinct choice of `recommender` keys among the users."""

    def __init__(self, context: Context, data: Feedback | None) -> None:
        self._context = context
        self._clock = context.clock
        self._data = data
        self.trained: list[Trained] = []
        self.log: TrainingLog | None = None
        self.just_fitted = False
        """Set while the platform makes its first `retrain`, which must not repeat the first fit."""
        self.defending = Defending(context)
        self.by_scores = False
        """Whether that holds for any of `trained`."""
        self.last_fit = 0.0
        self._embeddings: Embeddings | None = None
        self._pool = context.items.pool

    def refresh(self, keep_log: bool) -> None:
        """Have a trained recommender for each that the settings ask for, and a log if it is needed."""
        users = self._context.users
        wanted = self._wanted()
        self._ask_for_propensities(wanted)
        if not (wanted or keep_log):
            self.log = None
        elif self.log is None:
            self.log = self._first_log()
            self.last_fit = self._clock.now
        self.defending.forget_replaced()
        self._match(wanted)
        self.require_embeddings("policy.diversity")
        for settings in users.segments:
            source = self.source(settings)
            zero_matters = source != ORACLE and settings.policy.threshold is not None
            if zero_matters and not _zero_is_indifference(self.trained[source].recommender):
                self._context.notes.warn(
                    "policy.threshold is applied to a recommender whose scores only rank: their zero has no "
                    "meaning. policy.top_k is comparable between recommenders."
                )
        self.schedule()

    def require_embeddings(self, key: str, remedy: str = "Turn it off") -> None:
        """Refuse the settings if `key` is on for users whose recommender has no embeddings."""
        if all(has_embeddings(each.recommender) for each in self.trained):
            return
        for settings in self._context.users.segments:
            source = self.source(settings)
            if (
                source != ORACLE
                and lookup(settings, key)
                and not has_embeddings(self.trained[source].recommender)
            ):
                raise InputError(
                    f"{key} needs the platform's embeddings, and the recommender "
                    f"{describe(settings.recommender.kind)} gives only scores. {remedy}, or choose another "
                    "one."
                )

    def source(self, settings: CoreScenario) -> int:
        """The place in `trained` of the recommender that these settings ask for, or ORACLE."""
        if settings.recommender.kind == "oracle":
            return ORACLE
        return [_design(each.recommender.settings) for each in self.trained].index(
            _design(settings.recommender)
        )

    def observe(self, responses: Responses) -> None:
        """Log what was consumed and, as dislikes, the share `platform.skip_weight` of what was passed
        over."""
        if self.log is None:
            return
        kept = responses.consumed
        if not kept.all():
            if share := self._context.settings.platform.skip_weight:
                address = responses.users, responses.times.view(np.int64), responses.marks
                kept |= self._context.streams.uniform("skip", *address) < share
            responses = responses[kept]
        items = self._context.items
        optional: State = {}
        if len(responses.propensities):
            optional["propensities"] = responses[:].propensities
        if items.are_posts:
            optional["posts"] = responses.posts
            optional["born"] = items.records["born"][responses.marks.astype(np.int64) - items.shift]
        accounts = self.log.accounts[responses.users]
        self.log.append(
            responses.times, accounts, responses.creators, responses.liked, responses.positions, **optional
        )

    def forget(self, now: float) -> None:
        """Drop the feedback that is older than the window."""
        if self.log is not None:
            self.log.forget_before(now - self._context.settings.recommender.window)

    def retrain(self) -> None:
        self.forget(self._clock.now)
        if not self.just_fitted:
            self.trained = [self._fit(each.recommender, again=n > 0) for n, each in enumerate(self.trained)]
            self._embeddings = None
            self.by_scores = any(each.by_scores for each in self.trained)
        self.schedule(just_retrained=True)

    def schedule(self, *, just_retrained: bool = False) -> None:
        clock = self._clock
        every = self._context.settings.recommender.retrain_every
        if just_retrained:
            self.last_fit = clock.now
        if self.log is not None and every:
            clock.schedule("retrain", clock.next_tick(every, now_counts=clock.now > self.last_fit))
        else:
            clock.cancel("retrain")

    def embeddings(self) -> Embeddings:
        """The kernels' matrices. Until the next fit a new user is the mean user, and a new creator 0."""
        items = self._context.items
        known = self._embeddings
        has_users = known is not None and known.users.shape[1] >= len(self._context.users)
        if known and has_users and (self._pool is items.pool or not self.trained):
            return known
        if known and has_users:
            tastes, longest = known.users, known.longest
        else:
            tastes = self._user_vectors()
            longest = math.sqrt(np.einsum("sij,sij->si", tastes, tastes).max(initial=1))
        if known and not items.are_posts and known.items.shape[1] >= len(items):
            styles = known.items
        else:
            styles = self._item_vectors(tastes.shape[2])
        self._pool = items.pool
        pooled = styles[:, items.pool]
        self._embeddings = Embeddings(
            tastes, styles, in_blocks(pooled), in_blocks(pooled, np.float32), longest
        )
        return self._embeddings

    def _user_vectors(self) -> Floats:
        width = max((trained.users.shape[1] for trained in self.trained), default=1)
        tastes = np.zeros((len(self.trained), _with_newcomers(self._context.users), width))
        for source, trained in enumerate(self.trained):
            count, own_width = trained.users.shape
            tastes[source, :count, :own_width] = trained.users
            tastes[source, count:, :own_width] = trained.users.mean(0)
        return tastes

    def _item_vectors(self, width: int) -> Floats:
        items = self._context.items
        size = len(items) if items.are_posts else _with_newcomers(self._context.creators)
        styles = np.zeros((len(self.trained), size, width))
        for source, trained in enumerate(self.trained):
            own = trained.columns
            if items.are_posts:
                own = np.pad(own, ((0, 1), (0, 0)))[trained.known.columns_of(items)]
            styles[source, : len(own), : own.shape[1]] = own
        return styles

    def scaled_scores(self, source: int, users: Ints) -> Floats:
        """(users, items): the scores of a recommender that ranks `by_scores`."""
        trained = self.trained[source]
        items = self._context.items
        assert self.log is not None
        if trained.scaled is None:
            accounts = self.log.accounts[: len(trained.users)].copy()
            trained.scaled = ScaledScores(trained.raw_scores(), accounts, len(trained.columns))
        if items.are_posts:
            return trained.scaled(users, len(trained.columns) + 1)[:, trained.known.columns_of(items)]
        return trained.scaled(users, len(items))

    def state(self) -> State:
        return {
            "log": self.log and self.log.state(),
            "trained": [each.state() for each in self.trained],
            "last_fit": self.last_fit,
            "defence": self.defending.state(),
        }

    def restore(self, state: State) -> None:
        self.last_fit = state["last_fit"]
        if state["log"]:
            self.log = TrainingLog(self._context)
            self.log.restore(state["log"])
        wanted = self._wanted()
        self._ask_for_propensities(wanted)
        for settings, saved in zip(wanted, state["trained"], strict=True):
            self.trained.append(Trained.restored(build_recommender(settings), saved))
        self.by_scores = any(each.by_scores for each in self.trained)
        if "defence" in state:  # format 1 had neither
            self.defending.restore(state["defence"])

    def _ask_for_propensities(self, wanted: list[RecommenderSettings]) -> None:
        askers = self._context.log.propensities_for
        askers.discard("learning")
        if any(class_of(each.kind).uses_propensities for each in wanted):
            askers.add("learning")

    def _wanted(self) -> list[RecommenderSettings]:
        wanted: list[RecommenderSettings] = []
        for settings in (segment.recommender for segment in self._context.users.segments):
            if settings.kind != "oracle" and _design(settings) not in map(_design, wanted):
                wanted.append(settings)
        return wanted

    def _match(self, wanted: list[RecommenderSettings]) -> None:
        """Keep the recommenders still asked for. One whose settings changed goes on from what it learned."""
        spare = list(self.trained)
        kept: dict[int, Trained] = {}
        for likeness in (_design, lambda settings: settings.kind):
            for source, settings in enumerate(wanted):
                alike = [old for old in spare if likeness(old.recommender.settings) == likeness(settings)]
                if alike and source not in kept:
                    spare.remove(kept.setdefault(source, alike[0]))
                    kept[source] = self._under(settings, kept[source])
        new = [source for source in range(len(wanted)) if source not in kept]
        for source in new:
            kept[source] = self._fit(build_recommender(wanted[source]), again=source > new[0])
        trained = [kept[source] for source in range(len(wanted))]
        self.by_scores = any(each.by_scores for each in trained)
        if trained != self.trained:
            self.trained = trained
            self._embeddings = None

    def _under(self, settings: RecommenderSettings, old: Trained) -> Trained:
        """What a recommender has learned, under new settings."""
        recommender = old.recommender
        scaled_before = scales_by_scores(recommender)
        if _design(settings) != _design(recommender.settings):
            old.scaled = None
        recommender.settings = settings
        if scales_by_scores(recommender) == scaled_before:
            return old
        assert self.log is not None
        return Trained.of(recommender, old.known, self.log.accounts[: len(old.users)])

    def _fit(self, recommender: Recommender, *, again: bool) -> Trained:
        """`again` says that another recommender has just been fitted to the same log."""
        assert self.log is not None
        seed = self._context.streams.seed(TRAINING, self._clock.now)
        feedback = self.defending.feedback_for(recommender, self.log, seed, again=again)
        with training(seed):
            recommender.fit(feedback, seed)
            return Trained.of(recommender, Known.of(recommender, feedback), self.log.accounts)

    def _first_log(self) -> TrainingLog:
        """The real data, or else uniform impressions that move nobody.

        The impressions are dated over the past window, so that they leave the log as new feedback enters it.
        """
        users = self._context.users
        creators = self._context.creators
        streams = self._context.streams
        log = TrainingLog(self._context)
        now = self._clock.now
        settings = self._context.settings.recommender
        if self._data is not None:
            log.append(now, self._data.users, self._data.creators, self._data.liked)
            return log
        rows = users.present
        turns = np.arange(settings.warm_up if len(creators.present) else 0)
        places = (streams.uniform(WARM_UP, rows, turns[:, None]) * len(creators.present)).astype(int)
        shown = creators.present[places]
        sharpness = users.setting("users.like_sharpness")
        tastes = users.vectors_of(rows)
        chance = np.zeros(shown.shape)
        for turn in turns:
            affinities = users.space.paired_affinities(tastes, creators.vectors_of(shown[turn]))
            chance[turn] = expit(sharpness * affinities + creators.records["quality"][shown[turn]])
        liked = streams.uniform(WARM_UP, rows, turns[:, None], slot=1) < chance
        times = now - settings.window * (1 - turns / settings.warm_up)
        propensity = 1 / max(1, len(creators.present)) if self._context.log.needs_propensities else None
        log.append(
            times.repeat(len(rows)),
            np.tile(rows, len(turns)),
            shown.ravel(),
            liked.ravel(),
            propensities=propensity,
        )
        return log


def _design(settings: RecommenderSettings) -> dict[str, Any]:
    design = {name: value for name, value in vars(settings).items() if name not in SCHEDULE}
    if settings.model_extra and settings.kind not in ("oracle", *LEARNED):
        design["options"] = settings.options_of(resolved("recommender", settings.kind))
    return design


def _zero_is_indifference(recommender: Recommender) -> bool:
    return recommender.meaningful_zero and not scales_by_scores(recommender)


def _with_newcomers(population: Population) -> int:
    """Its rows, and room for those who will arrive before the next fit."""
    return len(population) + (len(population) - population.founders) // 4
