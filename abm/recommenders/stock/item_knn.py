"""Item-based nearest neighbours (Deshpande and Karypis, 2004), which has no embeddings."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from abm.arrays import Floats, Ints
from abm.recommenders.recommender import Feedback, StockRecommender
from abm.recommenders.stock.pair_counts import like_matrix
from abm.settings.recommender_keys import RecommenderSettings

_SIMILARITIES_IN_A_BLOCK = 1 << 22


class ItemKNN(StockRecommender):
    """A creator's score is the sum of its similarities to the creators whom the user liked.

    Similarity is the cosine between two creators' likers. Each liked creator vouches only for its
    `neighbours` most similar others, and not for itself.
    """

    _STORED_KEYS: ClassVar = {"likes": "likes", "similarities": "similarities"}
    meaningful_zero = False

    def __init__(self, settings: RecommenderSettings) -> None:
        super().__init__(settings)
        self.likes = self.similarities = sparse.csr_array((0, 0))

    def fit(self, feedback: Feedback, seed: int) -> None:
        self.likes = like_matrix(feedback).astype(float)
        lengths = np.sqrt(self.likes.power(2).sum(axis=0))
        columns = self.likes @ sparse.diags_array(1 / np.where(lengths > 0, lengths, 1))
        rows = columns.T.tocsr()
        step = max(1, _SIMILARITIES_IN_A_BLOCK // max(1, feedback.creator_count))
        blocks = [
            _nearest(rows[first : first + step] @ columns, first, self.settings.neighbours)
            for first in range(0, feedback.creator_count, step)
        ]
        self.similarities = sparse.vstack(blocks, format="csr")

    def scores(self, users: Ints) -> Floats:
        return np.asarray((self.likes[users] @ self.similarities).toarray())


def _nearest(similarities: sparse.csr_array, first: int, count: int) -> sparse.csr_array:
    """Keep the largest entries of each row, but for the creator itself. Ties go to the earlier creator."""
    entries = similarities.tocoo()
    others = entries.row + first != entries.col
    rows = entries.row[others]
    columns = entries.col[others]
    values = entries.data[others]
    order = np.lexsort((columns, -values.round(12), rows))
    kept = order[np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < count]
    return sparse.csr_array((values[kept], (rows[kept], columns[kept])), similarities.shape)
