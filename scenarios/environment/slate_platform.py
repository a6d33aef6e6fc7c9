"""The platform whose slates a learner chooses, with what it remembers of each user's impressions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from abm.arrays import Bools, Floats, Ints, State
from abm.kernels.layout import NO_ITEM
from abm.kernels.numeric.vectors import with_room
from abm.model import Platform
from abm.platform.agent import parts_of
from abm.state.log import Responses


class SlatePlatform(Platform):
    """Shows the slates in `chosen`. Users whom the learner does not serve get the stock feed."""

    ranks_items = True
    served_ids: Sequence[str] | None = None
    """None for everybody."""
    history_length = 1

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.chosen: dict[int, Ints] = {}
        """Rows of items, by the rows of the users who are about to visit."""
        self.histories: State = {}

    def slate_for(self, user: int) -> Ints:
        return self.chosen.get(user, np.zeros(0, np.int64))

    def serves(self, users: Ints) -> Bools:
        if self.served_ids is None:
            return np.ones(len(users), bool)
        return np.isin(users, self.users.rows_of(list(self.served_ids)))

    def styles_of(self, items: Ints) -> Floats:
        return self.users.space.positions(self.items.coordinates[items])

    def history_of(self, user: int) -> State:
        """Views of the user's last impressions: the latest slate first, and each from the top."""
        return {name: values[user] for name, values in self._all_histories().items()}

    def recommend(self, users: Ints) -> Ints:
        agents = parts_of(self).behaviour
        slates = np.full((len(users), agents.width), NO_ITEM)
        served = self.serves(users)
        if not served.all():
            slates[~served] = super().recommend(users[~served])
        for place in np.flatnonzero(served):
            user = int(users[place])
            slate = self.slate_for(user)
            slates[place, : len(slate)] = slate
            if agents.clock.in_visits:
                self._remember(user, slate[: self.history_length])
        return slates

    def observe(self, responses: Responses) -> None:
        super().observe(responses)
        kept = responses[self.serves(responses.users) & (responses.positions < self.history_length)]
        histories = self._all_histories()
        histories["history_consumed"][kept.users, kept.positions] = kept.consumed
        histories["history_liked"][kept.users, kept.positions] = kept.liked

    def _remember(self, user: int, slate: Ints) -> None:
        """The styles are kept now, before their creators move. The responses follow in `observe`."""
        history = self.history_of(user)
        for values in history.values():
            values[len(slate) :] = values[: len(values) - len(slate)]
        history["history_mask"][: len(slate)] = 1
        history["history_styles"][: len(slate)] = self.styles_of(slate)

    def _all_histories(self) -> State:
        if not self.histories:
            shape = 0, self.history_length
            self.histories = {f"history_{x}": np.zeros(shape, np.int8) for x in ("mask", "consumed", "liked")}
            self.histories["history_styles"] = np.zeros((*shape, self.users.space.dimensions), np.float32)
        self.histories = {name: with_room(each, len(self.users)) for name, each in self.histories.items()}
        return self.histories
