"""Named sets of keys that one control switches between: the kinds of feed, and the theories of behaviour."""

from collections.abc import Mapping
from typing import Any

from abm.run.scenario import Scenario
from abm.settings.base import OFF
from abm.settings.keys import lookup
from abm.settings.theories import THEORIES

Presets = Mapping[str, Mapping[str, Any]]

FEEDS: Presets = {
    "ranked": {"policy.following": 0, "policy.bridging": 0},
    "chronological": {"policy.following": 1, "policy.bridging": 0},
    "bridging": {"policy.following": 0, "policy.bridging": 2},
}
NO_FEED = "none"
FOLLOW_CHANCE = 0.1
FOLLOWS = {"users.follow_chance": FOLLOW_CHANCE}
"""What a chronological feed also sets if nobody follows anybody."""
AS_IN_THE_SCENARIO = "the scenario's rules"


def theories_for(scenario: Scenario, of_the_study: Presets) -> Presets:
    """The built-in theories and the study's own. All have the same keys, so that each undoes the last."""
    built_in = dict.fromkeys(key for keys in THEORIES.values() for key in keys)
    keys = built_in | dict.fromkeys(key for keys in of_the_study.values() for key in keys)
    start = {key: lookup(scenario, key) for key in keys}
    default = Scenario()
    usual = start | {key: lookup(default, key) for key in built_in}
    found = {name: usual | own for name, own in THEORIES.items()}
    found |= {name: start | dict(own) for name, own in of_the_study.items() if name not in THEORIES}
    return found if in_force(found, scenario) else {AS_IN_THE_SCENARIO: start} | found


def in_force(presets: Presets, settings: Scenario) -> str | None:
    """The first preset that these settings follow, if any."""
    return next((name for name, keys in presets.items() if not changes_to(keys, settings)), None)


def feed_in_force(settings: Scenario) -> str | None:
    """As `in_force`, except that any weight makes a feed a bridging one, and an empty slate none."""
    if not settings.policy.slate:
        return NO_FEED
    if settings.policy.bridging and not settings.policy.following:
        return "bridging"
    return in_force(FEEDS, settings)


def changes_to(keys: Mapping[str, Any], settings: Scenario) -> dict[str, Any]:
    """Those of `keys` that differ from the settings."""
    wanted = {key: _off_for_none(value) for key, value in keys.items()}
    return {key: value for key, value in wanted.items() if value != _off_for_none(lookup(settings, key))}


def _off_for_none(value: Any) -> Any:
    return OFF if value is None else value
