"""The keys of a study that can change nothing: a warning for most, and a refusal for a swept one."""

from typing import Any

from abm.errors import InputError
from abm.run.idleness import idle_settings, why_idle
from abm.run.scenario import Scenario
from abm.scenarios.study.design import Cell, Design
from abm.scenarios.study.plan import arm_addressed
from abm.scenarios.study.theory_tables import Theories
from abm.settings.keys import lookup
from abm.settings.wording import describe_changes


def check_sweep_has_effect(design: Design) -> None:
    """A sweep over a key that does nothing would read as a finding that survives every value of it."""
    for key, values in design._plan.sweep.items():
        if len(values) < 2:
            continue
        cells = design._cells
        if key.startswith("arms."):
            arm, _ = arm_addressed(design.arms, key)
            cells = [cell for cell in cells if cell.arm == arm]
        elif all(key in design._plan.arms[arm].set for arm in design.arms):
            raise InputError(f"The sweep over {key} would show nothing, since every arm sets that key.")
        reasons = [why_idle(cell.scenario, key.rpartition(".set.")[2]) for cell in cells]
        if reasons[0] and all(reason and reason.is_certain for reason in reasons):
            raise InputError(
                f"The sweep over {key} would show nothing: it has no effect {reasons[0].clause}. Change "
                "that, or leave the key out of the sweep."
            )


def idle_warnings(cells: list[Cell], theories: Theories) -> list[str]:
    """A warning for each key that does nothing in any cell, or nothing where it is what a cell or a theory
    changes."""
    idle = [idle_settings(cell.scenario) for cell in cells]
    everywhere = {key: text for key, text in idle[0].items() if all(key in each for each in idle)}
    warnings = list(everywhere.values())
    for theory, keys in theories.items():
        own = [found for cell, found in zip(cells, idle, strict=True) if cell.theory == theory]
        unused = [key for key in keys if key not in everywhere and all(key in found for found in own)]
        if unused:
            warnings.append(f"Under {theory}, {own[0][unused[0]]}")
    for cell, found in zip(cells, idle, strict=True):
        for key in sorted(found.keys() - everywhere.keys()):
            if cell.control is None or _planned(cell.scenario, key) == _planned(
                cells[cell.control].scenario, key
            ):
                continue
            place = " at ".join(filter(None, [cell.arm, describe_changes(cell.point)]))
            if cell.theory:
                place += f" under {cell.theory}"
            warnings.append(f"In {place}, {found[key]}")
    return warnings


def _planned(scenario: Scenario, key: str) -> list[Any]:
    return [lookup(scenario, key), *(each.set[key] for each in scenario.interventions if key in each.set)]
