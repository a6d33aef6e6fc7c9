"""What a recommender that scores single posts thinks of their authors."""

from typing import Any

import numpy as np
from scipy import sparse

from abm.arrays import Floats, Ints


def with_authors_pooled(by_item: Any, post_authors: Ints) -> Floats:
    """(items, …) with each creator's own line replaced by the mean of its items.

    −∞ does not count in a mean.
    """
    creator_count = len(by_item) - len(post_authors)
    authors = np.concatenate([np.arange(creator_count), post_authors])
    of_author = sparse.csr_array((np.ones(len(authors)), (authors, np.arange(len(authors)))))
    finite = np.isfinite(by_item)
    counts = of_author @ finite.astype(float)
    means = np.where(counts > 0, of_author @ np.where(finite, by_item, 0) / np.maximum(1, counts), -np.inf)
    return np.concatenate([means, by_item[creator_count:]])
