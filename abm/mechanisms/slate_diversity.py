"""Slate diversity: maximal marginal relevance, after Carbonell and Goldstein (1998)."""

from collections.abc import Mapping
from typing import ClassVar

from pydantic import Field

from abm.components.contract import Component
from abm.settings.base import Settings


class SlateDiversityKeys(Settings):
    slate_diversity: float = Field(0, ge=0, le=1000)
    """A candidate's utility loses this weight times its largest similarity to the slots above."""


class SlateDiversity(Component):
    name = "slate_diversity"
    extends: ClassVar[Mapping[str, type[Settings]]] = {"policy": SlateDiversityKeys}

    def refresh(self) -> None:
        if self.users.anybody_has("policy.slate_diversity"):
            self.diversify(weight="policy.slate_diversity")
