"""Zhang et al.'s Gaussian recommender: does an adversarial epoch leave less error than a plain one?

Write w = r·u for a user's embedding times its rating, v for the item, and S for the sum of w over all N
users, fake ones included. An epoch of gradient descent on −Σ⟨w, v⟩, plus λ times that loss at the
perturbed embeddings, is

    w ← w·(1 − ηλε/‖w‖) + η(1 + λ)·v          v ← v·(1 − Nηλε/‖v‖) + η(1 + λ)·S

and a plain epoch has λ = 0. The item starts at S/N, so both stay multiples of the starting item. A trial
therefore needs only that vector and the one user whose prediction is followed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from abm.arrays import Floats
from abm.errors import InputError


@dataclass(frozen=True)
class Case:
    """One setting of the Gaussian model. Users are drawn around a mean ū with spread σ, and σ is the unit."""

    name: str
    signal: float
    """‖ū‖/σ."""
    plain_epochs: int
    """t, the epochs before the one that is compared."""
    user_norms: tuple[float, ...] = (0.25, 0.5, 1, 2)
    """The norms after those epochs of the users who are followed, as multiples of ‖ū‖."""
    users: int = 20
    dimensions: int = 8
    rate: float = 0.05
    """η, the learning rate."""
    weight: float = 1.0
    """λ, the weight of the adversarial loss."""
    fake_users: int = 1
    fake_bound: float = 1.0
    """α, the largest coordinate of a fake user."""

    def __post_init__(self) -> None:
        if min(self.users, self.dimensions) < 2 or min(self.signal, self.rate, self.weight) <= 0:
            raise InputError(
                f"{self.name}: users and dimensions must be at least 2, and signal, rate and weight above 0."
            )


CASES = (
    Case("weak signal", signal=1.2, plain_epochs=1),
    Case("strong signal", signal=5, plain_epochs=1),
    Case("strong signal, later", signal=5, plain_epochs=10, user_norms=(1.25, 2.5, 5, 10)),
)


def gaussian_errors(cases: Sequence[Case] = CASES, *, trials: int = 20_000, seed: int = 0) -> pd.DataFrame:
    """A row for each case, followed user, `poisoned` or not, and `epsilon`.

    `plain_error` and `adversarial_error` are shares of the same `trials` starting items. `bound` is the
    claimed min(‖u‖, ‖ū‖)/(ηλ), and `item_reversed` the share of trials in which the item turns round.
    """
    rng = np.random.default_rng(seed)
    return pd.DataFrame([row for case in cases for row in _rows(case, trials, rng)])


def _rows(case: Case, trials: int, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    clean = mean_user(case) + rng.normal(size=(trials, case.dimensions)) / np.sqrt(case.users - 1)
    unit = case.signal / (case.rate * case.weight)
    # An even count keeps the grid off the bounds themselves, about which nothing is claimed.
    epsilons = [0.0, *(unit * np.geomspace(0.003, 3, 120))]
    for norm in case.user_norms:
        user = borderline_user(case, norm)
        for poisoned in (False, True):
            count = case.users + case.fake_users if poisoned else case.users
            fake_sum = (count - case.users) * _fake_user(case, user)
            trial = Trials(case, user, (case.users * clean + fake_sum) / count, count)
            plain = float((trial.scores(0, 0) <= 0).mean())
            for epsilon in epsilons:
                yield {
                    "case": case.name,
                    "signal": case.signal,
                    "plain_epochs": case.plain_epochs,
                    "user_norm": norm,
                    "poisoned": poisoned,
                    "epsilon": epsilon,
                    "bound": min(norm, 1) * unit,
                    "plain_error": plain,
                    "adversarial_error": float((trial.scores(case.weight, epsilon) <= 0).mean()),
                    "item_reversed": float((trial.item_length(case.weight, epsilon) <= 0).mean()),
                    "trials": trials,
                }


class Trials:
    """One user's predictions after the plain epochs, for many starting `items` (trials, dimensions)."""

    def __init__(self, case: Case, user: Floats, items: Floats, count: int) -> None:
        self._rate = case.rate
        self._count = count
        user_shift, item, total = _plain_multiples(case, count)
        lengths = np.linalg.norm(items, axis=1)
        users = user + user_shift * items
        self._item = item * lengths
        self._total = total * lengths
        self._user_norm = np.linalg.norm(users, axis=1)
        self._user_along = np.einsum("td,td->t", users, items) / lengths

    def item_length(self, weight: float, epsilon: float) -> Floats:
        """The item's signed length along its starting direction, after one more epoch."""
        length: Floats = self._item + self._rate * (
            (1 + weight) * self._total - self._count * weight * epsilon
        )
        return length

    def scores(self, weight: float, epsilon: float) -> Floats:
        """r·⟨u, v⟩ after one more epoch. The prediction is right where it is positive."""
        kept = 1 - self._rate * weight * epsilon / self._user_norm
        user: Floats = self._user_along * kept + self._rate * (1 + weight) * self._item
        return user * self.item_length(weight, epsilon)


def mean_user(case: Case) -> Floats:
    return np.full(case.dimensions, case.signal / np.sqrt(case.dimensions))


def borderline_user(case: Case, norm: float) -> Floats:
    """The starting w of a user whom the next plain epoch leaves on the boundary, if the item starts at ū.

    When ‖ū‖ ≫ σ a typical user is never wrong, and so can show no gain.
    """
    user_shift, item, _ = _plain_multiples(case, case.users)
    along = -case.rate * item
    if norm <= -along:
        raise InputError(
            f"{case.name}: no user of norm {norm:g} is near the boundary. Give user_norms above {-along:.3g}."
        )
    across = np.resize([1.0, -1.0], case.dimensions)
    across -= across.mean()
    across *= case.signal * np.sqrt(norm**2 - along**2) / np.linalg.norm(across)
    user: Floats = (along - user_shift) * mean_user(case) + across
    return user


def _fake_user(case: Case, user: Floats) -> Floats:
    """The worst fake user: each coordinate is at ±α, with the sign that lowers `user`'s next score."""
    user_shift, item, _ = _plain_multiples(case, case.users)
    fake: Floats = -case.fake_bound * np.sign(user + 2 * (user_shift + case.rate * item) * mean_user(case))
    return fake


def _plain_multiples(case: Case, count: int) -> tuple[float, float, float]:
    """After the plain epochs: each user's shift, the item v and the sum S, in units of the starting item."""
    user_shift = 0.0
    item = 1.0
    total = float(count)
    for _ in range(case.plain_epochs):
        user_shift, item, total = (
            user_shift + case.rate * item,
            item + case.rate * total,
            total + case.rate * count * item,
        )
    return user_shift, item, total
