"""A model's weights and their optimizer: NumPy arrays between fits, tensors during one."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

# Building a torch.optim.AdamW imports PyTorch's compiler, which takes longer than most fits.
from torch.optim.adamw import adamw

from abm.arrays import State

Singles = NDArray[np.float32]


def no_weights() -> State:
    """The values by name, Adam's running means of each one's gradient and its square, and Adam's clock."""
    return {"values": {}, "means": {}, "squares": {}, "steps": 0}


def with_rows(weights: State, name: str, rows: NDArray[Any]) -> State:
    """`weights` with `rows` appended to the array `name`, which is created if it is new."""
    rows = rows.astype(np.float32)
    grown = dict(weights)
    for part, new in (("values", rows), ("means", np.zeros_like(rows)), ("squares", np.zeros_like(rows))):
        grown[part] = {**weights[part], name: np.concatenate([weights[part].get(name, new[:0]), new])}
    return grown


def row_count(weights: State, name: str) -> int:
    return len(weights["values"].get(name, ()))


class Descent:
    """AdamW on a copy of `weights`, so that a state handed out earlier, or a failed fit, changes nothing."""

    def __init__(self, weights: State, rate: float, decay: float, device: str = "cpu") -> None:
        self.values, self.means, self.squares = (
            {name: torch.tensor(array, device=device) for name, array in sorted(weights[part].items())}
            for part in ("values", "means", "squares")
        )
        self.steps: int = weights["steps"]
        self.clocks = [torch.tensor(float(self.steps), device=device) for _ in self.values]
        self.rate, self.decay = rate, decay

    def step(self, gradients: dict[str, torch.Tensor]) -> None:
        self.steps += 1
        with torch.no_grad():
            adamw(
                list(self.values.values()),
                [gradients[name] for name in self.values],
                list(self.means.values()),
                list(self.squares.values()),
                [],
                self.clocks,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate,
                weight_decay=self.decay,
                eps=1e-8,
                maximize=False,
            )

    def weights(self) -> State:
        parts = {"values": self.values, "means": self.means, "squares": self.squares}
        arrays = {
            part: {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
            for part, tensors in parts.items()
        }
        return {**arrays, "steps": self.steps}
