"""Builds a defence from its settings."""

from abm.defences.defence_contract import Defence
from abm.defences.detector import Detector
from abm.settings.defence_keys import DefenceSettings
from abm.settings.plugin_keys import resolved

STOCK_DEFENCES = {"detector": Detector}


def build_defence(settings: DefenceSettings) -> Defence | None:
    kind = settings.kind
    if kind is None:
        return None
    defence: Defence = (STOCK_DEFENCES.get(str(kind)) or resolved("defence", kind, STOCK_DEFENCES))(settings)
    return defence
