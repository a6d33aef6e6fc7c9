"""Which column holds what."""

from collections.abc import Collection

from abm.data.layout import Layout, column_key, is_number
from abm.data.settings import NO_COLUMN, DataSettings
from abm.errors import InputError, suggestion


def keys(words: str) -> frozenset[str]:
    return frozenset(map(column_key, words.split()))


USERS = keys("user uid customer member listener viewer reader visitor account reviewer person profile")
WORKS = keys("item iid movie film product track song video book isbn asin post article game anime content")
PLACES = keys("business venue location poi")
CREATORS = keys("creator artist author channel director publisher seller uploader owner")
RATINGS = keys("rating ratings stars score overall bookrating label like liked click clicked feedback vote")
COUNTS = keys("weight plays playcount count listens listencount views clicks visits frequency")

# Within a role, an earlier group of names wins over a later one.
_ROLES = {
    "user": [USERS, keys("username")],
    "item": [WORKS | PLACES | CREATORS, keys("title itemname artistname")],
    "rating": [RATINGS, COUNTS],
    "time": [keys("timestamp ts unixtime"), keys("datetime createdat ratedat"), keys("date"), keys("time")],
}
ADVICE = "Set data.columns to the user, item, rating and time columns, by name or by number."


def known_names(settings: DataSettings) -> frozenset[str]:
    """The column keys that mark a row of an interaction file as its header."""
    chosen = [name for name in settings.columns or () if name != NO_COLUMN and not name.isdecimal()]
    usual = [group for groups in _ROLES.values() for group in groups]
    return frozenset(map(column_key, chosen)).union(*usual)


def matching(layout: Layout, names: Collection[str]) -> list[int]:
    return [at for at, name in enumerate(layout.names or ()) if column_key(name) in names]


def position(layout: Layout, wanted: str, key: str) -> int:
    """Where the column is that the setting `key` gives by name or by number."""
    names = layout.names or ()
    found = [at for at, name in enumerate(names) if name == wanted] or matching(layout, {column_key(wanted)})
    if len(found) == 1:
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= layout.width:
        return int(wanted) - 1
    by_number = f"Give a number from 1 to {layout.width}."
    if found:
        raise InputError(f"{key}: {layout.path} has {len(found)} columns named {wanted!r}. {by_number}")
    advice = suggestion(wanted, names) if names else f"It has no header. {by_number}"
    raise InputError(f"{key}: {layout.path} has no column {wanted!r}. {advice}")


def interaction_columns(layout: Layout, settings: DataSettings) -> dict[str, int]:
    """The positions of `user` and `item`, and of `rating` and `time` where the file has them."""
    if settings.columns:
        chosen = {
            role: position(layout, name, "data.columns")
            for role, name in zip(_ROLES, settings.columns, strict=False)
            if name != NO_COLUMN
        }
        if len(set(chosen.values())) < len(chosen):
            raise InputError(f"data.columns gives one column of {layout.path} twice. {ADVICE}")
        return chosen
    return _by_name(layout) if layout.names else _by_order(layout)


def _by_name(layout: Layout) -> dict[str, int]:
    chosen = {}
    for role, groups in _ROLES.items():
        found = next(filter(None, (matching(layout, group) for group in groups)), [])
        if len(found) > 1:
            rivals = " or ".join(repr(layout.label(at)) for at in found)
            raise InputError(f"{layout.path}: the {role} column could be {rivals}. {ADVICE}")
        if found:
            chosen[role] = found[0]
        elif role in ("user", "item"):
            listed = ", ".join((layout.names or ())[:20])
            raise InputError(
                f"{layout.path}: cannot tell which column is the {role} among {listed}. {ADVICE}"
            )
    return chosen


def _by_order(layout: Layout) -> dict[str, int]:
    width = max(at + 1 for row in layout.sample for at, cell in enumerate(row[: layout.width]) if cell)
    if width == 1:
        raise InputError(
            f"{layout.path} has one column, and needs a user and an item. If it has more, set data.separator."
        )
    if width > len(_ROLES):
        raise InputError(f"{layout.path} has {width} columns and no header. {ADVICE}")
    third = [row[2] for row in layout.sample if len(row) > 2 and row[2]]
    if width > 2 and all(map(_is_time, third)):
        return {"user": 0, "item": 1, "time": 2} | ({"rating": 3} if width == 4 else {})
    return dict(zip(_ROLES, range(width), strict=False))


def _is_time(cell: str) -> bool:
    """A date has at least four digits. As a number it has eight, which no rating or play count has."""
    digits = sum(map(str.isdigit, cell))
    return len(cell.split(".")[0]) >= 8 if is_number(cell) and cell.count(".") < 2 else digits >= 4


def is_adjacency(layout: Layout, settings: DataSettings) -> bool:
    """Adjacency lists give each user one line, of any length. A table repeats users, at one width."""
    if settings.format == "adjacency" and layout.separator is None:
        raise InputError(f"{layout.path} is a Parquet table, so data.format cannot be adjacency.")
    if settings.format or settings.columns or layout.names:
        return settings.format == "adjacency"
    rows = [[cell for cell in row if cell] for row in layout.sample]
    users_repeat = len({row[0] for row in rows}) <= 0.9 * len(rows)
    ragged = sum(len(row) == layout.width for row in layout.sample) < 0.9 * len(rows)
    widest = max(map(len, rows))
    if widest <= 2 or (users_repeat and widest <= len(_ROLES)):
        return False
    if layout.separator not in (" ", "\t") or (users_repeat and not ragged):
        return False
    if not users_repeat and ragged:
        return True
    third = [row[2] for row in rows if len(row) > 2]
    rated = 2 * len(set(third)) <= len(third) or any("." in cell or _is_time(cell) for cell in third)
    if not ragged and (layout.separator == "\t" or rated):
        return False
    raise InputError(
        f"{layout.path}: its lines could be `user item rating` or `user item item …`. "
        "Set data.format to table or adjacency."
    )
