"""The `friends` keys of a scenario."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from abm.errors import InputError
from abm.settings.base import Settings


class FriendSettings(Settings):
    """Ties between users, along which likes spread."""

    network: Literal["small_world", "scale_free", "blocks"] | Callable[[Any], Any] | None = None
    """Watts and Strogatz's ring, Barabási and Albert's hubs, or ties mostly within each of `users.groups`.
    From Python, a function from the model to a networkx graph whose nodes are users' ids."""
    file: Path | None = None
    """An edge list, in place of `network`. Ties hold both ways."""
    degree: int = Field(6, ge=2, le=10_000)
    """The mean number of friends in a generated network. It is even."""
    rewiring: float = Field(0.1, ge=0, le=1)
    """For `small_world`: the share of ties that lead to anybody instead of a neighbour on the ring."""
    cross_share: float = Field(0.1, ge=0, le=1)
    """For `blocks`: the share of ties that join two groups."""
    share: float = Field(0.2, ge=0, le=1)
    """The chance that a visit shows what a friend last liked, in place of the feed."""

    @property
    def wanted(self) -> bool:
        return self.network is not None or self.file is not None

    @field_validator("degree")
    @classmethod
    def _is_even(cls, degree: int) -> int:
        if degree % 2:
            raise ValueError("should be even, since each user makes half so many ties")
        return degree

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.network is not None and self.file is not None:
            raise InputError("give either `network` or `file`.")
        return self
