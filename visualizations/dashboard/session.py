"""The state of one browser tab, and what each control does to it."""

import threading
from dataclasses import replace
from typing import Any

from abm.errors import InputError
from abm.settings.scope import Side
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.menu import RestartChoice, ScenarioMenu


class Session:
    def __init__(self, menu: ScenarioMenu) -> None:
        self.lock = threading.RLock()
        """Held by whatever reads or changes the session, because Play runs in a thread of its own."""
        self.menu = menu
        self.choice = self.started = menu.first
        """`choice` is what Reset will start, and `started` is what the current run started from."""
        self.run = LiveRun(menu.model(menu.first))
        self.view, self.topic, self.rounds = "Sphere", "Main", 1
        self.attack: dict[str, Any] = {"attack.kind": "bandwagon", "attack.budget": 0.1}
        self.inspected: tuple[Side, int] = ("users", 0)
        self.error = ""
        self.answered = 0
        """The number of actions handled. When it changes, each control shows the session's value again."""

    def act(self, name: str, value: Any = None) -> None:
        """Carry out a control's action. If it is refused, nothing changes and `error` says why."""
        with self.lock:
            self.error = ""
            self.answered += name != "step"
            try:
                self._act(name, value)
            except InputError as error:
                self.error = str(error)

    def toml(self) -> str:
        with self.lock:
            return self.run.toml()

    def _act(self, name: str, value: Any) -> None:
        match name.split():
            case ["step"]:
                self.run.advance(self.rounds)
            case ["reset"]:
                self.run, self.started = LiveRun(self.menu.model(self.choice)), self.choice
                self.inspected = ("users", 0)
            case ["fork"]:
                self.run.fork()
            case ["set", key]:
                self.run.set({key: value})
            case ["plan", key]:
                self.attack[key] = value
            case ["attack"]:
                self._attack(starting=value)
            case ["view" | "topic" | "rounds"]:
                setattr(self, name, value)
            case ["scenario"]:
                self.menu.design(value)
                self.choice = RestartChoice(value)
            case ["arm" | "recommender"]:
                self.choice = replace(self.choice, **{name: value})
            case ["seed"]:
                seed = self.run.model.scenario.with_settings({"seed": value}).seed
                self.choice = replace(self.choice, seed=seed)
            case ["side"]:
                self._inspect(value, int(next(iter(self.run.main.sample_rows(value)), 0)))
            case ["find"]:
                self._inspect(self.inspected[0], self._row_of(value.strip()))
            case ["inspect", "users" | "creators" as side]:
                self._inspect(side, int(value))

    def _attack(self, starting: bool) -> None:
        settings = self.run.model.settings.attack
        timetabled = settings.start > 0 or settings.end is not None
        at_once = {"attack.start": 0, "attack.end": "off"} if timetabled else {}
        self.run.set(self.attack | at_once if starting else {"attack.kind": "off"})
        self.view, self.topic = "Measures", "Attack"

    def _row_of(self, text: str) -> int:
        population = self.run.main.population(self.inspected[0])
        if text not in population.rows_by_id:
            named = (row for row in range(len(population)) if population.name_of(row) == text)
            if (row := next(named, None)) is not None:
                return row
        return int(population.rows_of([text])[0])

    def _inspect(self, side: Any, row: int) -> None:
        if row >= len(self.run.main.population(side)):
            raise InputError("That newcomer has joined only the twin.")
        for tracked in self.run.tracked_models:
            if row < len(tracked.population(side)):
                tracked.follow(side, row)
        self.inspected, self.view = (side, row), "Inspector"
