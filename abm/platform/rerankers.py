"""Re-rankers: a researcher's own functions, which change the utilities of a batch of candidates."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from abm.arrays import Floats, Ints
from abm.errors import InputError
from abm.settings.core import CoreScenario
from abm.settings.plugin_keys import options_class, resolved
from abm.settings.policy_keys import PolicySettings
from abm.settings.wording import describe
from abm.state.population import Population
from abm.state.rows import read_only


@dataclass(frozen=True)
class Candidates:
    """What a re-ranker is given. It returns new `scores`, in which −∞ takes a candidate out."""

    platform: Any
    """The `abm.Platform`, whose `users` and `creators` have the agents' arrays."""
    users: Ints
    """(b,): the users' rows."""
    creators: Ints
    """(b, k): the rows of each user's candidates or, with posts, of their authors. −1 fills up a shorter
    list."""
    scores: Floats
    """(b, k): the utilities so far, with −∞ where there is no candidate."""
    items: Ints = field(default_factory=lambda: np.zeros((0, 0), np.int64))
    """(b, k): the candidates' rows in `platform.items`, in order. Without posts they are `creators`."""


class Rerankers:
    """The chains of re-rankers that are in force for some users."""

    def __init__(self, users: Population) -> None:
        self._users = users
        self._instances: dict[type, Any] = {}

    def __bool__(self) -> bool:
        return self._users.anybody_has("policy.rerankers")

    def apply(self, candidates: Candidates) -> Floats:
        """The utilities after each user's own chain."""
        chains = {_identity(each): each.policy for each in self._users.segments}
        numbers = self._users.setting(lambda each: list(chains).index(_identity(each)), candidates.users)
        scores = candidates.scores.copy()
        for number, policy in enumerate(chains.values()):
            own = numbers == number
            if not own.any():
                continue
            batch = Candidates(
                candidates.platform,
                read_only(candidates.users[own]),
                read_only(candidates.creators[own]),
                scores[own],
                read_only(candidates.items[own]),
            )
            for reranker in policy.rerankers:
                out = batch.scores == -np.inf
                batch = replace(
                    batch, scores=_checked(reranker, self._callable(reranker, policy)(batch), out)
                )
            scores[own] = batch.scores
        return scores

    def _callable(self, given: Any, policy: PolicySettings) -> Any:
        reranker = resolved(policy.role, given)
        if not isinstance(reranker, type):
            return reranker
        if reranker not in self._instances:
            self._instances[reranker] = reranker()
        if options_class(reranker):
            self._instances[reranker].options = policy.options_of(reranker)
        return self._instances[reranker]


def _identity(settings: CoreScenario) -> tuple[Any, ...]:
    chain = (each if isinstance(each, str) else id(each) for each in settings.policy.rerankers)
    return *chain, repr(settings.policy.model_extra)


def as_numbers(name: str, returned: Any) -> Floats:
    """An array or a tensor that a researcher's code has returned, as the kernels need it."""
    try:
        array: Floats = np.require(
            returned.numpy(force=True) if hasattr(returned, "detach") else returned, float, ["C", "W"]
        )
    except (TypeError, ValueError):
        raise InputError(f"{name} must return an array of numbers, not {returned!r}.") from None
    return array


def _checked(reranker: Any, returned: Any, out: Any) -> Floats:
    """A candidate that is `out` stays out."""
    name = f"The re-ranker {describe(reranker)}"
    scores = as_numbers(name, returned)
    if scores.shape != out.shape:
        given = "nothing" if returned is None else f"the shape {scores.shape}"
        raise InputError(
            f"{name} must return a score for each candidate, in the shape {out.shape}, not {given}."
        )
    scores = np.where(out, -np.inf, scores)
    if not scores.max(initial=0) < np.inf:
        raise InputError(f"{name} returned NaN or +∞.")
    return scores
