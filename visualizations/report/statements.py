"""The few forms of sentence that state comparisons. Each returns a `Text` that carries the rows it states."""

from collections.abc import Sequence
from typing import NamedTuple

from abm.analysis import comparisons as goes
from abm.analysis import contrasts
from abm.analysis.comparisons import Comparison
from abm.analysis.findings import Findings, Tally
from abm.visualizations.report.document import Text
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import (
    decimals_for,
    format_number,
    format_with_interval,
    join_words,
    quoted,
    sentence,
)

_MOST_ARMS = 6


class Words(NamedTuple):
    does: str
    """What an arm does to a measure."""
    goes: str
    """What a measure does along a key, or over the run."""
    stands: str
    """How it stands against something else."""
    adjective: str


DIRECTIONS = {
    goes.RISES: Words("raises {}", "rises", "is higher", "higher"),
    goes.FALLS: Words("lowers {}", "falls", "is lower", "lower"),
    goes.GROWS: Words("widens {}", "widens", "is larger", "larger"),
    goes.SHRINKS: Words("narrows {}", "narrows", "is smaller", "smaller"),
    goes.GROWS_ACROSS: Words(
        "widens {} and changes its sign",
        "widens and changes sign",
        "is larger and of the opposite sign",
        "larger and opposite",
    ),
    goes.SHRINKS_ACROSS: Words(
        "narrows {} and changes its sign",
        "narrows and changes sign",
        "is smaller and of the opposite sign",
        "smaller and opposite",
    ),
    goes.CROSSES: Words("changes the sign of {}", "changes sign", "has the opposite sign", "opposite"),
    goes.SHIFTS: Words("shifts {}", "shifts", "differs, but not clearly in size,", "shifted"),
    goes.UNCLEAR: Words(
        "makes no clear change to {}", "shows no clear change", "shows no clear difference", "no clear change"
    ),
    goes.UNKNOWN: Words("cannot be judged on {}", "cannot be judged", "cannot be judged", "too few runs"),
}


def estimate(row: Comparison) -> str:
    return format_with_interval(row.effect, row.low, row.high, signed=True)


class Statements:
    def __init__(self, findings: Findings) -> None:
        self.findings, self.data, self.cells = findings, findings.data, findings.data.cells
        self.names = Names(findings.data)

    def level(self, row: Comparison, value: float) -> str:
        is_signed = bool(self.data.columns.gap(row.measure)) or row.kind in contrasts.OF_EFFECTS
        digits = max(decimals_for(row.before), decimals_for(row.after))
        return format_number(value, signed=is_signed, digits=digits)

    def when(self, row: Comparison) -> str:
        return self.names.when(row.measure, row.summary)

    def arms(self, rows: Sequence[Comparison]) -> list[str]:
        return list(dict.fromkeys(self.cells.arm(row.cell) for row in rows))

    def scope(self, count: int, rows: Sequence[Comparison], *, in_full: bool = True) -> str:
        """Such as " under 6 of 7 theories", or " under 6 of 7". It is empty where an arm has one row."""
        theories = len({self.cells.theory(row.cell) for row in rows})
        settings = "other settings" if len(self.cells.arms) == 1 else "settings"
        if len(rows) == len(self.arms(rows)):
            return ""
        if len(rows) == theories:
            word, units = "under", "theories"
        elif theories == 1:
            word, units = "at", settings
        else:
            word, units = "in", "combinations of theory and setting"
        share = f" {word} {count:,} of {len(rows):,}"
        return f"{share} {units}" if in_full else share

    def place(self, row: Comparison, rows: Sequence[Comparison]) -> str:
        """What sets a row apart from the others of its tally, such as " under persuasion at β = 3"."""
        theories, text = len({self.cells.theory(each.cell) for each in rows}), ""
        if len(self.arms(rows)) > 1:
            text += f" with {self.names.side(row.cell)}"
        if theories > 1:
            text += f" under {self.cells.theory(row.cell)}"
        if len(rows) > theories * len(self.arms(rows)):
            text += f" at {self.names.point(row.cell)}"
        return text

    def claim(self, tally: Tally, subject: str, opening: str = "") -> Text:
        """The directions in which a tally goes, and how often. `subject` is the measure's name, or "it"."""
        before, form, after = self._frame(tally, subject)
        directions = sorted(
            tally.counts, key=lambda way: (way in (goes.UNCLEAR, goes.UNKNOWN), -tally.counts[way])
        )
        parts: list[str] = []
        for direction in directions:
            is_first = not parts
            words: str = getattr(DIRECTIONS[direction], form).format(subject if is_first else "it")
            if form == "does" and not is_first:
                words = words.removesuffix(" to it").removesuffix(" on it")
            scope = self.scope(tally.counts[direction], tally.rows, in_full=is_first)
            parts.append(words + after + scope if is_first else words + scope)
        listed = parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])}, and {parts[-1]}"
        return Text(sentence(f"{opening}{before} {listed}"), rows=tally.rows)

    def sizes(self, tally: Tally, name: str, opening: str = "") -> Text:
        """One estimate with its levels, or two that have different controls. Else the lowest and highest."""
        rows, when = tally.known, self.when(tally.first)
        if not rows:
            return Text(sentence(f"{opening}no pair of runs has both values {when}"), rows=tally.rows)
        if len(rows) == 1:
            clauses = [self._levels_and_difference(rows[0], name, self.place(rows[0], tally.rows))]
        elif len(tally.rows) == len(self.arms(rows)) == len({row.control for row in rows}) == 2:
            clauses = [self._levels_and_difference(row, name) for row in tally.rows]
        else:
            clauses = [self._range(tally, name)]
        return Text(" ".join(sentence(opening + clause) for clause in clauses), rows=rows)

    def _levels_and_difference(self, row: Comparison, name: str, place: str = "") -> str:
        first, second = self.sides(row)
        subject = name if row.kind == contrasts.COURSE else f"{name} {self.when(row)}"
        text = f"{subject} is {self.level(row, row.before)} {first} and {self.level(row, row.after)} {second}"
        text += f"{place}: a difference of {estimate(row)}"
        if row.before * row.after < 0 and row.clear and self.data.columns.gap(row.measure):
            size = format_with_interval(row.size_effect, row.size_low, row.size_high, signed=True)
            text += f", and of {size} in size"
        return text

    def _range(self, tally: Tally, name: str) -> str:
        rows = tally.known
        low, high = (estimate(row) + self.place(row, tally.rows) for row in (rows[0], rows[-1]))
        text = f"{self.when(tally.first)}, the difference in {name} ranges from {low} to {high}"
        controls = {self.sides(row)[0] for row in rows}
        if len(controls) > 1:
            return text
        ends = sorted(rows, key=lambda row: row.before)
        levels = list(dict.fromkeys(self.level(row, row.before) for row in (ends[0], ends[-1])))
        level = levels[0] if len(levels) == 1 else f"between {levels[0]} and {levels[1]}"
        return f"{text}. For scale, its level {controls.pop()} is {level}"

    def sides(self, row: Comparison) -> tuple[str, str]:
        """Where the levels `before` and `after` are taken."""
        cells = (row.control, row.cell)
        if row.kind == contrasts.COURSE:
            return "at the start", self.when(row)
        if row.kind in (contrasts.SPAN, contrasts.STEP, contrasts.EFFECT_SPAN):
            words = [f"at {self.names.symbol(row.key)} = {self.names.value_in(n, row.key)}" for n in cells]
        elif row.kind == contrasts.INTERACTION:
            words = [f"on {self.names.side(self.cells.controls[cell])}" for cell in cells]
        else:
            word = "with" if len(self.cells.arms) > 1 else "at"
            words = [f"{word} {self.names.side(cell)}" for cell in cells]
        return words[0], words[1]

    def _frame(self, tally: Tally, subject: str) -> tuple[str, str, str]:
        """What comes before the verb, the field of `Words` that gives it, and what comes after."""
        row, names = tally.first, self.names
        first, second = self.sides(row)
        if row.kind == contrasts.COURSE:
            where = f" with {names.side(row.cell)}" if len(self.cells.arms) > 1 else ""
            return subject, "goes", f" over the run{where}"
        if row.kind == contrasts.SPAN:
            start, end = (names.value_in(cell, row.key) for cell in (row.control, row.cell))
            others = [names.symbol(key) for key in self.cells.keys if key != row.key]
            averaged = f"averaged over {join_words(others)}, " if others else ""
            return averaged + subject, "goes", f" as {names.key(row.key)} goes from {start} to {end}"
        if row.kind == contrasts.INTERACTION:
            return f"compared with its effect {first}, the effect of the same change {second}", "stands", ""
        if row.kind == contrasts.EFFECT_SPAN:
            effect = f"the effect of {names.side(row.cell)}"
            return f"{second}, compared with {first.removeprefix('at ')}, {effect}", "stands", ""
        if row.kind == contrasts.GAP:
            measure, versus = names.measures.gap_parts(row.measure)
            return f"with {names.side(row.cell)}, {measure}", "stands", f" {versus}"
        against = f"compared with {names.side(row.control)}"
        if len(self.cells.arms) > 1:
            arms = [quoted(arm) for arm in self.arms(tally.rows)]
            actor = arms[0] if len(arms) == 1 else f"each of {join_words(arms, most=_MOST_ARMS)}"
            return f"{against}, {actor}", "does", ""
        return f"{against}, {subject}", "stands", f" {second}" if len(tally.rows) == 1 else ""
