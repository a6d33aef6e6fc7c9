"""Declarations as JSON, so that a report can describe a researcher's keys without that researcher's code."""

from dataclasses import fields
from typing import Any

from abm.settings.key_declaration import Declaration, Not, Sentence

_FOR_READERS = ("words", "symbol", "scale", "says", "in_opening")


def stored_declaration(declaration: Declaration) -> dict[str, Any]:
    sentences = [
        {each.name: _stored(getattr(sentence, each.name)) for each in fields(Sentence)}
        for sentence in declaration.method
    ]
    return {name: getattr(declaration, name) for name in _FOR_READERS} | {"method": sentences}


def restored_declaration(stored: dict[str, Any]) -> Declaration:
    method = tuple(
        Sentence(**{name: _restored(value) for name, value in sentence.items()})
        for sentence in stored["method"]
    )
    return Declaration(**{name: stored[name] for name in _FOR_READERS}, method=method)


def _stored(value: Any) -> Any:
    if value is ...:
        return {"any": True}
    if isinstance(value, Not):
        return {"not": _stored(value.value)}
    if isinstance(value, dict):
        return {"keys": {name: _stored(item) for name, item in value.items()}}
    return [_stored(item) for item in value] if isinstance(value, tuple) else value


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_restored, value))
    if not isinstance(value, dict):
        return value
    if "keys" in value:
        return {name: _restored(item) for name, item in value["keys"].items()}
    return Not(_restored(value["not"])) if "not" in value else ...
