"""Writing a file so that a crash or a full disk never leaves half of it."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from abm.errors import InputError

DRAFT = ".draft-"
DRAFT_NAMES = DRAFT + 32 * "[0-9a-f]" + "*"
"""A pattern for the drafts that `replacing` makes."""
LOCK = ".lock"
_NOT_CONTENTS = (DRAFT, LOCK, ".DS_Store", "Thumbs.db", "desktop.ini")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block ends well."""
    draft = path.with_name(f"{DRAFT}{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def is_empty(folder: Path) -> bool:
    """Whether a folder is missing, or holds only drafts, a lock and what a file manager leaves."""
    try:
        return all(path.name.startswith(_NOT_CONTENTS) for path in folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return not folder.exists()
    except OSError as error:
        raise InputError(f"{folder} cannot be used as a folder: {error.strerror}.") from error


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
