"""Keeping each user's list of followed creators."""

from abm.arrays import Bools, Floats, Ints
from abm.kernels.compiling import inline, kernel


@kernel
def update_follows(
    follows: Ints, balances: Ints, users: Ints, creators: Ints, reactions: Ints, joins: Bools, limits: Floats
) -> int:
    """Take in some impressions, in order, and return how many of them showed a followed creator.

    `follows` (m, limit) lists each user's creators, oldest first and then −1, and `balances` its likes less
    its dislikes of each. A reaction is 1 for a like, −1 for a dislike, and 0 for a slot passed over. Where
    `joins`, a creator not yet followed is added, in place of the least liked if the user has `limits[user]`
    already.
    """
    followed = 0
    for impression, user in enumerate(users):
        own = follows[user]
        balance = balances[user]
        creator = creators[impression]
        entry = -1
        for other in range(len(own)):
            entry = max(entry, other if own[other] == creator else -1)
        if entry >= 0:
            balance[entry] += reactions[impression]
            followed += 1
        elif joins[impression]:
            count = _shorten(own, balance, int(limits[user]) - 1)
            own[count], balance[count] = creator, 1
    return followed


@kernel
def prune_follows(follows: Ints, balances: Ints, users: Ints, limits: Floats, present: Bools) -> None:
    """Drop the creators who have left, and then the least liked of those past a user's limit."""
    for user in users:
        own, balance = follows[user], balances[user]
        for entry in range(len(own) - 1, -1, -1):
            if own[entry] >= 0 and not present[own[entry]]:
                _drop(own, balance, entry)
        _shorten(own, balance, int(limits[user]))


@inline
def _shorten(own: Ints, balance: Ints, most: int) -> int:
    """Drop the least liked, and among equals the oldest, until `most` are left. Returns how many there
    are."""
    count = 0
    for creator in own:
        count += creator >= 0
    while count > most:
        least = 0
        for entry in range(count):
            least = entry if balance[entry] < balance[least] else least
        _drop(own, balance, least)
        count -= 1
    return count


@inline
def _drop(own: Ints, balance: Ints, entry: int) -> None:
    for later in range(entry + 1, len(own)):
        own[later - 1], balance[later - 1] = own[later], balance[later]
    own[len(own) - 1] = -1
