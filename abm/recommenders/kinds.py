"""Builds a recommender from its settings, importing PyTorch only for the kinds that use it."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from abm.errors import InputError
from abm.recommenders.base import Recommender
from abm.settings.recommender import RecommenderSettings

LEARNED = {
    "popularity": "abm.recommenders.popularity:Popularity",
    "two_tower": "abm.recommenders.two_tower:TwoTower",
    "bpr": "abm.recommenders.pairwise:BPR",
    "apr": "abm.recommenders.pairwise:APR",
    "pamacf": "abm.recommenders.pairwise:PamaCF",
}


def build_recommender(settings: RecommenderSettings) -> Recommender:
    """A recommender of `settings.kind` that has learned nothing yet."""
    if settings.kind == "oracle":
        raise InputError(
            "The oracle reads the true vectors and cannot be trained. "
            f"Set recommender.kind to one of: {', '.join(LEARNED)}."
        )
    kind = settings.kind
    recommender: type[Recommender] = pkgutil.resolve_name(LEARNED[kind]) if isinstance(kind, str) else kind
    return recommender(settings)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold PyTorch to one thread, so that the order of its sums does not depend on the machine's cores.

    A recommender that uses PyTorch, built in or not, has imported it by the time it is built.
    """
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
