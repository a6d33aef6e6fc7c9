"""Baseline B: the model in vectorized NumPy, blocked over users so that a block's scores stay in cache."""

from typing import Any

import numpy as np

RATE = 0.1
SCORES_IN_A_BLOCK = 1 << 17


def unit(vectors: Any) -> Any:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class NumpyPlatform:
    def __init__(
        self, users: int, creators: int, dimensions: int, beta: float, top_k: int | None = None, seed: int = 0
    ) -> None:
        self.rng, self.beta, self.top_k = np.random.default_rng(seed), beta, top_k
        self.tastes, self.styles = (unit(self.rng.normal(size=(n, dimensions))) for n in (users, creators))

    def step(self) -> None:
        tastes, styles, block = self.tastes, self.styles, max(1, SCORES_IN_A_BLOCK // len(self.styles))
        shown = np.concatenate([self._draw(tastes[at : at + block]) for at in range(0, len(tastes), block)])
        seen = styles[shown]
        affinities = np.einsum("ij,ij->i", tastes, seen)[:, None]
        pulls = np.zeros_like(styles)
        np.add.at(pulls, shown, np.sign(affinities) * tastes)
        audiences = np.maximum(1, np.bincount(shown, minlength=len(styles)))
        self.tastes = unit(tastes + RATE * affinities * seen)
        self.styles = unit(styles + RATE * pulls / audiences[:, None])

    def _draw(self, tastes: Any) -> Any:
        scores = tastes @ self.styles.T
        if self.top_k:
            candidates = np.argpartition(scores, -self.top_k, axis=1)[:, -self.top_k :]
            scores = np.take_along_axis(scores, candidates, axis=1)
        scores *= self.beta
        totals = np.cumsum(np.exp(scores, out=scores), axis=1, out=scores)
        places = (totals > self.rng.random((len(tastes), 1)) * totals[:, -1:]).argmax(1)
        return candidates[np.arange(len(tastes)), places] if self.top_k else places
