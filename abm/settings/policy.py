"""The `platform` and `policy` keys of a scenario."""

from typing import Any, Literal

from pydantic import Field

from abm.settings.base import Settings


class PlatformSettings(Settings):
    """The agent that stands between users and creators."""

    agent: type[Any] | None = None
    """From Python, a subclass of `abm.Platform` that recommends, scores or learns in its own way."""


class PolicySettings(Settings):
    """How the platform turns scores into one recommendation."""

    beta: float = Field(1, ge=0, allow_inf_nan=True)
    """β, the sharpness of the softmax. 0 is uniform, and `inf` takes the best candidate."""
    top_k: int | None = Field(None, ge=1, le=1_000_000_000)
    """Only the k highest scores are candidates. Ties go to the earlier creator."""
    threshold: float | None = Field(None, ge=-1, le=1)
    """Scores under this are no candidates."""
    fallback: Literal["uniform", "best", "nothing"] = "uniform"
    """What a user with no candidate is shown."""
    diversity: float = Field(0, ge=0, le=1000)
    """ρ, the reward for being unlike what the user has just seen."""
    diversity_memory: int = Field(10, ge=1, le=1024)
    """How many of the user's last recommendations that reward looks at. Raised during a run, it starts from
    those still remembered, which are at least the last 16."""
    uniform_traffic: float = Field(0, ge=0, le=1)
    """The share of visits that ignore the scores and draw uniformly."""
    cold_start_share: float = Field(0.2, ge=0, le=1)
    """The largest share of visits that goes to promoted creators, as under `creators.cold_start`."""
