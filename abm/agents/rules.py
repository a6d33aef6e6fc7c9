"""Settings as the rows of numbers that kernels read."""

import math
from typing import Any

from abm.kernels.layout import BEST, NOTHING, UNIFORM
from abm.settings.agents import AgentSettings
from abm.simulation.scenario import Scenario


def coefficients(settings: AgentSettings) -> tuple[float, float]:
    """(c₀, c₁) such that the impact is c₀·sign(a) + c₁·a. A Python impact never reaches the kernels."""
    if settings.impact == "affine":
        return settings.impact_sign, settings.impact_slope
    return (1.0, 0.0) if settings.impact == "sign" else (0.0, 1.0)


def drift_rule(settings: AgentSettings, scripted: bool) -> dict[str, Any]:
    """A row of CREATOR_RULE, or the start of one of USER_RULE."""
    sign, slope = coefficients(settings)
    return {
        "rate": settings.rate,
        "sign": sign,
        "slope": slope,
        "dislike_weight": settings.dislike_weight,
        "scripted": scripted,
    }


def user_rule(settings: Scenario, scripted: bool, view: int) -> dict[str, Any]:
    """A row of USER_RULE."""
    policy = settings.policy
    return drift_rule(settings.users, scripted) | {
        "fixed": settings.users.fixed_dimensions,
        "like_sharpness": settings.users.like_sharpness,
        "source": view,
        "beta": policy.beta,
        "top_k": policy.top_k or 2**62,
        # The score of an opposite camp can round to just under −1.
        "threshold": -math.inf if policy.threshold in (None, -1) else policy.threshold,
        "fallback": {"uniform": UNIFORM, "best": BEST, "nothing": NOTHING}[policy.fallback],
        "diversity": policy.diversity,
        "memory": policy.diversity_memory,
        "uniform_traffic": policy.uniform_traffic,
        "cold_start_share": policy.cold_start_share,
        "friend_share": settings.friends.share * settings.friends.wanted,
        "satisfaction_step": 1 / settings.users.satisfaction_memory,
    }
