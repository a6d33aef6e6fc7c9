"""Baseline B for the bundled scenario `realistic`: posts, follows and a two-tower recommender, in NumPy.

It reads the scenario's values, and has only the mechanisms that this scenario uses. Its log is a dense
matrix of users by creators, which is the quickest way at these sizes.
"""

from collections import deque
from typing import Any

import numpy as np
from scipy.special import expit

import abm
from benchmarks.baseline_numpy import unit
from benchmarks.baseline_slates import race

WIDTH, FIRST_EPOCHS, EPOCHS, LEARNING_RATE, LAYER_RATE, DECAY = 16, 150, 20, 0.05, 0.02, 0.5
FOLLOW_LIMIT = 20


class Adam:
    def __init__(self, values: Any, rate: float) -> None:
        self.values, self.rate = values.astype(np.float32), rate
        self.mean, self.square, self.steps = np.zeros_like(self.values), np.zeros_like(self.values), 0

    def step(self, gradient: Any) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.001 * (gradient**2 - self.square)
        spread = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-8
        self.values -= self.rate * (DECAY * self.values + self.mean / (1 - 0.9**self.steps) / spread)


class Tower:
    def __init__(self, count: int, rng: np.random.Generator) -> None:
        first, second = (np.linalg.qr(rng.normal(size=(WIDTH, WIDTH))).Q for _ in range(2))
        shift = np.full(WIDTH, 0.2)
        layers = (Adam(each, LEARNING_RATE * LAYER_RATE) for each in (first, shift, second, -second @ shift))
        self.parts = [Adam(rng.normal(0, 0.1, (count, WIDTH)), LEARNING_RATE), *layers]

    def forward(self) -> Any:
        ids, first, first_shift, second, second_shift = (each.values for each in self.parts)
        self.hidden = np.maximum(0, ids @ first.T + first_shift)
        out = self.hidden @ second.T + second_shift
        self.lengths = np.linalg.norm(out, axis=1, keepdims=True)
        self.vectors = out / self.lengths
        return self.vectors

    def backward(self, slopes: Any) -> None:
        ids, first, _, second, _ = (each.values for each in self.parts)
        out = (slopes - self.vectors * (slopes * self.vectors).sum(1, keepdims=True)) / self.lengths
        hidden = out @ second * (self.hidden > 0)
        gradients = hidden @ first, hidden.T @ ids, hidden.sum(0), out.T @ self.hidden, out.sum(0)
        for part, gradient in zip(self.parts, gradients, strict=True):
            part.step(gradient)


class NumpyRealistic:
    def __init__(self, scenario: abm.Scenario, seed: int = 0) -> None:
        self.scenario, self.rng, self.now = scenario, np.random.default_rng(seed), 0
        rng, users, creators = self.rng, scenario.users, scenario.creators
        self.tastes, self.styles = (
            unit(rng.normal(size=(side.count, scenario.dimensions))) for side in (users, creators)
        )
        spread = users.activity_spread
        self.activity = users.activity * np.exp(spread * rng.normal(size=users.count) - spread**2 / 2)
        self.quality = creators.quality + creators.quality_spread * rng.normal(size=creators.count)
        self.follows = np.zeros((users.count, creators.count), bool)
        self.standing = np.zeros(self.follows.shape)
        self.posts = {name: np.zeros(0, int) for name in ("author", "born", "likes", "quality")}
        self.posts["style"] = np.zeros((0, scenario.dimensions))
        self.seen = np.zeros((users.count, 0), bool)
        self.shown = self.liked = 0
        for born in range(1 - int(scenario.posts.lifetime), 1):
            self._publish(born)
        self._warm_up()
        self.towers = Tower(users.count, rng), Tower(creators.count, rng)
        self.log_scale = Adam(np.log([3.0]), LEARNING_RATE)
        self._train(FIRST_EPOCHS)

    def step(self) -> None:
        scenario, rng, posts = self.scenario, self.rng, self.posts
        if self.now and self.now % scenario.recommender.retrain_every == 0:
            self._train(EPOCHS)
        visitors = np.flatnonzero(rng.random(len(self.tastes)) < self.activity)
        slates = self._slates(visitors)
        places, slots = np.nonzero(
            rng.random(slates.shape) < scenario.users.attention ** np.arange(slates.shape[1])
        )
        users, items = visitors[places], slates[places, slots]
        authors = posts["author"][items]
        affinities = np.einsum("ij,ij->i", self.tastes[users], posts["style"][items])
        liked = rng.random(len(users)) < expit(
            scenario.users.like_sharpness * affinities + posts["quality"][items]
        )
        self.shown, self.liked = self.shown + slates.size, self.liked + liked.sum()
        self.seen[users, items] = True
        np.add.at(posts["likes"], items, liked)
        self._drift(users, authors, affinities[:, None] * posts["style"][items])
        self.log.append((self.now, users, authors, liked))
        self.now += 1
        self._follow(users, authors, liked)
        self._publish(self.now)

    def _slates(self, visitors: Any) -> Any:
        """Each slot takes the next post of the ranking, or of the followed creators, that is not above it."""
        policy, posts = self.scenario.policy, self.posts
        ages = (self.now - posts["born"]) / self.scenario.posts.lifetime
        bonus = (policy.popularity * np.log1p(posts["likes"]) - policy.recency * ages).astype(np.float32)
        utilities = self.embeddings[0][visitors] @ self.embeddings[1][posts["author"]].T + bonus
        seen = self.seen[visitors]
        utilities[seen] = -10
        ranked = race(utilities, policy.beta, policy.slate, self.rng)
        followed = self.follows[visitors][:, posts["author"]] & ~seen
        slates, rows = np.empty_like(ranked), np.arange(len(visitors))
        is_free = np.ones(ranked.shape, bool)
        for slot in range(policy.slate):
            newest = followed.argmax(1)
            from_follows = (self.rng.random(len(rows)) < policy.following) & followed[rows, newest]
            slates[:, slot] = chosen = np.where(from_follows, newest, ranked[rows, is_free.argmax(1)])
            followed[rows, chosen] = False
            is_free &= ranked != chosen[:, None]
        return slates

    def _drift(self, users: Any, authors: Any, pulls: Any) -> None:
        signs = np.sign(np.einsum("ij,ij->i", self.tastes[users], self.styles[authors]))
        on_users, on_creators = np.zeros_like(self.tastes), np.zeros_like(self.styles)
        np.add.at(on_users, users, pulls)
        np.add.at(on_creators, authors, signs[:, None] * self.tastes[users])
        audiences = np.maximum(1, np.bincount(authors, minlength=len(self.styles)))
        self.tastes = unit(self.tastes + self.scenario.users.rate * on_users)
        self.styles = unit(self.styles + self.scenario.creators.rate * on_creators / audiences[:, None])

    def _follow(self, users: Any, authors: Any, liked: Any) -> None:
        np.add.at(self.standing, (users, authors), np.where(liked, 1, -1) * self.follows[users, authors])
        new = liked & (self.rng.random(len(users)) < self.scenario.users.follow_chance)
        self.follows[users[new], authors[new]] = True
        over = users[new][self.follows[users[new]].sum(1) > FOLLOW_LIMIT]
        dropped = np.where(self.follows[over], self.standing[over], np.inf).argmin(1)
        self.follows[over, dropped], self.standing[over, dropped] = False, 0

    def _publish(self, now: int) -> None:
        """The posts are kept newest first."""
        rng, keys, dimensions = self.rng, self.scenario.posts, self.scenario.dimensions
        counts = rng.poisson(self.scenario.creators.post_rate, len(self.styles))
        authors = rng.permutation(np.arange(len(counts)).repeat(counts))
        steps = keys.spread * rng.normal(size=(len(authors), dimensions)) / np.sqrt(dimensions)
        new = {
            "author": authors,
            "born": np.full(len(authors), now),
            "likes": np.zeros(len(authors), int),
            "quality": self.quality[authors] + keys.quality_spread * rng.normal(size=len(authors)),
            "style": unit(self.styles[authors] + steps),
        }
        live = np.count_nonzero(now - self.posts["born"] < keys.lifetime)
        self.posts = {name: np.concatenate([new[name], old[:live]]) for name, old in self.posts.items()}
        self.seen = np.hstack([np.zeros((len(self.seen), len(authors)), bool), self.seen[:, :live]])

    def _warm_up(self) -> None:
        keys, users = self.scenario.recommender, np.arange(len(self.tastes))
        self.log: deque[Any] = deque()
        for turn in range(keys.warm_up):
            shown = self.rng.integers(len(self.styles), size=len(users))
            affinities = np.einsum("ij,ij->i", self.tastes, self.styles[shown])
            chances = expit(self.scenario.users.like_sharpness * affinities + self.quality[shown])
            time = keys.window * (turn / keys.warm_up - 1)
            self.log.append((time, users, shown, self.rng.random(len(users)) < chances))

    def _train(self, epochs: int) -> None:
        """On the logistic loss. These users dislike enough that no negative samples are needed."""
        while self.log[0][0] < self.now - self.scenario.recommender.window:
            self.log.popleft()
        users, creators, liked = (np.concatenate(column) for column in list(zip(*self.log, strict=True))[1:])
        shape = len(self.tastes), len(self.styles)
        pairs = users * shape[1] + creators
        likes, rows = (
            np.bincount(pairs, weights, shape[0] * shape[1]).reshape(shape).astype(np.float32) / len(pairs)
            for weights in (liked, None)
        )
        penalty = sum(np.minimum(0.05 * rows.sum(side), 2 / len(pairs)).sum() for side in (0, 1))
        for _ in range(epochs):
            left, right = (tower.forward() for tower in self.towers)
            scale = np.exp(self.log_scale.values)
            logits = scale * left @ right.T
            slopes = rows / (1 + np.exp(-logits)) - likes
            self.towers[0].backward(scale * slopes @ right)
            self.towers[1].backward(slopes.T @ left * scale)
            self.log_scale.step(np.vdot(slopes, logits) + penalty * scale)
        self.embeddings = [tower.forward() for tower in self.towers]
