"""How the runs of every version ended, in words."""

from collections import Counter, defaultdict

import numpy as np

from abm.analysis.camps import ENDINGS, ending_phrase
from abm.analysis.folder import ResultFolder
from abm.analysis.wording import capitalized, join_words, quoted

_NEARLY_ALL = 0.9


def ending_counts(data: ResultFolder) -> dict[int, Counter[str]]:
    """For each distinct cell, how many of its runs end in each way, such as "in two opposite camps"."""
    counts = {cell: Counter[str]() for cell in data.cells.distinct(data.outcomes.index)}
    table = data.endings.reset_index()
    # Users who start on one side and never move have not ended there.
    starts, ends = (data.by_replicate("user_polarization", each) for each in ("start", "final"))
    fixed = np.allclose(starts, ends, rtol=0, atol=1e-12, equal_nan=True)
    for cell, users, creators in zip(
        table["cell"], table["user_ending"], table["creator_ending"], strict=True
    ):
        if cell in counts:
            counts[cell][ending_phrase(None if fixed else users, creators)] += 1
    return counts


def all_endings(counts: Counter[str], most: int = 99) -> str:
    """Such as "18 of 20 runs end in two opposite camps; 2 near consensus"."""
    ((first, count), *rest), total = counts.most_common(), counts.total()
    if total == 1:
        return f"the run ends {first}"
    share = f"{count:,} of {total:,}" if rest else f"all {total:,}"
    parts = [f"{share} runs end {first}", *(f"{count:,} {ending}" for ending, count in rest[: most - 1])]
    if most > 1 and (others := sum(count for _, count in rest[most - 1 :])):
        parts.append(f"{others:,} in other ways")
    return "; ".join(parts)


def is_mixed(counts: Counter[str]) -> bool:
    return max(counts.values()) < _NEARLY_ALL * counts.total()


def usual_ending(counts: Counter[str]) -> str:
    """How nearly all runs end, or else "in several ways"."""
    if not is_mixed(counts):
        return counts.most_common(1)[0][0]
    agreeing = counts[ENDINGS["consensus"]] + counts[ENDINGS["near consensus"]]
    return "in or near consensus" if agreeing >= _NEARLY_ALL * counts.total() else "in several ways"


def endings_sentence(data: ResultFolder) -> str:
    """How each version ends. Those whose runs nearly all end in the same way are named together."""
    counts, groups = ending_counts(data), defaultdict[str | int, list[int]](list)
    mixed = [cell for cell in counts if is_mixed(counts[cell])]
    for cell, own in counts.items():
        groups[own.most_common(1)[0][0] if cell not in mixed else cell if len(mixed) <= 2 else -1].append(
            cell
        )
    parts, explained = [], False
    for cells in groups.values():
        pooled = sum((counts[cell] for cell in cells), Counter[str]())
        words = all_endings(pooled, 1 if cells[0] not in mixed else 2 if len(cells) == 1 else 3)
        if "scattered" in words and not explained:
            words, explained = words.replace("scattered", "scattered (neither one camp nor two)", 1), True
        if len(counts) > 1:
            words = f"{'across the versions' if len(groups) == 1 else _places(data, cells)}, {words}"
        parts.append(f"{capitalized(words)}.")
    return " ".join(parts)


def _places(data: ResultFolder, cells: list[int]) -> str:
    """Such as "under “early” and “late”" or "at β = 0, 1 and 2"."""
    names, by_arm = data.cells, defaultdict[str, list[int]](list)
    for cell in cells:
        by_arm[names.entries[cell]["arm"]].append(cell)
    distinct, parts = Counter(names.entries[cell]["arm"] for cell in names.distinct(range(len(names)))), []
    for arm, own in by_arm.items():
        points = [names.point_label(cell) for cell in own]
        if len(names.keys) == 1:
            where = join_words([points[0], *(each.partition(" = ")[2] for each in points[1:])])
        else:
            where = join_words((f"({each})" for each in points), most=3)
        whole = len(own) == distinct[arm]
        parts.append(f"at {where}" if len(names.arms) == 1 else quoted(arm) + f" at {where}" * (not whole))
    return "under " * (len(names.arms) > 1) + join_words(parts)
