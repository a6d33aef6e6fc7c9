"""LensKit's user-based nearest neighbours as a plug-in. It needs: pip install lenskit"""

import numpy as np
import pandas as pd
from lenskit.data import DatasetBuilder, ItemList
from lenskit.knn import UserKNNScorer
from pydantic import Field

import abm


class UserKNNOptions(abm.Settings):
    neighbours: int = Field(20, ge=1)
    """How many similar users count."""


@abm.register("user_knn")
class UserKNN(abm.Recommender):
    """No file can hold LensKit's object. So `state` keeps the likes, and `restore` trains on them again."""

    options: UserKNNOptions
    meaningful_zero = False

    def fit(self, feedback, seed):
        likes = np.unique(np.stack([feedback.users, feedback.creators], 1)[feedback.liked], axis=0)
        counts = [feedback.user_count, feedback.creator_count]
        self.restore({"likes": likes, "counts": counts, "neighbours": self.options.neighbours})

    def state(self):
        return self.learned

    def restore(self, state):
        self.learned, (users, creators) = state, state["counts"]
        self.creators = ItemList(item_ids=np.arange(creators))
        self.scorer = UserKNNScorer(max_nbrs=state["neighbours"], feedback="implicit")
        if len(state["likes"]):
            data = DatasetBuilder()
            data.add_entities("user", np.arange(users))
            data.add_entities("item", np.arange(creators))
            likes = pd.DataFrame(state["likes"], columns=["user_id", "item_id"])
            data.add_interactions("like", likes, entities=["user", "item"], default=True)
            self.scorer.train(data.build())

    def scores(self, users):
        scores = np.zeros((len(users), len(self.creators)))
        for row in np.flatnonzero(np.isin(users, self.learned["likes"][:, 0])):
            scores[row] = self.scorer(int(users[row]), self.creators).scores()
        return np.nan_to_num(scores)  # LensKit gives NaN where no neighbour liked the creator
