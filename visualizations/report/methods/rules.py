"""The rules in force in a study, as the sentences that its keys declare, with their values filled in."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from abm.analysis.folder import ResultFolder
from abm.analysis.settings_in_force import stock_defaults
from abm.arrays import State
from abm.settings.key_declaration import (
    AGENTS,
    BEHAVIOUR,
    OURS,
    OWN_CODE,
    PLATFORM,
    Not,
    Sentence,
    in_full,
    meets,
)
from abm.visualizations.words.key_phrases import needs_a_feed, value_words, with_items, with_table
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import capitalized, evenly_spaced, join_words, quoted

GROUPS, OTHER_SETTINGS, INTERVENTIONS = "Groups", "Other settings", "Interventions"
_DRAWN = "(drawn for each run)"
_MOST_POINTS = 200
_PLACEHOLDER = re.compile(r"\{([\w.]*)\}")
_PARAGRAPHS = {"": AGENTS, "timing": AGENTS, "data": AGENTS, "users": BEHAVIOUR, "creators": BEHAVIOUR}
"""By table. Any other belongs to the platform."""
_NO_RULE = ("record.", "seed", "axes", "data.position_range")
_START_ON_THE_SPHERE = (
    "A member of a group with a direction g starts at g/‖g‖ + spread · w, scaled to unit length, with w "
    "uniform on the sphere."
)
_START_AROUND_A_MEAN = (
    "On each axis, a member of a group with a mean m starts at a draw from the beta distribution on the "
    "scale that has this mean and the standard deviation spread · √((m − low) · (high − m)), where low and "
    "high are the scale's ends."
)


class Rule(NamedTuple):
    heading: str
    text: str
    source: str = ""
    key: str = ""
    """The one that declares it."""


class RulesInForce:
    """Of a study without theories, or of one theory's part."""

    def __init__(self, data: ResultFolder) -> None:
        starts, later, planned = _settings_by_arm(data)
        self.states = {arm: starts[arm] + later[arm] for arm in starts}
        """By arm: the settings at the start of its cells, and after each intervention."""
        self.told = set[str]()
        """The keys whose values the rules state."""
        keys = Names(data).keys
        rules = []
        for key, declared in keys.declarations.items():
            for sentence in declared.method:
                heading = sentence.paragraph or _PARAGRAPHS.get(key.rpartition(".")[0], PLATFORM)
                source = sentence.source or (OWN_CODE if key in keys.own else OURS)
                texts = _with_values(key, sentence, starts, later, self.told)
                rules += [Rule(heading, text, source, key) for text in texts]
        order = list(dict.fromkeys([AGENTS, BEHAVIOUR, PLATFORM, *(rule.heading for rule in rules)]))
        self.rules = sorted(rules, key=lambda rule: order.index(rule.heading))
        groups = list(_group_sentences(self.states, self.told, is_flat=bool(data.scale)))
        others = _for_arms({arm: _untold(states, self.told) for arm, states in self.states.items()})
        for heading, texts in (
            (GROUPS, groups),
            (OTHER_SETTINGS, others),
            (INTERVENTIONS, _for_arms(planned)),
        ):
            self.rules += [Rule(heading, text, key=heading) for text in texts]


class Difference(NamedTuple):
    """How a theory's rules differ from the first theory's."""

    new: list[Rule]
    """Each takes the place of any rule of the same key."""
    dropped: list[Rule]
    """Those that nothing replaces."""


def rules_by_theory(data: ResultFolder) -> tuple[RulesInForce, dict[str, Difference]]:
    """All the rules of the first theory, and how each other theory differs."""
    (_, first), *others = ((name, RulesInForce(own)) for name, own in data.parts.items())
    differences = {}
    for name, own in others:
        new = [rule for rule in own.rules if rule not in first.rules]
        replaced = {rule.key for rule in new}
        dropped = [rule for rule in first.rules if rule not in own.rules and rule.key not in replaced]
        differences[name] = Difference(new, dropped)
    return first, differences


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
            for key in state["data.calibrated"]:
                if type(state.get(key)) is float and state[key] == data.settings.shared[key]:
                    state[key] = _DRAWN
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
        return _PLACEHOLDER.sub(
            lambda found: values_words(each.get(named(found[1])) for each in in_force), own
        )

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
            values = {key.rpartition(".")[2]: values_words(each.get(key) for each in of_arm) for key in own}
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
    listed = "; ".join(f"{key} = {values_words(each.get(key) for each in states)}" for key in keys)
    return listed and f"The study also sets {listed}"


def values_words(values: Iterable[Any]) -> str:
    distinct = {value_words(value): value for value in values}
    if len(distinct) > 20 and all(type(value) in (int, float) for value in distinct.values()):
        return f"{min(distinct.values()):.3g} to {max(distinct.values()):.3g}"
    return join_words(distinct, "or", most=20)


def _lower(text: str) -> str:
    """`text` in mid-sentence. A name such as PamaCF or Bayesian keeps its capital."""
    first = text.partition(" ")[0]
    return text[0].lower() + text[1:] if first.istitle() and first != "Bayesian" else text
