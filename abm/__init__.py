"""DualDrift: recommender platforms whose users and creators both drift.

The names in `__all__` are the public API. Each is imported on first use, which keeps `abm --help` quick.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# Lets an installed wheel supply abm.scenarios and its siblings when Python starts in a checkout.
__path__ = pkgutil.extend_path(__path__, __name__)

if TYPE_CHECKING:
    from abm.agents.members import Audience, Creator, User
    from abm.errors import Caveat, InputError
    from abm.evaluation.experiment import evaluate
    from abm.model import Model
    from abm.platform.agent import Platform
    from abm.recommenders.base import Feedback, Recommender
    from abm.recommenders.storage import load_recommender, save_recommender
    from abm.scenarios.study import Results, Study
    from abm.settings.interventions import at, when
    from abm.simulation.scenario import Scenario
    from abm.visualizations.dashboard.page import dashboard

_HOMES = {
    "abm.agents.members": ("Audience", "Creator", "User"),
    "abm.errors": ("Caveat", "InputError"),
    "abm.evaluation.experiment": ("evaluate",),
    "abm.model": ("Model",),
    "abm.platform.agent": ("Platform",),
    "abm.recommenders.base": ("Feedback", "Recommender"),
    "abm.recommenders.storage": ("load_recommender", "save_recommender"),
    "abm.settings.interventions": ("at", "when"),
    "abm.simulation.scenario": ("Scenario",),
    "abm.visualizations.dashboard.page": ("dashboard",),
    "abm.scenarios.study": ("Results", "Study"),
}

__all__ = [
    "Audience",
    "Caveat",
    "Creator",
    "Feedback",
    "InputError",
    "Model",
    "Platform",
    "Recommender",
    "Results",
    "Scenario",
    "Study",
    "User",
    "at",
    "dashboard",
    "evaluate",
    "load_recommender",
    "save_recommender",
    "when",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(home), name)
    raise AttributeError(f"module 'abm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
