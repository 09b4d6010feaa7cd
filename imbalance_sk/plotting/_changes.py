"""The figure of what each change to the winner costs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from imbalance_sk._levels import short_names
from imbalance_sk.metrics import MetricArgument
from imbalance_sk.plotting._canvas import COLOURS, GREY, as_typed, legend, rows_axes, wrapped
from imbalance_sk.plotting._sources import StudyLike, results_of

_MOST_CHANGES = 20
_COLOURS = {"worse": COLOURS[1], "not shown to be worse": COLOURS[0]}


def plot_changes(
    study: StudyLike, *, metric: MetricArgument = None, ax: Axes | None = None
) -> Axes:
    """Draw what each change of one of the winner's levels costs, with its 90% interval.

    The twenty costliest are drawn. Factors of other branches than the winner's are left out.

    Parameters
    ----------
    study : Study or fitted search
    metric : str or scorer, default=None
        By default the primary one.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    results = results_of(study).about(metric)
    advice = [item for item in results.decision.advice if item.winner is not None]
    short = short_names([item.factor.name for item in advice])
    labelled = [
        (f"{short[item.factor.name]}={item.factor.labels[change.level]}", change)
        for item in advice
        for change in item.changes
    ]
    labelled.sort(key=lambda pair: -np.inf if pair[1].fails else np.nan_to_num(-pair[1].cost))
    del labelled[_MOST_CHANGES:]
    ax, rows = rows_axes(ax, [label for label, _ in labelled])
    for row, (_, change) in zip(rows, labelled, strict=True):
        colour = _COLOURS["worse" if change.is_worse else "not shown to be worse"]
        if np.isnan(change.cost):
            ax.text(0, row, " failed" if change.fails else " unknown", color=colour, va="center")
        else:
            ax.hlines(row, change.low, change.high, color=colour, linewidth=2)
            ax.plot(change.cost, row, "o", color=colour)
    ax.axvline(0, color=GREY, linewidth=1)
    ax.set_xlabel(wrapped(f"Cost in {results.setup.primary}", 40), **as_typed())
    handles = [Line2D([], [], color=colour, marker="o") for colour in _COLOURS.values()]
    legend(ax, handles, _COLOURS)
    return ax
