"""Builds a recommender from its settings, importing PyTorch only for the kinds that use it."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

from abm.errors import InputError
from abm.recommenders.recommender import Recommender, has_embeddings
from abm.settings.plugin_keys import resolved
from abm.settings.recommender_keys import RecommenderSettings

LEARNED = {
    "popularity": "abm.recommenders.stock.popularity:Popularity",
    "item_knn": "abm.recommenders.stock.item_knn:ItemKNN",
    "two_tower": "abm.recommenders.stock.two_tower:TwoTower",
    "bpr": "abm.recommenders.stock.pairwise:BPR",
    "apr": "abm.recommenders.stock.pairwise:APR",
    "pamacf": "abm.recommenders.stock.pairwise:PamaCF",
    "denoised_bpr": "abm.recommenders.stock.pairwise:DenoisedBPR",
}


def build_recommender(settings: RecommenderSettings) -> Recommender:
    """A recommender of `settings.kind` that has learned nothing yet."""
    if settings.kind == "oracle":
        raise InputError(
            "The oracle reads the true vectors and cannot be trained. "
            f"Set recommender.kind to one of: {', '.join(LEARNED)}."
        )
    kind = class_of(settings.kind)
    has_embeddings(kind)  # refuses a class that has neither embeddings nor scores
    with training(0):  # its constructor may draw the first weights
        return kind(settings)


def class_of(kind: str | type[Recommender]) -> type[Recommender]:
    found: type[Recommender] = (
        pkgutil.resolve_name(LEARNED[kind]) if kind in LEARNED else resolved("recommender", kind)
    )
    return found


@contextmanager
def training(seed: int) -> Iterator[None]:
    """One thread, and PyTorch's own generator started from `seed`, so that a fit repeats."""
    with one_thread(), ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.inference_mode(False))  # as when a trained controller runs the model
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def scoring() -> Iterator[None]:
    """One thread, and no gradients."""
    torch = sys.modules.get("torch")
    no_gradients = torch.no_grad() if torch else nullcontext()
    with one_thread(), no_gradients:
        yield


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
