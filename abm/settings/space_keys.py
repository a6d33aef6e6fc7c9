"""The `space` keys of a scenario."""

from typing import Literal

from abm.settings.base import Settings
from abm.settings.key_declaration import AGENTS, Idle, Key, Sentence

FLAT = {"space.kind": "flat"}
ON_SPHERE = {"space.kind": "sphere"}


class SpaceSettings(Settings):
    """Where users and creators stand."""

    kind: Literal["sphere", "flat"] = Key(
        "sphere",
        words="the space",
        method=Sentence(
            "Each user has a position u and each creator a position v, with a number on the scale "
            "{data.position_range} for each of the axes {axes}. Their affinity is a = max(−1, 1 − ‖u − v‖² "
            "/ D²)",
            "flat",
            paragraph=AGENTS,
        ),
    )
    """On the `sphere`, agents are unit vectors. In a `flat` space they have a number for each of `axes`, on
    the scale `data.position_range`. With a table of positions the default is `flat`."""
    neutral_distance: float | None = Key(
        None,
        gt=0,
        words="the neutral distance D",
        symbol="D",
        scale="agents who are this far apart neither like nor dislike each other",
        method=[
            Sentence(
                "D is the root-mean-square distance between two users at the start",
                None,
                FLAT,
                paragraph=AGENTS,
            ),
            Sentence("D is {}", given=FLAT, paragraph=AGENTS),
        ],
        idle=Idle(ON_SPHERE),
    )
    """In a flat space, the distance at which two agents neither like nor dislike each other, on the axes'
    scale. By default, the root-mean-square distance between two users at the start."""
