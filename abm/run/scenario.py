"""A scenario: the keys of the core model, and those that its components declare."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import Field, create_model

from abm.attacks.attack_contract import AttackSettings
from abm.attacks.campaign import AttackRecordKeys, Campaign
from abm.components.contract import Component, state_variables, tables_of
from abm.errors import InputError
from abm.measures.descriptions import CORE_MEASURES, RESERVED_MEASURES, Measure, family
from abm.measures.user_outcomes import check_outcomes
from abm.measures.visits import uses_quality
from abm.mechanisms.bridging import Bridging, BridgingKeys
from abm.mechanisms.churn import Churn, ChurnRecordKeys, CreatorChurnKeys, UserChurnKeys
from abm.mechanisms.cold_start import ColdStart, ColdStartKeys
from abm.mechanisms.defence_measures import DefenceMeasures, DefenceRecordKeys
from abm.mechanisms.exposure_floor import ExposureFloor, FloorKeys, FloorRecordKeys
from abm.mechanisms.following import Following, FollowingKeys, FollowKeys, FollowRecordKeys
from abm.mechanisms.friends import Friends, FriendSettings
from abm.mechanisms.groups import CreatorGroupKeys, Groups, UserGroupKeys
from abm.mechanisms.novelty import ItemRecordKeys, Novelty
from abm.mechanisms.reshares import ReshareKeys, ReshareLimitKeys, ReshareRecordKeys, Reshares
from abm.mechanisms.slate_diversity import SlateDiversity, SlateDiversityKeys
from abm.mechanisms.slates import SlateRecordKeys, Slates
from abm.mechanisms.tags import TagKeys, Tags
from abm.settings.agent_keys import CreatorSettings, UserSettings
from abm.settings.base import Settings
from abm.settings.core import CoreScenario
from abm.settings.keys import tables
from abm.settings.plugin_keys import resolved
from abm.settings.policy_keys import PolicySettings
from abm.settings.record_keys import RecordSettings

STOCK: tuple[type[Component], ...] = (
    Campaign,
    DefenceMeasures,
    ColdStart,
    Churn,
    Friends,
    Slates,
    Novelty,
    Reshares,
    Following,
    Bridging,
    SlateDiversity,
    ExposureFloor,
    Groups,
    Tags,
)
"""The components of every run, in the order of their columns. A new one needs only a place here."""

_STUDY_KEYS = (
    "replicates",
    "arms",
    "sweep",
    "sensitivity",
    "theories",
    "focus",
    "period",
    "needs",
    "calibrate",
    "trial",
    "robustness",
)


# The components' keys are added when a scenario is made. They are spelled out here only so that
# editors see them.
class Users(UserGroupKeys, ReshareKeys, FollowKeys, UserChurnKeys, UserSettings):
    pass


class Creators(TagKeys, CreatorGroupKeys, ColdStartKeys, CreatorChurnKeys, CreatorSettings):
    pass


class Policy(ReshareLimitKeys, FloorKeys, SlateDiversityKeys, BridgingKeys, FollowingKeys, PolicySettings):
    pass


class Record(
    ReshareRecordKeys,
    ItemRecordKeys,
    DefenceRecordKeys,
    FloorRecordKeys,
    FollowRecordKeys,
    SlateRecordKeys,
    ChurnRecordKeys,
    AttackRecordKeys,
    RecordSettings,
):
    pass


class Scenario(CoreScenario):
    """The settings of one run. Every key has a default: `Scenario(duration=500, policy={"beta": 3})`."""

    users: Users = Field(default_factory=cache(Users))
    creators: Creators = Field(default_factory=cache(Creators))
    policy: Policy = Field(default_factory=cache(Policy))
    record: Record = Field(default_factory=cache(Record), frozen=True)
    friends: FriendSettings = Field(default_factory=cache(FriendSettings))
    attack: AttackSettings = Field(default_factory=cache(AttackSettings))
    components: tuple[str | type[Component], ...] = Field((), frozen=True)
    """Plug-ins' names or, from Python, subclasses of `abm.Component`. Each brings its own keys."""

    def __new__(cls, /, **settings: Any) -> Any:
        """An instance of the subclass that has the keys of these components."""
        if cls.__base__ is Scenario and "components" not in settings:  # a copy, or a researcher's subclass
            return super().__new__(cls)
        kind = scenario_class(settings.get("components", ()))
        scenario = super().__new__(cls if kind is Scenario and cls.__module__ != __name__ else kind)
        if not isinstance(scenario, cls):  # Python would not call it
            CoreScenario.__init__(scenario, **settings)
        return scenario

    if TYPE_CHECKING:

        def __init__(self, /, **settings: Any) -> None: ...

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (tables(self),)

    def _check_together(self) -> None:
        super()._check_together()
        for component in components_of(self):
            component.check(self)
        if self.record.outcomes:
            check_outcomes(self.record.outcomes, self.axes)
        taken = {*RESERVED_MEASURES, *(name for each in components_of(self) for name in each.measures)}
        for name in self.record.measures:
            if family(name) in taken or name in ("arm", "replicate", "time"):
                raise InputError(f"record.measures: {name!r} is already a column. Choose another name.")


def components_of(scenario: Scenario) -> tuple[type[Component], ...]:
    return STOCK + tuple(resolved("component", each) for each in scenario.components)


def measures_of(component: type[Component]) -> dict[str, Measure]:
    """A component's measures, each with a topic."""
    topic = component.name.replace("_", " ").capitalize()
    return {name: each._replace(topic=each.topic or topic) for name, each in component.measures.items()}


def own_measures(scenario: Scenario) -> dict[str, Measure]:
    """The measures that the researcher's components declare, and functions that take a stock one's name."""
    namesakes = {name: Measure(name, "") for name in scenario.record.measures if name in CORE_MEASURES}
    return namesakes | {
        name: measure
        for each in components_of(scenario)[len(STOCK) :]
        for name, measure in measures_of(each).items()
    }


def measure_in_all_arms(scenario: Scenario) -> list[str]:
    """The keys that give every arm of a study the measures that this scenario has."""
    keys = [key for each in components_of(scenario) for key in each.measure_in_all_arms(scenario)]
    return [*keys, "record.quality"] if uses_quality(scenario) else keys


def scenario_class(components: Any) -> type[Scenario]:
    if isinstance(components, list | tuple):
        components = [resolved("component", each) for each in components]
    if not isinstance(components, Sequence) or not all(
        isinstance(each, type) and issubclass(each, Component) for each in components
    ):
        raise InputError(
            f"components must be a list of subclasses of abm.Component or their names, not {components!r}."
        )
    hashable: Any = STOCK + tuple(components)
    return _with_keys_of(hashable)


@cache
def _with_keys_of(components: tuple[type[Component], ...]) -> type[Scenario]:
    _check_names(components)
    kinds: dict[str, Any] = {name: field.annotation for name, field in Scenario.model_fields.items()}
    added: dict[str, Any] = {}
    for component in components:
        for table, keys in tables_of(component).items():
            kind: Any = kinds.get(table)
            if not (isinstance(keys, type) and issubclass(keys, Settings)):
                raise InputError(
                    f"{component.__name__}'s keys must be a subclass of abm.Settings, not {keys!r}."
                )
            if keys in getattr(kind, "__mro__", ()):
                continue
            if (kind is not None) != (table in component.extends) or table in _STUDY_KEYS:
                fault = "does not exist" if table in component.extends else "is taken. Choose another name"
                raise InputError(f"{component.__name__}: the table {table!r} {fault}.")
            taken = keys.model_fields.keys() & getattr(kind, "model_fields", {}).keys()
            if taken:
                raise InputError(f"{component.__name__}: the key {table}.{min(taken)} is taken.")
            required = [name for name, field in keys.model_fields.items() if field.is_required()]
            if required:
                raise InputError(f"{component.__name__}: the key {table}.{required[0]} needs a default.")
            kinds[table] = (
                keys if kind is None else type(kind.__name__, (keys, kind), {"__module__": __name__})
            )
            frozen = table in Scenario.model_fields and Scenario.model_fields[table].frozen
            added[table] = kinds[table], Field(default_factory=cache(kinds[table]), frozen=frozen)
    return create_model("Scenario", __base__=Scenario, __module__=__name__, **added) if added else Scenario


def _check_names(components: tuple[type[Component], ...]) -> None:
    names, columns = set[str](), {*CORE_MEASURES, "arm", "replicate", "time"}
    for component in components:
        name, keys = getattr(component, "name", None), [each.key for each in state_variables(component)]
        if not (isinstance(name, str) and name.isidentifier()) or name in names:
            raise InputError(f'{component.__name__} needs a name of its own, such as name = "moderation".')
        if len(set(keys)) < len(keys):
            raise InputError(f"Two state variables of {component.__name__} have the same key.")
        for column, measure in component.measures.items():
            if column in columns or not isinstance(measure, Measure):
                raise InputError(
                    f"{component.__name__}.measures: {column!r} must be a new name, with an abm.Measure."
                )
        names.add(name)
        columns.update(component.measures)


def _rebuilt(settings: dict[str, Any]) -> Scenario:
    return Scenario(**settings)
