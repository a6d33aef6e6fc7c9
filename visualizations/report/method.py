"""A study's method, as paragraphs that can go into a paper."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from abm.analysis import heaps
from abm.analysis.comparisons import MINOR_WEIGHT, NEGLIGIBLE
from abm.analysis.endings import LOOSELY_ALIGNED
from abm.analysis.folder import ResultFolder
from abm.analysis.settings_in_force import stock_defaults
from abm.arrays import State
from abm.run.catalogue import POLARIZED
from abm.settings.key_declaration import (
    AGENTS,
    BEHAVIOUR,
    LIN,
    OURS,
    OWN_CODE,
    PLATFORM,
    ZHANG,
    Not,
    Sentence,
    in_full,
    meets,
)
from abm.visualizations.words.key_phrases import needs_a_feed, value_words, with_items, with_table
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import capitalized, counted, evenly_spaced, join_words, quoted

_MOST_POINTS = 200
_PLACEHOLDER = re.compile(r"\{([\w.]*)\}")
_REFERENCES = {
    LIN: "User-Creator Feature Polarization in Recommender Systems with Dual Influence. NeurIPS. "
    "arXiv 2407.14094.",
    ZHANG: "Understanding and Improving Adversarial Collaborative Filtering for Robust Recommendation. "
    "NeurIPS. arXiv 2410.22844.",
}
_PARAGRAPHS = {"": AGENTS, "timing": AGENTS, "data": AGENTS, "users": BEHAVIOUR, "creators": BEHAVIOUR}
"""By table. Any other belongs to the platform."""
_NO_RULE = ("record.", "seed", "axes", "data.position_range")
_ENDINGS = (
    "Users or creators are on one side when Lin et al.'s measure is above 0.5 and their division is under a "
    f"quarter of it, and near consensus when that measure also reaches {POLARIZED}. Otherwise they are in "
    f"two opposite camps from {POLARIZED}, in two loose camps from {LOOSELY_ALIGNED}, and scattered below "
    "that. Consensus is everybody within record.radius of one point."
)
_FLAT_ENDINGS = (
    f"A heap is at least {heaps.SMALLEST_HEAP:.0%} of the users, or of the creators, within "
    f"{heaps.RADII[0]:.0%} of the scale's length from one of them. Heaps are taken from the largest down, "
    f"with centres at least {heaps.RADII_APART} such radii apart. If they hold under "
    f"{heaps.HELD_BY_HEAPS:.0%} of the agents, a radius of {heaps.RADII[1]:.0%} is tried, and if that fails "
    f"too the agents are scattered. This uses up to {heaps.MOST_AGENTS} agents of the snapshot at a run's "
    "end or, without one, of the founders who are still there. Consensus is everybody within record.radius "
    "times half the scale's length of their mean."
)
_START_ON_THE_SPHERE = (
    "A member of a group with a direction g starts at g/‖g‖ + spread · w, scaled to unit length, with w "
    "uniform on the sphere."
)
_START_AROUND_A_MEAN = (
    "On each axis, a member of a group with a mean m starts at a draw from the beta distribution on the "
    "scale that has this mean and the standard deviation spread · √((m − low) · (high − m)), where low and "
    "high are the scale's ends."
)


def method(data: ResultFolder) -> list[tuple[str, str]]:
    """A heading and a text for each paragraph."""
    texts = defaultdict[str, dict[str, list[str]]](lambda: defaultdict(list))
    for theory, own in data.parts.items():
        for heading, text in _rules_in_force(own):
            texts[heading][text].append(theory)
    paragraphs = []
    for heading, by_text in texts.items():
        for text, theories in by_text.items():
            under = f" under {join_words(theories, most=99)}" if len(by_text) > 1 else ""
            paragraphs.append((heading + under, text))
    paragraphs += [("Design", _design(data)), ("Endings", _FLAT_ENDINGS if data.scale else _ENDINGS)]
    cited = " ".join(text for _, text in paragraphs)
    paragraphs.append(
        ("Sources", " ".join(f"{name}. {work}" for name, work in _REFERENCES.items() if name in cited))
    )
    return [(heading, text) for heading, text in paragraphs if text]


def _rules_in_force(data: ResultFolder) -> list[tuple[str, str]]:
    starts, later, planned = _settings_by_arm(data)
    keys, told = Names(data).keys, set[str]()
    found = {heading: defaultdict[str, list[str]](list) for heading in (AGENTS, BEHAVIOUR, PLATFORM)}
    for key, declared in keys.declarations.items():
        for sentence in declared.method:
            heading = sentence.paragraph or _PARAGRAPHS.get(key.rpartition(".")[0], PLATFORM)
            source = sentence.source or (OWN_CODE if key in keys.own else OURS)
            by_source = found.setdefault(heading, defaultdict(list))
            by_source[source] += _with_values(key, sentence, starts, later, told)
    paragraphs = [(heading, _by_source(sentences)) for heading, sentences in found.items()]
    states = {arm: starts[arm] + later[arm] for arm in starts}
    return [
        *paragraphs,
        ("Groups", " ".join(_group_sentences(states, told, is_flat=bool(data.scale)))),
        ("Other settings", " ".join(_for_arms({arm: _untold(states[arm], told) for arm in states}))),
        ("Interventions", " ".join(_for_arms(planned))),
    ]


def _by_source(sentences: dict[str, list[str]]) -> str:
    parts = []
    for source in sorted(sentences, key=lambda source: source == OURS):
        for_some_arms_last = sorted(sentences[source], key=lambda text: text.startswith("In “"))
        if for_some_arms_last:
            opening = "Specific to" if source == OURS else "Following"
            parts.append(f"{opening} {source}: {' '.join(for_some_arms_last)}")
    return " ".join(parts)


def _settings_by_arm(
    data: ResultFolder,
) -> tuple[dict[str, list[State]], dict[str, list[State]], dict[str, str]]:
    """Each arm's settings at the start of its cells, those after each intervention, and its interventions."""
    starts, later, planned = defaultdict(list), defaultdict(list), {}
    points, keys = data.cells.per_arm, Names(data).keys
    for number, arm in enumerate(data.cells.arms):
        texts: dict[str, None] = {}
        for cell in evenly_spaced(list(range(number * points, (number + 1) * points)), _MOST_POINTS):
            state, interventions = data.settings.of(cell)
            starts[arm].append(state)
            for each in interventions:
                state = state | each["set"]
                later[arm].append(state)
            texts["; ".join(keys.intervention(each, state) for each in interventions)] = None
        first, *others = texts
        planned[arm] = f"{first}, and likewise for the other values tried" if others else first
    return starts, later, planned


def _with_values(
    key: str,
    sentence: Sentence,
    starts: dict[str, list[State]],
    later: dict[str, list[State]],
    told: set[str],
) -> list[str]:
    """A key's sentence with the values that each arm has. Adds the keys that it states to `told`."""
    text = with_table(sentence.text, key)
    condition = {key: sentence.when} | {in_full(name, key): wanted for name, wanted in sentence.given.items()}

    def named(placeholder: str) -> str:
        return in_full(placeholder, key) if placeholder else key

    def filled(states: list[State]) -> str:
        in_force = [
            state
            for state in states
            if key in state and all(meets(state.get(name), wanted) for name, wanted in condition.items())
        ]
        if needs_a_feed(key):
            in_force = [state for state in in_force if state.get("policy.slate") != 0]
        if not in_force:
            return ""
        own = with_items(text, (state.get("creators.post_rate") is not None for state in in_force))
        told.update([key], map(named, _PLACEHOLDER.findall(own)))
        told.update(name for name, wanted in condition.items() if not isinstance(wanted, Not))
        return _PLACEHOLDER.sub(lambda found: _values(each.get(named(found[1])) for each in in_force), own)

    first = {arm: filled(states) for arm, states in starts.items()}
    after = {}
    for arm, states in later.items():
        then = filled(states)
        after[arm] = f"after an intervention, {_lower(then)}" if then and then != first[arm] else ""
    return [*_for_arms(first), *_for_arms({arm: after.get(arm, "") for arm in starts})]


def _for_arms(texts: dict[str, str]) -> list[str]:
    """A sentence for each distinct text, which names its arms unless it holds in all."""
    arms_of = defaultdict(list)
    for arm, text in texts.items():
        arms_of[text].append(quoted(arm))
    if len(arms_of) == 1:
        return [f"{capitalized(text)}." for text in arms_of if text]
    return [f"In {join_words(arms, most=99)}, {_lower(text)}." for text, arms in arms_of.items() if text]


def _group_sentences(states: dict[str, list[State]], told: set[str], *, is_flat: bool) -> Iterator[str]:
    keys = dict.fromkeys(key for own in states.values() for key in own[0] if ".groups." in key)
    for group in dict.fromkeys(key.rpartition(".")[0] for key in keys):
        side, _, name = group.split(".", 2)
        own = [key for key in keys if key.startswith(f"{group}.")]
        told.update(own)
        texts = {}
        for arm, of_arm in states.items():
            values = {key.rpartition(".")[2]: _values(each.get(key) for each in of_arm) for key in own}
            texts[arm] = join_words(f"{name} {text}" for name, text in values.items() if text != "off")
        yield from _for_arms(
            {arm: t and f"The {side}' group {quoted(name)} has {t}" for arm, t in texts.items()}
        )
    if keys:
        yield "Groups without a share split the rest equally."
        if not is_flat:
            yield _START_ON_THE_SPHERE
        elif any(key.endswith(".mean") and own[0].get(key) for own in states.values() for key in keys):
            yield _START_AROUND_A_MEAN
        yield f"Groups are specific to {OURS}."


def _untold(states: list[State], told: set[str]) -> str:
    defaults = stock_defaults()
    changed = dict.fromkeys(
        key for each in states for key, value in each.items() if value != defaults.get(key)
    )
    keys = [key for key in changed if key not in told and not key.startswith(_NO_RULE)]
    listed = "; ".join(f"{key} = {_values(each.get(key) for each in states)}" for key in keys)
    return listed and f"The study also sets {listed}"


def _design(data: ResultFolder) -> str:
    cells, manifest = data.cells, data.manifest
    made, theories = len({name for *_, name in data.runs()}), len(cells.theories)
    versions = len(cells.distinct(range(len(cells) // max(1, theories))))
    repeated = f" under each theory of behaviour ({join_words(cells.theories, most=99)})" if theories else ""
    release = join_words(dict.fromkeys(each.get("dualdrift", "") for each in manifest["versions"]))
    text = (
        f"The study has {counted(versions, 'version')} of the platform and "
        f"{counted(manifest['replicates'], 'run')} of each{repeated}. In all, {counted(made, 'run')} "
        f"finished, with DualDrift {release} and the seed {value_words(data.settings.shared['seed'])}."
    )
    analysis = manifest["sensitivity"]
    if analysis:
        ranges = [f"{key} from {low:g} to {high:g}" for key, (low, high) in data.settings.ranges.items()]
        return (
            f"{text} {analysis['method'].capitalize()}'s method, through SALib, varies "
            f"{join_words(ranges, most=99)}. Its indices are for the mean over a version's runs, with "
            "bootstrapped 95% intervals."
        )
    for key in cells.keys:
        text += f" The key {key} is {_values(cells.table[key].unique().tolist())}."
    if cells.controls:
        text += (
            " Run r of every version has the same random draws, so a difference between two versions is "
            "the mean of the differences between paired runs."
        )
    if manifest["replicates"] > 1:
        text += (
            " Intervals are Student's, at 95%, each by itself, and that of a level is cut off where its "
            "measure's range ends. A difference is called clear if it is at least "
            f"{NEGLIGIBLE:.5f} and passes Holm's test at 5% in its family: all comparisons of the leading "
            "measure, or all those of the other measures. Comparisons that the report would not lead with "
            f"have a weight of {MINOR_WEIGHT} in that test."
        )
        if data.scale:
            text += " For a position or a distance, that least difference is in halves of the scale's length."
    if data.periods:
        text += " A measure that counts visits is taken over the judged period as a whole."
    if data.draws_from_a_survey and manifest["replicates"] > 1:
        text += (
            " The variance that drawing the users causes is found by a linear regression of the runs on "
            "their users' mean and variance on each axis. It is rescaled to the survey's effective size, "
            "and added whole to the variance of the mean."
        )
    if data.draws_from_a_fit and manifest["replicates"] > 1:
        text += (
            " The variance that the draws from the fit cause is found by a linear regression of the runs on "
            "their draws, and is added whole to the variance of the mean."
        )
    if data.draws_from_a_calibration and manifest["replicates"] > 1:
        text += (
            " The variance that the draws from the calibration cause is found by a regression of the runs on "
            "each drawn value's rank and its square, and is added whole to the variance of the mean."
        )
    if theories:
        text += " Every difference is taken within one theory."
    return text


def _values(values: Iterable[Any]) -> str:
    distinct = {value_words(value): value for value in values}
    if len(distinct) > 20 and all(type(value) in (int, float) for value in distinct.values()):
        return f"{min(distinct.values()):.3g} to {max(distinct.values()):.3g}"
    return join_words(distinct, "or", most=20)


def _lower(text: str) -> str:
    """`text` in mid-sentence. A name such as PamaCF or Bayesian keeps its capital."""
    first = text.partition(" ")[0]
    return text[0].lower() + text[1:] if first.istitle() and first != "Bayesian" else text
