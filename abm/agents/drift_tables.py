"""The settings of drift as the table that the kernels read."""

import math
from collections.abc import Callable

import numpy as np

from abm.arrays import Records
from abm.kernels.layout import (
    AFFINE,
    BOUNDED,
    CASCADE,
    COMPILED,
    DRIFT_RULE,
    FEEDBACK,
    FOLLOW,
    GRADIENT,
    IMITATE,
    LOGIT,
    SCAN,
    TRIAL,
)
from abm.settings.core import CoreScenario
from abm.state.population import Population

_IMPACTS = {"constant": BOUNDED, "bounded": BOUNDED, "feedback": FEEDBACK}
_STRATEGIES = {"follow": FOLLOW, "gradient": GRADIENT, "imitate": IMITATE, "trial": TRIAL}
_OF_BOTH = ("rate", "dislike_weight", "stubbornness", "noise")
_OF_USERS = (
    "fixed_dimensions",
    "like_sharpness",
    "boredom",
    "attention",
    "choice_sharpness",
    "outside_option",
)
_CHOICES = {"scan": SCAN, "logit": LOGIT, "cascade": CASCADE}
_CASES = {
    "impact_sign": ("affine", {"sign": 1.0}, 0.0),
    "impact_slope": ("affine", {"inner_product": 1.0}, 0.0),
    "confidence": ("bounded", {}, -math.inf),
    "rejection": ("bounded", {}, math.nan),
}
"""For each key: the impact that reads it, the values that make other impacts cases of that one, and the
rest."""


def drift_rules(
    population: Population, scripted: Callable[[CoreScenario], bool], address: Callable[[CoreScenario], int]
) -> Records:
    """A table of DRIFT_RULE. Under given settings, `scripted` says whether an agent moves by Python code, and
    `address` where its compiled impact is, if it has one."""
    side, value = population.side, population.per_rule
    rules = np.zeros(len(own_code := value(scripted)), DRIFT_RULE)
    rules["scripted"], rules["function"], rules["failed_at"] = own_code, value(address), math.nan
    for name in (*_OF_BOTH, *_OF_USERS * (side == "users")):
        rules[name] = value(f"{side}.{name}")
    rules["moves_unprompted"] = (rules["rate"] * rules["stubbornness"] > 0) | (rules["noise"] > 0)
    impacts = population.per_rule(lambda each: _name_of(getattr(each, side).impact), str)
    rules["impact"] = np.where(rules["function"] > 0, COMPILED, AFFINE)
    for name, number in _IMPACTS.items():
        rules["impact"][impacts == name] = number
    for key, (reader, cases, rest) in _CASES.items():
        rules[key] = np.where(impacts == reader, value(f"{side}.{key}"), rest)
        for name, case in cases.items():
            rules[key][impacts == name] = case
    if side == "users":
        rules["satisfaction_step"] = 1 / value("users.satisfaction_memory")
        rules["boredom_step"] = 1 / value("users.boredom_memory")
        rules["choice"] = value(lambda each: _CHOICES[each.users.choice])
    else:
        rules["strategy"] = value(lambda each: _STRATEGIES[each.creators.strategy])
    return rules


def is_simple(rules: Records) -> bool:
    return not ((rules["impact"] != AFFINE) | rules["moves_unprompted"] | (rules["boredom"] > 0)).any()


def _name_of(impact: object) -> str:
    return impact if isinstance(impact, str) else "function"
