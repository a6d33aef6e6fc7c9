"""Addressed random draws.

A draw is a hash of its address, (seed, replicate, purpose, agent, turn, slot), built one part at a time
with SplitMix64's finalizer. No generator has state, so no draw can shift another.
"""

from typing import Any

import numpy as np

from abm.arrays import Floats, Ints
from abm.kernels.compiling import inline, kernel

Word = Any
"""A uint64 or, outside the kernels, an array of them."""

# Purposes. Stored runs depend on these numbers: only append.
VISIT, CREATOR_TURN, START, LOT, SAMPLE, WAIT, WARM_UP, TRAINING, ATTACK = range(9)
GROUP, TRAIT, DEPARTURE, ARRIVAL, TIE, STRATEGY, RESERVATION, ESTIMATE = range(9, 17)

# Slots within one visit or one creator's turn.
ACTS, LIKES, NEXT_WAIT, TRAFFIC, FRIEND, WHICH_FRIEND, COLD_START, WHICH_NEWCOMER = range(8)
CONSUMES, READS_ON, CHOICE, FOLLOWED, WHICH_FOLLOWED = range(8, 13)
MEETS, WHOM, LIKES_FRIEND = range(13, 16)
SLOTS = 1 << 7  # the streams of a slate's further slots; the first slot has the visit's own
PROPOSALS = 1 << 8
JUDGE = 1 << 29
UNLIKE = 1 << 30
NOISE = 1 << 32
RACE = 1 << 40


@inline
def branch(stream: Word, index: Any) -> Word:
    """The stream at address (stream, index)."""
    word = stream + (np.uint64(index) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inline
def stream_of(key: Word, purpose: Any, agent: Any, turn: Any) -> Word:
    return branch(branch(branch(key, purpose), agent), turn)


@inline
def uniform(stream: Word, slot: Any) -> Any:
    """A draw from (0, 1), on a grid of 2⁵² points."""
    return (np.int64(branch(stream, slot) >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel
def fill_uniform(key: Word, purpose: int, address: Ints, draws: Floats) -> None:
    """`address` is (3, draws): the agent, the turn and the slot of each."""
    for i in range(len(draws)):
        draws[i] = uniform(stream_of(key, purpose, address[0, i], address[1, i]), address[2, i])
