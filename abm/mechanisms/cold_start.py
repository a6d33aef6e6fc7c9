"""Cold start: impressions that the platform owes to each creator who arrives during the run."""

from collections.abc import Mapping
from typing import ClassVar

from abm.components.contract import Component
from abm.components.declarations import event
from abm.settings.base import Settings
from abm.settings.key_declaration import PLATFORM, Idle, Key, Sentence
from abm.state.clock import Order


class ColdStartKeys(Settings):
    cold_start: int = Key(
        0,
        ge=0,
        le=1_000_000_000,
        words="a newcomer's guaranteed impressions",
        method=Sentence(
            "A new creator is guaranteed {} impressions, from a share of at most {policy.cold_start_share} "
            "of the visits",
            paragraph=PLATFORM,
        ),
        idle=Idle({".arrival_rate": 0}, "only newcomers get it"),
    )
    """The impressions guaranteed to each creator who arrives during the run."""


class ColdStart(Component):
    name = "cold_start"
    extends: ClassVar[Mapping[str, type[Settings]]] = {"creators": ColdStartKeys}

    @event("recount", order=Order.COLD_START)
    def refresh(self) -> None:
        """A newcomer is owed max(0, cold_start − its exposure). That is counted again at every whole time."""
        creators = self.creators
        newcomers = creators.present[creators.present >= creators.founders]
        owed = creators.setting("creators.cold_start", newcomers) - creators.exposure[newcomers]
        self.promote(newcomers[owed > 0], owed[owed > 0])
        if (owed > 0).any() and not self.scheduled("recount"):
            self.schedule("recount")
