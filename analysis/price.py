"""What else a change did: the measures that got worse, and those that got better."""

from typing import NamedTuple

from abm.analysis.changes import WHEN, Change, compare, summaries_in_order
from abm.analysis.folder import ResultFolder
from abm.analysis.versions import under
from abm.analysis.wording import capitalized, evenly_spaced, format_number, join_words
from abm.measures.descriptions import column_parts

_NOTABLE, _LEAST = 0.02, 0.001
"""A side effect is spelled out if it is this share of the measure's level, and this large."""
_MOST_TOLD, _MOST_PAIRS = 3, 200
_ONLY_IN_FOCUS = (
    "polarization",
    "user_polarization",
    "user_bimodality",
    "creator_bimodality",
    "active_creator_share",
)
"""Other measures say the same more plainly."""


class SideEffect(NamedTuple):
    measure: str
    summary: str
    cell: int
    control: int | None
    """None where a cell's end is compared with its own start."""
    change: Change

    @property
    def notable(self) -> bool:
        return self.change.relative_size >= _NOTABLE and abs(self.change.effect) >= _LEAST


def side_effects(data: ResultFolder, pairs: dict[int, int], *, worse: bool = True) -> list[SideEffect]:
    """For each measure but the leading one, its largest clear loss (or gain). The largest comes first."""
    found = []
    for measure in _judged_measures(data):
        for summary in summaries_in_order(measure) if pairs else ("final",):
            moves = [
                each
                for each in _changes(data, pairs, measure, summary)
                if _gain(data, measure, each.change) == (-1 if worse else 1)
            ]
            if moves:
                found.append(max(moves, key=lambda each: abs(each.change.effect)))
                if found[-1].notable:
                    break
    largest = {each.measure: each for each in found}
    return sorted(
        largest.values(), key=lambda each: (-each.notable, -abs(each.change.effect) / _scale(data, each))
    )


def price(data: ResultFolder, pairs: dict[int, int], losses: list[SideEffect]) -> list[str]:
    """Sentences on the `side_effects` that are losses, and one on the gains."""
    told = [each for each in losses if each.notable][:_MOST_TOLD]
    sentences = [_loss_sentence(data, each, several=len(pairs) > 1) for each in told]
    if rest := [data.labels.phrase(each.measure) for each in losses if each not in told]:
        opening = "Also worse" if told else "Only slightly worse"
        sentences.append(f"{opening}: {join_words(rest, most=4)}.")
    if not losses:
        checked = join_words(map(data.labels.phrase, _judged_measures(data)), most=4)
        sentences.append(f"No other measure got clearly worse, among {checked}.")
    if gains := [each.measure for each in side_effects(data, pairs, worse=False) if each.notable]:
        if gains := [data.labels.phrase(name) for name in gains if name not in {e.measure for e in losses}]:
            sentences[-1] += f" Better{' in some version' * (len(pairs) > 1)}: {join_words(gains, most=4)}."
    return sentences


def _judged_measures(data: ResultFolder) -> list[str]:
    """The columns that have a better direction. Of a group's, only those on how well it is served."""
    names = []
    for name in data.names:
        known, parts = data.labels.get(name), column_parts(name)
        of_service = parts.measure in ("recommendation_relevance", "like_rate", "user_retention")
        usual = parts.measure not in _ONLY_IN_FOCUS and (not parts.group or of_service)
        if known and known.better and (name in data.focus or (usual and not data.labels.gap(name))):
            names.append(name)
    return [name for name in names if name != data.focus[0]]


def _changes(data: ResultFolder, pairs: dict[int, int], measure: str, summary: str) -> list[SideEffect]:
    if not pairs:
        starts, ends = (data.by_replicate(measure, each) for each in ("start", summary))
        cells = evenly_spaced(data.cells.distinct(data.outcomes.index), _MOST_PAIRS)
        return [SideEffect(measure, summary, n, None, Change.between(starts[n], ends[n])) for n in cells]
    cells = list(pairs)
    if len(cells) > _MOST_PAIRS:  # only the extremes can be the largest loss or gain
        rows = data.effects[(data.effects["measure"] == measure) & (data.effects["summary"] == summary)]
        rows = rows[rows["cell"].isin(cells) & ~(rows["low"] * rows["high"] <= 0)].dropna(subset="effect")
        ranked = rows.sort_values("effect")["cell"].tolist()
        cells = ranked[:5] + ranked[-5:]
    return [
        SideEffect(measure, summary, n, pairs[n], compare(data, n, pairs[n], measure, summary)) for n in cells
    ]


def _gain(data: ResultFolder, measure: str, change: Change) -> int:
    """1 for better, -1 for worse, and 0 for no clear change. A gap between groups is better when smaller."""
    known = data.labels.get(measure)
    if data.labels.gap(measure):
        return -change.growth
    return change.direction * (1 if known and known.better == "higher" else -1)


def _scale(data: ResultFolder, effect: SideEffect) -> float:
    """What ranks effects on different measures: 1 for a bounded measure, and else the measure's level."""
    low, high = data.labels.range(effect.measure)
    return 1.0 if high - low <= 4 else max(abs(effect.change.before), abs(effect.change.after))


def _loss_sentence(data: ResultFolder, loss: SideEffect, *, several: bool) -> str:
    change, known = loss.change, data.labels.get(loss.measure)
    name = capitalized(data.labels.phrase(loss.measure))
    if known and (meaning := known.meaning.partition(":")[0].removesuffix(".")):
        name += f" ({meaning[0].lower()}{meaning[1:]})"
    verb, before, after = (
        "rises" if change.effect > 0 else "falls",
        *map(format_number, (change.before, change.after)),
    )
    if loss.control is None:
        where = f" {under(data, loss.cell)}" * (len(data.cells) > 1)
        return f"{name} {verb} from {before} at the start to {after} at the end{where}: {change.estimate}."
    when = f", {WHEN[loss.summary]}" * (loss.summary != "final")
    return (
        f"{name} {verb} from {before} {under(data, loss.control)} to {after} {under(data, loss.cell)}"
        f"{', the worst case' * several}{when}: {change.estimate}."
    )
