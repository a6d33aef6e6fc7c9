"""The arrays that kernels read and write, for m users, n creators and d dimensions.

An agent is a row of these arrays, and keeps it after leaving. A side's *pool* lists the rows that a round
works on. An array that is *by place* follows the order of the items' pool. *Blocks* are vectors laid out
for SIMD, as vectors.py describes. A *rule* says how some agents respond and move, and a *policy* how the feed
is drawn for some users. In a flat space the vectors are coordinates from −1 to 1, whatever the scale.

The feed ranks *items*. Without posts, item i is creator i. With them the items are the live posts, newest
first, so a post's row grows as it ages. What must outlast that holds the item's *mark*: its row plus `shift`.
"""

from typing import Any, NamedTuple

import numpy as np

from abm.arrays import Floats, Ints, Records, Singles
from abm.kernels.compiling import inline
from abm.kernels.numeric.draws import Word
from abm.kernels.numeric.simd import LANES
from abm.kernels.numeric.vectors import aligned_zeros, padded
from abm.kernels.references import by_reference
from abm.kernels.visits.impacts import Impact

UNIFORM, BEST, NOTHING = range(3)
"""The values of `policy.fallback`."""
FOLLOW, GRADIENT, IMITATE, TRIAL = range(4)
"""The values of `creators.strategy`."""
SCAN, LOGIT, CASCADE = range(3)
"""The values of `users.choice`."""
STOCK_SCORES, OWN_SCORES, OWN_UTILITIES = range(3)
"""What a user's ranking starts from: the platform's vectors, a subclass's scores, or re-rankers' results."""
ORACLE = -1
NO_CREATOR, NO_VISIT, UNDECIDED = -1, -2, -3
"""A visit's `creator` when nothing was shown, when the user stayed away, and before the draw."""
NO_ITEM = NO_CREATOR
FIRST_POST = 2**31 - 1
"""The mark of post number 0. That of each later post is one less."""
MOST_POSTS = 2**30
VISITS, SHOWN, LIKED, FALLBACKS = range(4)
"""The places of the interaction log's totals."""
CONSUMED, REPEATED, AGES, EXHAUSTED, QUALITY = range(5)
"""The places of `Seen.sums`."""
TILE, BATCH = 4, 256
"""How many users are scored together for top-k, and how many visits are sampled together."""

_AGENT = [
    ("present", "?"),
    ("fell_back", "?"),  # users: the policy had no candidate for the visit under way
    ("group", "i2"),
    ("rule", "i4"),  # its row in its side's table of rules. The users' policies have the same rows.
    ("activity", "f8"),  # in force: 0 when absent
    ("activity_factor", "f8"),  # set by hand
    ("exposure", "i8"),  # recommendations that it took part in
    ("turns", "i8"),  # continuous time: actions so far
    ("due", "f8"),  # continuous time: when it next acts
]
USER = np.dtype([*_AGENT, ("satisfaction", "f8"), ("likes", "u4"), ("last_liked", "i4")], align=True)
CREATOR = np.dtype(
    [
        *_AGENT,
        ("quality", "f8"),
        ("skipped", "i8"),  # impressions that were not consumed
        ("posted", "f8"),  # when it last acted, or else arrived
    ],
    align=True,
)

ITEM = np.dtype(
    [
        ("author", "i4"),
        ("older", "i4"),  # the row of its author's next older post, or NO_ITEM
        ("likes", "i8"),  # L, as far as the interaction log has counted
        ("fresh_likes", "i8"),  # in continuous time, those that it has yet to count
        ("born", "f8"),
        ("quality", "f8"),  # of a post
        ("audience", "i8"),  # how often it was consumed
    ],
    align=True,
)

# How some agents respond and move. Most fields are named after their keys.
DRIFT_RULE = np.dtype(
    [
        ("rate", "f8"),
        ("falloff", "f8"),  # of the space, as affinity.py defines it
        *((name, "f8") for name in Impact._fields),
        ("scripted", "?"),  # the agent moves by Python code of the researcher's own
        ("moves_unprompted", "?"),  # it has stubbornness or noise
        *((name, "f8") for name in ("stubbornness", "noise")),
        ("function", "i8"),  # the address of a researcher's compiled impact, or 0
        ("failed_at", "f8"),  # an affinity for which that gave no number, or NaN
        ("strategy", "i8"),  # for creators only
        ("fixed_dimensions", "i8"),  # this and the rest are for users only
        ("like_sharpness", "f8"),
        ("satisfaction_step", "f8"),  # 1 / satisfaction_memory
        ("boredom", "f8"),
        ("boredom_step", "f8"),  # 1 / boredom_memory
        ("choice", "i8"),
        *((name, "f8") for name in ("attention", "choice_sharpness", "outside_option")),
        *((name, "f8") for name in ("influence", "social_proof")),
        ("attention_decay", "f8"),  # of the `power` curve, or NaN under the geometric one
        ("returns", "?"),
    ],
    align=True,
)
# How the feed of some users is drawn.
POLICY = np.dtype(
    [
        ("source", "i8"),  # which learned recommender, or ORACLE
        ("falloff", "f8"),  # that of the space under the oracle, and else 0
        *((name, "f8") for name in ("beta", "threshold", "diversity", "uniform_traffic", "cold_start_share")),
        *((name, "i8") for name in ("top_k", "fallback", "diversity_memory", "slate")),
        # Components give these.
        *((name, "f8") for name in ("friend_share", "followed_share", "similarity_weight")),
        ("has_bonus", "?"),  # whether some bonus has a weight
        ("repeats", "?"),
        ("by_likes", "?"),  # an item's utility is its likes
    ],
    align=True,
)

# One slot of a visit. Each visit has as many records in a row as the longest slate has slots. Those that its
# own slate does not fill are NO_VISIT, but for the first, which is NO_CREATOR if nothing was shown.
VISIT_RECORD = np.dtype(
    [
        *(("time", "f8"), ("stream", "u8"), ("user", "i4"), ("creator", "i4")),
        ("item", "i4"),  # its mark, if a creator is shown
        *(("liked", "?"), ("fell_back", "?"), ("skipped", "?"), ("position", "u1")),
    ],
    align=True,
)

LIST_LENGTH = 64
TOP_LIST = np.dtype(
    [
        ("creators", "i4", LIST_LENGTH),  # the rows of the user's best, in order of row
        ("length", "i4"),
        ("source", "i4"),
        ("bound", "f8"),  # no other creator scored above this plus the creators' travel
        ("short", "i8"),  # a bit for each entry on the last short list, or 0 if there is none
        ("uses", "i4"),  # visits since the list was made
        ("wait", "i4"),  # visits until a long list is tried again
    ],
    align=True,
)

SCRATCH_STATE = np.dtype(
    [
        ("kind", "i8"),  # of the Ranking in use
        ("best", "i8"),  # the user's entry of that Ranking's `best`
        ("bound", "f8"),  # none of `Scratch.scores` is above it
        ("tile_source", "i8"),  # whose vectors gave `Scratch.tile_scores`
        ("stamp", "i8"),  # what `Scratch.stamps` holds for the items that the user has consumed
        ("hidden", "i8"),  # how many items could be shown to this user, had it not consumed them
        ("listed", "?"),  # whether the top lists are up to date
    ],
    align=True,
)


@by_reference
class AgentArrays(NamedTuple):
    """What users and creators need to respond and to move.

    The users' pool is cut into fixed *parts*, each with its own sums, so that threads never share one.
    """

    key: Word  # of the run's random streams
    tastes: Floats  # (m, d)
    styles: Floats  # (n, d)
    users: Records  # (m,) USER
    creators: Records  # (n,) CREATOR
    user_pool: Ints
    creator_pool: Ints
    blocks: Floats  # `styles` in blocks, by place
    single_blocks: Singles  # the same in single precision
    user_rules: Records  # DRIFT_RULE
    creator_rules: Records
    recent: Ints  # (m, a power of two): a ring of the creators last shown, −1 where none
    pulls: Floats  # (parts, at least n, d): Σ f(a)·u, or if flat Σ f(a)·(u − v), over the audience
    audiences: Ints  # (parts, at least n): its size
    simple: bool  # on the sphere, every impact is a case of `affine`, with no stubbornness, noise or boredom
    room: Floats  # (parts, 2, at least d): for an agent's whole step, and for a user's pull
    # Each of these has no rows until somebody's settings need it.
    user_origins: Floats  # (m, d): x(0), for stubbornness
    creator_origins: Floats  # (n, d)
    consumed_means: Floats  # (m, d): h, for boredom. If flat, the means of 1 and of ‖v‖² follow it.
    plans: Floats  # (n, d): the next steps of those with a strategy
    attention: Floats  # (m,): each user's multiple of the usual attention
    # The items
    has_posts: bool
    shift: int
    items: Records  # ITEM
    item_styles: Floats


class Friendships(NamedTuple):
    """Whom users can meet."""

    ties: Ints  # (m, 2): user j's friends are friends[ties[j, 0]:ties[j, 1]]
    friends: Ints
    tastes: Floats  # (m, d): in rounds, as they were before the round


@by_reference
class Embeddings(NamedTuple):
    """The vectors of r learned recommenders, of width w. No item's length and no score is over 1."""

    users: Floats  # (r, at least m, w)
    items: Floats  # (r, at least the items, w)
    blocks: Floats  # `items` in blocks, by place
    single_blocks: Singles
    longest: float  # of the users' vectors, or 1 if that is more


@by_reference
class TopLists(NamedTuple):
    """Each user's best creators for top-k, as top_lists.py describes. Without top-k the arrays are empty."""

    lists: Records  # (m,) TOP_LIST
    anchors: Floats  # (m, w): the user's vector when its list was made
    styles: Floats  # (n, d): as of the last round
    travel: Floats  # (2,): the sum of each round's largest move by any creator, in truth and in embeddings


@by_reference
class Seen(NamedTuple):
    """What each user has consumed, as seen.py describes. `spans` has no rows unless that is tracked."""

    spans: Ints  # (m, 3): where a user's list starts in `marks`, its length, and its room
    marks: Ints
    used: Ints  # (1,): how much of `marks` has been given out
    sums: Floats  # since the start: CONSUMED, REPEATED, AGES, EXHAUSTED and QUALITY


class Ranking(NamedTuple):
    """What stands in for the stock scores of some users."""

    kind: int  # with STOCK_SCORES the arrays are empty
    values: Floats  # (users, n)
    best: Ints  # (users,): under OWN_UTILITIES, whom the fallback `best` shows


@by_reference
class Feed(NamedTuple):
    """What the policy needs to choose an item. Here n counts the items, and `styles` are theirs."""

    tastes: Floats
    styles: Floats
    users: Records
    user_pool: Ints
    pool: Ints  # the items'
    blocks: Floats
    single_blocks: Singles
    recent: Ints
    policies: Records  # POLICY
    embeddings: Embeddings
    offsets: Floats  # (n,): its author's boost, or −∞ if that one is banned or absent
    mask: Singles  # by place, padded: 0 where the offset is finite, and else −∞
    boosted: bool  # whether some finite offset is not 0
    available: int  # how many offsets are finite
    largest_offset: float
    owed: Floats  # by place: the running total of promoted impressions, over the slots expected in a unit
    ties: Ints  # as in Friendships
    friends: Ints
    creators: Records
    width: int  # the longest slate
    top: TopLists
    has_posts: bool
    shift: int
    items: Records  # (n,) ITEM
    newest: Ints  # with posts, the row of each creator's newest, or NO_ITEM
    seen: Seen
    # Each of these has no rows until a component gives it.
    follows: Ints  # (m, limit): the creators whom each user follows, and then −1
    inbox_starts: Ints  # user j has been passed the posts inbox[inbox_starts[j]:inbox_starts[j + 1]]
    inbox: Ints  # their marks, in the order in which they are shown
    shows_likes: bool  # whether the first of `bonuses` is ln(1 + L)
    bonuses: Floats  # (b, n): popularity, recency, and a line for each component that adds a bonus
    bonus_peaks: Floats  # (b,): at least 0, and at least any entry of its line
    bonus_weights: Floats  # (b, policies): the weight of each bonus under each POLICY
    reserved: Ints  # (m, slots): the creators who take the top of a user's next slate, and then −1
    reserved_at: Ints  # (m,): the user's exposure when they were reserved; once it grows, they are used up


@inline
def policy_of(feed: Feed, user: int) -> Any:
    """The POLICY in force for one user."""
    return feed.policies[feed.users[user].rule]


@inline
def row_shown(arrays: Any, slot: Any) -> int:
    """The row of the item in a slot that shows one. `arrays` is a Feed or AgentArrays."""
    return int(np.int64(slot.item) - arrays.shift)


@inline
def likes_of(item: Any) -> int:
    return int(item.likes + item.fresh_likes)


def policies_of(feed: Feed, users: Ints, field: str) -> Any:
    """(users,): one field of the POLICY in force for each of these users."""
    return feed.policies[field][feed.users["rule"][users]]


@by_reference
class Scratch(NamedTuple):
    """Room for one thread to work on one user's candidates. Here n is the size of the pool, padded."""

    query: Floats  # (w,)
    rows: Ints  # (n,): the candidates
    values: Floats  # (n,): their scores, then their utilities
    spare: Floats  # (2, n)
    state: Records  # (1,) SCRATCH_STATE
    scores: Floats  # (n,): the user's row of the Ranking in use, by place
    tile: Ints  # (TILE,): the users who were last scored for top-k
    tile_queries: Singles  # (w, TILE)
    tile_scores: Singles  # (TILE, n)
    peaks: Singles  # (n,): the maxima of buckets of scores, and then rough utilities by place
    waiting: Ints  # (3, BATCH), unsigned: each undecided visit's place, proposal and stream
    acceptance: Floats  # (2, BATCH): its uniform draw, and its chance of acceptance
    stamps: Ints  # by item's row
    column_sums: Floats  # (LANES + 1,): 0, and then the running sum of the columns of a table of weights
    slate_blocks: Floats  # the vectors of the slate so far, in blocks

    @classmethod
    def of(cls, pool: int, width: int, rows: int, slate: int) -> "Scratch":
        n = padded(max(1, pool))
        return cls(
            query=np.zeros(width),
            rows=np.zeros(n, np.int64),
            values=aligned_zeros((n,)),
            spare=aligned_zeros((2, n)),
            state=np.zeros(1, SCRATCH_STATE),
            scores=aligned_zeros((n,)),
            tile=np.zeros(TILE, np.int64),
            tile_queries=aligned_zeros((width, TILE), np.float32),
            tile_scores=aligned_zeros((TILE, n), np.float32),
            peaks=aligned_zeros((n,), np.float32),
            waiting=aligned_zeros((3, BATCH), np.uint64),
            acceptance=aligned_zeros((2, BATCH)),
            stamps=np.zeros(rows, np.int64),
            column_sums=np.zeros(LANES + 1),
            slate_blocks=aligned_zeros((padded(slate) * width,)),
        )
