"""DualDrift: recommender platforms whose users and creators both drift.

The names in `__all__` are the public API. Each is imported on first use, which keeps `abm --help` quick.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# Lets an installed wheel supply abm.scenarios and its siblings when Python starts in a checkout.
__path__ = pkgutil.extend_path(__path__, __name__)

_HOMES = {
    "abm.agents.members": ("Audience",),
    "abm.components.contract": ("Component",),
    "abm.components.declarations": ("StateVariable", "event"),
    "abm.engine.log": ("Responses",),
    "abm.engine.population": ("Population",),
    "abm.errors": ("Caveat", "InputError"),
    "abm.evaluation.experiment": ("evaluate",),
    "abm.measures.descriptions": ("Measure",),
    "abm.measures.window": ("Window",),
    "abm.model": ("Creator", "Model", "Platform", "User"),
    "abm.platform.rerankers": ("Candidates",),
    "abm.recommenders.base": ("Feedback", "Recommender"),
    "abm.recommenders.storage": ("load_recommender", "save_recommender"),
    "abm.scenarios.environment": ("Environment",),
    "abm.scenarios.search.api": ("Search", "SearchResults"),
    "abm.scenarios.study": ("Results", "Study"),
    "abm.settings.base": ("Settings",),
    "abm.settings.interventions": ("at", "when"),
    "abm.simulation.scenario": ("Scenario",),
    "abm.visualizations.dashboard.page": ("dashboard",),
}

if TYPE_CHECKING:
    from abm.agents.members import Audience
    from abm.components.contract import Component
    from abm.components.declarations import StateVariable, event
    from abm.engine.log import Responses
    from abm.engine.population import Population
    from abm.errors import Caveat, InputError
    from abm.evaluation.experiment import evaluate
    from abm.measures.descriptions import Measure
    from abm.measures.window import Window
    from abm.model import Creator, Model, Platform, User
    from abm.platform.rerankers import Candidates
    from abm.recommenders.base import Feedback, Recommender
    from abm.recommenders.storage import load_recommender, save_recommender
    from abm.scenarios.environment import Environment
    from abm.scenarios.search.api import Search, SearchResults
    from abm.scenarios.study import Results, Study
    from abm.settings.base import Settings
    from abm.settings.interventions import at, when
    from abm.simulation.scenario import Scenario
    from abm.visualizations.dashboard.page import dashboard
else:  # hidden from type checkers, for which it would make every misspelt name valid

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(home), name)
        raise AttributeError(f"module 'abm' has no attribute {name!r}")


__all__ = [
    "Audience",
    "Candidates",
    "Caveat",
    "Component",
    "Creator",
    "Environment",
    "Feedback",
    "InputError",
    "Measure",
    "Model",
    "Platform",
    "Population",
    "Recommender",
    "Responses",
    "Results",
    "Scenario",
    "Search",
    "SearchResults",
    "Settings",
    "StateVariable",
    "Study",
    "User",
    "Window",
    "at",
    "dashboard",
    "evaluate",
    "event",
    "load_recommender",
    "save_recommender",
    "when",
]


def __dir__() -> list[str]:
    return __all__
