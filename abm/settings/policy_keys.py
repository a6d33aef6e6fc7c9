"""The `platform` and `policy` keys of a scenario."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from abm.settings.base import Settings
from abm.settings.plugin_keys import PluginSettings, resolved


class PlatformSettings(Settings):
    """The agent that stands between users and creators."""

    agent: type[Any] | None = None
    """From Python, a subclass of `abm.Platform` that recommends, scores or learns in its own way."""
    skip_weight: float = Field(0, ge=0, le=1)
    """How much a slot that a user passed over counts as a dislike. The recommender learns from this share of
    them."""


class PolicySettings(PluginSettings):
    """How the platform turns scores into a slate of recommendations."""

    role: ClassVar[str] = "re-ranker"

    slate: int = Field(1, ge=1, le=100)
    """How many different creators a visit shows. With fewer candidates the slate is shorter."""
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
    """The share of slots that ignore the scores and draw uniformly."""
    cold_start_share: float = Field(0.2, ge=0, le=1)
    """The largest share of slots that goes to promoted creators, as under `creators.cold_start`."""
    rerankers: tuple[str | Callable[..., Any], ...] = ()
    """Plug-ins' names or, from Python, functions or classes. In this order, each takes `abm.Candidates` and
    returns new scores."""

    def chosen(self) -> tuple[Any, ...]:
        return self.rerankers

    @field_validator("rerankers", mode="before")
    @classmethod
    def _read_one(cls, rerankers: Any) -> Any:
        return (rerankers,) if callable(rerankers) or isinstance(rerankers, str) else rerankers

    @field_validator("rerankers")
    @classmethod
    def _are_known(cls, rerankers: tuple[Any, ...]) -> tuple[Any, ...]:
        for each in rerankers:
            resolved(cls.role, each)
        return rerankers
