"""A model's weights and their optimizer: NumPy arrays between fits, tensors during one."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

# Building a torch.optim.AdamW imports PyTorch's compiler, which takes longer than most fits.
from torch.optim.adamw import adamw

from abm.arrays import Singles, State
from abm.errors import InputError

Tensors = dict[str, torch.Tensor]
ALIGNMENT = 64


def empty_weights() -> State:
    """The stored form of weights: by name, the values, Adam's two running means and its step counts."""
    return {"values": {}, "means": {}, "squares": {}, "steps": {}}


def append_rows(weights: State, name: str, rows: NDArray[Any]) -> State:
    """`weights` with `rows` appended to the array `name`, which is created if it is new."""
    rows = rows.astype(np.float32)
    grown = {"steps": {name: 0, **weights["steps"]}}
    for part, new in (("values", rows), ("means", np.zeros_like(rows)), ("squares", np.zeros_like(rows))):
        grown[part] = {**weights[part], name: np.concatenate([weights[part].get(name, new[:0]), new])}
    return grown


def row_count(weights: State, name: str) -> int:
    return len(weights["values"].get(name, ()))


def aligned_tensor(array: Singles, device: str = "cpu") -> torch.Tensor:
    """Copy `array` to a tensor in NumPy's memory, whose huge pages speed up random access to rows."""
    spare = np.empty(array.size + ALIGNMENT // array.itemsize, array.dtype)
    # Aligned as PyTorch's own are, since the rounding of a matrix product depends on that.
    first = -spare.ctypes.data % ALIGNMENT // array.itemsize
    copy = spare[first : first + array.size].reshape(array.shape)
    copy[...] = array
    return torch.from_numpy(copy).to(device)


def grow_embeddings(
    weights: State, name: str, shape: tuple[int, int], spread: float, rng: np.random.Generator
) -> State:
    """`weights` with the embedding table `name` filled up to `shape` with random rows."""
    known = row_count(weights, name)
    if shape[0] < known:
        raise InputError(
            f"The recommender knows {known:,} ids on one side of the log, but this log has {shape[0]:,}. "
            "Keep the earlier ids when training further, or start a new recommender."
        )
    return append_rows(weights, name, rng.normal(0, spread, (shape[0] - known, shape[1])))


class Optimizer:
    """AdamW on a copy of `weights`, so that training never alters a state that was handed out earlier."""

    def __init__(self, weights: State, device: str = "cpu") -> None:
        self.values, self.means, self.squares = (
            {name: aligned_tensor(array, device) for name, array in sorted(weights[part].items())}
            for part in ("values", "means", "squares")
        )
        self.steps = {
            name: torch.tensor(float(weights["steps"][name]), device=device) for name in self.values
        }

    @torch.no_grad()
    def step(self, gradients: Tensors, rate: float, decay: float = 0.0) -> None:
        """Take one step on the values named in `gradients`, with this learning rate and weight decay."""
        adamw(
            [self.values[name] for name in gradients],
            list(gradients.values()),
            [self.means[name] for name in gradients],
            [self.squares[name] for name in gradients],
            [],
            [self.steps[name] for name in gradients],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )

    def weights(self) -> State:
        parts = {"values": self.values, "means": self.means, "squares": self.squares}
        arrays = {
            part: {name: each.numpy(force=True) for name, each in tensors.items()}
            for part, tensors in parts.items()
        }
        return {**arrays, "steps": {name: int(steps) for name, steps in self.steps.items()}}
