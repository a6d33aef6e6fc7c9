"""The dicts that fields.vue draws. A field's `name` is the action that it sends to `Session.act`."""

from collections.abc import Iterable, Mapping
from typing import Any

Field = dict[str, Any]


def field(kind: str, name: str, label: str, **more: Any) -> Field:
    return {"kind": kind, "name": name, "label": label, **more}


def choice(kind: str, name: str, label: str, value: Any, options: Iterable[Any], **more: Any) -> Field:
    """A field that offers a choice. `options` lists the values, or maps each value to its text.

    The field's own `value` is the index of the chosen option. A value that is not on offer is added, so
    that a control never shows another in its place.
    """
    texts = dict(options) if isinstance(options, Mapping) else {each: each for each in options}
    texts = texts if value in texts else {value: value} | texts
    values = list(texts)
    labels = list(map(str, texts.values()))
    return field(kind, name, label, value=values.index(value), values=values, labels=labels, **more)
