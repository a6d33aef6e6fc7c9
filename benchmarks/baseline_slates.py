"""Baseline B with slates: the same work in vectorized NumPy, which scores in single precision."""

from typing import Any

import numpy as np

from benchmarks.baseline_numpy import RATE, SCORES_IN_A_BLOCK, NumpyPlatform, unit

ATTENTION = 0.8


class NumpySlates(NumpyPlatform):
    def __init__(
        self,
        users: int,
        creators: int,
        dimensions: int,
        beta: float,
        slate: int,
        top_k: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(users, creators, dimensions, beta, top_k, seed)
        self.slate = slate

    def step(self) -> None:
        tastes, styles, block = self.tastes, self.styles, max(1, SCORES_IN_A_BLOCK // len(self.styles))
        slates = np.concatenate([self._draw(tastes[at : at + block]) for at in range(0, len(tastes), block)])
        consumed = self.rng.random(slates.shape) < ATTENTION ** np.arange(self.slate)
        seen = styles[slates]
        affinities = np.einsum("ik,ijk->ij", tastes, seen) * consumed
        users, slots = np.nonzero(consumed)
        pulls = np.zeros_like(styles)
        np.add.at(pulls, slates[users, slots], np.sign(affinities[users, slots, None]) * tastes[users])
        audiences = np.maximum(1, np.bincount(slates[users, slots], minlength=len(styles)))
        self.tastes = unit(tastes + RATE * np.einsum("ij,ijk->ik", affinities, seen))
        self.styles = unit(styles + RATE * pulls / audiences[:, None])

    def _draw(self, tastes: Any) -> Any:
        scores = tastes.astype(np.float32) @ self.styles.T.astype(np.float32)
        if not self.top_k:
            return race(scores, self.beta, self.slate, self.rng)
        candidates = np.argpartition(scores, -self.top_k, axis=1)[:, -self.top_k :]
        places = race(np.take_along_axis(scores, candidates, axis=1), self.beta, self.slate, self.rng)
        return np.take_along_axis(candidates, places, axis=1)


def race(utilities: Any, beta: float, slate: int, rng: np.random.Generator) -> Any:
    """The first to finish a race of exponential times: a draw from the softmax without replacement."""
    times = np.exp(-beta * utilities)
    times *= rng.standard_exponential(times.shape, np.float32)
    first = np.argpartition(times, slate - 1, axis=1)[:, :slate]
    return np.take_along_axis(first, np.take_along_axis(times, first, axis=1).argsort(1), axis=1)
