"""What an intervention says: when it fires, what it changes, and for whom."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from abm.errors import InputError
from abm.settings.base import Settings
from abm.settings.explain import checked
from abm.settings.key_declaration import Key
from abm.settings.keys import flatten
from abm.settings.scope import side_of

Share = Annotated[float, Field(ge=0, le=1)]
Units = Literal["users", "clusters", "creators"]
Action = Mapping[str, Any] | Callable[[Any], object]


class Who(Settings):
    """A part of the users or creators. Several conditions must all hold."""

    share: Share | tuple[Share, Share] | None = None
    """A random part. Each agent draws one lot in [0, 1): a larger share holds every smaller one, and a pair
    such as `[0.2, 0.5]` takes the lots between."""
    group: str | None = None
    """The members of a group, later newcomers included."""
    tag: str | None = None
    """The creators with one of `creators.tags`, later newcomers included."""
    ids: tuple[str, ...] | None = None
    """Agents by id."""
    top: int | None = Field(None, ge=1)
    """So many agents with the most exposure when the intervention fires."""
    randomize: Units | None = None
    """Draw as a [trial](trials.md) does: just that `share` of the users, of their clusters, or of the
    creators with their audiences."""
    cluster_size: int | None = Field(None, ge=1)
    """About how many users a cluster has."""

    @model_validator(mode="before")
    @classmethod
    def _read_short_forms(cls, given: Any) -> Any:
        if isinstance(given, Real):
            return {"share": given}
        if isinstance(given, str):
            return {"group": given}
        if isinstance(given, Iterable) and not isinstance(given, Mapping | Who):
            return {"ids": [str(getattr(agent, "id", agent)) for agent in given]}
        return given

    @model_validator(mode="after")
    def _check_sense(self) -> Self:
        if isinstance(self.share, tuple) and self.share[0] > self.share[1]:
            raise InputError(f"share = {list(self.share)} must name the lower end first.")
        others = (self.group, self.tag, self.ids, self.top)
        if self.randomize and (not isinstance(self.share, float) or any(x is not None for x in others)):
            raise InputError("`randomize` needs a single number in `share`, and takes no other condition.")
        if (self.randomize == "clusters") != (self.cluster_size is not None):
            raise InputError('randomize = "clusters" and `cluster_size` go together.')
        return self


class When(Settings):
    """A level that a measure must reach."""

    measure: str
    """A column of the measures."""
    above: float | None = None
    """Fire once the measure is above this."""
    below: float | None = None
    """Fire once the measure is below this."""
    check_every: float = Field(1, ge=1e-6)
    """Time between checks. A measure that counts visits covers this time, whatever `record.every` is."""

    @model_validator(mode="after")
    def _check_level(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise InputError("give either `above` or `below`.")
        return self


class Intervention(Settings):
    """A change to a running platform."""

    at: float = Key(0, ge=0, words="the start of the change", symbol="start")
    """When it fires. With `when`, the time of the first check."""
    when: When | None = None
    """Wait until a measure reaches a level, and fire once."""
    set: dict[str, Any] = Field(default_factory=dict)
    """The keys to change, and their new values."""
    call: Callable[[Any], object] | None = None
    """From Python, a function to call with the model."""
    who: Who | None = Key(None, words="the share who get the change")
    """Change `set` only for these users or creators. A bare number is a share, text a group, a list ids."""
    until: float | None = Key(None, gt=0, words="the end of the change")
    """When the change reverts and any repetition ends."""
    lasts: float | None = Key(None, gt=0, words="the length of the change")
    """Revert so long after each firing."""
    every: float | None = Key(None, ge=1e-6, words="the time between changes")
    """Fire again at this interval."""
    ramp: float | None = Key(None, gt=0, words="the length of the ramp")
    """Move numbers from each agent's own to the new values, in a straight line over this time."""

    @field_validator("set", mode="after")
    @classmethod
    def _flatten(cls, changes: dict[str, Any]) -> dict[str, Any]:
        return flatten(changes)

    @model_validator(mode="after")
    def _check_sense(self) -> Self:
        if not self.set and not self.call:
            raise InputError("it does nothing. Give it `set`, such as set = { policy.top_k = 5 }.")
        if not self.set and (self.who or self.ramp or self.lasts):
            raise InputError("`who`, `ramp` and `lasts` apply to `set`, not to a function.")
        if self.who and self.who.randomize in ("users", "clusters") and side_of(self.set) == "creators":
            raise InputError('a change to creators can be randomized only by "creators".')
        if self.until is not None and self.until <= self.at:
            raise InputError(f"until = {self.until:g} must be later than at = {self.at:g}.")
        if self.every and self.when:
            raise InputError("a `when` condition fires once, so it takes no `every`.")
        if self.every and self.until is not None and self.until - self.at <= self.every:
            raise InputError("it ends before it repeats. For a window that repeats, use `lasts`.")
        if self.every and (self.lasts or 0) > self.every:
            raise InputError("`lasts` must be at most `every`, or the windows would overlap.")
        return self


def at(
    time: float,
    action: Action,
    *,
    who: Any = None,
    until: float | None = None,
    lasts: float | None = None,
    every: float | None = None,
    ramp: float | None = None,
) -> Intervention:
    """An intervention that changes the platform at a given time: `at(30, {"policy.top_k": 5})`.

    Put it in an arm of a `Study`, or in a scenario's `interventions`.

    Args:
        time: When the change is made. It governs the round that starts then.
        action: A dict of scenario keys and their new values, or a function to call with the model.
            `who`, `lasts` and `ramp` need a dict.
        who: Whom the change is for, by default everybody: a share such as 0.5, a group's name, a list of
            ids or agents, or a dict that combines `share`, `group`, `tag`, `ids` and `top`. It means
            creators if the keys start with `creators.`, and otherwise users.
        until: The time at which the change is undone, and any repetition ends.
        lasts: How long the change stays in force each time that it is made.
        every: Make the change again at this interval.
        ramp: Move numbers to their new values in a straight line, over this length of time.
    """
    return _intervention(action, at=time, who=who, until=until, lasts=lasts, every=every, ramp=ramp)


def when(
    measure: str,
    action: Action,
    *,
    above: float | None = None,
    below: float | None = None,
    check_every: float = 1,
    who: Any = None,
    lasts: float | None = None,
    ramp: float | None = None,
) -> Intervention:
    """An intervention that changes the platform once, when a measure is first found beyond a level.

    For example, `when("user_division", {"policy.top_k": 5}, above=0.5)`.

    Args:
        measure: The name of the measure to watch.
        action: A dict of scenario keys and their new values, or a function to call with the model.
        above: Make the change once the measure is above this. Give either `above` or `below`.
        below: Make the change once the measure is below this.
        check_every: The time between two checks of the measure.
        who: Whom the change is for, as in `at`.
        lasts: How long the change stays in force, by default to the end of the run.
        ramp: Move numbers to their new values in a straight line, over this length of time.
    """
    condition = {"measure": measure, "above": above, "below": below, "check_every": check_every}
    return _intervention(action, when=condition, who=who, lasts=lasts, ramp=ramp)


def _intervention(action: Action, **given: Any) -> Intervention:
    given["call" if callable(action) else "set"] = action
    intervention = checked(Intervention, {name: value for name, value in given.items() if value is not None})
    if intervention.who and isinstance(given["who"], Iterable):
        # Only ids are kept, and a user and a creator may have the same one.
        side = side_of(intervention.set)
        strangers = {getattr(agent, "population_name", side) for agent in given["who"]} - {side}
        if strangers:
            raise InputError(f"`who` holds {strangers.pop()}, but these settings are aimed at {side}.")
    return intervention
