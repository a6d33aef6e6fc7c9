"""The ALS of the `implicit` library as a plug-in. It needs: pip install implicit"""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from pydantic import Field
from scipy import sparse
from threadpoolctl import threadpool_limits

import abm


class ALSOptions(abm.Settings):
    factors: int = Field(16, ge=1)
    """The length of a vector."""
    regularization: float = Field(1, gt=0)
    """The weight of the L2 penalty."""


@abm.register("als")
class ALS(abm.Recommender):
    """It keeps only the learned arrays, so forks and checkpoints need nothing of `implicit`."""

    options: ALSOptions
    meaningful_zero = False

    def fit(self, feedback, seed):
        pairs = feedback.users[feedback.liked], feedback.creators[feedback.liked]
        shape = feedback.user_count, feedback.creator_count
        likes = sparse.csr_matrix((np.ones(len(pairs[0]), np.float32), pairs), shape)
        with threadpool_limits(1):  # so that runs repeat
            model = AlternatingLeastSquares(**dict(self.options), num_threads=1, random_state=seed)
            model.fit(likes, show_progress=False)
        self.users, self.creators = model.user_factors, model.item_factors

    def embeddings(self):
        return self.users, self.creators
