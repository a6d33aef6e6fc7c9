"""Where a fitted log ends: what `abm fit` stores, and `data.fit` reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abm.arrays import Bools, Floats, Ints, State
from abm.errors import Damaged
from abm.storage.archive import read_archive, write_archive

_FORMAT: dict[str, Any] = {"kind": "fitted state", "version": 2}
_STORED = (
    "user_ids", "creator_ids", "creator_names", "tastes", "styles", "users", "creators", "liked",
    "activity", "quality", "anchors", "errors", "notes", "caveats", "rows_are_impressions",
)  # fmt: skip


@dataclass(frozen=True)
class EndState:
    user_ids: Sequence[str]
    creator_ids: Sequence[str]
    creator_names: Sequence[str]
    tastes: Floats
    styles: Floats
    """Unit vectors after the log's last round."""
    users: Ints
    creators: Ints
    liked: Bools
    """The log's rows, from which a platform that learns starts."""
    activity: Floats
    """Each user's rows, as a multiple of the mean."""
    quality: Floats
    """What each creator's popularity at the end adds to the log-odds of a like."""
    anchors: dict[str, Floats]
    """For a side that was fitted as stubborn, its unit vectors at the log's start."""
    errors: dict[str, Floats]
    """For each estimated key, draws of how far the truth lies from the estimate. Equal places go together."""
    notes: list[str]
    caveats: list[str]
    rows_are_impressions: bool
    """Whether a row that is no like may have been passed over, as in a log of clicks."""

    def rest(self) -> State:
        """What a run needs beside the ids, the vectors and the rows."""
        traits = {"activity": self.activity, "quality": self.quality}
        return traits | {"anchors": self.anchors, "errors": self.errors, "caveats": self.caveats}


def write_end_state(path: Path, end: EndState) -> None:
    write_archive(path, dict(zip(_STORED, vars(end).values(), strict=True)), **_FORMAT)


def read_end_state(path: Path) -> EndState:
    state = read_archive(path, **_FORMAT)
    state.setdefault("rows_are_impressions", False)  # version 1 knew no logs of clicks
    try:
        end = EndState(*(state[key] for key in _STORED))
        vectors = {"users": end.tastes, "creators": end.styles}
        # The kernels do not check bounds.
        whole = (
            len(end.user_ids) == len(end.tastes) == len(end.activity) > end.users.max()
            and len(end.creator_ids) == len(end.styles) == len(end.quality) > end.creators.max()
            and end.tastes.shape[1] == end.styles.shape[1]
            and len(end.users) == len(end.creators) == len(end.liked)
            and min(end.users.min(), end.creators.min()) >= 0
            and all(each.shape == vectors[side].shape for side, each in end.anchors.items())
            and all(map(len, end.errors.values()))
        )
    except (KeyError, AttributeError, IndexError, TypeError, ValueError):
        whole = False
    if not whole:
        raise Damaged(f"{path} is damaged: its parts do not fit together. Fit the log again.")
    return end
