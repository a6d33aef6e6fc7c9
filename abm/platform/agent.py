"""The platform as a Mesa agent."""

from typing import TYPE_CHECKING

import numpy as np

from abm.agents.members import User
from abm.arrays import Floats
from abm.engine.mesa_versions import MesaAgent
from abm.errors import InputError
from abm.kernels.layout import ORACLE
from abm.kernels.policy import feed_probabilities
from abm.recommenders.base import Feedback, Recommender

if TYPE_CHECKING:
    from abm.model import Model


class Platform(MesaAgent):
    """Stands between users and creators: it keeps the feedback log, trains the recommender and ranks."""

    model: "Model"

    def __init__(self, model: "Model") -> None:
        super().__init__(model, unique_id=0)

    def __repr__(self) -> str:
        return "Platform()"

    @property
    def recommender(self) -> Recommender | None:
        """The learned recommender, or None under the oracle. If users are split among several, the first."""
        trained = self.model._simulation.learning.trained
        return trained[0].recommender if trained else None

    @property
    def feedback(self) -> Feedback | None:
        """What the next retraining would see, or None under the oracle, which keeps no log."""
        log = self.model._simulation.learning.log
        return log.feedback() if log else None

    def retrain(self) -> None:
        """Retrain now, apart from the schedule."""
        self.model._simulation.learning.retrain()

    def scores(self, user: User) -> Floats:
        """The score in [−1, 1] of each creator for this user, by row."""
        world, row = self.model._simulation.traffic.world, self._row_of(user)
        view = world.user_rules["source"][world.users["segment"][row]]
        if view == ORACLE:
            return np.asarray((world.styles * world.tastes[row]).sum(1))
        return np.asarray(
            (world.views.creators[view, : len(world.styles)] * world.views.users[view, row]).sum(1)
        )

    def probabilities(self, user: User) -> Floats:
        """The chance that this user's next visit shows each creator, by row."""
        traffic = self.model._simulation.traffic
        chances, by_place = np.zeros(len(traffic.world.styles)), np.zeros(len(traffic.world.pool))
        feed_probabilities(traffic.world, self._row_of(user), traffic.scratch[0], by_place)
        chances[traffic.world.pool] = by_place
        return chances

    def _row_of(self, user: User) -> int:
        """Kernels check no bounds, so a stranger's row must not reach them."""
        if not isinstance(user, User) or user.model is not self.model:
            raise InputError(f"Expected a user of this model, such as model.user(0), not {user!r}.")
        return user.row
