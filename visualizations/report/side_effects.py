"""What else a change did: its price, its gains, and the changes that are neither."""

from collections import defaultdict
from collections.abc import Iterator

from abm.analysis import contrasts
from abm.analysis.comparisons import UNKNOWN, Comparison
from abm.analysis.findings import BETTER, OTHER, WORSE, SideEffect
from abm.measures.descriptions import column_parts
from abm.visualizations.report.document import Section, Text
from abm.visualizations.report.statements import DIRECTIONS, Statements, estimate
from abm.visualizations.words.prose import counted, join_words

LABELS = {WORSE: "Worse:", BETTER: "Better:", OTHER: "Neither good nor bad:"}
_MOST_WITH_SIZES = {WORSE: 2, BETTER: 1, OTHER: 0}
_MOST_NAMED = 3


def side_effects(say: Statements) -> Section:
    """The largest of each sort with their sizes, and then the names of some more. A table has them all."""
    findings, table = say.findings, say.findings.table
    others = table[(table["kind"] == findings.main_kind) & (table["measure"] != findings.lead)]
    texts = []
    if (others["direction"] != UNKNOWN).any():
        texts = [text for worth in LABELS for text in _of_one_sort(say, worth)]
    if texts and findings.sides_that_differ:
        sides = " and ".join(findings.sides_that_differ)
        texts.append(Text(f"These count whichever {sides} each version has kept.", "quiet"))
    controls = {say.names.side(control) for control in say.cells.controls.values()}
    against = f", against {controls.pop()}" if len(controls) == 1 else ""
    return Section("price", f"What else changed{against}", texts, "opening")


def _of_one_sort(say: Statements, worth: str) -> Iterator[Text]:
    found = [each for each in say.findings.side_effects if each.worth == worth]
    if not found and worth != OTHER:
        yield Text("nothing that these runs show clearly.", "item", LABELS[worth])
    alike = defaultdict(list)
    for each in _without_groups_of_the_told(say, found):
        alike[each.largest.measure, each.direction].append(each)
    changes = list(alike.values())
    told, rest = changes[: _MOST_WITH_SIZES[worth]], changes[_MOST_WITH_SIZES[worth] :]
    for of_arms in told:
        yield _with_its_size(say, of_arms, LABELS[worth])
    named = sorted(rest, key=lambda of_arms: of_arms[0].largest.measure not in say.data.focus)[:_MOST_NAMED]
    parts = [_named(say, of_arms) for of_arms in named]
    unnamed = len(found) - sum(map(len, told + named))
    if unnamed:
        others = (
            counted(unnamed, "more change") if parts else f"{counted(unnamed, 'change')} for single groups"
        )
        parts.append(f"{others}, listed below")
    if parts:
        rows = [row for of_arms in named for each in of_arms for row in each.tally.rows]
        yield Text(
            f"{'; '.join(parts)}.", "item", LABELS[worth] if worth == OTHER else f"Also {worth}:", rows
        )


def _without_groups_of_the_told(say: Statements, found: list[SideEffect]) -> list[SideEffect]:
    """A group's change is not repeated where everybody's has a line, unless the group is in the focus."""
    listed = {(say.cells.arm(each.largest.cell), each.largest.measure) for each in found}
    kept = []
    for each in found:
        arm, measure = say.cells.arm(each.largest.cell), each.largest.measure
        of_everybody = measure.removesuffix(f"[{column_parts(measure).group}]")
        is_repeat = of_everybody != measure and (arm, of_everybody) in listed
        if measure in say.data.focus or not is_repeat:
            kept.append(each)
    return kept


def _change(say: Statements, row: Comparison, *, with_time: bool = False) -> str:
    """Such as "lower like rate". Its time is told on request, and wherever it is not the measure's own."""
    name = say.names.measures.phrase(row.measure).removeprefix("the ")
    text = f"{DIRECTIONS[row.direction].adjective} {name}"
    if row.kind == contrasts.COURSE:
        text += f" {say.when(row)} than at the start"
    elif with_time or row.summary != say.data.columns.summary(row.measure):
        text += f" {say.when(row)}"
    return text


def _with_arms(say: Statements, of_arms: list[SideEffect]) -> str:
    """Which arms make the change, if the study compares more than one."""
    row = of_arms[0].largest
    if len(say.findings.tallies(row.kind, row.measure, row.summary)) == 1:
        return ""
    return " with " + join_words((say.names.side(each.largest.cell) for each in of_arms), most=_MOST_NAMED)


def _named(say: Statements, of_arms: list[SideEffect]) -> str:
    """A count is that of one arm, so several arms with many comparisons each have only their names."""
    found = of_arms[0]
    text = _change(say, found.largest) + _with_arms(say, of_arms)
    if len(of_arms) == 1:
        return text + say.scope(len(found.rows), found.tally.rows)
    is_everywhere = all(len(each.rows) == len(each.tally.rows) for each in of_arms)
    return text if is_everywhere else f"{text}, in some cases"


def _with_its_size(say: Statements, of_arms: list[SideEffect], label: str) -> Text:
    """For the arm in which it is largest."""
    found, *others = of_arms
    row = found.largest
    text = _change(say, row, with_time=True) + _with_arms(say, [found])
    if len(found.tally.rows) == 1:
        text += f": {say.level(row, row.after)} against {say.level(row, row.before)}"
    else:
        size = f"up to {estimate(row)}" if len(found.rows) > 1 else estimate(row)
        text += f",{say.scope(len(found.rows), found.tally.rows)}: {size}"
    if others:
        text += f" (also{_with_arms(say, others)})"
    return Text(f"{text}.", "item", label, [row for each in of_arms for row in each.tally.rows])
