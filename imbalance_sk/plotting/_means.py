"""Figures of marginal means."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from imbalance_sk.metrics import MetricArgument
from imbalance_sk.plotting._canvas import (
    COLOURS,
    INCHES_A_LINE,
    as_typed,
    evenly,
    legend,
    rows_axes,
    series_style,
    wrapped,
)
from imbalance_sk.plotting._sources import StudyLike, results_of
from imbalance_sk.stats import FactorialAnova, analysis_of

_MOST_LEVELS = 12


def _draw_means(ax: Axes, rows: np.ndarray, means: pd.DataFrame, series: int) -> Line2D:
    margin = (means["ci_high"] - means["mean"]).fillna(0).to_numpy()
    return ax.errorbar(
        means["mean"].to_numpy(),
        rows,
        xerr=margin,
        markersize=5,
        elinewidth=0.9,
        **series_style(series),
    )[0]


def _score_axis(ax: Axes, analysis: FactorialAnova) -> None:
    label = f"Mean {analysis.dv}\nwith {100 * (1 - analysis.alpha):g}% interval"
    ax.set_xlabel(label, **as_typed())
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def plot_main_effects(
    study: StudyLike | FactorialAnova,
    *factors: Hashable,
    metric: MetricArgument = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each level's marginal mean with its interval, and a search's baselines.

    Parameters
    ----------
    study : Study, fitted search or FactorialAnova
        A baseline so far away that it would flatten the figure is given in the legend only.
    *factors : str
        By default all. Each has at most twelve evenly spaced levels.
    metric : str or scorer, default=None
        By default the primary one.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    analysis = analysis_of(study, metric)
    factors = factors or tuple(analysis.factors)
    tables = [analysis.marginal_means(factor, labels=True) for factor in factors]
    tables = [table.iloc[evenly(len(table), _MOST_LEVELS)] for table in tables]
    labels = [x for f, t in zip(factors, tables, strict=True) for x in (f, *t.iloc[:, 0].tolist())]
    ax, rows = rows_axes(ax, labels, least_lines=0.7, extra=1.4)
    ticks, start = ax.get_yticklabels(), 0
    for table in tables:
        ticks[start].set_fontweight("bold")
        _draw_means(ax, rows[start + 1 : start + 1 + len(table)], table, 0)
        start += 1 + len(table)
    _score_axis(ax, analysis)

    baselines = {}
    if not isinstance(study, FactorialAnova):
        baselines = results_of(study).findings_of(metric).baselines
    low, high = ax.get_xlim()
    lines, names = [], []
    for (name, value), dashes in zip(baselines.items(), ("--", ":", "-."), strict=False):
        near = low - (high - low) <= value <= high + (high - low)
        line = ax.axvline(value) if near else ax.plot([], [])[0]
        line.set(color=COLOURS[1], linestyle=dashes)
        lines.append(line)
        names.append(f"{name} {value:,.4g}{'' if near else ' (off scale)'}")
    if lines:
        legend(ax, lines, names, "Baselines")
    return ax


def plot_interaction(
    study: StudyLike | FactorialAnova,
    *factors: Hashable,
    metric: MetricArgument = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the means of one factor's levels, with one line for each level of a second.

    Parameters
    ----------
    study : Study, fitted search or FactorialAnova
    *factors : str
        Two factors; by default those of the largest two-way interaction. At most twelve rows and
        eight lines are shown, evenly spaced.
    metric : str or scorer, default=None
        By default the primary one.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    analysis = analysis_of(study, metric)
    shares = zip(analysis.effects, analysis.table["n2"].fillna(0), strict=False)
    pairs = {effect: share for effect, share in shares if len(effect) == 2}
    if not pairs or len(factors) not in (0, 2):
        raise ValueError(
            f"plot_interaction needs two of the factors {analysis.factors} and a model of order 2 "
            f"or more, got {list(factors)} and order {analysis.order}."
        )
    if not factors:
        largest = max(pairs, key=pairs.__getitem__)
        factors = tuple(sorted(largest, key=lambda f: -len(analysis.marginal_means(f))))
    means = analysis.marginal_means(*factors, labels=True)
    levels, lines = (list(dict.fromkeys(means.iloc[:, i].tolist())) for i in (0, 1))
    kept_levels, kept_lines = evenly(len(levels), _MOST_LEVELS), evenly(len(lines), len(COLOURS))

    legend_lines = sum(wrapped(lines[j], 34).count("\n") + 1 for j in kept_lines)
    ax, rows = rows_axes(
        ax,
        [levels[i] for i in kept_levels],
        least_lines=max(2, 8 / len(kept_levels)),
        extra=1 + INCHES_A_LINE * legend_lines,
    )
    offsets = np.linspace(-0.07, 0.07, len(kept_lines)) * len(kept_lines)
    handles = [
        _draw_means(ax, rows + offset, means.iloc[kept_levels * len(lines) + j], n)
        for n, (j, offset) in enumerate(zip(kept_lines, offsets, strict=True))
    ]
    ax.set_ylabel(wrapped(factors[0]), **as_typed())
    _score_axis(ax, analysis)
    legend(ax, handles, [lines[j] for j in kept_lines], factors[1])
    return ax
