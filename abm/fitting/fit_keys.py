"""The keys of a fit: its own under `fit`, and those of a scenario that bear on it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from abm.data.slots.columns import SLOT_ROLES, SlotNames
from abm.errors import InputError, suggestion
from abm.fitting.likelihood import MOST_DIMENSIONS
from abm.fitting.parameters import KEYS, SHARPNESS, Rules, raw_values, rule_of
from abm.kernels.fit.replay import Rule
from abm.run.scenario import Scenario
from abm.settings.base import Settings
from abm.settings.explain import checked
from abm.settings.keys import flatten, lookup
from abm.settings.scope import SIDES
from abm.settings.theories import THEORIES

DEFAULT_THEORY = "assimilation"
OWN_THEORY = "custom"
_OF_A_RULE = "impact impact_sign impact_slope confidence rejection dislike_weight stubbornness"
_RULE_KEYS = {f"{side}.{name}" for side in SIDES for name in _OF_A_RULE.split()}
_OTHER_KEYS = {*KEYS, "name", "seed", "dimensions", "timing.unit", "users.count", "creators.count"}
_OTHER_KEYS |= {"users.choice"}
_NOT_DATA_KEYS = {"data.interactions", "data.position_range", "data.fit", "data.drawn", "data.repeats"}
_NOT_DATA_KEYS |= {
    "data.calibration",
    "data.calibrated",
    "data.user_id_column",
    "data.creator_id_column",
    "data.missing_answers",
    "data.answer_labels",
}
FITTABLE = {name: keys for name, keys in THEORIES.items() if keys.keys() <= _RULE_KEYS}
"""The theories whose moves follow from a log. Any other needs to know the feed."""


class FitSettings(Settings):
    theory: str | None = None
    """The theory under which the estimates are made."""
    creators_move: bool | None = None
    """Whether `creators.rate` is estimated."""
    round_length: float | None = Field(None, gt=0)
    """How much of the time column makes one round."""
    position_column: str | None = None
    """The column of each slot's position, by name or by number from 1. "-" is none."""
    consumed_column: str | None = None
    """Likewise, the column that says whether a slot was seen or consumed."""
    visit_column: str | None = None
    """Likewise, the column with an id for the slots that were shown together."""
    propensity_column: str | None = None
    """Likewise, the column of the chance that the feed would show that item there."""
    held_out: float = Field(0.2, ge=0.05, le=0.5)
    """The share of the rows, at the log's end, on which predictions are judged."""
    refits: int = Field(30, ge=10, le=10_000)
    """How many times the whole fit is drawn anew. More give steadier intervals."""
    shuffles: int = Field(19, ge=19, le=10_000)
    """How many shuffled orders are tried. With fewer than 19, no result could reach the 5% level."""
    gradient: Literal["compiled", "autograd"] = "compiled"
    """`autograd` takes it from the statement in PyTorch, which is far slower."""

    @field_validator(*(f"{role}_column" for role in SLOT_ROLES), mode="before")
    @classmethod
    def _number_as_text(cls, column: Any) -> Any:
        return str(column) if type(column) is int else column

    @property
    def slot_names(self) -> SlotNames:
        return {role: getattr(self, f"{role}_column") for role in SLOT_ROLES}


class _Keys(Settings):
    fit: FitSettings = FitSettings()


@dataclass(frozen=True)
class Request:
    """What the user asked for. `given` has the scenario keys that were set, with their checked values."""

    fit: FitSettings
    scenario: Scenario
    given: dict[str, Any]

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        changes = flatten(settings)
        own = {key: changes.pop(key) for key in list(changes) if key.startswith("fit.")}
        fit = checked(_Keys, {"fit": {key.removeprefix("fit."): own[key] for key in own}}).fit
        scenario = Scenario().with_settings(changes)
        for key in changes:
            if key in _NOT_DATA_KEYS or not (key.startswith("data.") or key in _RULE_KEYS | _OTHER_KEYS):
                raise InputError(f"{key} has no part in a fit. Set it when you run the fit's scenario.")
        request = cls(fit, scenario, {key: lookup(scenario, key) for key in changes})
        request._check()
        return request

    @property
    def stored(self) -> dict[str, Any]:
        """Every setting, as fit.json holds them."""
        own = {f"fit.{key}": value for key, value in self.fit.model_dump().items()}
        return dict(json.loads(json.dumps(self.given | own, default=str)))

    @property
    def theories(self) -> dict[str, dict[str, Any]]:
        """The keys of each theory to fit, with the user's own rule if there is one."""
        own = {key: value for key, value in self.given.items() if key in _RULE_KEYS}
        return FITTABLE | ({OWN_THEORY: own} if own else {})

    @property
    def theory(self) -> str | None:
        """The theory that the user chose, if any."""
        return OWN_THEORY if OWN_THEORY in self.theories else self.fit.theory

    def held(self, creators_move: bool) -> dict[int, float]:
        """The numbers that are not to be estimated, by their places among the parameters."""
        given = ({} if creators_move else {"creators.rate": 0.0}) | self.given
        raw = raw_values([given.get(key, 1.0) for key in KEYS])
        return {place: float(raw[place]) for place, key in enumerate(KEYS) if key in given}

    def rules(self, theory: str, held: Mapping[int, float]) -> Rules:
        scenario = Scenario().with_settings(self.theories[theory])
        users, creators = (
            Rule() if held.get(place) == 0 else rule_of(getattr(scenario, side))
            for place, side in enumerate(SIDES)
        )
        return users, creators

    def _check(self) -> None:
        theory = self.fit.theory
        given = self.given
        if theory and OWN_THEORY in self.theories:
            key = next(iter(self.theories[OWN_THEORY]))
            raise InputError(f"fit.theory and {key} both say how agents move. Give one of them.")
        if theory in THEORIES.keys() - FITTABLE.keys():
            raise InputError(f"{theory} cannot be fitted: its moves depend on the feed, which no log holds.")
        if theory and theory not in FITTABLE:
            raise InputError(f"fit.theory: there is no theory {theory!r}. {suggestion(theory, FITTABLE)}")
        if any(map(callable, given.values())):
            raise InputError("A function cannot be fitted as an impact. Choose a stock one, such as affine.")
        if not 2 <= given.get("dimensions", 2) <= MOST_DIMENSIONS:
            raise InputError(
                f"In a fit, dimensions must be from 2 to {MOST_DIMENSIONS}, not {given['dimensions']}."
            )
        if given.get(KEYS[SHARPNESS]) == 0:
            raise InputError("With users.like_sharpness = 0, likes say nothing of tastes. Leave it out.")
        if self.fit.creators_move is not None and "creators.rate" in given:
            raise InputError(
                "fit.creators_move and creators.rate both say how creators move. Give one of them."
            )
