"""How the runs of every version ended, in words."""

from collections import Counter, defaultdict

from abm.analysis.camps import ending_phrase
from abm.analysis.folder import ResultFolder
from abm.analysis.versions import under, version_name
from abm.analysis.wording import capitalized, join_words

_MOST_GROUPS = 4


def ending_counts(data: ResultFolder) -> dict[int, Counter[tuple[str, str]]]:
    """For each distinct cell, how many runs end with the users and the creators in each pair of states."""
    counts: dict[int, Counter[tuple[str, str]]] = {
        n: Counter() for n in data.cells.distinct(data.outcomes.index)
    }
    table = data.endings.reset_index()
    for cell, users, creators in zip(
        table["cell"], table["user_ending"], table["creator_ending"], strict=True
    ):
        if cell in counts:
            counts[cell][users, creators] += 1
    return counts


def all_endings(counts: Counter[tuple[str, str]]) -> str:
    """Such as "18 of 20 in two opposite camps; 2 near consensus"."""
    ((first, most), *rest), total = counts.most_common(), counts.total()
    if total == 1:
        return ending_phrase(*first)
    share = f"{most:,} of {total:,}" if rest else f"all {total:,}"
    return "; ".join(
        [f"{share} {ending_phrase(*first)}", *(f"{n:,} {ending_phrase(*each)}" for each, n in rest)]
    )


def endings_sentence(data: ResultFolder) -> str:
    """The commonest ending of each version. Versions with the same one are named together."""
    counts, groups = ending_counts(data), defaultdict[tuple[str, str], list[int]](list)
    for cell, own in counts.items():
        groups[own.most_common(1)[0][0]].append(cell)
    parts = []
    for ending, cells in list(groups.items())[:_MOST_GROUPS]:
        runs, total = sum(counts[n][ending] for n in cells), sum(counts[n].total() for n in cells)
        share = f"all {total:,} runs end" if runs == total else f"{runs:,} of {total:,} runs end"
        words = f"{'the run ends' if total == 1 else share} {ending_phrase(*ending)}"
        if len(counts) > 1:
            words = f"{'in every version' if len(groups) == 1 else _places(data, cells)}, {words}"
        parts.append(f"{capitalized(words)}.")
    return " ".join(parts) + " The report's table has the other endings." * (len(groups) > _MOST_GROUPS)


def _places(data: ResultFolder, cells: list[int]) -> str:
    table, arms = data.cells.table, data.cells.table["arm"].iloc[cells]
    if len(data.cells.arms) == 1 and len(keys := data.cells.keys) == 1:
        values = (data.cells.point_label(cell).partition(" = ")[2] for cell in cells)
        return f"at {data.cells.short_key(keys[0])} = {join_words(values)}"
    if len(data.cells.arms) > 1 and table["arm"].isin(arms).sum() == len(cells):
        return f"under {join_words((f'“{arm}”' for arm in arms.unique()), most=4)}"
    return join_words([under(data, cells[0]), *(version_name(data, cell) for cell in cells[1:])], most=3)
