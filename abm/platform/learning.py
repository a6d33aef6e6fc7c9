"""The platform's learning loop: feedback in, retraining on a schedule, embeddings out."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from abm.arrays import Floats, Ints, State
from abm.errors import InputError
from abm.kernels.layout import ORACLE, Embeddings
from abm.kernels.numeric.draws import TRAINING, WARM_UP
from abm.kernels.numeric.vectors import in_blocks
from abm.platform.defending import Defending
from abm.platform.training_log import TrainingLog
from abm.recommenders.embeddings import checked_embeddings
from abm.recommenders.recommender import Feedback, Recommender, has_embeddings
from abm.recommenders.recommender_kinds import LEARNED, build_recommender, training
from abm.recommenders.scoring import ScaledScores, ScoreFunction, scales_by_scores, score_function
from abm.recommenders.standard_form import has_ties, standard_form
from abm.settings.core import CoreScenario
from abm.settings.keys import lookup
from abm.settings.plugin_keys import resolved
from abm.settings.recommender_keys import SCHEDULE, RecommenderSettings
from abm.settings.wording import describe
from abm.state.context import Context
from abm.state.log import Responses
from abm.state.space import unit


@dataclass(eq=False)
class Trained:
    """A recommender with its matrices as of its last fit, scaled so that scores lie in [−1, 1].

    One without embeddings has a column of zeros for each.
    """

    recommender: Recommender
    users: Floats
    creators: Floats
    accounts: int
    """How many accounts the fit knew, fake ones included."""
    by_scores: bool
    """Whether the platform ranks by its table of scores, and not by the matrices."""
    scaled: ScaledScores | None = None

    def raw_scores(self) -> ScoreFunction:
        return score_function(self.recommender, self.accounts, len(self.creators))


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
        self._pool = context.creators.pool

    def refresh(self, keep_log: bool) -> None:
        """Have a trained recommender for each that the settings ask for, and a log if it is needed."""
        users = self._context.users
        wanted = self._wanted()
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
                address = responses.users, responses.times.view(np.int64), responses.creators
                kept |= self._context.streams.uniform("skip", *address) < share
            responses = responses[kept]
        self.log.append(
            responses.times, self.log.accounts[responses.users], responses.creators, responses.liked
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
        users = self._context.users
        creators = self._context.creators
        known = self._embeddings
        if known is None or known.users.shape[1] < len(users) or known.creators.shape[1] < len(creators):
            width = max((trained.users.shape[1] for trained in self.trained), default=1)
            # With room for those who will arrive before the next fit.
            sizes = (len(each) + (len(each) - each.founders) // 4 for each in (users, creators))
            tastes, styles = (np.zeros((len(self.trained), size, width)) for size in sizes)
            for source, trained in enumerate(self.trained):
                count, own_width = trained.users.shape
                tastes[source, :count, :own_width] = trained.users
                tastes[source, count:, :own_width] = trained.users.mean(0)
                styles[source, : len(trained.creators), :own_width] = trained.creators
            longest = math.sqrt(np.einsum("sij,sij->si", tastes, tastes).max(initial=1))
        elif self._pool is creators.pool or not self.trained:
            return known
        else:
            tastes, styles, longest = known.users, known.creators, known.longest
        self._pool = creators.pool
        pooled = styles[:, creators.pool]
        self._embeddings = Embeddings(
            tastes, styles, in_blocks(pooled), in_blocks(pooled, np.float32), longest
        )
        return self._embeddings

    def scaled_scores(self, source: int, users: Ints) -> Floats:
        """(users, creators): the scores of a recommender that ranks `by_scores`."""
        trained = self.trained[source]
        assert self.log is not None
        if trained.scaled is None:
            accounts = self.log.accounts[: len(trained.users)].copy()
            trained.scaled = ScaledScores(trained.raw_scores(), accounts, len(trained.creators))
        return trained.scaled(users, len(self._context.creators))

    def state(self) -> State:
        trained = [
            {
                "recommender": x.recommender.state(),
                "users": x.users,
                "creators": x.creators,
                "accounts": x.accounts,
                "by_scores": x.by_scores,
            }
            for x in self.trained
        ]
        return {
            "log": self.log and self.log.state(),
            "trained": trained,
            "last_fit": self.last_fit,
            "defence": self.defending.state(),
        }

    def restore(self, state: State) -> None:
        self.last_fit = state["last_fit"]
        if state["log"]:
            self.log = TrainingLog(self._context.users, self._context.creators)
            self.log.restore(state["log"])
        for settings, saved in zip(self._wanted(), state["trained"], strict=True):
            recommender = build_recommender(settings)
            recommender.restore(saved["recommender"])
            accounts = saved["accounts"] if "accounts" in saved else len(recommender.embeddings()[0])
            by_scores = saved.get("by_scores", scales_by_scores(recommender))
            self.trained.append(Trained(recommender, saved["users"], saved["creators"], accounts, by_scores))
        self.by_scores = any(each.by_scores for each in self.trained)
        if "defence" in state:  # format 1 had neither
            self.defending.restore(state["defence"])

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
        return self._scaled(recommender, len(old.users), old.accounts, len(old.creators))

    def _fit(self, recommender: Recommender, *, again: bool) -> Trained:
        """`again` says that another recommender has just been fitted to the same log."""
        assert self.log is not None
        seed = self._context.streams.seed(TRAINING, self._clock.now)
        feedback = self.defending.feedback_for(recommender, self.log, seed, again=again)
        with training(seed):
            recommender.fit(feedback, seed)
            return self._scaled(
                recommender, len(self.log.accounts), feedback.user_count, feedback.creator_count
            )

    def _scaled(
        self, recommender: Recommender, user_count: int, accounts: int, creator_count: int
    ) -> Trained:
        """The counts are those of its last fit."""
        assert self.log is not None
        if not has_embeddings(recommender):
            nothing = np.zeros((user_count, 1)), np.zeros((creator_count, 1))
            return Trained(recommender, *nothing, accounts, by_scores=True)
        users, creators = (
            each.astype(float) for each in checked_embeddings(recommender, accounts, creator_count)
        )
        users = users[self.log.accounts[:user_count]]
        if scales_by_scores(recommender):
            return Trained(recommender, *standard_form(users, creators), accounts, has_ties(users, creators))
        largest = np.sqrt((creators * creators).sum(1).max())
        return Trained(recommender, unit(users), creators / (largest or 1.0), accounts, by_scores=False)

    def _first_log(self) -> TrainingLog:
        """The real data, or else uniform impressions that move nobody.

        The impressions are dated over the past window, so that they leave the log as new feedback enters it.
        """
        users = self._context.users
        creators = self._context.creators
        streams = self._context.streams
        log = TrainingLog(users, creators)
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
        log.append(times.repeat(len(rows)), np.tile(rows, len(turns)), shown.ravel(), liked.ravel())
        return log


def _design(settings: RecommenderSettings) -> dict[str, Any]:
    design = {name: value for name, value in vars(settings).items() if name not in SCHEDULE}
    if settings.model_extra and settings.kind not in ("oracle", *LEARNED):
        design["options"] = settings.options_of(resolved("recommender", settings.kind))
    return design


def _zero_is_indifference(recommender: Recommender) -> bool:
    return recommender.meaningful_zero and not scales_by_scores(recommender)
