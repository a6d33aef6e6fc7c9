"""What a fit minimizes, in PyTorch. `abm.fitting.likelihood` is its fast path.

A like has the log-odds sharpness · ⟨u, v⟩ + offsets, where u and v have been replayed through the drift rule
up to that round. The offsets are a trend, the user's leniency, and the creator's lasting and passing
popularity. A log cannot pin down every agent, so a starting vector stands for a cloud of unit vectors, and is
their mean: its length runs from 0, for no idea, to 1, for certainty. With all lengths 1 this is the
simulator's own model, and the rows' loss is minus the log of the likelihood.
"""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from abm.arrays import Floats
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import (
    BLUR,
    FLOOR,
    FLOOR_SOFTNESS,
    KNOTS,
    SHARPNESS,
    SMOOTHING,
    TILT_REACH,
    WEAK_PRIOR,
    Parameters,
    Spreads,
)
from abm.kernels.replay import TINY, Rule
from abm.kernels.visits.impacts import cubic_jump, stock_impact


class Statement(Likelihood):
    """The loss, with its gradient by autograd."""

    def loss_and_gradient(self, at: Parameters, spreads: Spreads) -> tuple[float, Floats]:
        flat = torch.tensor(at.flat, requires_grad=True)
        loss = self.loss(at.like(flat), spreads)
        return loss.item(), torch.autograd.grad(loss, flat)[0].numpy()

    def loss(self, at: Parameters, spreads: Spreads) -> Tensor:
        users, creators = torch.tensor(self.log.rounds.users), torch.tensor(self.log.rounds.creators)
        dimensions = at.raw.shape[1]
        sharpness = at.flat[SHARPNESS].exp()
        starts = at.raw / (1 + at.raw.square().sum(1, keepdim=True)).sqrt()
        certainty = starts.square().sum(1)
        log_odds = sharpness * self.affinities(starts, at.flat[:2]) + self.offsets(at)

        # An uncertain affinity blurs the like. Where neither side is known, the blur is only more noise.
        blur = BLUR * sharpness**2 / dimensions
        spread = (1 + blur * (1 - certainty[users] * certainty[creators])).sqrt()
        noise = (1 + blur * (1 - certainty[users]) * (1 - certainty[creators])).sqrt()
        rows = (spread * softplus(log_odds / spread) - torch.tensor(self.log.liked) * log_odds) / noise

        # About how far each cloud is from the uniform one, by Kullback and Leibler's divergence.
        narrowing = (certainty - (dimensions - 1) * torch.log1p(-certainty)) / 2
        normal = zip((at.flat[:4], *at.offsets), (torch.tensor(WEAK_PRIOR), *spreads), strict=True)
        priors = torch.stack([(values / deviation).square().sum() / 2 for values, deviation in normal])
        tilt = torch.tensor(self.tilt) * TILT_REACH * torch.tanh(at.flat[:2] / TILT_REACH)
        floor = ((at.flat[:2] - FLOOR).clamp(max=0) / FLOOR_SOFTNESS).square() / 2
        total: Tensor = rows.sum() + narrowing.sum() + priors.sum() + tilt.sum() + floor.sum()
        return total

    def affinities(self, starts: Tensor, rates: Tensor) -> Tensor:
        """Each row's ⟨u, v⟩ before its round, as the log's own exposures move the agents."""
        rounds = self.log.rounds
        (of_users, of_creators) = self.rules
        is_user = (torch.arange(len(starts)) < rounds.user_count)[:, None]
        rate = torch.where(is_user, rates[0], rates[1])
        anchor = torch.where(is_user, of_users.stubbornness, of_creators.stubbornness) * starts
        vectors = starts
        lengths = starts.norm(dim=1, keepdim=True)
        found = {}
        for number in self.order:
            rows = slice(rounds.starts[number], rounds.starts[number + 1])
            users, creators = torch.tensor(rounds.users[rows]), torch.tensor(rounds.creators[rows])
            tastes = vectors[users]
            styles = vectors[creators]
            liked = torch.tensor(self.log.liked[rows])
            found[number] = affinity = (tastes * styles).sum(1)
            met = torch.bincount(torch.cat([users, creators]), minlength=len(starts))[:, None]
            on_users = impact(of_users, affinity, liked)[:, None] * styles  # summed
            on_creators = impact(of_creators, affinity, liked)[:, None] * tastes / met[creators]  # averaged
            moved = vectors + rate * anchor.index_add(0, users, on_users).index_add(0, creators, on_creators)
            moved = lengths * moved / (moved.square().sum(1, keepdim=True) + TINY).sqrt()
            vectors = torch.where(met > 0, moved, vectors)
        return torch.cat([found[number] for number in sorted(found)])

    def offsets(self, at: Parameters) -> Tensor:
        """For each row, the part of the log-odds that has nothing to do with taste."""
        rounds = self.log.rounds
        users, creators = torch.tensor(rounds.users), torch.tensor(rounds.creators)
        places = torch.tensor(self.places).repeat_interleave(torch.tensor(rounds.starts).diff())
        nearness = (1 - (places[:, None] - torch.arange(KNOTS)).abs()).clamp(min=0)
        passing = (nearness * (at.trend + at.shifts[creators - rounds.user_count])).sum(1)
        offsets: Tensor = at.mean + at.own[users] + at.own[creators] + passing
        return offsets


def impact(rule: Rule, affinity: Tensor, liked: Tensor) -> Tensor:
    """f(a), with every jump smoothed."""
    pull: Tensor = stock_impact(rule.impact, affinity, liked, _smooth_jump, 1 / SMOOTHING)[0]
    return torch.zeros_like(affinity) + pull  # a constant f comes as one number


def _smooth_jump(
    x: Tensor, below: float, at_zero: float, above: float, steepness: float
) -> tuple[Tensor, Tensor]:
    return cubic_jump((x * steepness).clamp(-1, 1), below, above, steepness)
