"""The `platform` and `policy` keys of a scenario."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from abm.settings.base import Settings
from abm.settings.key_declaration import LIN, Idle, Key, Not, Sentence
from abm.settings.plugin_keys import PluginSettings, resolved
from abm.settings.post_keys import NO_POSTS, WITH_POSTS
from abm.settings.shared_conditions import (
    BY_LIKES,
    ONE_CANDIDATE,
    STOCK_PLATFORM,
    UNLEARNED,
    UNRANKED,
    UNUSED_UTILITY,
)
from abm.settings.space_keys import FLAT, ON_SPHERE

AS_LOGGED = "as_logged"


class PlatformSettings(Settings):
    """The agent that stands between users and creators."""

    agent: type[Any] | None = None
    """From Python, a subclass of `abm.Platform` that recommends, scores or learns in its own way."""
    skip_weight: float = Key(
        0,
        ge=0,
        le=1,
        method="The platform learns a dislike from a share of {} of the slots passed over",
        idle=[Idle({"policy.slate": 1}, "no slot is passed over", {"users.choice": "scan"}), UNLEARNED],
    )
    """How much a slot that a user passed over counts as a dislike. The recommender learns from this share of
    them."""


class PolicySettings(PluginSettings):
    """How the platform turns scores into a slate of recommendations."""

    role: ClassVar[str] = "re-ranker"

    slate: int = Key(
        1,
        ge=0,
        le=100,
        words="the length of a slate",
        says={...: "a visit shows {} {items}", 1: "a visit shows one {item}", 0: "there is no feed"},
        method=[
            Sentence("A visit shows one {item}", 1, source=LIN),
            Sentence(
                "A visit shows {} different {items}, drawn in order without replacement, and the measures "
                "of the feed are estimated from one drawn slate for each user",
                Not((0, 1)),
            ),
            Sentence("There is no feed, so a visit shows nothing", 0),
        ],
    )
    """How many different items a visit shows. With fewer candidates the slate is shorter. 0 is no feed
    at all."""
    beta: float = Key(
        1,
        ge=0,
        allow_inf_nan=True,
        words="the feed's sharpness β",
        symbol="β",
        scale="0 shows {items} at random, ∞ only a user's best match",
        method=Sentence(
            "The feed draws a {item} with a weight of exp(β · score), with β = {}",
            ...,
            {".order": "utility"},
            LIN,
        ),
        idle=[UNRANKED, ONE_CANDIDATE, BY_LIKES],
    )
    """β, the sharpness of the softmax. 0 is uniform, and `inf` takes the best candidate."""
    top_k: int | None = Key(
        None,
        ge=1,
        le=1_000_000_000,
        words="the shortlist's length k",
        symbol="k",
        scale="the feed draws only from a user's k best matches",
        says={
            ...: "the feed draws only from a user's {} best matches",
            1: "the feed shows only a user's best match",
            None: "the feed can show any {item}",
        },
        in_opening=True,
        method=Sentence("Only the {} {items} with the highest scores are candidates", source=LIN),
        idle=UNRANKED,
    )
    """Only the k highest scores are candidates. Ties go to the earlier creator."""
    threshold: float | None = Key(
        None,
        ge=-1,
        le=1,
        words="the lowest score shown",
        says={None: "no score is too low to be shown"},
        method=Sentence("Any {items} with a score under {} are no candidates", Not(None), source=LIN),
        idle=UNRANKED,
    )
    """Scores under this are no candidates."""
    fallback: Literal["uniform", "best", "nothing"] = Key(
        "uniform",
        method=Sentence("The fallback for a user with no candidate is “{}”", given={".threshold": Not(None)}),
        idle=Idle({".threshold": None}, "there is always a candidate", STOCK_PLATFORM),
    )
    """What a user with no candidate is shown."""
    diversity: float = Key(
        0,
        ge=0,
        le=1000,
        words="the reward for variety ρ",
        symbol="ρ",
        method=[
            Sentence(
                "A score gains {} · Σ (1 − ⟨v′, v⟩) over the last {.diversity_memory} {items} v′ shown to "
                "the user",
                given=ON_SPHERE,
                source=LIN,
            ),
            Sentence(
                "A score gains {} · Σ (1 − s) over the last {.diversity_memory} {items} shown to the "
                "user, where s is their similarity to the candidate",
                given=FLAT,
                source=LIN,
            ),
            Sentence("The reward for variety looks back a limited way"),
        ],
        idle=UNUSED_UTILITY,
    )
    """ρ, the reward for being unlike what the user has just seen."""
    diversity_memory: int = Key(10, ge=1, le=1024, idle=Idle({".diversity": 0}, provided=STOCK_PLATFORM))
    """How many of the user's last recommendations that reward looks at. Raised during a run, it starts from
    those still remembered, which are at least the last 16."""
    repeats: bool | Literal["as_logged"] = Key(
        True,
        words="whether the feed repeats itself",
        says={
            False: "nobody is shown anything that they have consumed before",
            True: "the feed can show the same thing again",
            AS_LOGGED: "the feed shows the same thing again only if the data file does",
        },
        in_opening=True,
        method=[
            Sentence("What a user has consumed is never shown to it again, and is no candidate", False),
            Sentence(
                "If people in the data file meet a creator only once, what a user has consumed, there or "
                "since, is never shown to it again, and is no candidate",
                AS_LOGGED,
            ),
        ],
    )
    """If false, an item that a user has consumed is never shown to that user again. With posts the default is
    false. From `data.interactions` it is `as_logged`: false if people in that file meet a creator only
    once."""
    popularity: float = Key(
        0,
        ge=0,
        le=1000,
        words="the reward for likes",
        says={
            ...: "the feed favours what has many likes (with the weight {})",
            0: "the feed ignores how many likes an item has",
        },
        in_opening=True,
        method="A score gains {} · ln(1 + L), where L is the item's number of likes",
        idle=UNUSED_UTILITY,
    )
    """Adds this weight × ln(1 + an item's likes) to its utility. It does not change the candidates."""
    recency: float = Key(
        0,
        ge=0,
        le=1000,
        words="the reward for new posts",
        method=Sentence(
            "A score loses {} times the post's age, as a share of its lifetime", given=WITH_POSTS
        ),
        idle=[NO_POSTS, *UNUSED_UTILITY],
    )
    """A post's utility loses this weight × its age as a share of its lifetime."""
    order: Literal["utility", "likes"] = Key(
        "utility",
        words="what orders the feed",
        says={
            "likes": "the feed is a chart, ordered by likes alone",
            "utility": "the feed is drawn by its scores",
        },
        in_opening=True,
        method=Sentence("The candidates are shown in the order of their likes, with ties at random", "likes"),
        idle=[UNRANKED, ONE_CANDIDATE],
    )
    """With `likes` the candidates are shown in the order of their likes, with ties at random, and not drawn
    by their utilities."""
    uniform_traffic: float = Key(
        0,
        ge=0,
        le=1,
        words="the share of random recommendations",
        method=Sentence("A share of {} of the visits ignores the scores and draws uniformly", source=LIN),
    )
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
