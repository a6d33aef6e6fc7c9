"""The `trial` keys of a study, and the arms that they stand for."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from abm.errors import InputError
from abm.settings.base import Settings
from abm.settings.intervention_keys import Units
from abm.settings.keys import flatten
from abm.settings.record_keys import Outcome, Time
from abm.settings.scope import side_of

NOBODY, LAUNCH = "nobody", "launch"
"""The names of a trial's first two arms."""


class TrialSettings(Settings):
    """A change that is tried on some users, and then given to all."""

    set: dict[str, Any] = Field(min_length=1)
    """The keys that the treatment changes."""
    at: Time = 0
    """When the trial, or the launch, begins."""
    shares: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field((0.01, 0.1, 0.5), min_length=1)
    """The shares that are treated, each in a trial of its own."""
    outcomes: tuple[Outcome, ...] = Field(("likes",), min_length=1)
    """What is measured for each user. The report leads with the first. From Python, an outcome can be a
    function from a user to a number."""
    designs: tuple[Units, ...] = ()
    """What is drawn at random, each in trials of its own. By default users or, if the change is to
    creators, creators."""
    cluster_size: int = Field(10, ge=1)
    """For the design `clusters`: about how many users each has."""

    @field_validator("set", mode="after")
    @classmethod
    def _flatten(cls, changes: dict[str, Any]) -> dict[str, Any]:
        return flatten(changes)

    @model_validator(mode="after")
    def _check_sense(self) -> Self:
        for name, values in (("shares", map(_percent, self.shares)), ("designs", self.designs)):
            listed = list(values)
            if len(dict.fromkeys(listed)) < len(listed):
                raise InputError(f"{name} lists a value twice.")
        if side_of(self.set) == "creators" and self.designs not in ((), ("creators",)):
            raise InputError('a change to creators can be tried only with designs = ["creators"].')
        return self


def trials_by_arm(trial: Mapping[str, Any]) -> dict[str, tuple[str, float]]:
    """The design and the share of each arm after the first two. `trial` has every key."""
    designs = trial["designs"] or [side_of(trial["set"])]
    return {f"{_percent(x)} of {design}": (design, x) for design in designs for x in trial["shares"]}


def trial_arms(trial: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """As a scenario file would have them."""

    def arm(design: str, share: float) -> dict[str, Any]:
        who = {"share": share, "randomize": design}
        if design == "clusters":
            who["cluster_size"] = trial["cluster_size"]
        return {"interventions": [{"at": trial["at"], "set": trial["set"], "who": who}]}

    trials = {name: arm(*each) for name, each in trials_by_arm(trial).items()}
    return {NOBODY: {}, LAUNCH: arm(side_of(trial["set"]), 1.0), **trials}


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
