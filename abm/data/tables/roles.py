"""Deciding which columns hold the user, the item, the rating and the time. These are called roles."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set

from abm.data.tables.first_lines import JSON_LINES, Layout, cells_of, column_key, could_number_rows
from abm.data.tables.numbers import is_number, read_number
from abm.errors import InputError, suggestion
from abm.settings.data_keys import NO_COLUMN

Roles = Mapping[str, Sequence[Set[str]]]
"""The usual column names for each role, such as "user". An earlier group of names wins over a later one."""


def keys(words: str) -> frozenset[str]:
    return frozenset(map(column_key, words.split()))


USERS = keys("user uid customer member listener viewer reader visitor account reviewer person profile")
ITEMS = keys("item iid movie film product track song video book isbn asin post article game anime content")
PLACES = keys("business venue location poi")
CREATORS = keys("creator artist author channel director publisher seller uploader owner")
RATINGS = keys("rating ratings stars score overall bookrating label like liked click clicked feedback")
COUNTS = keys("weight plays playcount count listens listencount views clicks visits frequency")
CLICKS = keys("click clicks clicked")
TIMES = [
    keys("timestamp ts unixtime"),
    keys("datetime createdat ratedat"),
    *map(keys, ["date", "time", "unixreviewtime", "reviewdate"]),
]

ROLES: Roles = {
    "user": [USERS, keys("username"), keys("userhandle"), keys("voter")],
    "item": [ITEMS | PLACES | CREATORS, keys("title itemname artistname"), keys("parentasin songtitle")],
    "rating": [RATINGS, keys("vote"), keys("starrating userrating myrating reviewscore"), COUNTS],
    "time": TIMES,
}
NOT_RATINGS = keys("id index session device platform category genre gender age position rank page")
NOT_RATINGS |= keys("hour day weekday dayofweek week month year season episode fold split")
NOT_RATINGS = NOT_RATINGS.union(*ROLES["user"], *ROLES["item"], *TIMES)
"""Names that say what a column holds, and that it is no feedback."""
_OF_AN_IMPRESSION_LOG = keys("user creator position consumed liked propensity")
_is_moment = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([T ].*)?|1\d{9}(\d{3})?").fullmatch
_NAMELESS = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
ADVICE = "Set data.columns to the user, item, rating and time columns, by name or by number."


def known_names(chosen: Iterable[str] | None, roles: Roles) -> frozenset[str]:
    """The names that mark a row as a header: those `chosen` by a setting, and the `roles`' usual ones."""
    names = [name for name in chosen or () if name != NO_COLUMN and not name.isdecimal()]
    return frozenset(map(column_key, names)).union(*(group for groups in roles.values() for group in groups))


def other_columns(layout: Layout, *taken: int | None) -> list[int]:
    """The columns not `taken`. Nameless ones are skipped: they hold row numbers, or nothing."""
    nameless = [at for at, name in enumerate(layout.names) if _NAMELESS.fullmatch(name)]
    return [at for at in range(layout.width) if at not in taken and at not in nameless]


def named_columns(layout: Layout, *groups: Collection[str], taken: int | None = None) -> list[int]:
    """The columns, other than `taken`, whose names are in the first of the `groups` that matches any."""
    names = {at: column_key(name) for at, name in enumerate(layout.names) if at != taken}
    return next(filter(None, ([at for at in names if names[at] in group] for group in groups)), [])


def position(layout: Layout, wanted: str, key: str) -> int:
    """The position, from 0, of a column that the setting `key` gives by name or by number from 1."""
    exact = [at for at, name in enumerate(layout.names) if name == wanted]
    found = exact or named_columns(layout, {column_key(wanted)})
    if len(found) == 1:
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= layout.width:
        return int(wanted) - 1
    by_number = f"Give a number from 1 to {layout.width}."
    if found:
        raise InputError(f"{key}: {layout.path} has {len(found)} columns named {wanted!r}. {by_number}")
    advice = suggestion(wanted, layout.names) if layout.names else f"It has no header. {by_number}"
    raise InputError(f"{key}: {layout.path} has no column {wanted!r}. {advice}")


def chosen_columns(layout: Layout, roles: Iterable[str], names: Iterable[str], key: str) -> dict[str, int]:
    """The position of each role, from the setting `key` that lists their columns."""
    pairs = zip(roles, names, strict=False)
    chosen = {role: position(layout, name, key) for role, name in pairs if name != NO_COLUMN}
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"{key} gives one column of {layout.path} twice. Give different columns.")
    return chosen


def interaction_columns(layout: Layout) -> dict[str, int]:
    """The positions of `user` and `item`, and of `rating` and `time` where the file has them."""
    if layout.settings.columns:
        return chosen_columns(layout, ROLES, layout.settings.columns, "data.columns")
    return _by_name(layout) if layout.is_named else _by_order(layout)


def is_impression_log(layout: Layout) -> bool:
    """Whether it is one that DualDrift wrote."""
    return _OF_AN_IMPRESSION_LOG.issubset(map(column_key, layout.names))


def _by_name(layout: Layout) -> dict[str, int]:
    chosen = {}
    for role, groups in ROLES.items():
        # In Amazon's reviews of 2023, parent_asin is the product, and asin one of its colours or sizes.
        first = [keys("parentasin")] if role == "item" and layout.format == JSON_LINES else []
        if role == "item" and is_impression_log(layout):  # which may also name each post
            first = [keys("creator")]
        # In Polis, voters vote on comments. Elsewhere a comment is what a user wrote.
        last = [keys("comment")] if role == "item" and named_columns(layout, keys("voter")) else []
        found = named_columns(layout, *first, *groups, *last)
        if len(found) == 1:
            chosen[role] = found[0]
        elif found or role in ("user", "item"):
            listed = ", ".join(map(layout.label, found or other_columns(layout)[:20]))
            raise layout.error(f"cannot tell which column is the {role} among {listed}. {ADVICE}")
    return chosen


def _by_order(layout: Layout) -> dict[str, int]:
    free = other_columns(layout)
    cells = [cells_of(layout.sample, at) for at in free]
    width = max((at + 1 for at, column in enumerate(cells) if column), default=2)
    if width == 1:
        raise layout.error("found one column, and no item column. If there are more, set data.separator.")
    if width > len(ROLES):
        raise layout.error(f"there are {width} columns and no names for them. {ADVICE}")
    if width > 2 and cells[1] and all(map(_is_moment, cells[1])):
        raise layout.error(f"the second column could hold times, and not items. {ADVICE}")
    if width > 2 and all(map(_is_time, cells[2])):
        return dict(zip(["user", "item", "time", "rating"], free[:width], strict=False))
    shifted = width > 2 and (_could_be_ratings(cells[3]) if width == 4 else not _could_be_ratings(cells[2]))
    if shifted and could_number_rows(cells[0]) and len(set(cells[1])) < len(cells[1]):
        raise layout.error(f"the first column could hold users or row numbers. {ADVICE}")
    return dict(zip(ROLES, free[:width], strict=False))


def _could_be_ratings(cells: list[str]) -> bool:
    """Whether the cells hold several numbers from −10 to 10, and at most two other values."""
    small = [abs(read_number(cell)) <= 10 for cell in set(cells)]
    return small.count(True) > max(1, small.count(False)) and small.count(False) <= 2


def _is_time(cell: str) -> bool:
    """Whether a cell is a date, with at least four digits, or a timestamp, with at least eight."""
    digits = sum(map(str.isdigit, cell))
    return len(cell.split(".")[0]) >= 8 if is_number(cell) and cell.count(".") < 2 else digits >= 4


def is_adjacency(layout: Layout) -> bool:
    """Whether the file has one line of any length for each user. A table repeats users, at one width."""
    settings = layout.settings
    if settings.format == "adjacency" and not layout.separator:
        raise InputError(f"{layout.path} is {layout.format}, so data.format cannot be adjacency.")
    if not layout.names and layout.width == 3 and re.fullmatch(r"\d+:", "".join(layout.sample[0])):
        raise layout.error(
            "the ratings are in blocks under each film's id, as in the Netflix Prize's files. Rewrite them "
            "with a user, a film, a rating and a date on each row."
        )
    if settings.format or settings.columns or layout.names or not layout.separator:
        return settings.format == "adjacency"
    rows = [[cell for cell in row if cell] for row in layout.sample]
    users_repeat = len({row[0] for row in rows}) <= 0.9 * len(rows)
    ragged = sum(len(row) == layout.width for row in layout.sample) < 0.9 * len(rows)
    widest = max(map(len, rows))
    if widest <= 2 or (users_repeat and widest <= len(ROLES)):
        return False
    if layout.separator not in (" ", "\t") or (users_repeat and not ragged):
        return False
    if not users_repeat and ragged:
        return True
    third = [row[2] for row in rows if len(row) > 2]
    rated = 2 * len(set(third)) <= len(third) or any("." in cell or _is_time(cell) for cell in third)
    if not ragged and (layout.separator == "\t" or rated):
        return False
    raise layout.error(
        "its lines could be `user item rating` or `user item item …`. Set data.format to table or adjacency."
    )
