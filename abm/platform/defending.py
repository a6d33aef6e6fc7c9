"""The platform's defence, which weights the log before every fit."""

from abm.arrays import Floats, State
from abm.defences.defence_contract import Defence, checked_weights, harm, weighted
from abm.defences.defence_kinds import build_defence
from abm.platform.training_log import TrainingLog
from abm.recommenders.recommender import Feedback, Recommender, attributes_of
from abm.state.context import Context


class Defending:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._defence: Defence | None = None
        self._weights: Floats | None = None
        self.harm: dict[str, float] = {}
        """Whom it hit at the last fit, or nothing if that had no defence."""

    def feedback_for(self, recommender: Recommender, log: TrainingLog, seed: int, *, again: bool) -> Feedback:
        """What this recommender trains on. `again` says that another has just trained on the same log."""
        defence = self._in_force()
        is_stock = type(recommender).__module__.startswith("abm.")
        feedback = log.feedback(with_posts=defence is not None or not is_stock)
        if defence is None:
            self.harm = {}
            return feedback
        if not again or self._weights is None:
            self._weights = checked_weights(defence, feedback, seed)
            self.harm = harm(feedback, self._weights, log.accounts, log.fakes)
        feedback, caveat = weighted(feedback, self._weights, recommender, seed)
        if caveat:
            self._context.notes.warn(caveat)
        return feedback

    def state(self) -> State:
        defence = self._defence if self._is_current() else None
        return {"attributes": attributes_of(defence) if defence else None, "harm": self.harm}

    def restore(self, state: State) -> None:
        self.harm = state["harm"]
        if state["attributes"] is not None:
            vars(self._in_force()).update(state["attributes"])

    def forget_replaced(self) -> None:
        """A defence that is turned off, or replaced, starts afresh if it returns."""
        if not self._is_current():
            self._defence = None

    def _is_current(self) -> bool:
        return (
            self._defence is not None and self._defence.settings.kind == self._context.settings.defence.kind
        )

    def _in_force(self) -> Defence | None:
        settings = self._context.settings.defence
        if self._defence is None or not self._is_current():
            self._defence = build_defence(settings)
        else:
            self._defence.settings = settings
        return self._defence
