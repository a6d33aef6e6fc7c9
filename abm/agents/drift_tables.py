"""The settings of drift as the table that the kernels read."""

import math
from collections.abc import Callable

import numpy as np

from abm.arrays import Floats, Records
from abm.kernels.layout import CASCADE, DRIFT_RULE, FOLLOW, GRADIENT, IMITATE, LOGIT, SCAN, TRIAL
from abm.kernels.visits.impacts import Impact, stock_terms
from abm.settings.core import CoreScenario
from abm.state.population import Population

_STRATEGIES = {"follow": FOLLOW, "gradient": GRADIENT, "imitate": IMITATE, "trial": TRIAL}
_OF_BOTH = ("rate", "dislike_weight", "stubbornness", "noise")
_OF_USERS = (
    "fixed_dimensions",
    "like_sharpness",
    "boredom",
    "attention",
    "choice_sharpness",
    "outside_option",
    "social_proof",
    "returns",
)
_CHOICES = {"scan": SCAN, "logit": LOGIT, "cascade": CASCADE}
_OWN_FUNCTION = "function"


def drift_rules(
    population: Population, scripted: Callable[[CoreScenario], bool], address: Callable[[CoreScenario], int]
) -> Records:
    """A table of DRIFT_RULE. Under given settings, `scripted` says whether an agent moves by Python code, and
    `address` where its compiled impact is, if it has one."""
    side, value = population.side, population.per_rule
    own_code = value(scripted)
    rules = np.zeros(len(own_code), DRIFT_RULE)
    rules["scripted"] = own_code
    rules["function"] = value(address)
    rules["failed_at"] = math.nan
    rules["falloff"] = population.space.falloff

    def setting(name: str) -> Floats:
        values: Floats = value(f"{side}.{name}")
        return values

    for name in _OF_BOTH:
        rules[name] = setting(name)
    rules["moves_unprompted"] = (rules["rate"] * rules["stubbornness"] > 0) | (rules["noise"] > 0)
    impacts = population.per_rule(lambda each: _name_of(getattr(each, side).impact), str)
    for name in set(impacts.tolist()) - {_OWN_FUNCTION}:
        for term, values in stock_terms(name, setting).items():
            np.copyto(rules[term], values, where=impacts == name)
    if side == "users":
        for name in _OF_USERS:
            rules[name] = setting(name)
        rules["satisfaction_step"] = 1 / value("users.satisfaction_memory")
        rules["boredom_step"] = 1 / value("users.boredom_memory")
        has_power = value(lambda each: each.users.attention_curve == "power", bool)
        rules["attention_decay"] = np.where(has_power, setting("attention_decay"), math.nan)
        rules["influence"] = value("friends.influence")
        rules["choice"] = value(lambda each: _CHOICES[each.users.choice])
    else:
        rules["strategy"] = value(lambda each: _STRATEGIES[each.creators.strategy])
    return rules


def is_simple(rules: Records) -> bool:
    """Whether, on the sphere, every impact is a case of `affine`, with no stubbornness, noise or boredom."""
    terms = [name for name, default in Impact._field_defaults.items() if default == 0]
    further = {*terms, "falloff", "function", "moves_unprompted", "boredom"} - {"sign", "slope"}
    return not any(rules[name].any() for name in further)


def _name_of(impact: object) -> str:
    return impact if isinstance(impact, str) else _OWN_FUNCTION
