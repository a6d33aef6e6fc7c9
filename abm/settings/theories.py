"""The built-in theories of behaviour: named sets of keys that say how users and creators move."""

from typing import Any

THEORIES: dict[str, dict[str, Any]] = {
    "assimilation": {},
    "persuasion": {"users.impact": "constant", "creators.impact": "constant"},
    "bounded_confidence": {
        "users.impact": "bounded",
        "users.confidence": 0.5,
        "creators.impact": "bounded",
        "creators.confidence": 0.5,
    },
    "rejection": {"users.impact": "bounded", "users.rejection": -0.3},
    "reinforcement": {
        "users.impact": "feedback",
        "users.dislike_weight": 0,
        "creators.impact": "feedback",
        "creators.dislike_weight": 0,
    },
    "anchored": {"users.stubbornness": 0.5},
    "strategic": {"creators.strategy": "gradient"},
}
"""Each theory's dotted keys, where they differ from the defaults."""

DESCRIPTIONS: dict[str, str] = {
    "assimilation": "People move towards what agrees with them, and away from what does not.",
    "persuasion": "People move towards whatever they meet, whether they agree with it or not.",
    "bounded_confidence": "People move only towards what is already close to them, and ignore the rest.",
    "rejection": "Users move towards what is close, away from what is far, and ignore what lies between.",
    "reinforcement": "Users move towards what they liked, and creators towards the users who liked them.",
    "anchored": "Users assimilate, but are always pulled back towards where they started.",
    "strategic": "Users assimilate, and creators move to wherever the feed would show them most.",
}
"""Each theory in one plain sentence."""
