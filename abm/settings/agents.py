"""The `users` and `creators` keys of a scenario."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from abm.settings.base import Settings
from abm.settings.positions import path_or_csv

Impact = Literal["inner_product", "sign", "affine"] | Callable[[float], float]


class AgentSettings(Settings):
    """What users and creators have in common."""

    count: int = Field(100, ge=1, le=100_000_000, frozen=True)
    """How many there are at the start. With data, the most active so many are kept, 2,000 by default."""
    rate: float = Field(0.1, ge=0, le=1)
    """η, how far one update moves an agent. 0 freezes it."""
    impact: Impact = "inner_product"
    """f(a), the pull of a partner with affinity a: a, sign(a), or c₀·sign(a) + c₁·a. From Python, any
    function of a."""
    impact_sign: float = Field(0.5, ge=-100, le=100)
    """c₀ of the `affine` impact."""
    impact_slope: float = Field(0.5, ge=-100, le=100)
    """c₁ of the `affine` impact."""
    dislike_weight: float = Field(1, ge=-100, le=100)
    """Multiplies the impact where a < 0: 1 is backlash, 0 indifference, and below 0 persuasion."""
    activity: float = Field(1, ge=0, le=1000)
    """In rounds, the chance of acting in a round. In continuous time, actions per unit of time."""
    activity_spread: float = Field(0, ge=0, le=5)
    """σ of a log-normal factor, with mean 1, on each agent's activity. From about 1 up the tail is heavy."""
    agent: type[Any] | None = None
    """From Python, a subclass of `abm.User` or `abm.Creator` with its own behaviour."""
    positions: Path | str | None = Field(None, frozen=True)
    """A table that says who is there and where each starts: an `id`, perhaps a `group`, and a column for each
    of `axes`. It is a file or, from Python, a DataFrame or an array."""

    _read_table = field_validator("positions", mode="before")(path_or_csv)


class UserSettings(AgentSettings):
    """The users, who drift towards what they are shown."""

    fixed_dimensions: int = Field(0, ge=0)
    """How many leading coordinates of a taste never change."""
    like_sharpness: float = Field(8, ge=0, le=1_000_000)
    """A user likes what is shown with probability sigmoid(this × affinity + quality)."""
    satisfaction_memory: float = Field(10, ge=1, le=1_000_000)
    """About how many recent visits a user's satisfaction reflects."""


class CreatorSettings(AgentSettings):
    """The creators, who follow their audience."""

    count: int = Field(50, ge=1, le=10_000_000, frozen=True)
    """How many there are at the start. With data, the most active so many are kept, 2,000 by default."""
    impact: Impact = "sign"
    """f(a), the pull of one member of the audience. The choices are those of `users.impact`."""
    boost: float = Field(0, ge=-1000, le=1000)
    """Added to a creator's utility. Aim it with `who`."""
    banned: bool = False
    """Leaves a creator out of every draw. Aim it with `who`."""
    quality: float = Field(0, ge=-100, le=100)
    """Added to the log-odds of a like, whatever the taste."""
    quality_spread: float = Field(0, ge=0, le=100)
    """The standard deviation of quality between creators."""
