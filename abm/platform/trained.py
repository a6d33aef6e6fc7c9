"""A recommender as of its last fit, in the form by which the platform ranks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from abm.arrays import Floats, Ints, State
from abm.recommenders.embeddings import checked_embeddings
from abm.recommenders.pooling import with_authors_pooled
from abm.recommenders.recommender import Feedback, Recommender, has_embeddings
from abm.recommenders.scoring import ScaledScores, ScoreFunction, scales_by_scores, score_function
from abm.recommenders.standard_form import has_ties, standard_form
from abm.state.items import Items
from abm.state.space import unit

_NO_POSTS: Ints = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Known:
    """Whom and what a fit knew.

    Its *columns* are the creators, and then any posts that it scores one by one.
    """

    accounts: int
    """Fake ones included."""
    creators: int
    posts: Ints
    """Their numbers, in rising order."""
    authors: Ints

    @classmethod
    def of(cls, recommender: Recommender, feedback: Feedback) -> Self:
        if feedback.posts and recommender.scores_items:
            return cls(
                feedback.user_count, feedback.creator_count, feedback.posts.ids, feedback.posts.authors
            )
        return cls(feedback.user_count, feedback.creator_count, _NO_POSTS, _NO_POSTS)

    @property
    def column_count(self) -> int:
        return self.creators + len(self.posts)

    def columns_of(self, posts: Items) -> Ints:
        """Each post's own column, or else its author's. A new creator's posts get the one past the last."""
        columns = np.where(posts.authors < self.creators, posts.authors, self.column_count)
        places = self.posts.searchsorted(posts.ids)
        is_known = np.append(self.posts, -1)[places] == posts.ids
        return np.where(is_known, self.creators + places, columns)


@dataclass(eq=False)
class Trained:
    """`users` and `columns` are scaled so that scores lie in [−1, 1]. Without embeddings they are zeros."""

    recommender: Recommender
    known: Known
    users: Floats
    columns: Floats
    by_scores: bool
    """Whether the platform ranks by its table of scores, and not by the matrices."""
    scaled: ScaledScores | None = None

    @classmethod
    def of(cls, recommender: Recommender, known: Known, accounts: Ints) -> Self:
        """`accounts` has that of each user whom the fit knew."""
        if not has_embeddings(recommender):
            return cls(
                recommender, known, np.zeros((len(accounts), 1)), np.zeros((known.column_count, 1)), True
            )
        users, columns = checked_embeddings(recommender, known.accounts, known.column_count)
        users = users[accounts].astype(float)
        columns = with_authors_pooled(columns, known.authors) if len(known.posts) else columns.astype(float)
        if scales_by_scores(recommender):
            return cls(recommender, known, *standard_form(users, columns), has_ties(users, columns))
        largest = np.sqrt((columns * columns).sum(1).max())
        return cls(recommender, known, unit(users), columns / (largest or 1.0), False)

    def raw_scores(self) -> ScoreFunction:
        """From accounts to their (accounts, columns) scores, on the recommender's own scale."""
        known = self.known
        scores = score_function(self.recommender, known.accounts, known.column_count)
        if not len(known.posts):
            return scores
        return lambda accounts: with_authors_pooled(scores(accounts).T, known.authors).T

    def scores_of_creators(self) -> ScoreFunction:
        scores = self.raw_scores()
        return lambda accounts: scores(accounts)[:, : self.known.creators]

    def state(self) -> State:
        return {
            "recommender": self.recommender.state(),
            "users": self.users,
            "creators": self.columns,
            "accounts": self.known.accounts,
            "posts": self.known.posts,
            "authors": self.known.authors,
            "by_scores": self.by_scores,
        }

    @classmethod
    def restored(cls, recommender: Recommender, saved: State) -> Self:
        """Earlier formats lack some of the keys."""
        recommender.restore(saved["recommender"])
        accounts = saved["accounts"] if "accounts" in saved else len(recommender.embeddings()[0])
        posts = saved.get("posts", _NO_POSTS)
        known = Known(accounts, len(saved["creators"]) - len(posts), posts, saved.get("authors", _NO_POSTS))
        by_scores = saved.get("by_scores", scales_by_scores(recommender))
        return cls(recommender, known, saved["users"], saved["creators"], by_scores)
