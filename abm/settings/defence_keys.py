"""The `defence` keys of a scenario."""

from typing import Any, ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator

from abm.settings.plugin_keys import PluginSettings, stock_or_registered


class DefenceSettings(PluginSettings):
    """What the platform does to its log before a recommender trains on it."""

    role: ClassVar[str] = "defence"

    kind: Literal["detector"] | type[Any] | None = None
    """`detector` leaves out the accounts that least resemble the main patterns of taste. It can also be a
    plug-in's name or, from Python, a subclass of `abm.Defence`. Unset, the log is used as it is."""
    share: float = Field(0.05, gt=0, lt=1)
    """The share of the accounts that `detector` leaves out."""

    @field_validator("kind", mode="wrap")
    @classmethod
    def _is_a_defence(cls, value: Any, handler: Any, info: ValidationInfo) -> Any:
        if isinstance(value, type) and getattr(value, "_role", None) != cls.role:
            raise ValueError("must be a defence's name, or a subclass of abm.Defence")
        return stock_or_registered(value, handler, info, cls)
