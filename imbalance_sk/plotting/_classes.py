"""Figures of per-class results."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from imbalance_sk._arguments import check_option
from imbalance_sk.plotting._canvas import (
    as_typed,
    axes,
    grouped_bars,
    legend,
    rows_axes,
    series_style,
    wrapped,
)
from imbalance_sk.plotting._sources import StudyLike, results_of

Model: TypeAlias = StudyLike | pd.DataFrame

_METRICS = ("recall", "precision", "f1", "g_mean", "p_mean", "specificity")
_MOST_CLASSES = 20
_MOST_LABELLED_CLASSES = 12


def _reports(models: Model | Mapping[str, Model]) -> dict[str | None, pd.DataFrame]:
    named: Mapping = models if isinstance(models, Mapping) else {None: models}
    return {
        name: model if isinstance(model, pd.DataFrame) else results_of(model).class_report()
        for name, model in named.items()
    }


def plot_class_scores(
    models: Model | Mapping[str, Model], *, metric: str = "recall", ax: Axes | None = None
) -> Axes:
    """Draw one bar a class and model, rarest class first, for at most twenty classes.

    Parameters
    ----------
    models : Study, fitted search, `class_report` or dict of these
        A study stands for its winner.
    metric : str, default="recall"
        A column of `class_report`.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    check_option("metric", metric, _METRICS)
    reports = _reports(models)
    sizes = next(iter(reports.values()))["support"].sort_values(kind="stable")
    classes = sizes.index[:_MOST_CLASSES]
    ax, rows = rows_axes(
        ax, classes, least_lines=0.6 * len(reports), extra=0.7 + 0.2 * len(reports)
    )
    groups = grouped_bars(ax, rows, [r[metric].reindex(classes) for r in reports.values()])
    if list(reports) == [None]:
        ax.bar_label(groups[0], fmt="%.2f", padding=3, fontsize="small")
    else:
        legend(ax, groups, reports)
    cut = f" (rarest {_MOST_CLASSES} of {len(sizes)} classes)" * (len(sizes) > _MOST_CLASSES)
    ax.set(xlim=(0, 1.15), xticks=np.linspace(0, 1, 6), xlabel=metric + cut)
    return ax


def plot_radar(
    models: Model | Mapping[str, Model],
    *,
    metric: str = "recall",
    label: object = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one polygon a model, with one spoke a class. `ax` must be polar.

    Parameters
    ----------
    models : Study, fitted search, `class_report` or dict of these
        A study stands for its winner.
    metric : str, default="recall"
        A column of `class_report`.
    label : class label, default=None
        With one, the spokes are that class's metrics. So they are for the rarest class where there
        are fewer than three classes or over twenty.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    check_option("metric", metric, _METRICS)
    if ax is not None and ax.name != "polar":
        raise ValueError("ax must be polar: make it with subplot_kw={'projection': 'polar'}.")
    reports = _reports(models)
    first = next(iter(reports.values()))
    if label is None and 3 <= len(first) <= _MOST_CLASSES:
        spokes, title = first.index.tolist(), metric
        values = [report[metric].reindex(spokes) for report in reports.values()]
    else:
        label = first["support"].idxmin() if label is None else label
        check_option("label", label, first.index.tolist())
        spokes, title = list(_METRICS), f"class {label}"
        values = [report.loc[label, spokes] for report in reports.values()]

    ax = axes(ax, 4.4 + 0.1 * len(reports), polar=True)
    angles = np.pi / 2 - np.linspace(0, 2 * np.pi, len(spokes), endpoint=False)
    closed = [*range(len(spokes)), 0]
    lines = [
        ax.plot(angles[closed], v.to_numpy(float)[closed], markersize=4, **series_style(i))[0]
        for i, v in enumerate(values)
    ]
    ax.set_xticks(angles % (2 * np.pi), [wrapped(s, 12) for s in spokes], **as_typed())
    for tick, x in zip(ax.get_xticklabels(), np.cos(angles), strict=True):
        tick.set_horizontalalignment("left" if x > 0.1 else "right" if x < -0.1 else "center")
    ax.set(xlim=(0, 2 * np.pi), ylim=(0, 1), yticks=[0.25, 0.5, 0.75])
    ax.set(rlabel_position=90 - 180 / len(spokes))
    ax.tick_params(axis="y", labelsize="x-small")
    ax.tick_params(axis="x", pad=0)
    ax.set_xlabel(wrapped(title, 50), fontweight="bold", **as_typed())
    if list(reports) != [None]:
        legend(ax, lines, reports)
    return ax


def plot_confusion_matrix(study: Model | np.ndarray, *, ax: Axes | None = None) -> Axes:
    """Draw the share of each true class that goes to each predicted class.

    Parameters
    ----------
    study : Study, fitted search or matrix
        A study stands for its winner. A matrix has true classes in rows.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    is_matrix = isinstance(study, pd.DataFrame | np.ndarray | list)
    matrix = pd.DataFrame(study) if is_matrix else results_of(study).confusion_matrix()  # type: ignore[arg-type]
    counts, n = matrix.to_numpy(float), len(matrix)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    ticks = np.arange(0, n, -(-n // _MOST_CLASSES))
    names = [str(name) for name in matrix.index[ticks]]
    width = 14 if len(ticks) <= 4 else 18
    # Many names get one line each; they are cut in the middle, since their ends often differ.
    labels = [
        wrapped(name, width) if len(ticks) <= 4 or len(name) <= width else f"{name[:9]}…{name[-8:]}"
        for name in names
    ]
    ax = axes(ax, 4.4)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="antialiased")
    text = {"fontsize": "small", **as_typed()}
    upright = max(map(len, labels)) * len(ticks) > 36
    ax.set_xticks(ticks, labels, rotation=90 * upright, **text)
    ax.set_yticks(ticks, labels, **text)
    ax.set(xlabel="Predicted class", ylabel="True class")
    ax.figure.colorbar(
        image,
        ax=ax,
        shrink=0.7,
        label="Share of the true class",
        format=lambda share, _: f"{share:.0%}",
    )
    if n > _MOST_LABELLED_CLASSES:
        return ax
    for i, j in np.argwhere(shares >= 0.005 if n > 5 else counts >= 0):
        colour = "white" if shares[i, j] > 0.6 else "black"
        cell = f"{shares[i, j]:.0%}"
        if n <= 5:
            rounded_away = counts[i, j] > 0 and cell in ("0%", "100%") and shares[i, j] < 1
            cell = f"{shares[i, j]:.1%}" if rounded_away else cell
            cell += (
                f"\n{counts[i, j]:,.0f} of {counts[i].sum():,.0f}"
                if n <= 3
                else f"\n({counts[i, j]:,.0f})"
            )
        size = "xx-small" if n > 8 else "x-small" if n > 2 else None
        ax.text(j, i, cell, ha="center", va="center", c=colour, size=size)
    return ax
