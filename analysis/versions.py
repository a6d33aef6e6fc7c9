"""What a study simulated, for a reader who has not seen its file. The report calls a cell a version."""

from collections.abc import Iterator

from abm.analysis.folder import ResultFolder
from abm.analysis.setting_words import (
    SYMBOLS,
    explained_once,
    has_words,
    intervention_words,
    opening_statement,
    scale_note,
    setting_name,
    time_units,
    value_words,
)
from abm.analysis.settings_in_force import stock_defaults
from abm.analysis.wording import capitalized, counted, join_words, quoted
from abm.arrays import State

_MOST_ARMS = 8
_ALWAYS_TOLD = (
    "users.rate",
    "creators.rate",
    "users.dislike_weight",
    "creators.dislike_weight",
    "users.impact",
    "creators.impact",
    "users.stubbornness",
    "creators.strategy",
    "recommender.kind",
    "policy.top_k",
    "attack.kind",
)
"""The opening names these where they are not at their defaults. The method has the others."""


def key_name(data: ResultFolder, key: str) -> str:
    """A swept key in words."""
    return setting_name(data.cells.short_key(key))


def averaged_over_others(data: ResultFolder, key: str) -> str:
    others = [data.cells.symbol(other) for other in data.cells.keys if other != key]
    return f", averaged over {join_words(others)}" * bool(others)


def version_name(data: ResultFolder, cell: int) -> str:
    """A cell's name inside a sentence, such as “early” at β = 3."""
    cells = data.cells
    arm, point = cells.entries[cell]["arm"], cells.point_label(cell)
    if cells.label(cell) == arm:
        return quoted(arm) + cells.theory_note(cell)
    point = f"({point})" if len(cells.keys) > 1 else point
    return (point if len(cells.arms) == 1 else f"{quoted(arm)} at {point}") + cells.theory_note(cell)


def under(data: ResultFolder, cell: int, beside: int | None = None) -> str:
    """Such as "under “early”" or "at β = 3". It leaves out a point just named for the cell
    `beside`."""
    name, entries = version_name(data, cell), data.cells.entries
    if (
        beside is not None
        and " at " in version_name(data, beside)
        and entries[cell]["point"] == entries[beside]["point"]
    ):
        name = quoted(entries[cell]["arm"])
    return f"{'under' if name.startswith('“') else 'at'} {name}"


def what_was_simulated(data: ResultFolder) -> str:
    parts, count = list(data.parts.values()), len(data.cells.theories)
    starts = [each.settings.of(cell).start for each in parts for cell in (0, *_last_of_each_arm(each))]
    repeated = f" It is all repeated under {count} theories of behaviour: rival rules for how people change."
    if count == 1:
        repeated = f" People change as the theory of behaviour {quoted(data.cells.theories[0])} says."
    return _platform(parts[0], starts) + repeated * bool(count)


def _platform(data: ResultFolder, starts: list[State]) -> str:
    cells = data.cells
    same = {key: value for key, value in starts[0].items() if all(each.get(key) == value for each in starts)}
    length = f" for {same['duration']:,g}" if "duration" in same else ""
    unit = f" {time_units(same)}"
    text = (
        f"A simulated platform recommends {_population(same, 'creators')} to {_population(same, 'users')}"
        f"{length and length + unit}. "
    )
    moves = {
        "users": "users' tastes shift with what they are shown",
        "creators": "creators adapt to their audience",
    }
    facts = [
        words
        for side, words in moves.items()
        if same.get(f"{side}.rate") != 0 or f"{side}.rate" in same.get("data.drawn", ())
    ]
    facts += [
        opening_statement(key, same)
        for key in _ALWAYS_TOLD
        if key in same and same[key] != stock_defaults()[key]
    ]
    facts += [intervention_words(each, starts[0]) for each in data.settings.shared_interventions[:3]]
    text += capitalized("; ".join(explained_once(facts))) + "."
    if axes := data.manifest.get("axes"):
        text += f" Everybody has a position on {join_words(map(quoted, axes))}."
    if data.manifest["sensitivity"]:
        points = len(cells) // len(cells.arms)
        return f"{text} The study varies {len(cells.keys)} settings together, in {points:,} combinations."
    for key in cells.keys:
        values = [value_words(each) for each in cells.table[key].unique().tolist()]
        tried = f"{len(values)} values from {values[0]} to {values[-1]}" if values[8:] else join_words(values)
        name, short = key_name(data, key), cells.short_key(key)
        name += f", {short}," * (name != short and short not in SYMBOLS)
        text += f" The study sets {name} to {tried}{scale_note(short)}."
    if cells.keys and len(cells.arms) == 1:
        text += f" That makes {counted(len(cells), 'version')} of the platform."
    return text


def arm_descriptions(data: ResultFolder) -> list[tuple[str, str]]:
    """Each arm's name, and how it differs from the others."""
    data = next(iter(data.parts.values()))
    cells, points = data.cells, len(data.cells) // len(data.cells.arms)
    firsts = [number * points for number in range(min(_MOST_ARMS, len(cells.arms)))]
    if len(cells.arms) == 1:
        return []
    settings, found = [data.settings.of(cell) for cell in firsts], []
    first, shared = settings[0].start, data.settings.shared_interventions
    varied = [key for key in first if any(each.start.get(key) != first[key] for each in settings)]
    varied += [
        key for own in settings for each in own.interventions if each not in shared for key in each["set"]
    ]
    for cell, (start, interventions) in zip(firsts, settings, strict=True):
        arm, control = cells.entries[cell]["arm"], cells.controls.get(cell)
        if control is None:
            changes = {
                key: start[key] for key in varied if key not in cells.keys and has_words(key, start.get(key))
            }
            planned = [each for each in interventions if each not in shared]
        else:
            changes, planned = data.settings.difference(cell, control)
        parts = [opening_statement(key, start) for key in changes]
        text = "; ".join([*parts[:4], *(intervention_words(each, start) for each in planned[:3])])
        text += "; and more" * bool(parts[4:] or planned[3:])
        if control is None:
            text = text or "the platform left as it is"
        else:
            other = quoted(cells.entries[control]["arm"])
            text = f"as {other}, but {text}" if text else f"has the settings of {other}"
        if swept := [key_name(data, key) for key in cells.keys if cells.arm_of_key(key) == arm]:
            text += f" (one case: the study varies {join_words(swept)})"
        found.append((arm, text))
    if rest := len(cells.arms[_MOST_ARMS:]):
        found.append((counted(rest, "more version"), "see the settings"))
    names, texts = zip(*found, strict=True)
    return list(zip(names, explained_once(list(texts)), strict=True))


def _last_of_each_arm(data: ResultFolder) -> Iterator[int]:
    points = len(data.cells) // len(data.cells.arms)
    for last in range(points - 1, len(data.cells), points):
        yield from (last, last - points // 2)


def _population(settings: State, side: str) -> str:
    if settings.get(f"{side}.positions"):
        text = f"{side} from a table of positions"
    elif settings.get("data.fit"):
        text = "the creators of a fitted log" if side == "creators" else "its users"
    elif f"{side}.count" not in settings or "data.interactions" not in settings:
        text = side
    elif settings["data.interactions"]:
        text = f"up to {settings[f'{side}.count']:,.0f} {side} from a data file"
    else:
        text = counted(int(settings[f"{side}.count"]), side[:-1])
    groups = dict.fromkeys(key.split(".")[2] for key in settings if key.startswith(f"{side}.groups."))
    shares = {name: settings.get(f"{side}.groups.{name}.share") for name in groups}
    names = [quoted(name) + (f" ({100 * share:g}%)" if share else "") for name, share in shares.items()]
    return text + f" in the group{'s' * (len(names) > 1)} {join_words(names, most=4)}" * bool(names)
