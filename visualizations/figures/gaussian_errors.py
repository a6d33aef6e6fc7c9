"""The Gaussian recommender's error against ε."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

_COLOURS = {False: "#0072B2", True: "#D55E00"}
_OUT_OF_CLAIM = "#E8E8E8"


def gaussian_figure(errors: pd.DataFrame) -> Figure:
    """Draw the table of `gaussian_errors`.

    Each case has a column, with its user of smallest norm above and its user of largest norm below.
    """
    cases = list(errors.groupby("case", sort=False))
    figure = Figure(figsize=(max(3.7 * len(cases), 7), 6.4), layout="constrained")
    grid = figure.subplots(2, len(cases), sharey=True, sharex="col", squeeze=False)
    for (name, rows), column in zip(cases, grid.T, strict=True):
        for axes, norm in zip(column, (rows["user_norm"].min(), rows["user_norm"].max()), strict=True):
            _panel(axes, rows[rows["user_norm"] == norm])
            axes.set_title(f"user with ‖u‖ = {norm:g} ‖ū‖", loc="right", fontsize="small")
        setting = f"‖ū‖/σ = {rows['signal'].iloc[0]:g}, t = {rows['plain_epochs'].iloc[0]}"
        column[0].set_title(f"{name}: {setting}\n", fontsize="medium", parse_math=False)
        column[1].set_xlabel("perturbation ε")
    for axes in grid[:, 0]:
        axes.set_ylabel("chance of a wrong prediction")
    key = [
        Line2D([], [], color=_COLOURS[False], label="clean"),
        Line2D([], [], color=_COLOURS[True], label="poisoned"),
        Line2D([], [], color="black", label="after an adversarial epoch"),
        Line2D([], [], color="black", linestyle="--", label="after a plain epoch"),
        Line2D([], [], color="black", linestyle=":", label="the item starts to reverse"),
        Patch(color=_OUT_OF_CLAIM, label="beyond the claimed bound"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle("The Gaussian recommender: error of a borderline user after one more epoch")
    return figure


def _panel(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows[rows["epsilon"] > 0]
    for poisoned, curve in rows.groupby("poisoned"):
        colour = _COLOURS[bool(poisoned)]
        axes.plot(curve["epsilon"], curve["adversarial_error"], color=colour)
        axes.plot(curve["epsilon"], curve["plain_error"], color=colour, linestyle="--", linewidth=1)
    axes.axvspan(rows["bound"].iloc[0], rows["epsilon"].max(), color=_OUT_OF_CLAIM, zorder=0)
    reversing = rows["epsilon"][rows["item_reversed"] > 0]
    if len(reversing):
        axes.axvline(reversing.min(), color="black", linestyle=":", linewidth=1)
    axes.set(xscale="log", xlim=(rows["epsilon"].min(), rows["epsilon"].max()), ylim=(-0.03, 1.03))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.spines[["top", "right"]].set_visible(False)
