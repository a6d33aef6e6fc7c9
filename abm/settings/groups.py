"""The keys of one named group of users or creators."""

from typing import Any

from pydantic import Field, field_validator

from abm.settings.base import Settings


class Group(Settings):
    """A key left unset follows the rest of the users or creators."""

    share: float | None = Field(None, ge=0, le=1)
    """The part of the agents in this group. Groups without one split the rest equally."""
    direction: tuple[float, ...] | None = None
    """Where its members start, filled up with zeros: `[1]` and `[-1]` are opposite. Unset, anywhere."""
    spread: float = Field(0.5, ge=0, le=1000)
    """How far from `direction` they start: 0 is on it, 1 anywhere within 90°."""
    rate: float | None = Field(None, ge=0, le=1)
    """The group's own `rate`."""
    activity: float | None = Field(None, ge=0, le=1000)
    """The group's own `activity`."""
    activity_spread: float | None = Field(None, ge=0, le=5)
    """The group's own `activity_spread`."""

    @field_validator("direction")
    @classmethod
    def _points_somewhere(cls, direction: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if direction is not None and not any(direction):
            raise ValueError("should hold a number that is not 0")
        return direction

    def differences(self) -> dict[str, Any]:
        """The keys of `users` or `creators` that have another value in this group."""
        own = {key: value for key, value in vars(self).items() if value is not None}
        return {key: value for key, value in own.items() if key not in ("share", "direction", "spread")}


class UserGroup(Group):
    fixed_dimensions: int | None = Field(None, ge=0)
    """The group's own `fixed_dimensions`."""


class CreatorGroup(Group):
    quality: float | None = Field(None, ge=-100, le=100)
    """The group's own `quality`."""
