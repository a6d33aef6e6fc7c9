"""The `users` and `creators` keys of a scenario."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from abm.errors import InputError
from abm.settings.base import Settings
from abm.settings.position_keys import path_or_csv

Impact = (
    Literal["inner_product", "sign", "affine", "constant", "bounded", "feedback"] | Callable[[float], float]
)


def check_bounds(confidence: float, rejection: float | None, prefix: str = "") -> None:
    if rejection is not None and rejection >= confidence:
        raise InputError(
            f"{prefix}rejection is {rejection:g}, and must be below confidence, which is {confidence:g}."
        )


class AgentSettings(Settings):
    """What users and creators have in common."""

    count: int = Field(100, ge=1, le=100_000_000, frozen=True)
    """How many there are at the start. With data, the most active so many are kept, 2,000 by default."""
    rate: float = Field(0.1, ge=0, le=1)
    """η, how far one update moves an agent. 0 freezes it."""
    impact: Impact = "inner_product"
    """f(a), the pull of a partner with affinity a: a; sign(a); c₀·sign(a) + c₁·a; 1; 1 within `confidence`;
    or 1 for a like and −1 for a dislike. From Python, any function of a."""
    impact_sign: float = Field(0.5, ge=-100, le=100)
    """c₀ of the `affine` impact."""
    impact_slope: float = Field(0.5, ge=-100, le=100)
    """c₁ of the `affine` impact."""
    confidence: float = Field(0.3, ge=-1, le=1)
    """Under the `bounded` impact, a partner pulls if its affinity is at least this."""
    rejection: float | None = Field(None, ge=-1, le=1)
    """Under the `bounded` impact, a partner repels if its affinity is at most this. −1 is as good as off."""
    dislike_weight: float = Field(1, ge=-100, le=100)
    """Multiplies the impact where a < 0 or, under `feedback`, for a dislike. With the default impacts 1 is
    backlash, 0 indifference, and below 0 persuasion."""
    stubbornness: float = Field(0, ge=0, le=1000)
    """How strongly an agent is pulled back to where it started, whenever it acts."""
    noise: float = Field(0, ge=0, le=100)
    """The typical length of a random step that an agent takes whenever it acts."""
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

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        check_bounds(self.confidence, self.rejection)
        return self


class UserSettings(AgentSettings):
    """The users, who drift towards what they are shown."""

    fixed_dimensions: int = Field(0, ge=0)
    """How many leading coordinates of a taste never change."""
    like_sharpness: float = Field(8, ge=0, le=1_000_000)
    """A user likes what is shown with probability sigmoid(this × affinity + quality)."""
    satisfaction_memory: float = Field(10, ge=1, le=1_000_000)
    """About how many recent visits a user's satisfaction reflects."""
    boredom: float = Field(0, ge=0, le=1_000_000)
    """How much the log-odds of a like fall for a creator who is just like all that the user consumed
    lately."""
    boredom_memory: float = Field(10, ge=1, le=1_000_000)
    """About how many recently consumed creators a user can be bored by."""
    choice: Literal["scan", "logit", "cascade"] = "scan"
    """What a user consumes of a slate: each slot with a chance that falls; one slot or none, by its affinity;
    or the first that it likes, reading from the top."""
    attention: float = Field(0.8, ge=0, le=1)
    """α, the attention that a slot gets, as a fraction of that of the slot above."""
    choice_sharpness: float = Field(4, ge=0, le=1_000_000)
    """κ, for `logit`: how strongly a user prefers the slots that suit it."""
    outside_option: float = Field(0, ge=-100, le=100)
    """For `logit`: the affinity at which the top slot is as attractive as consuming nothing."""


class CreatorSettings(AgentSettings):
    """The creators, who follow their audience."""

    count: int = Field(50, ge=1, le=10_000_000, frozen=True)
    """How many there are at the start. With data, the most active so many are kept, 2,000 by default."""
    impact: Impact = "sign"
    """f(a), the pull of one member of the audience. The choices are those of `users.impact`."""
    strategy: Literal["follow", "gradient", "imitate", "trial"] = "follow"
    """Follow the audience; climb the gradient of expected exposure; imitate a creator with a larger audience;
    or try random steps and keep those that gain."""
    audience_memory: float = Field(10, ge=1, le=1_000_000)
    """For `imitate`: about how many recent units of time count when audiences are compared."""
    trial_length: int = Field(10, ge=1, le=1_000_000)
    """For `trial`: how many units of time a creator stays at a style before it judges it."""
    boost: float = Field(0, ge=-1000, le=1000)
    """Added to a creator's utility. Aim it with `who`."""
    banned: bool = False
    """Leaves a creator out of every draw. Aim it with `who`."""
    quality: float = Field(0, ge=-100, le=100)
    """Added to the log-odds of a like, whatever the taste."""
    quality_spread: float = Field(0, ge=0, le=100)
    """The standard deviation of quality between creators."""
