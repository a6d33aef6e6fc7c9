"""The arrays that kernels read and write: m users, n creators, d dimensions.

Rows of agents who left are kept. A round works only on the rows in each side's pool, and an array that is
"by place" follows the order of the creators' pool.
"""

from typing import NamedTuple

import numpy as np

from abm.arrays import Floats, Ints, Records, Singles
from abm.kernels.draws import Word
from abm.kernels.vectors import aligned_zeros, padded

UNIFORM, BEST, NOTHING = range(3)
ORACLE = -1
NO_CREATOR, NO_VISIT, UNSETTLED = -1, -2, -3
VISITS, SHOWN, LIKED, FALLBACKS = range(4)
TILE, CROWD = 4, 256

_AGENT = [
    ("present", "?"),
    ("group", "i2"),
    ("segment", "i4"),  # its row in the table of rules
    ("activity", "f8"),  # in force: 0 when absent
    ("activity_factor", "f8"),  # set by hand
    ("exposure", "i8"),  # recommendations that it took part in
    ("turns", "i8"),  # continuous time: actions so far
    ("due", "f8"),  # continuous time: the next action
]
USER = np.dtype([*_AGENT, ("satisfaction", "f8"), ("likes", "u4"), ("last_liked", "i4")], align=True)
CREATOR = np.dtype(
    [
        *_AGENT,
        ("quality", "f8"),
        ("owed", "i8"),  # impressions of its cold start, as of the last whole time
        ("counted", "i8"),  # its exposure when its viability was last judged
        ("lean", "i8"),  # units in a row below viability
    ],
    align=True,
)

_DRIFT = [("rate", "f8"), ("sign", "f8"), ("slope", "f8"), ("dislike_weight", "f8"), ("scripted", "?")]
CREATOR_RULE = np.dtype(_DRIFT, align=True)
USER_RULE = np.dtype(
    [
        *_DRIFT,
        ("fixed", "i8"),
        ("like_sharpness", "f8"),
        ("source", "i8"),  # which learned recommender, or ORACLE
        ("beta", "f8"),
        ("top_k", "i8"),
        ("threshold", "f8"),
        ("fallback", "i8"),
        ("diversity", "f8"),
        ("memory", "i8"),
        ("uniform_traffic", "f8"),
        ("cold_start_share", "f8"),
        ("friend_share", "f8"),
        ("satisfaction_step", "f8"),
    ],
    align=True,
)

VISIT_RECORD = np.dtype(
    [("time", "f8"), ("stream", "u8"), ("user", "i4"), ("creator", "i4"), ("liked", "?"), ("fell_back", "?")],
    align=True,
)


class Views(NamedTuple):
    """The learned recommenders' matrices, r of them, with rows of length at most 1."""

    users: Floats  # (r, m, w)
    creators: Floats  # (r, n, w)
    blocks: Floats  # `creators` in blocks by place, for scoring whole rows
    rough: Singles  # the same in single precision


class World(NamedTuple):
    key: Word
    tastes: Floats  # (m, d)
    styles: Floats  # (n, d)
    user_pool: Ints
    pool: Ints  # the creators' pool
    blocks: Floats  # `styles` in blocks, by place
    rough: Singles  # the same in single precision
    users: Records  # (m,) USER
    creators: Records  # (n,) CREATOR
    user_rules: Records
    creator_rules: Records
    views: Views
    offsets: Floats  # (n,): the boost, or −∞ for a creator who is banned or absent
    veil: Singles  # by place, padded: 0 where the offset is finite, and else −∞
    boosted: bool  # whether some finite offset is not 0
    available: int  # how many offsets are finite
    largest_offset: float
    owed: Floats  # by place: the running total of the impressions owed, over the visits expected in a unit
    ties: Ints  # user j's present friends are friends[ties[j, 0]:ties[j, 1]]
    friends: Ints
    recent: Ints  # (m, a power of two): a ring of the creators last shown, −1 where none
    pulls: Floats  # (lanes, n, d): Σ f(a)·u over the audience so far
    audiences: Ints  # (lanes, n): its size
    totals: Ints  # (lanes, 4): VISITS, SHOWN, LIKED, FALLBACKS


class Scratch(NamedTuple):
    """Room for one thread to work on one user's row. Here n is the size of the pool, padded."""

    query: Floats  # (w,)
    rows: Ints  # (n,): the candidates
    values: Floats  # (n,): their scores, then their utilities
    spare: Floats  # (2, n)
    tile: Ints  # the TILE users who were last screened, and then their source
    rough_queries: Singles  # (w, TILE)
    rough_scores: Singles  # (TILE, n)
    peaks: Singles  # (n,)
    crowd: Ints  # (3, CROWD), unsigned: each waiting visit's place, proposal and stream
    crowd_odds: Floats  # (2, CROWD): its luck, and its chance of acceptance

    @classmethod
    def of(cls, creators: int, width: int) -> "Scratch":
        n = padded(max(1, creators))
        exact = np.zeros(width), np.zeros(n, np.int64), np.zeros(n), np.zeros((2, n))
        queries, scores, peaks = (
            aligned_zeros(each, np.float32) for each in ((width, TILE), (TILE, n), (n,))
        )
        crowd = aligned_zeros((3, CROWD), np.uint64), aligned_zeros((2, CROWD))
        return cls(*exact, np.zeros(TILE + 1, np.int64), queries, scores, peaks, *crowd)
