"""What a key declares about itself: its words, its sentences in a method section, and when it is idle.

A *condition* is a dict from keys to what they must be: a value, a tuple of values, or `Not` one of those. A
key that starts with a dot, as in ".rate", is in the same table as the one that declares it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field
from pydantic.fields import FieldInfo

from abm.errors import InputError
from abm.settings.wording import describe

LIN, ZHANG, OURS = "Lin et al. (2024)", "Zhang et al. (2024)", "DualDrift"
OWN_CODE = "the study's own code"
AGENTS, BEHAVIOUR, PLATFORM = "Agents", "Behaviour", "Platform"
"""The paragraphs of a method section."""

Condition = Mapping[str, Any]


@dataclass(frozen=True)
class Not:
    """In a condition: any value but this one, or but these."""

    value: Any


ON = Not((0, None, ()))


@dataclass(frozen=True)
class Sentence:
    """A sentence for the method section of a report, without its full stop.

    `{}` stands for the key's value, `{policy.beta}` for another key's, and `{table}` for its table's name.
    `{item}` and `{items}` stand for what the feed ranks: creators or posts.
    """

    text: str
    when: Any = ON
    """What the key must be. By default, neither 0 nor off. `...` is anything."""
    given: Condition = field(default_factory=dict)
    """What other keys must be."""
    source: str | None = None
    """Whom the rule follows, such as "Lin et al. (2024)"."""
    paragraph: str | None = None
    """By default, the one for the key's table."""

    def __post_init__(self) -> None:
        if any(callable(each) for each in (self.when, *self.given.values())):
            raise InputError(
                "A result folder stores a Sentence, so its conditions take values, not functions."
            )


@dataclass(frozen=True)
class Idle:
    """A key has no effect in a run throughout which this condition is met."""

    when: Condition
    """Here a key can also be given a function, which says whether a value meets it."""
    since: str = ""
    """The reason, to follow the word "since"."""
    provided: Condition = field(default_factory=dict)
    """A further condition, which the warning does not mention."""


@dataclass(frozen=True, eq=False)
class Declaration:
    words: str = ""
    symbol: str = ""
    scale: str = ""
    says: Mapping[str, str] = field(default_factory=dict)
    """By the value as `describe` gives it, and under "" for any other."""
    in_opening: bool = False
    method: tuple[Sentence, ...] = ()
    idle: tuple[Idle, ...] = ()
    reads: tuple[str, ...] = ()


def Key(
    default: Any,
    *,
    words: str = "",
    symbol: str = "",
    scale: str = "",
    says: str | Mapping[Any, str] | None = None,
    in_opening: bool = False,
    method: str | Sentence | Sequence[Sentence] = (),
    idle: Condition | Idle | Sequence[Idle] = (),
    reads: Sequence[str] = (),
    **limits: Any,
) -> Any:
    """A field of `Settings` that describes itself: `abm.Key(3, ge=1, words="the number of strikes")`.

    Args:
        default: Its value unless it is set.
        words: Its name in a sentence or on an axis.
        symbol: A shorter name, which `words` introduces.
        scale: What its values mean, where its name does not say.
        says: A clause that says what it does, with `{}` for the value. A dict gives clauses for single
            values, and under `...` for any other.
        in_opening: Whether a report's opening tells it when it is not at its default.
        method: What the method section says of it: a text for when it is neither 0 nor off, or `Sentence`s.
        idle: When it has no effect, which draws a warning: a condition such as `{"policy.beta": 0}`, or
            `Idle`s.
        reads: Keys that matter while this one is on, although they would otherwise be idle.
        limits: The arguments of pydantic's `Field`, such as `ge`, `le` and `frozen`.
    """
    if isinstance(method, str):
        method = Sentence(method)
    if isinstance(idle, Mapping):
        idle = Idle(idle)
    clauses = {...: says} if isinstance(says, str) else says or {}
    declaration = Declaration(
        words,
        symbol,
        scale,
        {"" if value is ... else describe(value): text for value, text in clauses.items()},
        in_opening,
        (method,) if isinstance(method, Sentence) else tuple(method),
        (idle,) if isinstance(idle, Idle) else tuple(idle),
        tuple(reads),
    )
    made: Any = Field(default, **limits)
    made.metadata.append(declaration)
    return made


def declaration_of(info: FieldInfo) -> Declaration | None:
    return next((each for each in info.metadata if isinstance(each, Declaration)), None)


def in_full(name: str, beside: str) -> str:
    """A key in a condition or a sentence of the key `beside`, with its table."""
    return beside.rpartition(".")[0] + name if name.startswith(".") else name


def meets(value: Any, wanted: Any) -> bool:
    if wanted is ...:
        return True
    if isinstance(wanted, Not):
        return not meets(value, wanted.value)
    if callable(wanted):
        return bool(wanted(value))
    value = tuple(value) if isinstance(value, list) else value
    return bool(value in wanted if isinstance(wanted, tuple) else value == wanted)
