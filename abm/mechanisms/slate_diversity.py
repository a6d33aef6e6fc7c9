"""Slate diversity: maximal marginal relevance, after Carbonell and Goldstein (1998)."""

from collections.abc import Mapping
from typing import ClassVar

from abm.components.contract import Component
from abm.settings.base import Settings
from abm.settings.key_declaration import Idle, Key, Sentence
from abm.settings.shared_conditions import UNUSED_UTILITY


class SlateDiversityKeys(Settings):
    slate_diversity: float = Key(
        0,
        ge=0,
        le=1000,
        words="the penalty on similar {items} in a slate",
        method=Sentence(
            "A slot's utility loses {} times its largest similarity to the slots above",
            source="Carbonell and Goldstein (1998)",
        ),
        idle=[*UNUSED_UTILITY, Idle({".slate": 1})],
    )
    """A candidate's utility loses this weight times its largest similarity to the slots above."""


class SlateDiversity(Component):
    name = "slate_diversity"
    extends: ClassVar[Mapping[str, type[Settings]]] = {"policy": SlateDiversityKeys}

    def refresh(self) -> None:
        if self.users.anybody_has("policy.slate_diversity"):
            self.diversify(weight="policy.slate_diversity")
