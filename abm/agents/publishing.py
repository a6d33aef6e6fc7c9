"""Creators publish posts at every whole time, and old posts expire."""

import math

import numpy as np

from abm.arrays import Floats, Ints, Records
from abm.kernels.layout import ITEM
from abm.state.clock import Order
from abm.state.context import Context
from abm.state.items import Posts
from abm.state.space import unit


class Publishing:
    def __init__(self, context: Context, posts: Posts) -> None:
        self._context = context
        self._posts = posts
        self._lifetime = context.scenario.posts.lifetime
        context.clock.on("publish", Order.PUBLISH, self.publish)

    def start(self) -> None:
        """The platform begins with the posts that its founders would have had by then."""
        earlier = [self._new_posts(-age) for age in range(math.ceil(self._lifetime))]
        self._posts.renew(0, *map(np.concatenate, zip(*earlier, strict=True)))
        self._schedule()

    def publish(self) -> None:
        now = self._context.clock.now
        kept = int(np.count_nonzero(np.round(self._posts.records["born"] + self._lifetime, 9) > now))
        if now % 1:
            self._posts.renew(kept, self._posts.records[:0], self._posts.coordinates[:0])
        else:
            self._posts.renew(kept, *self._new_posts(int(now)))
        self._schedule()

    def _schedule(self) -> None:
        """In continuous time, posts can expire between two whole times."""
        clock = self._context.clock
        expiries = self._posts.records["born"][-1:] + self._lifetime
        clock.schedule("publish", min([clock.next_tick(), *expiries.tolist()]))

    def _new_posts(self, time: int) -> tuple[Records, Floats]:
        """Those of one whole time, in random order."""
        creators = self._context.creators
        streams = self._context.streams
        settings = self._context.settings.posts
        space = self._context.space
        draws = streams.uniform("number of posts", creators.present, time)
        counts = _poisson(creators.setting("creators.post_rate").astype(float), draws)
        authors = creators.present.repeat(counts)
        # Each post has an address of its own, so that another arm's further posts change nothing about it.
        addresses = (authors << 16) + np.arange(len(authors)) - (np.cumsum(counts) - counts).repeat(counts)
        order = streams.uniform("order of posts", addresses, time).argsort()
        authors = authors[order]
        normals = streams.normal("posts", addresses[order], time, 1 + space.dimensions)

        records = np.zeros(len(authors), ITEM)
        records["author"] = authors
        records["born"] = time
        records["quality"] = creators.records["quality"][authors] + settings.quality_spread * normals[:, 0]
        styles = creators.coordinates[authors]
        if settings.spread:
            size = settings.spread / math.sqrt(2 * space.dimensions * (space.falloff or 0.5))
            styles += size * normals[:, 1:]
            styles = styles.clip(-1, 1) if space.is_flat else unit(styles)
        return records, styles


def _poisson(means: Floats, draws: Floats) -> Ints:
    """By inversion, so that an arm with a higher rate never has fewer."""
    counts = np.zeros(len(means), np.int64)
    terms = np.exp(-means)
    left = draws - terms
    count = 0
    while (left > 0).any() and terms.any():
        count += 1
        counts += (left > 0) & (terms > 0)
        terms *= means / count
        left -= terms
    return counts
