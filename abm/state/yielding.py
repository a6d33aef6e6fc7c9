"""A property that gives way to a researcher's own attribute of the same name."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class yielding_property(Generic[Value]):
    """A subclass that assigns this name, as Mesa's models do with `space`, gets its own value back."""

    def __init__(self, read: Callable[[Any], Value]) -> None:
        self._read = read
        self.__doc__ = read.__doc__

    def __get__(self, instance: Any, owner: Any = None) -> Value:
        return self if instance is None else self._read(instance)  # type: ignore[return-value]
