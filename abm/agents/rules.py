"""The settings of drift as the table that the kernels read."""

from collections.abc import Callable

import numpy as np

from abm.arrays import Records
from abm.engine.population import Population
from abm.kernels.layout import DRIFT_RULE
from abm.settings.agents import AgentSettings
from abm.settings.core import CoreScenario


def coefficients(settings: AgentSettings) -> tuple[float, float]:
    """(c₀, c₁) such that the impact is c₀·sign(a) + c₁·a. A Python impact never reaches the kernels."""
    if settings.impact == "affine":
        return settings.impact_sign, settings.impact_slope
    return (1.0, 0.0) if settings.impact == "sign" else (0.0, 1.0)


def drift_rules(population: Population, scripted: Callable[[CoreScenario], bool]) -> Records:
    """A table of DRIFT_RULE. `scripted` says under which settings an agent moves by Python code."""
    side, value = population.side, population.per_rule
    rules = np.zeros(len(own_code := value(scripted)), DRIFT_RULE)
    rules["scripted"] = own_code
    for name in ("rate", "dislike_weight", *("fixed_dimensions", "like_sharpness") * (side == "users")):
        rules[name] = value(f"{side}.{name}")
    rules["impact_sign"], rules["impact_slope"] = value(lambda each: coefficients(getattr(each, side))).T
    if (affine := value(lambda each: getattr(each, side).impact == "affine") > 0).any():
        for name in ("impact_sign", "impact_slope"):  # each agent may have its own
            rules[name][affine] = value(f"{side}.{name}")[affine]
    if side == "users":
        rules["satisfaction_step"] = 1 / value("users.satisfaction_memory")
    return rules
