"""odd.md: one study's model in the ODD protocol (Grimm et al., 2020), from its keys' declarations."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from abm.analysis.folder import ResultFolder
from abm.errors import printable
from abm.settings.key_declaration import AGENTS, OURS
from abm.storage.files import replacing
from abm.visualizations.report import setup
from abm.visualizations.report.methods.design_words import procedure
from abm.visualizations.report.methods.method import how_theories_are_told, references, what_is_dropped
from abm.visualizations.report.methods.odd_concepts import Mechanisms
from abm.visualizations.report.methods.rules import (
    GROUPS,
    INTERVENTIONS,
    Rule,
    RulesInForce,
    rules_by_theory,
    values_words,
)
from abm.visualizations.words.names import Names
from abm.visualizations.words.paths import without_folders
from abm.visualizations.words.prose import join_words

_ENTITIES, _PROCESS, _START, _INPUT = "entities", "process", "start", "input"
_PLACES = {"dimensions": _ENTITIES, "space": _ENTITIES, "timing": _PROCESS, "data": _INPUT}
"""By a key's table."""
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#]")
_ODD = (
    "Grimm et al. (2020). The ODD protocol for describing agent-based and other simulation models: a second "
    "update to improve clarity, replication, and structural realism. JASSS 23(2)."
)


def write_odd(data: ResultFolder) -> Path:
    text = "\n\n".join(filter(None, _Description(data).blocks())) + "\n"
    with replacing(data.path / "odd.md") as draft:
        draft.write_text(text, "utf-8")
    return data.path / "odd.md"


class _Description:
    def __init__(self, data: ResultFolder) -> None:
        self._data = data
        first, self._differences = rules_by_theory(data)
        self._theories = [RulesInForce(own) for own in data.parts.values()]
        self._states = [x for own in self._theories for states in own.states.values() for x in states]
        self._mechanisms = Mechanisms(data, self._states)
        self._placed = defaultdict[str, list[Rule]](list)
        for rule in first.rules:
            self._placed[_place_of(rule)].append(rule)

    def blocks(self) -> Iterator[str]:
        data = self._data
        yield f"# {self._text(data.manifest['name'])}"
        yield (
            "This describes the model of one study in the ODD protocol (Grimm et al., 2020). It has only the "
            "mechanisms that the study uses. Each rule is followed by its source."
        )
        yield "## 1. Purpose and patterns"
        yield from self._purpose()
        yield "## 2. Entities, state variables and scales"
        yield self._table(["entity", "state"], self._mechanisms.entities())
        yield self._list_of(self._placed[_ENTITIES])
        yield "## 3. Process overview and scheduling"
        yield self._list_of(self._placed[_PROCESS])
        yield "What falls on one instant happens in this order:"
        yield "\n".join(f"{n}. {step}" for n, step in enumerate(self._mechanisms.schedule(), 1))
        yield "## 4. Design concepts"
        yield self._labelled(self._mechanisms.concepts())
        yield "## 5. Initialization"
        yield self._list_of(self._placed[_START])
        yield "## 6. Input data"
        yield from self._input()
        yield "## 7. Submodels"
        yield from self._submodels()
        yield "## Simulation experiments"
        yield self._list_of(self._placed[INTERVENTIONS])
        yield self._labelled(procedure(data))
        yield "## References"
        cited = " ".join(rule.source for own in self._theories for rule in own.rules)
        yield "\n".join(f"- {self._text(work)}" for work in sorted([_ODD, *references(cited)]))

    def _purpose(self) -> Iterator[str]:
        data = self._data
        yield self._text(f"{setup.platform(data)} It is judged by {join_words(self._mechanisms.patterns())}.")
        yield self._labelled((name, f"{text}.") for name, text in setup.arm_descriptions(data))

    def _input(self) -> Iterator[str]:
        checksums = self._data.manifest["checksums"]
        yield "No series of outside data drives a run." + ("" if checksums else " No file is read.")
        yield self._list_of(self._placed[_INPUT])
        yield self._table(["file", "SHA-256"], checksums.items())

    def _submodels(self) -> Iterator[str]:
        for heading, rules in self._placed.items():
            if rules and heading not in (_ENTITIES, _PROCESS, _START, _INPUT, INTERVENTIONS):
                yield f"### {self._text(heading)}"
                yield self._list_of(rules)
        if self._differences:
            yield "### Theories of behaviour"
            yield self._text(how_theories_are_told(self._data))
        for theory, difference in self._differences.items():
            yield f"#### Under {self._text(theory)}"
            yield self._list_of(difference.new)
            yield self._text(what_is_dropped(difference))
        if "fingerprint = " in self._data.store.scenario():
            yield "The study also uses Python code of its own, which may replace some of these rules."
        yield "### Values"
        yield self._table(["key", "meaning", "values in this study"], self._values())

    def _values(self) -> Iterator[tuple[str, str, str]]:
        keys = Names(self._data).keys
        for key in self._states[0]:
            values = [state.get(key) for state in self._states]
            is_told = any(key in own.told for own in self._theories)
            if is_told and ".groups." not in key and any(value is not None for value in values):
                yield key, keys.name(key), values_words(values)

    def _list_of(self, rules: Sequence[Rule]) -> str:
        lines = []
        for rule in rules:
            source = f"{'Specific to' if rule.source == OURS else 'Following'} {rule.source.rstrip('.')}."
            lines.append(f"- {self._text(rule.text)}" + (f" *{self._text(source)}*" if rule.source else ""))
        return "\n".join(lines)

    def _labelled(self, items: Iterable[tuple[str, str]]) -> str:
        return "\n".join(f"- **{self._text(label)}:** {self._text(text)}" for label, text in items if text)

    def _table(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
        lines = [[self._text(cell) for cell in row] for row in rows]
        ruled = [headings, ["---"] * len(headings), *lines] if lines else []
        return "\n".join(f"| {' | '.join(line)} |" for line in ruled)

    def _text(self, text: str) -> str:
        """As plain text on one line, whatever a user's names hold."""
        shareable = printable(without_folders(" ".join(text.split()), self._data.manifest["checksums"]))
        return _MARKUP.sub(r"\\\g<0>", shareable)


def _place_of(rule: Rule) -> str:
    if rule.heading in (AGENTS, GROUPS):
        return _PLACES.get(rule.key.partition(".")[0], _START)
    return rule.heading
