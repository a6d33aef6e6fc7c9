"""DualDrift: recommender platforms whose users and creators both drift.

The names in `__all__` are the public API. Each is imported on first use, which keeps `abm --help` quick.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# Lets an installed wheel supply abm.scenarios and its siblings when Python starts in a checkout.
__path__ = pkgutil.extend_path(__path__, __name__)

_HOMES = {
    "abm.attacks.attack_contract": ("Attack", "AttackView"),
    "abm.defences.defence_contract": ("Defence",),
    "abm.evaluation.plugin_checks": ("check_plugin",),
    "abm.recommenders.stock.pairwise": ("APR", "BPR", "PamaCF"),
    "abm.recommenders.stock.two_tower": ("TwoTower",),
    "abm.run.plugins": ("load_plugin", "register"),
    "abm.agents.members": ("Audience",),
    "abm.components.contract": ("Component",),
    "abm.components.declarations": ("StateVariable", "event"),
    "abm.state.log": ("Responses",),
    "abm.state.population": ("Population",),
    "abm.errors": ("Caveat", "InputError"),
    "abm.evaluation.experiment": ("evaluate",),
    "abm.measures.descriptions": ("Measure",),
    "abm.measures.window": ("Window",),
    "abm.model": ("Creator", "Model", "Platform", "User"),
    "abm.platform.rerankers": ("Candidates",),
    "abm.recommenders.recommender": ("Feedback", "Recommender"),
    "abm.recommenders.storage": ("load_recommender", "save_recommender"),
    "abm.scenarios.calibration.calibration_api": ("Calibration", "CalibrationResults"),
    "abm.scenarios.fit": ("Fit", "fit"),
    "abm.scenarios.environment.gymnasium_environment": ("Environment",),
    "abm.scenarios.search.search_api": ("Search", "SearchResults"),
    "abm.scenarios.study.study_api": ("Results", "Study"),
    "abm.settings.base": ("Settings",),
    "abm.settings.key_declaration": ("Idle", "Not", "Sentence", "Key"),
    "abm.settings.intervention_keys": ("at", "when"),
    "abm.run.scenario": ("Scenario",),
    "abm.visualizations.dashboard.page": ("dashboard",),
}

if TYPE_CHECKING:
    from abm.agents.members import Audience
    from abm.attacks.attack_contract import Attack, AttackView
    from abm.components.contract import Component
    from abm.components.declarations import StateVariable, event
    from abm.defences.defence_contract import Defence
    from abm.errors import Caveat, InputError
    from abm.evaluation.experiment import evaluate
    from abm.evaluation.plugin_checks import check_plugin
    from abm.measures.descriptions import Measure
    from abm.measures.window import Window
    from abm.model import Creator, Model, Platform, User
    from abm.platform.rerankers import Candidates
    from abm.recommenders.recommender import Feedback, Recommender
    from abm.recommenders.stock.pairwise import APR, BPR, PamaCF
    from abm.recommenders.stock.two_tower import TwoTower
    from abm.recommenders.storage import load_recommender, save_recommender
    from abm.run.plugins import load_plugin, register
    from abm.run.scenario import Scenario
    from abm.scenarios.calibration.calibration_api import Calibration, CalibrationResults
    from abm.scenarios.environment.gymnasium_environment import Environment
    from abm.scenarios.fit import Fit, fit
    from abm.scenarios.search.search_api import Search, SearchResults
    from abm.scenarios.study.study_api import Results, Study
    from abm.settings.base import Settings
    from abm.settings.intervention_keys import at, when
    from abm.settings.key_declaration import Idle, Key, Not, Sentence
    from abm.state.log import Responses
    from abm.state.population import Population
    from abm.visualizations.dashboard.page import dashboard
else:  # hidden from type checkers, for which it would make every misspelt name valid

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                found = getattr(importlib.import_module(home), name)
                importlib.import_module("abm.run.plugins").load_installed()
                return found
        raise AttributeError(f"module 'abm' has no attribute {name!r}")


__all__ = [
    "APR",
    "BPR",
    "Attack",
    "AttackView",
    "Audience",
    "Calibration",
    "CalibrationResults",
    "Candidates",
    "Caveat",
    "Component",
    "Creator",
    "Defence",
    "Environment",
    "Feedback",
    "Fit",
    "Idle",
    "InputError",
    "Key",
    "Measure",
    "Model",
    "Not",
    "PamaCF",
    "Platform",
    "Population",
    "Recommender",
    "Responses",
    "Results",
    "Scenario",
    "Search",
    "SearchResults",
    "Sentence",
    "Settings",
    "StateVariable",
    "Study",
    "TwoTower",
    "User",
    "Window",
    "at",
    "check_plugin",
    "dashboard",
    "evaluate",
    "event",
    "fit",
    "load_plugin",
    "load_recommender",
    "register",
    "save_recommender",
    "when",
]


def __dir__() -> list[str]:
    return __all__
