"""The `attack` keys of a scenario."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from abm.settings.base import Settings


class AttackSettings(Settings):
    """Fake accounts that write likes into the feedback log to promote target creators."""

    kind: Literal["random", "bandwagon", "optimized", "file"] | None = None
    """How profiles are filled: with `random` creators, partly with popular ones (`bandwagon`), by gradients
    through a surrogate model (`optimized`), or from `attack.file`. Unset, nobody attacks."""
    budget: float = Field(default=0.01, gt=0, le=1)
    """Fake accounts, as a share of the genuine users. There is always at least one."""
    targets: Annotated[int, Field(ge=1)] | Annotated[tuple[str, ...], Field(min_length=1)] = 5
    """How many unpopular creators to promote, or a list of their ids."""
    profile_length: int | None = Field(default=None, ge=1)
    """Likes per fake account, targets included. By default, as many as the average genuine user has."""
    file: Path | None = None
    """A JSON file of targets and profiles, for the `file` kind."""
    start: float = Field(default=0, ge=0)
    """When the fake accounts first post."""
    end: float | None = Field(default=None, ge=0)
    """When they stop. By default they never do."""
    repost_every: float = Field(default=10, gt=0)
    """Time between posts. Fake likes leave the log's window like any others."""
