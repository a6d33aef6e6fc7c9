"""What the stock PyTorch recommenders share: they are `nn.Module`s, and keep Adam's state between fits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from abm.arrays import State
from abm.errors import InputError
from abm.recommenders.recommender import StockRecommender
from abm.recommenders.stock.weights import Optimizer, Tensors, empty_weights
from abm.settings.recommender_keys import RecommenderSettings
from abm.storage.objects import without_empty_hooks

_OF_EVERY_MODULE = {*without_empty_hooks(vars(nn.Module())), "_adam"}


class ModuleRecommender(StockRecommender, nn.Module):
    """A subclass may add parameters and layers. They are trained and stored with the rest."""

    _PARAMETERS: ClassVar[dict[str, str]]
    """For each stock parameter, which grows with the log: its stored name, and its name in the module."""

    def __init__(self, settings: RecommenderSettings) -> None:
        super().__init__(settings)
        self._adam = {part: each for part, each in empty_weights().items() if part != "values"}
        if self._replaces("forward") and not self._replaces("scores", "embeddings"):
            raise InputError(
                f"{type(self).__name__} has its own `forward`, which the ranking would not use. Give it a "
                "method `scores(users)` too."
            )

    @property
    def weights(self) -> State:
        """The parameters and Adam's state in their stored form. Before the first fit, only a subclass's."""
        stored = {path: name for name, path in self._PARAMETERS.items()}
        named = {stored.get(path, path): each for path, each in self.named_parameters()}
        kept = (name for name in named if name in self._adam["steps"] or name not in self._PARAMETERS)
        values = {name: named[name].numpy(force=True) for name in kept}
        adam = {
            part: {name: self._adam[part].get(name, np.zeros_like(value)) for name, value in values.items()}
            for part in ("means", "squares")
        }
        return {"values": values, **adam, "steps": {x: self._adam["steps"].get(x, 0) for x in values}}

    def _afresh(self) -> State:
        """`weights` without the stock parameters."""
        return {
            part: {name: each for name, each in named.items() if name not in self._PARAMETERS}
            for part, named in self.weights.items()
        }

    @contextmanager
    def _training_on(self, weights: State, device: str = "cpu") -> Iterator[Optimizer]:
        """Make a copy of `weights` the module's parameters. If the block fails, the earlier ones return."""
        with torch.inference_mode(False), torch.enable_grad():
            optimizer = Optimizer(weights, device)
            kept = self.weights
            self._bind(optimizer.values)
            try:
                yield optimizer
                kept = optimizer.weights()
            finally:
                self._load(kept)

    def _gradients_of(self, optimizer: Optimizer, loss: torch.Tensor) -> Tensors:
        """The gradient of `loss` for each of the optimizer's values that it depends on."""
        trained = {name: each for name, each in optimizer.values.items() if each.requires_grad}
        found = torch.autograd.grad(loss, list(trained.values()), allow_unused=True)
        return {
            name: each.contiguous() for name, each in zip(trained, found, strict=True) if each is not None
        }

    def state(self) -> State:
        own = {name: value for name, value in super().state().items() if name not in _OF_EVERY_MODULE}
        stock = {path.partition(".")[0] for path in self._PARAMETERS.values()}
        own |= {name: layer for name, layer in self.named_children() if name not in stock}
        buffers = dict(self.named_buffers())
        own["weights"] = self.weights
        if buffers:
            own["buffers"] = buffers
        return own

    def restore(self, state: State) -> None:
        for name, layer in state.items():
            if isinstance(layer, nn.Module):
                setattr(self, name, layer)
        self._load(state["weights"])
        for path, buffer in state.get("buffers", {}).items():
            owner, _, name = path.rpartition(".")
            self.get_submodule(owner).register_buffer(name, buffer)
        done = {"weights", "buffers", *self._modules}
        super().restore({key: value for key, value in state.items() if key not in done})

    def _load(self, weights: State) -> None:
        self._bind({name: torch.from_numpy(values) for name, values in weights["values"].items()})
        self._adam = {part: weights[part] for part in self._adam}
        self.cpu()

    def _bind(self, values: Tensors) -> None:
        """Turn `values` into parameters that share their memory, and put those in the module."""
        for key, value in values.items():
            path, _, name = self._PARAMETERS.get(key, key).rpartition(".")
            owner = self.get_submodule(path)
            values[key] = nn.Parameter(value, getattr(getattr(owner, name, None), "requires_grad", True))
            setattr(owner, name, values[key])
            if isinstance(owner, nn.Embedding):
                owner.num_embeddings, owner.embedding_dim = value.shape
            elif isinstance(owner, nn.Linear) and name == "weight":
                owner.out_features, owner.in_features = value.shape

    def _replaces(self, *methods: str) -> bool:
        """Whether any of these methods comes from outside DualDrift's recommenders, or from a variant."""
        home = next(each for each in type(self).__mro__ if "_PARAMETERS" in vars(each))
        return any(getattr(type(self), name) is not getattr(home, name) for name in methods)
