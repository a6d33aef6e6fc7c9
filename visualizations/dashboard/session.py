"""The state of one browser tab, and what each control does to it."""

import threading
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from abm.errors import InputError
from abm.settings.base import OFF
from abm.settings.scope import SIDES, Side
from abm.settings.wording import describe
from abm.visualizations.dashboard.controls.declared import parsed
from abm.visualizations.dashboard.controls.menu import RestartChoice, ScenarioMenu
from abm.visualizations.dashboard.controls.presets import (
    FEEDS,
    FOLLOW_CHANCE,
    FOLLOWS,
    NO_FEED,
    Presets,
    changes_to,
)
from abm.visualizations.dashboard.faults import reported
from abm.visualizations.dashboard.live_run import UNTOUCHED, LiveRun
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.agent_search import matching_rows
from abm.visualizations.words.prose import join_words

SPACE_VIEW = "Space"
"""The first view, whose tab is named after the shape of the space."""
UNATTACKED = "Twin without the attack"


@dataclass(frozen=True)
class Inspected:
    """What the Inspector shows."""

    side: Side = "users"
    row: int = 0
    in_twin: bool = False
    matches: tuple[tuple[Side, list[int]], ...] = ()
    """The rows that the last search found on each side, if it found several."""
    table_rows: int = 15
    post: int | None = None
    """The number of the creator's post that was chosen."""


class Question(NamedTuple):
    """An action that would lose something, and so waits for the user's answer."""

    words: str
    action: str
    value: Any


class Session:
    run: LiveRun
    started: RestartChoice
    inspected: Inspected
    theories: Presets

    def __init__(self, menu: ScenarioMenu) -> None:
        self.lock = threading.RLock()
        """Held by whatever reads or changes the session, because Play runs in a thread of its own."""
        self.menu = menu
        self.choice = menu.first
        """What Reset will start. `started` is what the current run started from."""
        self._show(LiveRun(menu.model(menu.first)), menu.first)
        self.set_aside: tuple[LiveRun, RestartChoice] | None = None
        """The run that the last Reset replaced."""
        self.restores = 0
        self.view = SPACE_VIEW
        self.topic = "Main"
        self.graph = "Exposure"
        self.rounds = 1
        self.table = ""
        self.across = self.upward = ""
        """The axes that were last chosen, for the Axes view and for every drawing of a plane."""
        self.attack: dict[str, Any] = {"attack.kind": "bandwagon", "attack.budget": 0.1}
        self.error = ""
        self.message = menu.unused_components()
        self.question: Question | None = None
        self.answered = 0
        """The number of actions handled. When it changes, each control shows the session's value again."""

    @property
    def inspected_model(self) -> TrackedModel:
        return self._tracked(self.inspected.in_twin)

    @property
    def axes(self) -> tuple[str, str]:
        return self.across, self.upward

    def act(self, name: str, value: Any = None) -> None:
        """Carry out a control's action. If it is refused, the run stays as it was and `error` says why."""
        with self.lock:
            question = self.question
            if name != "step":  # Play must not take a message away before it is read
                self.error = ""
                self.message = ""
                self.question = None
                self.answered += 1
            try:
                if name == "confirm" and question:
                    self._act(question.action, question.value, confirmed=True)
                else:
                    self._act(name, value, confirmed=False)
            except Exception as error:  # a refusal, or a fault in a plug-in
                self.error = reported(error)
                if name == "reset":
                    self.error = f"Reset failed. {self.error.rstrip('.')}. The run is as it was."

    def toml(self) -> str:
        with self.lock:
            return self.run.toml()

    def _act(self, name: str, value: Any, confirmed: bool) -> None:
        settings = self.run.model.settings
        match name.split():
            case ["step"]:
                self.run.advance(self.rounds)
            case ["reset"]:
                self._reset()
            case ["restore"]:
                self._restore()
            case ["discard"]:
                self.set_aside = None
            case ["fork", "theory"] if value is None:
                pass
            case ["fork", *_] if self.run.twin and not confirmed:
                words = f"A new twin replaces the one from time {self.run.forked_at:g}, with its lines."
                self.question = Question(words, name, value)
            case ["fork"]:
                self._fork(UNTOUCHED, {})
            case ["fork", "theory"]:
                self._fork(f"Twin under {value}", changes_to(self.theories[value], settings))
            case ["fork", "unattacked"]:
                self._fork(UNATTACKED, {"attack.kind": OFF})
            case ["set", key]:
                self.run.set({key: parsed(settings, key, value)})
            case ["theory"] if value in self.theories:
                self.run.set(changes_to(self.theories[value], settings))
            case ["feed"] if value == NO_FEED:
                self.run.set(changes_to({"policy.slate": 0}, settings))
            case ["feed"] if value in FEEDS:
                self._switch_feed(value)
            case ["plan", key]:
                self.attack[key] = value
            case ["attack"]:
                self._attack(starting=value)
            case ["view" | "update"]:
                self.view = value or self.view
                for tracked in self.run.tracked_models:
                    tracked.graph_statistics = None
            case ["topic" | "graph" | "rounds" | "table" | "across" | "upward"]:
                setattr(self, name, value)
            case ["scenario"]:
                self._choose(replace(self.choice, scenario=value, arm=None))
            case ["arm"]:
                self._choose(replace(self.choice, arm=value))
            case ["recommender"]:
                self.choice = replace(self.choice, recommender=value)
            case ["component", component]:
                others = self.choice.components - {component}
                self.choice = replace(self.choice, components=others | {component} if value else others)
            case ["seed"]:
                self.choice = replace(self.choice, seed=value.strip())
                self.run.model.scenario.with_settings({"seed": self.choice.seed})
            case ["side"]:
                first = next(iter(self.inspected_model.population(value).present), 0)
                self._inspect(value, int(first), self.inspected.in_twin)
            case ["platform"]:
                self._inspect(self.inspected.side, self.inspected.row, in_twin=value)
            case ["find"]:
                self._find(value.strip())
            case ["inspect", side, *twin] if side in SIDES:
                self._inspect(side, int(value), in_twin=bool(twin))
            case ["post", *twin]:
                self._inspect_post(int(value), in_twin=bool(twin))
            case ["more"]:
                self.inspected = replace(self.inspected, table_rows=10 * self.inspected.table_rows)

    # Starting again

    def _show(self, run: LiveRun, started: RestartChoice) -> None:
        self.theories = self.menu.theories(started, run.model.scenario)
        self.run = run
        self.started = started
        self.inspected = Inspected()

    def _reset(self) -> None:
        run = LiveRun(self.menu.model(self.choice))
        replaced, started = self.run, self.started
        self._show(run, self.choice)
        if replaced.is_fresh:
            return
        if replaced.time == 0 and self.set_aside and self.set_aside[0].time > 0:
            self.message = "The run that Reset replaced had taken no step, so the earlier one stays kept."
        else:
            self.set_aside = replaced, started

    def _restore(self) -> None:
        """Swap the current run with the one set aside."""
        if earlier := self.set_aside:
            self.set_aside = None if self.run.is_fresh else (self.run, self.started)
            self._show(*earlier)
            self.choice = self.started
            self.restores += 1

    def _choose(self, choice: RestartChoice) -> None:
        """The user's seed, components and recommender stay, unless the arms compare recommenders."""
        if self.menu.compares_recommenders(choice.scenario):
            choice = replace(choice, recommender=None)
        before = self.menu.shown(self.choice)
        after = self.menu.shown(choice)
        changed = [
            f"the {name} from {describe(before[name])} to {describe(value)}"
            for name, value in after.items()
            if value != before[name]
        ]
        kept = self.menu.own_code(choice)
        left_out = [words for words in self.menu.own_code(self.choice) if words not in kept]
        sentences = []
        if changed:
            sentences.append(f"This choice also changes {join_words(changed)}.")
        if left_out:
            sentences.append(f"This choice leaves out your own {join_words(left_out)}.")
        self.choice = choice
        self.message = " ".join(sentences)

    # Changing the run

    def _fork(self, title: str, changes: dict[str, Any]) -> None:
        self.run.fork(title, changes)
        if self.inspected.in_twin:
            self.inspected = Inspected()

    def _switch_feed(self, name: str) -> None:
        changes = changes_to(FEEDS[name], self.run.model.settings)
        if not self.run.model.settings.policy.slate:
            changes["policy.slate"] = self.run.main.last_slate
        has_follows = any(value for key in FOLLOWS for value in self.run.main.values_of(key))
        needs_follows = name == "chronological" and not has_follows
        self.run.set(changes | (FOLLOWS if needs_follows else {}))
        if needs_follows:
            self.message = (
                f"A chronological feed needs follows, so {FOLLOW_CHANCE:.0%} of likes now lead to one. "
                "Slots that followed creators cannot fill are still ranked."
            )

    def _attack(self, starting: bool) -> None:
        settings = self.run.model.settings.attack
        if not starting:
            self.run.set({"attack.kind": OFF})
            return
        timetabled = settings.start > 0 or settings.end is not None
        changes = self.attack | ({"attack.start": 0, "attack.end": OFF} if timetabled else {})
        needs_twin = self.run.twin is None
        if needs_twin:
            self._fork(UNATTACKED, {} if settings.kind is None else {"attack.kind": OFF})
        try:
            self.run.set(changes)
        except Exception:
            if needs_twin:
                self.run.drop_twin()
            raise
        self.view = "Measures"
        self.topic = "Attack"

    # Inspecting

    def _find(self, query: str) -> None:
        """Look on both sides. The first match on the side that is inspected opens, if there is one."""
        matches = []
        for side in sorted(SIDES, key=lambda side: side != self.inspected.side):
            if rows := matching_rows(self.inspected_model.population(side), query):
                matches.append((side, rows))
        if not matches:
            raise InputError(f"No user or creator has the id {query!r}, or those words in its name.")
        side, rows = matches[0]
        self._inspect(side, rows[0], self.inspected.in_twin)
        if len(matches) > 1 or len(rows) > 1:
            self.inspected = replace(self.inspected, matches=tuple(matches))

    def _inspect(self, side: Any, row: int, in_twin: bool) -> None:
        tracked = self._tracked(in_twin)
        if row >= len(tracked.population(side)):
            raise InputError("That newcomer has joined only the other platform.")
        self.inspected = Inspected(side, row, tracked.is_twin)
        self.view = "Inspector"

    def _inspect_post(self, post: int, in_twin: bool) -> None:
        tracked = self._tracked(in_twin)
        row = tracked.row_of_post(post)
        if row is None:
            raise InputError(f"Post {post} is no longer live.")
        self._inspect("creators", int(tracked.view.items.authors[row]), in_twin)
        self.inspected = replace(self.inspected, post=post)

    def _tracked(self, in_twin: bool) -> TrackedModel:
        return self.run.twin if self.run.twin and in_twin else self.run.main
