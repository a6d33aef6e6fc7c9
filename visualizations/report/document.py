"""A report, apart from how it is shown: `html_page` and `terminal` render the same document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from abm.analysis.comparisons import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Text:
    """A paragraph, or an item of a list."""

    text: str
    style: Literal["plain", "headline", "quiet", "item", "warning"] = "plain"
    label: str = ""
    """What stands before it in bold."""
    rows: Sequence[Comparison] = ()
    """The comparisons that it states."""


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    note: str = ""


@dataclass(frozen=True)
class Picture:
    """A figure, which is drawn only for a page."""

    name: str
    """That of its file in figures/."""
    caption: str
    draw: Callable[[], "Figure"]
    first_panel_only: bool = False


@dataclass(frozen=True)
class Listing:
    """A file's text."""

    title: str
    text: str
    folded: bool = False


@dataclass(frozen=True)
class Link:
    text: str
    target: str


Block = Text | Table | Picture | Listing | Link
Place = Literal["opening", "beside", "printed", "body"]


@dataclass(frozen=True)
class Section:
    name: str
    heading: str
    blocks: Sequence[Block]
    place: Place = "body"
    """A page's first screen has the "opening", with what stands "beside" it. The terminal shows those and
    what is "printed", and leaves out the rest of the "body"."""


@dataclass(frozen=True)
class Document:
    title: str
    sections: Sequence[Section]
    paths: Sequence[str] = ()
    """Files that its text may name. A page leaves out where they lie."""
    other_pictures: Sequence[Picture] = ()
    """Figures that the page does not show. They are written only if formats are asked for."""

    def section(self, name: str) -> Section:
        return next(each for each in self.sections if each.name == name)


def made_with(versions: Sequence[dict[str, str]]) -> list[Text]:
    listed = (", ".join(f"{name} {version}" for name, version in each.items()) for each in versions)
    return [Text(f"Made with {text}.", "quiet") for text in listed]


def warnings_section(sentences: Sequence[str]) -> Section:
    return Section("caveats", "Warnings", [Text(each, "warning") for each in sentences], "opening")
