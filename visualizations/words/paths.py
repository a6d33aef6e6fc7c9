"""Paths for a page that is passed on: they name the file, and say nothing of its author's machine."""

import re
from collections.abc import Iterable
from pathlib import PurePath

_FOLDERS = re.compile(r"(?<![\w./:<\[-])/(?:[\w.~@+-]+/)+|\b[A-Za-z]:[\\/]+(?:[\w.~@+ -]+[\\/]+)*")


def without_folders(text: str, known: Iterable[str] = ()) -> str:
    """`text` with each absolute path cut to its file's name.

    The `known` paths may hold spaces, and each keeps as many folders as tell it from the others.
    """
    paths = {path: PurePath(path).parts[1:] for path in known if PurePath(path).is_absolute()}
    for path in sorted(paths, key=len, reverse=True):
        if path in text:
            others = [parts for other, parts in paths.items() if other != path]
            text = text.replace(path, _shortest_ending(paths[path], others))
    return _FOLDERS.sub("", text)


def _shortest_ending(parts: tuple[str, ...], others: list[tuple[str, ...]]) -> str:
    length = 1
    while length < len(parts) and any(other[-length:] == parts[-length:] for other in others):
        length += 1
    return "/".join(parts[-length:])
