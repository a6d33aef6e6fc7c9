"""The `defence` keys of a scenario."""

from typing import Any, ClassVar, Literal

from pydantic import ValidationInfo, field_validator

from abm.settings.key_declaration import Key, Not, Sentence
from abm.settings.plugin_keys import PluginSettings, stock_or_registered
from abm.settings.shared_conditions import LEARNS, UNLEARNED


class DefenceSettings(PluginSettings):
    """What the platform does to its log before a recommender trains on it."""

    role: ClassVar[str] = "defence"

    kind: Literal["detector"] | type[Any] | None = Key(
        None,
        words="the defence",
        says={
            "detector": "a detector leaves suspicious accounts out of the recommender's training",
            None: "the platform has no defence",
        },
        method=Sentence(
            "Before each fit, the share {.share} of the accounts with the smallest loadings on three "
            "principal components is left out of the log",
            "detector",
            LEARNS,
            "Mehta and Nejdl (2009)",
        ),
        idle=UNLEARNED,
    )
    """`detector` leaves out the accounts that least resemble the main patterns of taste. It can also be a
    plug-in's name or, from Python, a subclass of `abm.Defence`. Unset, the log is used as it is."""
    share: float = Key(
        0.05,
        gt=0,
        lt=1,
        words="the share of accounts that the detector suspects",
        idle={".kind": Not("detector")},
    )
    """The share of the accounts that `detector` leaves out."""

    @field_validator("kind", mode="wrap")
    @classmethod
    def _is_a_defence(cls, value: Any, handler: Any, info: ValidationInfo) -> Any:
        if isinstance(value, type) and getattr(value, "plugin_role", None) != cls.role:
            raise ValueError("must be a defence's name, or a subclass of abm.Defence")
        return stock_or_registered(value, handler, info, cls)
