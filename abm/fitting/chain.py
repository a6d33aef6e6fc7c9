"""Drawing a fit's numbers in proportion to how well they explain the log.

The best vector for every agent would bias the rates, since each agent has few rows. So all that the log
allows are averaged over.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from typing import NamedTuple, TypeVar

import joblib
import numpy as np

from abm.arrays import Floats
from abm.fitting.likelihood import Likelihood
from abm.kernels.fit.langevin import Motion, advance

FIRST_SETTLING, SETTLING = 400, 150
"""The steps that a chain needs to settle from a first guess, and from another chain."""
_FIRST_SCALES = {"numbers": 0.003, "feed": 0.01, "attention": 0.01, "spreads": 0.003, "starts": 0.03}
_LARGEST_SCALE = 0.7
_CAUTION = 0.25
"""A branch starts with scales so much smaller, since its log may hold more evidence."""
_FRICTION_WHILE_SETTLING = 0.25
_FRICTION = 0.07
"""The share of the momentum that each step renews."""
_STEPS_BETWEEN_SCALES = 5
_MOST_THREADS = 4

Result = TypeVar("Result")


class Chain:
    """`held` has the numbers that are given and not drawn, by their places."""

    def __init__(
        self,
        likelihood: Likelihood,
        start: Floats,
        held: Mapping[int, float],
        seed: int,
        known_scales: Floats | None = None,
    ) -> None:
        self.likelihood = likelihood
        layout = likelihood.layout
        self._seed = seed
        self._rng = np.random.default_rng(seed)
        scales = np.full(layout.size, 0.3)
        for name, scale in _FIRST_SCALES.items():
            scales[layout.slices[name]] = scale
        if known_scales is not None:
            np.copyto(scales, _CAUTION * known_scales, where=known_scales > 0)
        scales[list(held)] = 0
        start = start.copy()
        start[list(held)] = list(held.values())
        first = layout.slices["starts"].start
        self._motion = Motion(
            start, np.zeros(layout.size), scales, np.zeros(layout.size), layout.dimensions, first
        )

    @property
    def point(self) -> Floats:
        """Where the chain stands. It changes with each step."""
        return self._motion.point

    def stop(self) -> "Stop":
        return Stop(self.point, self._motion.scales, self._seed)

    def settle(self, steps: int) -> None:
        """Move to where the numbers are likely, and learn each one's scale from how its gradient changes."""
        motion = self._motion
        changes, moves = np.zeros((2, len(motion.point)))
        gradient = self.likelihood.gradient(motion.point)
        for step in range(steps):
            self._advance(gradient, _FRICTION_WHILE_SETTLING)
            before, gradient = gradient, self.likelihood.gradient(motion.point)
            changes += (gradient - before) ** 2
            moves += motion.moves**2
            if (step + 1) % _STEPS_BETWEEN_SCALES == 0:
                self._set_scales(changes, moves)
                memory = min(0.9, step / 150)
                changes *= memory
                moves *= memory

    def draws(self, steps: int, every: int) -> Iterator[Floats]:
        """The chain's point after each so many steps."""
        for step in range(steps):
            self._advance(self.likelihood.gradient(self.point), _FRICTION)
            if (step + 1) % every == 0:
                yield self.point

    def _advance(self, gradient: Floats, friction: float) -> None:
        advance(self._motion, gradient, 1 - friction, self._rng.integers(2**63, dtype=np.uint64))

    def _set_scales(self, changes: Floats, moves: Floats) -> None:
        layout = self.likelihood.layout
        ratios = changes / np.maximum(moves, 1e-300)
        of_vectors = [layout.part(each, "starts").sum(1, keepdims=True) for each in (changes, moves)]
        layout.part(ratios, "starts")[:] = of_vectors[0] / np.maximum(of_vectors[1], 1e-300)
        scales = self._motion.scales
        scales[:] = np.minimum(np.maximum(ratios, _LARGEST_SCALE**-4) ** -0.25, 2 * scales)


class Stop(NamedTuple):
    """Where a chain stood. It holds none of the large arrays in which the chain worked."""

    point: Floats
    scales: Floats
    seed: int

    def branch(self, likelihood: Likelihood, held: Mapping[int, float]) -> Chain:
        """A chain for another rule or log, which goes on from here.

        All branches get the same random numbers, so that chance has little part in how they differ.
        """
        return Chain(likelihood, self.point, held, self.seed + 1, self.scales)


def side_by_side(jobs: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """The jobs' results in order, made on several cores.

    Chains share nothing, so the cores change no number.
    """
    with ThreadPool(min(joblib.cpu_count(), _MOST_THREADS)) as pool:
        yield from pool.imap(lambda job: job(), jobs)
