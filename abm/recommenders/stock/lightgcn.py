"""LightGCN (He et al., 2020), which averages embeddings over their neighbours in the graph of likes."""

import numpy as np
import torch
from torch.nn.functional import embedding_bag

from abm.recommenders.stock.triples import LikedPairs

EmbeddingPair = tuple[torch.Tensor, torch.Tensor]


class LikeGraph:
    """The bipartite graph of likes as sparse rows, with edge weights 1/√(degree · degree)."""

    def __init__(self, likes: LikedPairs, layers: int, device: str) -> None:
        users, creators = likes.users, likes.creators
        weights = (np.bincount(users)[users] * np.bincount(creators)[creators]) ** -0.5
        weights = weights.astype(np.float32)
        order = np.argsort(creators, kind="stable")
        creator_starts = np.searchsorted(creators[order], np.arange(likes.creator_count))
        self.layers = layers
        self.rows = [
            [torch.tensor(array, device=device) for array in side]
            for side in (
                (creators, likes.starts[:-1], weights),
                (users[order], creator_starts, weights[order]),
            )
        ]

    def propagate(self, users: torch.Tensor, creators: torch.Tensor) -> EmbeddingPair:
        """The mean of Aᵏ·E over k = 0 … layers, for the weighted adjacency A and the embeddings E.

        A is symmetric, so the same call also back-propagates a gradient.
        """
        user_sum, creator_sum = users.clone(), creators.clone()
        for _ in range(self.layers):
            users, creators = (
                embedding_bag(neighbours, other_side, starts, mode="sum", per_sample_weights=weights)
                for (neighbours, starts, weights), other_side in zip(
                    self.rows, (creators, users), strict=True
                )
            )
            user_sum += users
            creator_sum += creators
        return user_sum.div_(self.layers + 1), creator_sum.div_(self.layers + 1)
