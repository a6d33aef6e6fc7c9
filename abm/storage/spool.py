"""Bytes that grow on disk and not in memory."""

import io
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from abm.errors import InputError
from abm.storage.files import replacing


class Spool:
    """A temporary file of parts, which goes when the spool does. An archive stores it without loading it."""

    def __init__(self, source: IO[bytes] | None = None) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        if source:
            shutil.copyfileobj(source, self._file)

    def append(self, part: bytes) -> None:
        try:
            self._file.seek(0, io.SEEK_END)
            self._file.write(len(part).to_bytes(8) + part)
        except OSError as error:
            raise InputError(f"Cannot write in {tempfile.gettempdir()}: {error.strerror}.") from error

    def __iter__(self) -> Iterator[bytes]:
        file = self.rewound()
        while length := file.read(8):
            yield file.read(int.from_bytes(length))

    def rewound(self) -> IO[bytes]:
        self._file.seek(0)
        return self._file

    def leave_at(self, path: Path) -> Path:
        """Copy the bytes to a file, so that another process can take them without holding them in memory."""
        with replacing(path) as draft, draft.open("wb") as file:
            shutil.copyfileobj(self.rewound(), file)
        return path

    @classmethod
    def taken_from(cls, path: Path) -> "Spool":
        with path.open("rb") as file:
            spool = cls(file)
        path.unlink()
        return spool

    def __deepcopy__(self, memo: Any) -> "Spool":
        return Spool(self.rewound())

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (io.BytesIO(self.rewound().read()),)
