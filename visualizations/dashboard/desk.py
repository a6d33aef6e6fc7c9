"""All that one browser holds, and what each control does to it."""

import threading
from dataclasses import replace
from typing import Any

from abm.errors import InputError
from abm.settings.scope import Side
from abm.visualizations.dashboard.menu import Choice, Menu
from abm.visualizations.dashboard.run import Run


class Desk:
    def __init__(self, menu: Menu) -> None:
        self.lock = threading.RLock()
        """Play runs in a thread of its own, so whatever reads or changes the desk holds this."""
        self.menu = menu
        self.choice = self.started = menu.first
        self.run = Run(menu.model(menu.first))
        self.view, self.topic, self.rounds = "Sphere", "Main", 1
        self.attack: dict[str, Any] = {"attack.kind": "bandwagon", "attack.budget": 0.1}
        self.inspected: tuple[Side, int] = ("users", 0)
        self.refusal = ""
        self.answered = 0
        """Counts the actions, so that a control whose change was refused knows to spring back."""

    def act(self, name: str, value: Any = None) -> None:
        """A change that the model refuses leaves everything as it was, and the page says why."""
        with self.lock:
            self.refusal = ""
            self.answered += name != "step"
            try:
                self._act(name, value)
            except InputError as error:
                self.refusal = str(error)

    def toml(self) -> str:
        with self.lock:
            return self.run.toml()

    def _act(self, name: str, value: Any) -> None:
        match name.split():
            case ["step"]:
                self.run.advance(self.rounds)
            case ["reset"]:
                self.run, self.started = Run(self.menu.model(self.choice)), self.choice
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
                self.choice = Choice(value)
            case ["arm" | "recommender"]:
                self.choice = replace(self.choice, **{name: value})
            case ["seed"]:
                seed = self.run.model.scenario.with_settings({"seed": value}).seed
                self.choice = replace(self.choice, seed=seed)
            case ["side"]:
                self._inspect(value, int(next(iter(self.run.main.drawn(value)), 0)))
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
        for track in self.run.tracks:
            if row < len(track.population(side)):
                track.follow(side, row)
        self.inspected, self.view = (side, row), "Inspector"
