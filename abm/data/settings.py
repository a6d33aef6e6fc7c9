"""The `data` keys of a scenario."""

from pathlib import Path

from abm.settings.base import Settings


class DataSettings(Settings):
    """Starting from an interaction file."""

    interactions: Path | None = None
    """The file of who rated, played or visited what. Without it, agents start at random."""
    item_creators: Path | None = None
    """A file that maps items to creators. Without it, each item is a creator."""
    names: Path | None = None
    """A file of the creators' display names."""
