"""What each user has consumed, and may not be shown again.

A user has a list of the items' marks, and all the lists lie in one array. A list that is full drops its
expired posts and, if it is still nearly full, moves to the array's free end with twice the room. So memory
follows what was consumed of the live items, and no users × items matrix is held.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Ints, Records
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.layout import (
    AGES,
    CONSUMED,
    EXHAUSTED,
    NO_VISIT,
    QUALITY,
    REPEATED,
    Feed,
    Scratch,
    Seen,
    likes_of,
    policy_of,
    row_shown,
)

START, LENGTH, ROOM = range(3)


@inline
def hide_seen(feed: Feed, policy: Any, user: int, scratch: Scratch) -> int:
    """Make `is_hidden` answer for this user. Returns how many items it can be shown."""
    scratch.state[0].hidden = (
        0 if policy.repeats else _stamp(feed.seen, feed.shift, feed.offsets, user, scratch)
    )
    return int(feed.available - scratch.state[0].hidden)


@inline
def is_hidden(scratch: Scratch, item: Any) -> bool:
    state = scratch.state[0]
    return bool(state.hidden and scratch.stamps[item] == state.stamp)


@inline
def _stamp(seen: Seen, shift: int, offsets: Any, user: int, scratch: Scratch) -> int:
    """Give what the user has consumed a new stamp. Returns how many of those items could else be shown."""
    scratch.state[0].stamp += 1
    stamp = scratch.state[0].stamp
    start = seen.spans[user, START]
    count = 0
    for mark in seen.marks[start : start + seen.spans[user, LENGTH]]:
        row = np.uint64(mark - shift)
        if row < np.uint64(len(offsets)):
            scratch.stamps[row] = stamp
            count += offsets[row] > -math.inf
    return count


@routine
def make_room(seen: Seen, user: int, more: int, expired: int) -> bool:
    """For so many more entries. Marks from `expired` on can go. False if the array must grow first."""
    span = seen.spans[user]
    if span[LENGTH] + more <= span[ROOM]:
        return True
    own = seen.marks[span[START] : span[START] + span[LENGTH]]
    kept = 0
    for mark in own:
        own[kept] = mark
        kept += mark < expired
    span[LENGTH] = kept
    if kept + kept // 4 + more <= span[ROOM]:
        return True
    room = 2 * kept + more
    if seen.used[0] + room > len(seen.marks):
        return False
    for entry in range(kept):
        seen.marks[seen.used[0] + entry] = own[entry]
    span[START] = seen.used[0]
    span[ROOM] = room
    seen.used[0] += room
    return True


@inline
def room_for_a_visit(feed: Feed, user: int) -> bool:
    return len(feed.seen.spans) == 0 or make_room(feed.seen, user, feed.width, feed.shift + len(feed.items))


@inline
def remember_visit(feed: Feed, slots: Records, scratch: Scratch) -> None:
    """Add what was consumed to the user's list, which has room for it, and to the sums."""
    seen = feed.seen
    user: Any = np.int64(slots[0].user)
    policy = policy_of(feed, user)
    span = seen.spans[user]
    wanted = min(policy.slate, feed.available)
    if policy.repeats or feed.available - span[LENGTH] < wanted:
        left = feed.available - _stamp(seen, feed.shift, feed.offsets, user, scratch)
        seen.sums[EXHAUSTED] += left < wanted and not policy.repeats
    for slot in slots:
        if slot.creator < 0:
            break
        item = feed.items[row_shown(feed, slot)]
        seen.sums[QUALITY] += item.quality
        if slot.skipped:
            continue
        seen.sums[CONSUMED] += 1
        seen.sums[AGES] += slot.time - item.born
        if policy.repeats and scratch.stamps[row_shown(feed, slot)] == scratch.state[0].stamp:
            seen.sums[REPEATED] += 1
        else:
            seen.marks[span[START] + span[LENGTH]] = slot.item
            span[LENGTH] += 1


@kernel
def remember_visits(feed: Feed, visits: Records, scratch: Scratch) -> int:
    """Returns how many of the records it has taken in: all, unless the array must grow first."""
    for first in range(0, len(visits), feed.width):
        if visits[first].creator != NO_VISIT:
            user: Any = np.int64(visits[first].user)
            if not room_for_a_visit(feed, user):
                return first
            remember_visit(feed, visits[first : first + feed.width], scratch)
    return len(visits)


@inline
def show_likes_at_once(feed: Feed, slots: Records) -> None:
    """In continuous time the next visitor already sees these likes."""
    for slot in slots:
        if slot.creator >= 0 and slot.liked:
            row = row_shown(feed, slot)
            feed.items[row].fresh_likes += 1
            if feed.shows_likes:
                feed.bonuses[0, row] = math.log1p(likes_of(feed.items[row]))
                feed.bonus_peaks[0] = max(feed.bonus_peaks[0], feed.bonuses[0, row])


@kernel
def fill_popularity(items: Records, popularity: Any) -> None:
    """ln(1 + L), to the same bits as `show_likes_at_once`."""
    for row in range(len(items)):
        popularity[row] = math.log1p(likes_of(items[row]))


@kernel
def copy_lists(marks: Ints, starts: Ints, lengths: Ints, target: Ints, target_starts: Ints) -> None:
    for user in range(len(starts)):
        for entry in range(lengths[user]):
            target[target_starts[user] + entry] = marks[starts[user] + entry]
