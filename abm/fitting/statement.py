"""What a fit's chains explore, in PyTorch. `abm.fitting.likelihood` is its fast path.

A like has the log-odds sharpness · ⟨u, v⟩ + offsets, where u and v have been replayed through the drift rule
up to that round. The offsets are a trend, the user's leniency, and the creator's lasting and passing
popularity. The loss is minus the log of the chance of the users' responses, of what the feed showed them, and
of the numbers themselves.
"""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, softplus

from abm.arrays import Floats
from abm.fitting.likelihood import RATE_LIMITS, Likelihood
from abm.fitting.parameters import CHOICE_SHARPNESS, FOLLOWS, MEAN, OUTSIDE, RATE_UNIT, SHARPNESS, WALL
from abm.kernels.fit.exposures import FADING
from abm.kernels.fit.log_arrays import KNOTS
from abm.kernels.fit.replay import SMOOTHING, TINY, Rule
from abm.kernels.visits.impacts import cubic_jump, stock_impact


class Statement(Likelihood):
    """The loss, with its gradient by autograd."""

    def gradient(self, at: Floats) -> Floats:
        flat = torch.tensor(at, requires_grad=True)
        return torch.autograd.grad(self.loss(flat), flat)[0].numpy()

    def loss(self, at: Tensor) -> Tensor:
        log = self.log
        starts = self.layout.part(at, "starts")
        starts = starts / starts.norm(dim=1, keepdim=True)
        paths = self.paths(starts, RATE_UNIT * at[:2].sinh())
        tastes, styles = paths[log.numbers, log.users], paths[log.numbers, log.user_count + log.creators]
        priors = (torch.tensor(self.layout.precisions()) * at.square()).sum() / 2
        walls = ((at[:2] - at[:2].clamp(*RATE_LIMITS)) / WALL).square().sum() / 2
        total: Tensor = priors + walls + self.exposures(at, paths)
        if log.responses != "none":
            total = total + self.responses(at, (tastes * styles).sum(1))
        return total

    def paths(self, starts: Tensor, rates: Tensor) -> Tensor:
        """(rounds, agents, d): the vectors before each round, as what was consumed moves them."""
        log = self.log
        of_users, of_creators = self.rules
        is_user = (torch.arange(len(starts)) < log.user_count)[:, None]
        rate = torch.where(is_user, rates[0], rates[1])
        anchor = torch.where(is_user, of_users.stubbornness, of_creators.stubbornness) * starts
        paths = [starts]
        for number in range(log.round_count - 1):
            rows = log.numbers == number
            users, creators = torch.tensor(log.users[rows]), torch.tensor(log.user_count + log.creators[rows])
            tastes, styles = paths[-1][users], paths[-1][creators]
            affinity = (tastes * styles).sum(1)
            liked, consumed = torch.tensor(log.liked[rows]), torch.tensor(log.consumed[rows])
            audiences = torch.bincount(creators, consumed)[creators].clamp(min=1)
            on_users = (consumed * impact(of_users, affinity, liked))[:, None] * styles
            on_creators = (consumed / audiences * impact(of_creators, affinity, liked))[:, None] * tastes
            moved = paths[-1] + rate * anchor.index_add(0, users, on_users).index_add(
                0, creators, on_creators
            )
            moved = moved / (moved.square().sum(1, keepdim=True) + TINY).sqrt()
            is_there = torch.zeros(len(starts), 1, dtype=torch.bool)
            is_there[log.rounds.agents[slice(*log.rounds.sighting_starts[number : number + 2])]] = True
            paths.append(torch.where(is_there, moved, paths[-1]))
        return torch.stack(paths)

    def responses(self, at: Tensor, affinities: Tensor) -> Tensor:
        log = self.log
        nearness = _nearness(log.rounds.places[log.numbers])
        passing = (nearness * (self.effect(at, "trend") + self.effect(at, "shifts")[log.creators])).sum(1)
        lasting = (
            at[MEAN] + self.effect(at, "leniency")[log.users] + self.effect(at, "popularity")[log.creators]
        )
        log_odds = at[SHARPNESS].exp() * affinities + lasting + passing
        liked, consumed = torch.tensor(log.liked), torch.tensor(log.consumed)
        falls = softplus(self.layout.part(at, "attention"))
        attention = -torch.cat([torch.zeros(1), falls]).cumsum(0)[log.positions]
        visits = [slice(*ends) for ends in pairwise(log.visit_starts)]
        if log.responses == "clicks":
            chances = (attention + logsigmoid(log_odds)).exp()
            return -torch.where(liked > 0, chances, 1 - chances).log().sum()
        if log.responses == "cascade":
            return torch.stack(
                [_cascade(log_odds[rows], attention[rows], consumed[rows]) for rows in visits]
            ).sum()
        total = -(consumed * logsigmoid((2 * liked - 1) * log_odds)).sum()
        if log.responses == "logit":
            powers = at[CHOICE_SHARPNESS] * affinities + attention
            for rows in visits:
                total = total + _choice(torch.cat([powers[rows], at[OUTSIDE, None]]), consumed[rows])
        return total

    def exposures(self, at: Tensor, paths: Tensor) -> Tensor:
        """The model that `abm.kernels.fit.exposures` describes."""
        log = self.log
        blocks = log.blocks
        weights = self.layout.part(at, "feed") + self.effect(at, "feed_shifts")
        likes = shown = torch.zeros(log.user_count, self.layout.dimensions, dtype=at.dtype)
        total = torch.zeros((), dtype=at.dtype)
        for number, vectors in enumerate(paths):
            tastes, styles = vectors[: log.user_count], vectors[log.user_count :]
            first_tastes, first_styles = paths[0, : log.user_count], paths[0, log.user_count :]
            terms = torch.stack([first_tastes, tastes - first_tastes, _softened(likes), _softened(shown)], 1)
            keys = first_styles + at[FOLLOWS] * (styles - first_styles) + self.effect(at, "errors")
            passing = self.effect(at, "reach_shifts") @ _nearness(log.rounds.places[[number]])[0]
            reach = self.effect(at, "reach") + passing
            for block in range(*blocks.round_starts[number : number + 2]):
                rows = [row for row in range(*blocks.row_starts[block : block + 2]) if blocks.counted[row]]
                own = slice(*blocks.starts[block : block + 2])
                candidates = log.rounds.agents[blocks.candidates[own]] - log.user_count
                queries = (
                    (_nearness(blocks.stages[rows]) @ weights)[:, :, None] * terms[log.users[rows]]
                ).sum(1)
                powers = queries @ keys[candidates].T + reach[candidates] + torch.tensor(blocks.offsets[own])
                total = total - powers.log_softmax(1)[range(len(rows)), blocks.places[rows]].sum()
            now = log.numbers == number
            users, met = torch.tensor(log.users[now]), styles[log.creators[now]]
            likes = likes.index_add(0, users, torch.tensor(2 * log.liked - log.consumed)[now, None] * met)
            came = torch.bincount(users, minlength=log.user_count)[:, None] > 0
            shown = torch.where(came, FADING * shown, shown).index_add(0, users, met)
        return total

    def effect(self, at: Tensor, name: str) -> Tensor:
        spread = at[self.layout.spread_of(name)]
        effect: Tensor = spread * self.layout.part(at, name)
        return effect


def impact(rule: Rule, affinity: Tensor, liked: Tensor) -> Tensor:
    """f(a), with every jump smoothed."""
    pull: Tensor = stock_impact(rule.impact, affinity, liked, _smooth_jump, 1 / SMOOTHING)[0]
    return torch.zeros_like(affinity) + pull  # a constant f comes as one number


def _smooth_jump(
    x: Tensor, below: float, at_zero: float, above: float, steepness: float
) -> tuple[Tensor, Tensor]:
    return cubic_jump((x * steepness).clamp(-1, 1), below, above, steepness)


def _cascade(log_odds: Tensor, attention: Tensor, consumed: Tensor) -> Tensor:
    unliked_above = logsigmoid(-log_odds).cumsum(0) - logsigmoid(-log_odds)
    taken = attention + unliked_above + logsigmoid(log_odds)
    return -taken[consumed.argmax()] if consumed.any() else -torch.log1p(-taken.exp().sum())


def _choice(powers: Tensor, consumed: Tensor) -> Tensor:
    """The last power is that of taking nothing."""
    return -powers.log_softmax(0)[int(consumed.argmax()) if consumed.any() else -1]


def _nearness(places: Floats) -> Tensor:
    """(places, KNOTS): the weight of each knot."""
    return (1 - (torch.tensor(places)[:, None] - torch.arange(KNOTS)).abs()).clamp(min=0)


def _softened(vectors: Tensor) -> Tensor:
    return vectors / (1 + vectors.square().sum(1, keepdim=True)).sqrt()
