"""What a study simulated, for a reader who has not seen its file. The report calls a cell a version."""

from collections.abc import Iterator

from abm.analysis.folder import ResultFolder
from abm.analysis.settings_in_force import stock_defaults
from abm.arrays import State
from abm.measures.descriptions import column_parts
from abm.settings.scope import Side
from abm.settings.theories import DESCRIPTIONS
from abm.settings.wording import describe_changes
from abm.visualizations.report.document import Text
from abm.visualizations.words.key_phrases import needs_a_feed, time_units, value_words
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import counted, format_range, join_words, quoted, sentence

UNTOUCHED = "the platform left as it is"
_MOST_ARMS = 8
_MOVES = {
    "users": "users' tastes shift with what they are shown",
    "creators": "creators adapt to their audience",
}
_MOVES_WHEN_FLAT = _MOVES | {"users": "users' positions shift with what they are shown"}
_SOURCES = {
    "{}.positions": "a table of positions",
    "data.fit": "a fitted log",
    "data.interactions": "a data file",
}


def what_was_simulated(data: ResultFolder) -> list[Text]:
    return [
        Text(platform(data)),
        *(Text(f"{text}.", "item", f"{name}:") for name, text in arm_descriptions(data)),
    ]


def what_was_tried(data: ResultFolder) -> list[Text]:
    """For a trial, whose arms differ only in who gets the launch's change."""
    start, planned = data.settings.of(data.cells.per_arm)
    change = Names(data).keys.intervention(planned[-1] | {"who": None}, start)
    return [Text(platform(data)), Text(f"{change}.", "item", "the treatment:")]


def platform(data: ResultFolder) -> str:
    parts, theories = list(data.parts.values()), data.cells.theories
    starts = [each.settings.of(cell).start for each in parts for cell in (0, *_last_of_each_arm(each))]
    same = {key: value for key, value in starts[0].items() if all(each.get(key) == value for each in starts)}
    users, creators = _population(data, same, "users"), _population(data, same, "creators")
    has_feed = len(data.cells_without_a_feed) < len(data.cells)
    if data.has_posts:
        creators = f"the posts of {creators}" if all(data.with_posts) else f"{creators}, or their posts,"
    text = f"A simulated platform recommends {creators} to {users}"
    if not has_feed:
        text = f"A simulated platform with no feed has {users}"
    if "duration" in same:
        text += f" for {same['duration']:,g} {time_units(same)}"
    sentences = [f"{text}."]
    if data.draws_from_a_survey:
        sentences.append("Each run draws its users anew from the survey's respondents.")
    if drawn := same.get("data.calibrated"):
        listed = join_words(map(Names(data).key, drawn))
        sentences.append(f"Each run draws {listed} from a calibration.")
        same = {key: value for key, value in same.items() if key not in drawn}
    sentences += [_behaviour(data, same, starts[0], has_feed=has_feed), *_design(parts[0])]
    if len(theories) == 1:
        sentences.append(f"People change as the theory of behaviour {quoted(theories[0])} says.")
    elif theories:
        sentences.append(
            f"It is all repeated under {len(theories)} theories: rival rules for how people change."
        )
    return " ".join(filter(None, sentences))


def theories(data: ResultFolder) -> list[Text]:
    texts = []
    for theory in data.cells.theories:
        keys = describe_changes(data.settings.theories.get(theory, {}))
        meaning = DESCRIPTIONS.get(theory) or (f"It sets {keys}." if keys else "The scenario as it is.")
        texts.append(Text(meaning, "item", f"{theory}:"))
    return texts


def arm_descriptions(data: ResultFolder) -> list[tuple[str, str]]:
    """Each arm's name, and how it differs from the others."""
    data = next(iter(data.parts.values()))
    cells = data.cells
    if len(cells.arms) == 1:
        return []
    firsts = list(range(0, len(cells), cells.per_arm))[:_MOST_ARMS]
    settings, shared = [data.settings.of(cell) for cell in firsts], data.settings.shared_interventions
    first = settings[0].start
    varied = [key for key in first if any(each.start.get(key) != first[key] for each in settings)]
    varied += [
        key for own in settings for each in own.interventions if each not in shared for key in each["set"]
    ]
    texts = Names(data).keys.explained_once([_arm(data, cell, varied) for cell in firsts])
    found = [(cells.arm(cell), text) for cell, text in zip(firsts, texts, strict=True)]
    if len(cells.arms) > _MOST_ARMS:
        found.append((counted(len(cells.arms) - _MOST_ARMS, "more version"), "see the settings"))
    return found


def _arm(data: ResultFolder, cell: int, varied: list[str]) -> str:
    """`varied` has the keys in which the arms differ."""
    cells, (start, interventions) = data.cells, data.settings.of(cell)
    control, keys = cells.controls.get(cell), Names(data).keys
    if control is None:
        if cell in data.cells_without_a_feed:
            varied = [key for key in varied if not needs_a_feed(key)]
        changes = {
            key: start[key] for key in varied if key not in cells.keys and keys.has_words(key, start.get(key))
        }
        planned = [each for each in interventions if each not in data.settings.shared_interventions]
    else:
        changes, planned = data.settings.difference(cell, control)
    parts = [keys.opening_statement(key, start) for key in list(changes)[:4]]
    parts += [keys.intervention(each, start) for each in planned[:3]]
    if len(changes) > 4 or len(planned) > 3:
        parts.append("and more")
    text = "; ".join(parts)
    if control is None:
        text = text or UNTOUCHED
    else:
        other = quoted(cells.arm(control))
        text = f"as {other}, but {text}" if text else f"has the settings of {other}"
    swept = [Names(data).key(key) for key in cells.keys if cells.arm_of_key(key) == cells.arm(cell)]
    return f"{text} (one case: the study varies {join_words(swept)})" if swept else text


def _behaviour(data: ResultFolder, same: State, first: State, *, has_feed: bool) -> str:
    """`same` has the settings that all versions share, and `first` those of the first."""
    keys, defaults = Names(data).keys, stock_defaults()
    facts = []
    if has_feed:
        facts += [
            words
            for side, words in (_MOVES_WHEN_FLAT if data.scale else _MOVES).items()
            if same.get(f"{side}.rate") != 0 or f"{side}.rate" in same.get("data.drawn", ())
        ]
    if same.get("friends.influence"):
        facts.append(keys.opening_statement("friends.influence", same))
    for key, declared in keys.declarations.items():
        if declared.in_opening and key in same and same[key] != defaults.get(key):
            facts.append(keys.opening_statement(key, same))
    facts += [keys.intervention(each, first) for each in data.settings.shared_interventions[:3]]
    return sentence("; ".join(keys.explained_once(facts))) if facts else ""


def _design(data: ResultFolder) -> Iterator[str]:
    cells, names = data.cells, Names(data)
    if data.manifest.get("axes"):
        text = f"Everybody has a position on {join_words(map(quoted, data.manifest['axes']))}"
        if data.scale:
            text += f", on a scale from {value_words(data.scale[0])} to {value_words(data.scale[1])}"
        yield f"{text}."
    if data.manifest["sensitivity"]:
        yield f"The study varies {len(cells.keys)} settings together, in {cells.per_arm:,} combinations."
        return
    for key in cells.keys:
        values = [names.value(each) for each in cells.table[key].unique().tolist()]
        tried = f"{len(values)} values from {values[0]} to {values[-1]}" if values[8:] else join_words(values)
        yield f"The study sets {names.key(key)} to {tried}{names.keys.scale_note(cells.short_key(key))}."


def _last_of_each_arm(data: ResultFolder) -> Iterator[int]:
    points = data.cells.per_arm
    for last in range(points - 1, len(data.cells), points):
        yield from (last, last - points // 2)


def _groups_measured(data: ResultFolder, side: Side) -> Iterator[str]:
    """A table's groups are in no setting, but each has its own columns."""
    for name in data.names:
        parts = column_parts(name)
        if parts.measure == f"{side[:-1]}_mean" and parts.group and not data.columns.gap(name):
            yield parts.group


def _population(data: ResultFolder, settings: State, side: Side) -> str:
    """The number is that which the runs had, since a file may have fewer than the settings allow."""
    counts, text = data.founders[side], str(side)
    if counts:
        text = counted(1, side[:-1]) if counts == [1] else f"{format_range(counts[0], counts[-1])} {side}"
    for key, source in _SOURCES.items():
        if settings.get(key.format(side)):
            text += f" from {source}"
    groups = dict.fromkeys(key.split(".")[2] for key in settings if key.startswith(f"{side}.groups."))
    if data.scale and settings.get(f"{side}.positions"):
        groups |= dict.fromkeys(_groups_measured(data, side))
    shares = {name: settings.get(f"{side}.groups.{name}.share") for name in groups}
    names = [
        f"{quoted(name)} ({100 * share:g}%)" if share else quoted(name) for name, share in shares.items()
    ]
    if names:
        text += f" in the {'groups' if len(names) > 1 else 'group'} {join_words(names, most=4)}"
    return text
