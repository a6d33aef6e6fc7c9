"""A study's method, as paragraphs that can go into a paper."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from abm.analysis.comparisons import MINOR_WEIGHT, NEGLIGIBLE
from abm.analysis.endings import LOOSELY_ALIGNED
from abm.analysis.folder import ResultFolder
from abm.analysis.settings_in_force import stock_defaults
from abm.arrays import State
from abm.run.catalogue import POLARIZED
from abm.visualizations.report.rules import CHANGED, ON, OURS, REFERENCES, RULES, Not, Rule
from abm.visualizations.words.prose import capitalized, counted, evenly_spaced, join_words, quoted
from abm.visualizations.words.setting_words import intervention_words, value_words

_MOST_POINTS = 200
_KEY = re.compile(r"\{([\w.]+)\}")
_NO_RULE = ("record.", "seed", "axes", "data.position_range")
_ENDINGS = (
    "Users or creators are on one side when Lin et al.'s measure is above 0.5 and their division is under a "
    f"quarter of it, and near consensus when that measure also reaches {POLARIZED}. Otherwise they are in "
    f"two opposite camps from {POLARIZED}, in two loose camps from {LOOSELY_ALIGNED}, and scattered below "
    "that. Consensus is everybody within record.radius of one point."
)


def method(data: ResultFolder) -> list[tuple[str, str]]:
    """A heading and a text for each paragraph."""
    texts = defaultdict[str, dict[str, list[str]]](lambda: defaultdict(list))
    for theory, own in data.parts.items():
        for heading, text in _rules_in_force(own):
            texts[heading][text].append(theory)
    paragraphs = [
        (heading + f" under {join_words(theories, most=99)}" * (len(by_text) > 1), text)
        for heading, by_text in texts.items()
        for text, theories in by_text.items()
    ]
    paragraphs += [("Design", _design(data)), ("Endings", _ENDINGS)]
    cited = " ".join(text for _, text in paragraphs)
    paragraphs.append(
        ("Sources", " ".join(f"{name}. {work}" for name, work in REFERENCES.items() if name in cited))
    )
    return [(heading, text) for heading, text in paragraphs if text]


def _rules_in_force(data: ResultFolder) -> list[tuple[str, str]]:
    starts, later, planned = _settings_by_arm(data)
    paragraphs, told = [], set[str]()
    for heading, rules in RULES.items():
        by_source = defaultdict[str, list[str]](list)
        for rule in rules:
            by_source[rule.source] += _rule_sentences(rule, starts, later, told)
        for sentences in by_source.values():
            sentences.sort(key=lambda text: text.startswith("In “"))  # those for some arms come last
        parts = [
            f"{'Specific to' if source == OURS else 'Following'} {source}: {' '.join(by_source[source])}"
            for source in sorted(by_source, key=lambda source: source == OURS)
            if by_source[source]
        ]
        paragraphs.append((heading, " ".join(parts)))
    states = {arm: starts[arm] + later[arm] for arm in starts}
    return [
        *paragraphs,
        ("Groups", " ".join(_group_sentences(states, told))),
        ("Other settings", " ".join(_for_arms({arm: _untold(states[arm], told) for arm in states}))),
        ("Interventions", " ".join(_for_arms(planned))),
    ]


def _settings_by_arm(
    data: ResultFolder,
) -> tuple[dict[str, list[State]], dict[str, list[State]], dict[str, str]]:
    """Each arm's settings at the start of its cells, those after each intervention, and its interventions."""
    starts, later, planned = defaultdict(list), defaultdict(list), {}
    points = len(data.cells) // len(data.cells.arms)
    for number, arm in enumerate(data.cells.arms):
        texts: dict[str, None] = {}
        for cell in evenly_spaced(list(range(number * points, (number + 1) * points)), _MOST_POINTS):
            state, interventions = data.settings.of(cell)
            starts[arm].append(state)
            for each in interventions:
                later[arm].append(state := state | each["set"])
            texts["; ".join(intervention_words(each, state) for each in interventions)] = None
        first, *others = texts
        planned[arm] = first + ", and likewise for the other values tried" * bool(others)
    return starts, later, planned


def _rule_sentences(
    rule: Rule, starts: dict[str, list[State]], later: dict[str, list[State]], told: set[str]
) -> list[str]:
    """The rule with the values that it has in each arm. Adds the keys that it states to `told`."""

    def filled(states: list[State]) -> str:
        if not (states := [each for each in states if _in_force(rule, each)]):
            return ""
        stated = (k for k, v in rule.when.items() if v not in (ON, CHANGED) and not isinstance(v, Not))
        told.update(_KEY.findall(rule.text), stated)
        return _KEY.sub(lambda key: _values(each.get(key[1]) for each in states), rule.text)

    first = {arm: filled(states) for arm, states in starts.items()}
    then = {arm: text if (text := filled(later[arm])) != first[arm] else "" for arm in starts}
    after = {arm: text and f"after an intervention, {_lower(text)}" for arm, text in then.items()}
    return [*_for_arms(first), *_for_arms(after)]


def _in_force(rule: Rule, settings: State) -> bool:
    def holds(key: str, wanted: object) -> bool:
        value = settings.get(key)
        if isinstance(wanted, Not):
            return not holds(key, wanted.condition)
        if wanted in (ON, CHANGED):
            return bool(value if wanted == ON else value != stock_defaults()[key])
        return value in wanted if isinstance(wanted, tuple) else value == wanted

    return all(holds(key, wanted) for key, wanted in rule.when.items())


def _for_arms(texts: dict[str, str]) -> list[str]:
    """A sentence for each distinct text, which names its arms unless it holds in all."""
    arms_of = defaultdict(list)
    for arm, text in texts.items():
        arms_of[text].append(quoted(arm))
    if len(arms_of) == 1:
        return [f"{capitalized(text)}." for text in arms_of if text]
    return [f"In {join_words(arms, most=99)}, {_lower(text)}." for text, arms in arms_of.items() if text]


def _group_sentences(states: dict[str, list[State]], told: set[str]) -> Iterator[str]:
    keys = dict.fromkeys(key for own in states.values() for key in own[0] if ".groups." in key)
    for group in dict.fromkeys(key.rpartition(".")[0] for key in keys):
        side, _, name = group.split(".", 2)
        told.update(own := [key for key in keys if key.startswith(f"{group}.")])
        texts = {
            arm: join_words(
                f"{key.rpartition('.')[2]} {values}"
                for key in own
                if (values := _values(each.get(key) for each in states[arm])) != "off"
            )
            for arm in states
        }
        yield from _for_arms(
            {arm: t and f"The {side}' group {quoted(name)} has {t}" for arm, t in texts.items()}
        )
    if keys:
        yield (
            "Groups without a share split the rest equally. A member of a group with a direction g starts at "
            "g/‖g‖ + spread · w, scaled to unit length, with w uniform on the sphere. Groups are specific "
            f"to {OURS}."
        )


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
    repeated = f" under each theory of behaviour ({join_words(cells.theories, most=99)})" * bool(theories)
    release = join_words(dict.fromkeys(each.get("dualdrift", "") for each in manifest["versions"]))
    text = (
        f"The study has {counted(versions, 'version')} of the platform and "
        f"{counted(manifest['replicates'], 'run')} of each{repeated}. In all, {counted(made, 'run')} "
        f"finished, with DualDrift {release} and the seed {value_words(data.settings.shared['seed'])}."
    )
    if analysis := manifest["sensitivity"]:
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
    if data.periods:
        text += " A measure that counts visits is taken over the judged period as a whole."
    if data.fit_errors is not None and manifest["replicates"] > 1:
        text += (
            " The variance that the draws from the fit cause is found by a linear regression of the runs on "
            "their draws, and is added whole to the variance of the mean."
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
