"""Finding the settings that can have no effect, so that nobody reports "no change" for the wrong reason."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from abm.run.scenario import Scenario
from abm.settings.explain import field_of
from abm.settings.keys import lookup
from abm.settings.scope import SIDES

Values = Callable[[str], list[Any]]
"""Every value that a key takes in a run: at the start, in a group, or by an intervention."""


def idle_settings(scenario: Scenario) -> dict[str, str]:
    """For each key that is set but can change nothing at any time, a sentence that says why."""
    return {} if _may_change_anything(scenario) else _sentences(_planned(scenario))


def idle_keys(scenario: Scenario) -> dict[str, str]:
    """Every key that can change nothing, whether it is set or not, and the reason."""
    found: dict[str, str] = {}
    if not _may_change_anything(scenario):
        for keys, reason in _idle(_planned(scenario)):
            found = dict.fromkeys(keys, reason) | found
    return found


def _may_change_anything(scenario: Scenario) -> bool:
    return bool(scenario.components) or any(each.call for each in scenario.interventions)


def _planned(scenario: Scenario) -> Values:
    stages = [
        (each.set, scenario.with_settings({"interventions": [], **each.set}))
        for each in scenario.interventions
    ]

    def values(key: str) -> list[Any]:
        side, _, name = key.partition(".")
        groups = getattr(scenario, side).groups.values() if side in SIDES else ()
        own = [value for group in groups if (value := getattr(group, name, None)) is not None]
        return [
            lookup(scenario, key),
            *own,
            *(lookup(then, key) for changes, then in stages if key in changes),
        ]

    return values


def idle_changes(changes: Mapping[str, Any], values: Values) -> list[str]:
    """The same for changes made by hand, given the values now in force."""
    return [sentence for key, sentence in _sentences(values).items() if key in changes]


def _sentences(values: Values) -> dict[str, str]:
    found: dict[str, str] = {}
    for keys, reason in _idle(values):
        for key in keys:
            if any(value != getattr(field_of(Scenario, key), "default", None) for value in values(key)):
                found.setdefault(key, f"{key} has no effect {reason}.")
    return found


def _idle(values: Values) -> Iterator[tuple[list[str], str]]:
    """Keys that would do nothing in this run, and why."""

    def always(key: str, *choices: Any) -> bool:
        return all(value in choices for value in values(key))

    if always("platform.agent", None):
        yield from _idle_in_the_policy(always)
    for side in (side for side in SIDES if always(f"{side}.agent", None)):
        yield from _idle_in_the_drift(side, values, always)
    yield from _idle_in_the_slate(values, always)
    if always("users.boredom", 0):
        yield ["users.boredom_memory"], "while users.boredom is 0"
    for side in (side for side in SIDES if not always(f"{side}.positions", None)):
        yield [f"{side}.count"], f"while {side}.positions says who is there"
    if not always("data.fit", None):
        yield ["users.count", "creators.count"], "while data.fit says who is there"
        of_a_log = "columns", "like_threshold", "rating_scale", "time_format", "run", "item_creators", "names"
        yield (
            [f"data.{name}" for name in of_a_log],
            "with data.fit: give it to `abm fit`, which reads the log",
        )
    if always("creators.viability", 0):
        yield ["creators.patience"], "while creators.viability is 0"
    if always("creators.arrival_rate", 0):
        yield ["creators.cold_start"], "while creators.arrival_rate is 0, since only newcomers get it"
    if always("friends.network", None) and always("friends.file", None):
        yield ["friends.share", "friends.degree"], "without friends.network or friends.file"
    if always("creators.tags", None):
        yield ["creators.tag_column", "creators.tag_separator"], "without creators.tags"
    if "detector" not in values("defence.kind"):
        yield ["defence.share"], 'unless defence.kind is "detector"'
    if always("data.interactions", None):
        yield ["data.whiten"], "without data.interactions"
    yield ["attack.rounds"], "in a simulation, where an attack adapts each time that it posts"
    if always("axes", ()):
        yield ["data.position_range"], "without axes"


def _idle_in_the_drift(
    side: str, values: Values, always: Callable[..., bool]
) -> Iterator[tuple[list[str], str]]:
    def keys(*names: str) -> list[str]:
        return [f"{side}.{name}" for name in names]

    impact = keys("impact", "impact_sign", "impact_slope", "confidence", "rejection", "dislike_weight")
    if always(f"{side}.rate", 0) and f"{side}.rate" not in values("data.drawn")[0]:
        yield [*impact, *keys("stubbornness")], f"while {side}.rate is 0"
        if side == "creators" and always("creators.noise", 0):
            yield keys("strategy"), "while creators.rate and creators.noise are 0"
    if side == "creators":
        strategies = values("creators.strategy")
        if "follow" not in strategies:
            yield impact, 'unless creators.strategy is "follow"'
        for strategy, name in (("imitate", "audience_memory"), ("trial", "trial_length")):
            if strategy not in strategies:
                yield keys(name), f'unless creators.strategy is "{strategy}"'
    for form, names in (
        ("affine", ("impact_sign", "impact_slope")),
        ("bounded", ("confidence", "rejection")),
    ):
        if form not in values(f"{side}.impact"):
            yield keys(*names), f'unless {side}.impact is "{form}"'
    if (
        always(f"{side}.impact", "bounded")
        and always(f"{side}.rejection", None)
        and min(values(f"{side}.confidence")) >= 0
    ):
        yield (
            keys("dislike_weight"),
            f"without {side}.rejection, since a bounded impact is then 0 wherever a < 0",
        )


def _idle_in_the_slate(values: Values, always: Callable[..., bool]) -> Iterator[tuple[list[str], str]]:
    if always("policy.slate", 1):
        yield ["users.attention", "policy.slate_diversity"], "while policy.slate is 1"
        if always("users.choice", "scan"):
            yield ["platform.skip_weight"], "while policy.slate is 1, since no slot is passed over"
    if "logit" not in values("users.choice"):
        yield ["users.choice_sharpness", "users.outside_option"], 'unless users.choice is "logit"'
    if always("users.follow_chance", 0):
        yield (
            ["policy.following", "users.follow_limit"],
            "while users.follow_chance is 0, since nobody follows anybody",
        )
    if always("policy.bridging", 0):
        yield ["policy.bridging_groups", "policy.bridging_memory"], "while policy.bridging is 0"
        if always("recommender.kind", "oracle") and always("platform.agent", None):
            yield ["platform.skip_weight"], 'while recommender.kind is "oracle", which does not learn'


def _idle_in_the_policy(always: Callable[..., bool]) -> Iterator[tuple[list[str], str]]:
    utility = ["creators.boost", "policy.diversity", "policy.bridging", "policy.slate_diversity"]
    if always("policy.uniform_traffic", 1):
        ranking = ["policy.beta", "policy.top_k", "policy.threshold", *utility]
        yield ranking, "while policy.uniform_traffic is 1, since every visit then ignores the ranking"
    if always("policy.beta", 0):
        yield utility, "while policy.beta is 0, since all candidates then have the same chance"
    if always("policy.top_k", 1):
        yield utility, "while policy.top_k is 1, since the one candidate is chosen by its score alone"
    if always("policy.threshold", None):
        yield ["policy.fallback"], "without policy.threshold, since there is always a candidate"
    if always("policy.diversity", 0):
        yield ["policy.diversity_memory"], "while policy.diversity is 0"
    if always("recommender.kind", "oracle"):
        names = ("retrain_every", "window", "warm_up", "width", "epochs", "learning_rate", "rho")
        yield (
            [*(f"recommender.{name}" for name in (*names, "scaling")), "defence.kind"],
            'while recommender.kind is "oracle", which does not learn',
        )
