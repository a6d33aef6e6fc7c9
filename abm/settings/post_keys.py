"""The `posts` keys of a scenario."""

from abm.settings.base import Settings
from abm.settings.key_declaration import BEHAVIOUR, Idle, Key, Not, Sentence
from abm.settings.space_keys import FLAT, ON_SPHERE

WITH_POSTS = {"creators.post_rate": Not(None)}
NO_POSTS = Idle({"creators.post_rate": None})


class PostSettings(Settings):
    """What creators publish, once `creators.post_rate` is set."""

    lifetime: float = Key(
        10,
        gt=0,
        le=1_000_000,
        frozen=True,
        words="a post's lifetime",
        method=Sentence(
            "A post can be shown for {} units of time, and the platform starts with posts of all those ages",
            given=WITH_POSTS,
            paragraph=BEHAVIOUR,
        ),
        idle=NO_POSTS,
    )
    """For how long a post can be shown."""
    spread: float = Key(
        0.3,
        ge=0,
        le=100,
        words="how far a post strays from its author's style",
        method=[
            Sentence(
                "A post keeps the style that its author had, plus {} · z / √d for a standard normal z, "
                "scaled to unit length",
                ...,
                WITH_POSTS | ON_SPHERE,
                paragraph=BEHAVIOUR,
            ),
            Sentence(
                "A post keeps the position that its author had, plus {} · D · z / √(2k) for a standard "
                "normal z",
                ...,
                WITH_POSTS | FLAT,
                paragraph=BEHAVIOUR,
            ),
        ],
        idle=NO_POSTS,
    )
    """The typical length of the random step from an author's style to that of a post."""
    quality_spread: float = Key(
        0,
        ge=0,
        le=100,
        method=Sentence(
            "A post's quality is normal around its author's, with the standard deviation {}",
            given=WITH_POSTS,
            paragraph=BEHAVIOUR,
        ),
        idle=NO_POSTS,
    )
    """The standard deviation of a post's quality around its author's."""
