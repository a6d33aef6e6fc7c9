"""How a study, a search or a fit takes a folder, goes on from what it finds there, and finishes it."""

import itertools
import re
import shutil
import sys
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from abm.errors import InputError, printable
from abm.scenarios.running.folder_lock import locked
from abm.storage.files import DRAFT

Opened = TypeVar("Opened")


class Remarks:
    """What the user is told on the way. Nothing is said twice."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def say(self, remark: str) -> None:
        if remark not in self._said:
            self._said.add(remark)
            print(printable(remark), file=sys.stderr)


class FolderWork(ABC):
    """Work that is stored in a folder, so that the same command again does only what is missing.

    A subclass says which folders it must leave alone, in `refusal`, and does the work, in `complete`.
    """

    noun: ClassVar[str]
    """What messages call the work, such as "study"."""
    kept: ClassVar[str]
    """What an interruption leaves in the folder, such as "Finished runs"."""
    drafts: ClassVar[tuple[str, ...]] = (f"{DRAFT}*",)
    """Patterns for the half-written files that a killed command leaves."""

    def __init__(self, remarks: Remarks | None = None) -> None:
        self.remarks = remarks or Remarks()

    @abstractmethod
    def refusal(self, folder: Path) -> str | None:
        """Why the work cannot be stored here, if it cannot, in words that follow the folder's name."""

    @abstractmethod
    def complete(self, folder: Path) -> None:
        """Make what the folder lacks. It is locked, and is new or holds a part of this work."""

    def warnings(self) -> list[str]:
        """What the user should read before the work begins."""
        return []

    def free_folder(self, stem: str) -> Path:
        """The first of results/STEM, results/STEM-2, … that is new or holds this work."""
        stem = re.sub(r"\W+", "-", stem).strip("-")[:60] or self.noun
        if Path("results").is_file():
            raise InputError("There is a file named results here. Choose a folder with --out.")
        first = Path("results", stem)
        refusal = self.refusal(first)
        if not refusal:
            return first
        self.remarks.say(f"{first} {refusal}, so this {self.noun} gets another folder.")
        others = (Path("results", f"{stem}-{number}") for number in itertools.count(2))
        return next(folder for folder in others if not self.refusal(folder))

    def run(self, folder: Path, then: Callable[[], object] | None = None) -> None:
        """Complete the folder, and call `then` while it is still locked."""
        self._check(folder)  # before the lock too, whose file has no place among a user's own
        for warning in self.warnings():
            self.remarks.say(f"Warning: {warning}")
        with locked(folder, self.noun):
            self._check(folder)
            for pattern in self.drafts:
                for draft in list(folder.glob(pattern)):
                    draft.unlink(missing_ok=True)
            self.complete(folder)
            if then:
                then()

    def results(
        self,
        out: str | PathLike[str] | None,
        opened: Callable[[Path], Opened],
        report: Callable[[Opened], object] | None = None,
    ) -> Opened:
        """`run` for the Python API. It returns the folder as `opened` reads it.

        With no `out`, the folder is a temporary one that lasts as long as that object, and has no `report`.
        """
        if out is None:
            return self._temporary_results(opened)
        folder = Path(out)
        try:
            self.run(folder, then=(lambda: report(opened(folder))) if report else None)
        except KeyboardInterrupt as error:
            error.add_note(f"{self.kept} are kept in {folder}. Run the same {self.noun} again to go on.")
            raise
        return opened(folder)

    def refused(self, folder: Path, refusal: str) -> InputError:
        return InputError(f"{folder} {refusal}. It was left as it is: choose another folder.")

    def _check(self, folder: Path) -> None:
        if refusal := self.refusal(folder):
            raise self.refused(folder, refusal)

    def _temporary_results(self, opened: Callable[[Path], Opened]) -> Opened:
        folder = Path(tempfile.mkdtemp(prefix="dualdrift-"))
        try:
            self.run(folder)
            results = opened(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        weakref.finalize(results, shutil.rmtree, folder, ignore_errors=True)
        return results


@contextmanager
def progress_bar(wanted: bool, *, counts: bool = True) -> Iterator[Progress]:
    """A bar that shows only in a terminal or a notebook. With `counts`, it ends in "3/20"."""
    console = Console(stderr=True)
    shown = wanted and (console.is_terminal or console.is_jupyter)
    columns = list(Progress.get_default_columns())
    if counts:
        columns.append(MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not shown)
    with bar if shown else nullcontext():
        yield bar
