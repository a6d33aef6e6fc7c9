"""Tags: labels such as genres, of which a creator can carry several."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from abm.arrays import Ints, State
from abm.components.contract import Component
from abm.data.tag_files import read_tags
from abm.errors import InputError
from abm.measures.descriptions import TAG_EXPOSURE
from abm.measures.window import Window, ratio
from abm.settings.base import Settings
from abm.settings.key_declaration import Key
from abm.state.population import Population

MOST_TAGS = 500


class TagKeys(Settings):
    tags: Path | None = Field(None, frozen=True)
    """A file that gives each id its tags, such as MovieLens's movies.csv. Exposure is measured by tag."""
    tag_column: str | None = Key(None, frozen=True, idle={".tags": None})
    """The column of `tags` that holds them, by name or by number from 1. By default, the header decides."""
    tag_separator: str = Key("|", min_length=1, frozen=True, idle={".tags": None})
    """What stands between the tags in one field."""


class Tags(Component):
    name = "tags"
    extends: ClassVar[Mapping[str, type[Settings]]] = {"creators": TagKeys}

    @classmethod
    def read_files(cls, scenario: Any) -> State:
        keys, text = scenario.creators, scenario.data.model_dump(include={"encoding", "multiline_fields"})
        tagged, notes = read_tags(keys.tags, column=keys.tag_column, separator=keys.tag_separator, **text)
        return {"tagged": tagged, "notes": notes}

    def arrive(self, population: Population, rows: Ints) -> None:
        """Tag the founders. A newcomer has the tags of the founder whom it takes after."""
        if population is not self.creators or len(population) > population.founders or not self.files:
            return
        known = population.rows_by_id
        found = {tag: [known[id] for id in ids if id in known] for tag, ids in self.files["tagged"].items()}
        tags = {tag: np.array(members) for tag, members in found.items() if members}
        if not tags:
            raise InputError(
                f"creators.tags lists none of the creators, whose ids are such as {next(iter(known))!r}."
            )
        if len(tags) > MOST_TAGS:
            raise InputError(
                f"The creators have {len(tags):,} tags, and the limit is {MOST_TAGS}. Check "
                "creators.tag_column and creators.tag_separator, or keep only the common tags."
            )
        strangers = len(set().union(*self.files["tagged"].values()) - known.keys())
        if strangers:
            self.warn(f"creators.tags: {strangers:,} ids not on this platform are left out.")
        untagged = len(known) - len(np.unique(np.concatenate(list(tags.values()))))
        if untagged:
            self.warn(f"creators.tags: {untagged:,} creators have no tag.")
        population.assign_tags(tags)

    def measure(self, window: Window) -> dict[str, float]:
        tags = self.creators.tags
        if not tags:
            return {}
        founders = self.creators.founder_of(window.creators)
        shown = np.bincount(founders, window.exposure, self.creators.founders)
        return {f"{TAG_EXPOSURE}[{tag}]": ratio(shown[rows].sum(), shown.sum()) for tag, rows in tags.items()}
