"""The Matplotlib style of every figure.

It suits print and colour-blind readers, and never reads a user's text as mathtext.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import matplotlib as mpl
from matplotlib.figure import Figure

from abm.storage.files import replacing

Function = TypeVar("Function", bound=Callable[..., Any])

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
"""Okabe and Ito's palette."""

_PARAMETERS: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "dualdrift",
}


def styled(function: Function) -> Function:
    """Draw under the project's Matplotlib settings, and leave the user's own as they are."""
    return mpl.rc_context(_PARAMETERS)(function)


@styled
def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft)
