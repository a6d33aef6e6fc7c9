"""What else a change did: the measures that got worse, and those that got better."""

from collections import Counter, defaultdict
from typing import NamedTuple

from abm.analysis.changes import WHEN, Change, compare, comparisons, same_changes, summaries_in_order
from abm.analysis.folder import ResultFolder
from abm.analysis.versions import under
from abm.analysis.wording import capitalized, counted, evenly_spaced, format_number, join_words
from abm.measures.descriptions import column_parts

_NOTABLE, _LEAST = 0.02, 0.001
"""A side effect is spelled out if it is this share of the measure's level, and this large."""
_GROUP_APART = 1.5
"""A group is named only where its change is this many times everybody's."""
_MOST_TOLD, _MOST_TOLD_BY_THEORY, _MOST_PAIRS = 3, 2, 200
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
    alike: tuple[float, ...] = ()
    """The sizes of its other clear moves in this direction. Empty if not every comparison was made."""
    opposite: int = 0
    """In how many comparisons it clearly moves the other way, or 0 if not every one was made."""

    @property
    def notable(self) -> bool:
        return self.change.relative_size >= _NOTABLE and abs(self.change.effect) >= _LEAST


def side_effects(data: ResultFolder, pairs: dict[int, int], *, worse: bool = True) -> list[SideEffect]:
    """For each measure but the leading one, its largest clear loss (or gain). The largest comes first."""
    found, wanted = [], -1 if worse else 1
    for measure in _judged_measures(data):
        for summary in summaries_in_order(measure) if pairs else ("final",):
            moves = defaultdict[int, list[SideEffect]](list)
            for each in _changes(data, pairs, measure, summary):
                moves[_gain(data, measure, each.change)].append(each)
            if moves[wanted]:
                worst, *rest = sorted(moves[wanted], key=lambda each: -abs(each.change.effect))
                if len(pairs) <= _MOST_PAIRS:
                    sizes = tuple(abs(each.change.effect) for each in rest)
                    worst = worst._replace(alike=sizes, opposite=len(moves[-wanted]))
                found.append(worst)
                if worst.notable:
                    break
    largest = {each.measure: each for each in found}
    for name, each in list(largest.items()):
        whole = largest.get(name.removesuffix(f"[{column_parts(name).group}]"), each)
        if whole is not each and abs(each.change.effect) < _GROUP_APART * abs(whole.change.effect):
            del largest[name]
    return sorted(
        largest.values(), key=lambda each: (-each.notable, -abs(each.change.effect) / _scale(data, each))
    )


def weighed_pairs(data: ResultFolder) -> dict[int, int]:
    """The study's comparisons. Where one change is tried on two controls, those two are compared as well."""
    pairs = comparisons(data)
    return {pairs[other]: pairs[one] for one, other in same_changes(data, pairs)} | pairs


def price(data: ResultFolder, pairs: dict[int, int], losses: list[SideEffect]) -> list[str]:
    """Sentences on the `side_effects` that are losses, and then on the gains."""
    told, remarks = [each for each in losses if each.notable][:_MOST_TOLD], []
    if rest := [data.labels.phrase(each.measure) for each in losses if each not in told]:
        remarks.append(f"{'Also worse' if told else 'Only slightly worse'}: {join_words(rest, most=4)}.")
    if not losses:
        checked = join_words(map(data.labels.phrase, _judged_measures(data)), most=4)
        remarks.append(f"Nothing else got clearly worse, among {checked}.")
    gains = [each for each in side_effects(data, pairs, worse=False) if each.notable]
    if names := [each.measure for each in gains if all(each.measure != loss.measure for loss in losses)]:
        cells = {each.cell for each in gains if each.measure in names}
        where = "" if len(pairs) < 2 else " in some versions" if len(cells) > 1 else f" {under(data, *cells)}"
        moves = [_moved(data, each) for each in gains if each.measure in names]
        remarks.append(f"Some things got better{where}: {join_words(moves, most=4)}.")
    sentences = [_loss_sentence(data, each) for each in told]
    for place, loss in enumerate(told):
        if loss.control is not None and data.cells.controls.get(loss.cell) != loss.control:
            sentences[place] = f"The two unchanged versions differ too. {sentences[place]}"
            break
    return [*sentences, " ".join(remarks)] if remarks else sentences


def brief_price(data: ResultFolder, losses: list[SideEffect]) -> str:
    """`price` in one short sentence. With theories, `losses` has those under every one."""
    notable, total = Counter(_moved(data, each) for each in losses if each.notable), len(data.cells.theories)
    if not notable:
        return "Nothing else that was measured got much worse."
    parts = [text + f" (under {count} of {total})" * (total > 1) for text, count in notable.items()]
    cells, where = {each.cell for each in losses if each.notable}, ""
    if len(data.cells) > 2 and not total:
        where = ", in some versions" if len(cells) > 1 else f", most {under(data, *cells)}"
    return f"{capitalized(join_words(parts, most=_MOST_TOLD + 1))}{where}."


def losses_by_theory(data: ResultFolder) -> dict[str, dict[str, SideEffect]]:
    """For each measure, its loss under each theory that has one. The most widely shared comes first."""
    found = defaultdict[str, dict[str, SideEffect]](dict)
    for theory, own in data.by_theory.items():
        for loss in side_effects(own, weighed_pairs(own)):
            found[loss.measure][theory] = loss
    return dict(sorted(found.items(), key=lambda item: -sum(each.notable for each in item[1].values())))


def price_by_theory(data: ResultFolder, losses: dict[str, dict[str, SideEffect]]) -> list[str]:
    """Sentences on the notable losses, with the number of theories that have each."""
    notable = {name: {t: loss for t, loss in own.items() if loss.notable} for name, own in losses.items()}
    names, sentences = [name for name in notable if notable[name]], []
    for name in names[:_MOST_TOLD_BY_THEORY]:
        own, (usual, other) = notable[name], summaries_in_order(name)
        theory, worst = max(own.items(), key=lambda item: abs(item[1].change.effect))
        spread = f" gets worse under {len(own)} of {len(data.cells.theories)} theories"
        if only := sum(each.summary != usual for each in own.values() if each.control is not None):
            spread += f" (under {only} only {WHEN[other]})"
        spread += f". At worst, under {theory}, it"
        sentences.append(_loss_sentence(data.by_theory[theory], worst._replace(alike=(), opposite=0), spread))
    if rest := [f"{data.labels.phrase(n)} (under {len(notable[n])})" for n in names[_MOST_TOLD_BY_THEORY:]]:
        sentences.append(f"Also worse: {join_words(rest, most=4)}.")
    if slight := [data.labels.phrase(name) for name in losses if name not in names]:
        sentences.append(f"Only slightly worse: {join_words(slight, most=4)}.")
    checked = join_words(map(data.labels.phrase, _judged_measures(data)), most=4)
    return sentences or [f"Under no theory did anything else get clearly worse, among {checked}."]


def _moved(data: ResultFolder, effect: SideEffect) -> str:
    """Such as "lower like rate"."""
    name = data.labels.phrase(effect.measure)
    if data.labels.gap(effect.measure) or name.startswith("the gap"):
        return f"a {'wider' if effect.change.growth > 0 else 'narrower'} {name.removeprefix('the ')}"
    return f"{'higher' if effect.change.effect > 0 else 'lower'} {name.removeprefix('the ')}"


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
        return [
            SideEffect(measure, summary, n, None, Change.between(starts[n], ends[n], errors=data.fit_errors))
            for n in cells
        ]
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


def _loss_sentence(data: ResultFolder, loss: SideEffect, after_name: str = "") -> str:
    change, known = loss.change, data.labels.get(loss.measure)
    name = capitalized(data.labels.phrase(loss.measure))
    if known and (meaning := known.meaning.partition(":")[0].removesuffix(".")):
        name += f" ({meaning[0].lower()}{meaning[1:]})"
    name += after_name
    verb, before, after = (
        "rises" if change.effect > 0 else "falls",
        *map(format_number, (change.before, change.after)),
    )
    if loss.control is None:
        where = f" {under(data, loss.cell)}" * (len(data.cells) > 1)
        return f"{name} {verb} from {before} at the start to {after} at the end{where}: {change.estimate}."
    when = f", {WHEN[loss.summary]}" * (loss.summary != "final")
    return (
        f"{name} {verb} from {before} {under(data, loss.control)} to {after} "
        f"{under(data, loss.cell, loss.control)}{when}: {change.estimate}.{_in_other_versions(loss)}"
    )


def _in_other_versions(loss: SideEffect) -> str:
    """A sentence that keeps the largest loss from being taken for the only one, or for the rule."""
    parts = []
    if loss.alike:
        sizes = " to ".join(dict.fromkeys(map(format_number, (min(loss.alike), max(loss.alike)))))
        parts.append(f"gets worse by {sizes} in {counted(len(loss.alike), 'other version')}")
    if loss.opposite:
        parts.append(f"gets better in {counted(loss.opposite, 'other version')}")
    return f" It {', and '.join(parts)}." if parts else ""
