"""Baseline B with slates: the same work in vectorized NumPy, with the `scan` choice."""

from typing import Any

import numpy as np

from benchmarks.baseline_numpy import RATE, SCORES_IN_A_BLOCK, NumpyPlatform, unit

ATTENTION = 0.8


class NumpySlates(NumpyPlatform):
    def __init__(
        self, users: int, creators: int, dimensions: int, beta: float, slate: int, seed: int = 0
    ) -> None:
        super().__init__(users, creators, dimensions, beta, seed=seed)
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
        """The first to finish a race of exponential times: a draw from the softmax without replacement."""
        times = tastes @ self.styles.T
        times *= -self.beta
        np.exp(times, out=times)
        times *= self.rng.standard_exponential(times.shape)
        first = np.argpartition(times, self.slate - 1, axis=1)[:, : self.slate]
        return np.take_along_axis(first, np.take_along_axis(times, first, axis=1).argsort(1), axis=1)
