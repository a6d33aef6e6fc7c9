"""Baseline A: the model in idiomatic Mesa, where each agent steps itself with NumPy."""

from typing import Any

import mesa
import numpy as np

RATE = 0.1


def unit(vector: Any) -> Any:
    return vector / np.linalg.norm(vector)


class User(mesa.Agent):
    def __init__(self, model: "MesaPlatform") -> None:
        super().__init__(model)
        self.taste = unit(self.rng.normal(size=model.dimensions))

    def step(self) -> None:
        model = self.model
        affinities = model.styles @ self.taste
        weights = np.exp(model.beta * affinities)
        shown = self.rng.choice(len(weights), p=weights / weights.sum())
        model.creators[shown].audience.append(np.sign(affinities[shown]) * self.taste)
        self.taste = unit(self.taste + RATE * affinities[shown] * model.styles[shown])


class Creator(mesa.Agent):
    def __init__(self, model: "MesaPlatform") -> None:
        super().__init__(model)
        self.style = unit(self.rng.normal(size=model.dimensions))
        self.audience: list[Any] = []

    def step(self) -> None:
        if self.audience:
            self.style = unit(self.style + RATE * np.mean(self.audience, axis=0))
            self.audience.clear()


class MesaPlatform(mesa.Model):
    def __init__(self, users: int, creators: int, dimensions: int, beta: float, seed: int = 0) -> None:
        super().__init__(rng=seed)
        self.dimensions, self.beta = dimensions, beta
        User.create_agents(self, users)
        self.creators = list(Creator.create_agents(self, creators))
        self.styles = np.array([creator.style for creator in self.creators])

    def step(self) -> None:
        self.agents_by_type[User].do("step")
        self.agents_by_type[Creator].do("step")
        self.styles = np.array([creator.style for creator in self.creators])
