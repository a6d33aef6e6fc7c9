"""The Matplotlib style of every figure.

It suits print and colour-blind readers, and never reads a user's text as mathtext.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from abm.storage.files import replacing
from abm.visualizations.figures.fonts import add_fallback_fonts

Function = TypeVar("Function", bound=Callable[..., Any])

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
"""Okabe and Ito's palette."""

DPI = 180

_PARAMETERS: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "savefig.dpi": DPI,
    "hatch.linewidth": 0.6,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "dualdrift",
}


def styled(function: Function) -> Function:
    """Draw under the project's Matplotlib settings, and leave the user's own as they are."""
    return mpl.rc_context(_PARAMETERS)(function)


@styled
def rendered(figure: Figure) -> Image.Image:
    add_fallback_fonts(figure)
    figure.set_dpi(DPI)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]


@styled
def save_figure(figure: Figure, path: Path) -> None:
    add_fallback_fonts(figure)
    with replacing(path) as draft:
        figure.savefig(draft)
