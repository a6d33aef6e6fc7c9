"""The page's colours. Each has one meaning in every view: a hue is a kind of agent, and a line is a run."""

from itertools import count

from abm.settings.scope import SIDES, Side
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.figures.style import COLOURS

USERS, CREATORS = COLOURS[:2]
INK = "#1f2937"
"""Your platform."""
GREY = "#7b8494"
"""Its twin."""
TIE_WITHIN = "#b4bcc8"
TIE_ACROSS = "#8a1c7c"
_OF_GROUPS = COLOURS[2:6]
_GOLDEN_ANGLE = 137.5


def palette(tracked: TrackedModel) -> dict[tuple[Side, str | None], str]:
    """A colour for each side or, if it has groups, for each of them. Who is present makes no difference."""
    numbers = count()
    found = dict[tuple[Side, str | None], str]()
    for side, usual in zip(SIDES, (USERS, CREATORS), strict=True):
        groups: list[str | None] = [*tracked.population(side).group_names]
        first, *others = groups or [None]
        found[side, first] = usual
        found |= {(side, group): _group_colour(next(numbers)) for group in others}
    return found


def _group_colour(number: int) -> str:
    if number < len(_OF_GROUPS):
        return _OF_GROUPS[number]
    return f"hsl({number * _GOLDEN_ANGLE % 360:.0f} 55% {30 + 12 * (number % 3)}%)"
