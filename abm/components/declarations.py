"""How a component declares its state and its events."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from abm.errors import InputError
from abm.settings.scope import SIDES, Side
from abm.state.clock import Order

Value = TypeVar("Value")
Method = TypeVar("Method", bound=Callable[[Any], None])


class StateVariable(Generic[Value]):
    """An attribute of a component that forks and checkpoints keep, under the name `key`.

    With `per="users"` or `per="creators"` it is an array by row, of the type of `initial`, and grows as
    agents arrive. Otherwise it is one value: a number, text, an array, or lists and dicts of those.
    """

    @overload
    def __init__(self: "StateVariable[NDArray[Any]]", key: str, initial: Any, *, per: Side) -> None: ...
    @overload
    def __init__(self, key: str, initial: Value) -> None: ...
    def __init__(self, key: str, initial: Any, *, per: Side | None = None) -> None:
        if per is not None and (per not in SIDES or np.asarray(initial).dtype.kind not in "biuf"):
            raise InputError(f'{key}: `per` is "users" or "creators", and then the initial value is numeric.')
        self.key, self.initial, self.per = key, initial, per

    def __get__(self, component: Any, owner: Any = None) -> Value:
        if component is None:
            return self  # type: ignore[return-value]
        value: Value = component._state[self.key].values if self.per else component._state[self.key]
        return value

    def __set__(self, component: Any, value: Any) -> None:
        if not self.per:
            component._state[self.key] = value
            return
        try:
            np.copyto(component._state[self.key].values, value)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{self.key} holds a value like {self.initial!r} for each of the {self.per}: {error}"
            ) from None


class Event(NamedTuple):
    name: str
    every: float | None
    order: float


def event(
    name: str, *, every: float | None = None, order: float = Order.COMPONENTS
) -> Callable[[Method], Method]:
    """Mark a component's method as an event, which happens `every` so long, or when it is scheduled.

    At one instant the lowest `order` comes first. The record and the interventions have 0, so the default
    comes before them. docs/model.md lists the others.
    """
    if not isinstance(name, str) or (every is not None and every <= 0):
        raise InputError('An event needs a name, and `every` must be above 0: @abm.event("review", every=1).')

    def mark(method: Method) -> Method:
        vars(method)["event"] = Event(name, every, order)
        return method

    return mark
