"""Random draws that depend only on their address, for many agents at once."""

import zlib
from typing import Any

import numpy as np
from scipy.special import ndtri

from abm.arrays import Floats, Ints
from abm.kernels.numeric.draws import Word, branch, fill_uniform, stream_of

_BLOCK = 1 << 16
_STOCK_PURPOSES = 256


class RandomStreams:
    """All the randomness of one replicate.

    A draw's address is its purpose, agent, turn and slot, and the same address always gives the same draw.
    So a change in one arm of a study does not change the random numbers that other agents draw.
    """

    def __init__(self, seed: int, replicate: int) -> None:
        # Arrays wrap on overflow silently, as a hash needs; scalars would warn.
        self.key: Word = branch(branch(np.zeros(1, np.uint64), [seed]), [replicate])[0]

    def uniform(self, purpose: int | str, agents: Any, turn: Any = 0, slot: Any = 0) -> Floats:
        """Draws from (0, 1). `purpose` is a name of yours. The other parts are whole numbers, or arrays."""
        if isinstance(purpose, str):
            purpose = _STOCK_PURPOSES + zlib.crc32(purpose.encode())
        address = np.empty((3, *np.broadcast(np.atleast_1d(agents), turn, slot).shape), np.int64)
        address[0] = agents
        address[1] = turn
        address[2] = slot
        draws = np.empty(address.shape[1:])
        fill_uniform(self.key, purpose, address.reshape(3, -1), draws.reshape(-1))
        return draws

    def normal(self, purpose: int | str, agents: Ints, turn: int = 0, width: int = 1) -> Floats:
        """(agents, width) standard normal draws."""
        draws = np.empty((len(agents), width))
        step = max(1, _BLOCK // width)
        for first in range(0, len(agents), step):
            block = agents[first : first + step, None]
            draws[first : first + step] = ndtri(self.uniform(purpose, block, turn, np.arange(width)))
        return draws

    def stream(self, purpose: int, agent: int, turn: int) -> Word:
        """What a kernel draws from, for one action of one agent."""
        return stream_of(np.array([self.key]), [purpose], [agent], [turn])[0]

    def seed(self, purpose: int | str, time: float, slot: int = 0) -> int:
        """A seed for code that brings its own generator."""
        return int(self.uniform(purpose, 0, turn_at(time), slot)[0] * 2**52)


def turn_at(time: float) -> int:
    """A time, whole or not, as part of an address."""
    return int(np.float64(time).view(np.int64))
