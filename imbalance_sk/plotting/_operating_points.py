"""Figures of what a model does at each threshold, and of its probabilities."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from imbalance_sk._arguments import check_option
from imbalance_sk.analysis import (
    OperatingPoints,
    Results,
    asked_metric,
    metric_with_a_threshold,
    peers_of_winner,
)
from imbalance_sk.metrics import MetricArgument
from imbalance_sk.plotting._canvas import (
    COLOURS,
    GREY,
    INCHES_A_LINE,
    as_typed,
    axes,
    evenly,
    legend,
    series_style,
    wrapped,
)
from imbalance_sk.plotting._sources import StudyLike, results_of

_MOST_CURVES = 5
_FEWEST_ROWS_IN_A_BIN = 5


def _models(results: Results, factor: str | None) -> tuple[str, Mapping[str, OperatingPoints]]:
    """Return the factor, and at each of its levels the candidate most like the winner."""
    if factor is None:
        factor = max(results.decision.advice, key=lambda item: item.share).factor.name
    check_option("factor", factor, results.findings.analysis.factors)
    by_level = list(peers_of_winner(results.findings, factor, results.best_index).items())
    kept = [by_level[i] for i in evenly(len(by_level), _MOST_CURVES)]
    candidates = {candidate: str(label) for label, candidate in kept}
    own = next((str(label) for label, c in by_level if c == results.best_index), None)
    candidates[results.best_index] = "the winner" if own is None else f"{own} (the winner)"
    findings = results.findings
    return factor, {
        label: OperatingPoints.of(findings.record, findings.metric, candidate)
        for candidate, label in candidates.items()
    }


def _square(ax: Axes | None, n_models: int) -> Axes:
    ax = axes(ax, 3.9 + INCHES_A_LINE * n_models / 2)
    ax.grid(color="#e6e9ed")
    return ax


def plot_precision_recall(
    study: StudyLike, factor: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the minority's precision against recall, for the winner and its like at other levels.

    A dot marks where a candidate operates. Curves that coincide are one model at different marked.

    Parameters
    ----------
    study : Study or fitted search
    factor : str, default=None
        By default the one with the largest share of the variation. At most five levels are
        drawn, besides the winner's.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    factor, models = _models(results_of(study), factor)
    ax, handles = _square(ax, len(models)), []
    for i, model in enumerate(models.values()):
        curve, style = model.precision_recall(), series_style(i)
        ax.plot(curve.recall, curve.precision, color=style["color"], linewidth=1.2, alpha=0.85)
        handles += ax.plot(
            *curve.point, **style, markersize=8, mec="white", zorder=3, clip_on=False
        )
    handles.append(ax.axhline(curve.prevalence, color=GREY, linestyle=":"))
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02), ylabel="Precision")
    ax.set_xlabel(wrapped(f"Recall of class {model.label}", 50), **as_typed())
    legend(ax, handles, [*models, "guessing"], factor)
    return ax


def plot_threshold(
    study: StudyLike,
    candidate: int | None = None,
    *,
    metric: MetricArgument = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a metric against the threshold, with a band for the choice of test rows.

    With more than two classes, the threshold is the power of the class shares.

    Parameters
    ----------
    study : Study or fitted search
    candidate : int, default=None
        By default the winner.
    metric : str or scorer, default=None
        By default the primary one. In place of one that has no best cut, "minority_f1" is drawn,
        or balanced accuracy for recall and precision.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    results = results_of(study)
    drawn = asked_metric(results.record, metric)
    if metric is None:
        drawn = metric_with_a_threshold(results.setup, drawn)
    elif not drawn.reads_labels:
        raise ValueError(f"metric={drawn.name!r} has no threshold. Try 'minority_f1'.")
    model = OperatingPoints.of(results.findings.record, drawn, results.position_of(candidate))
    profile, marked = model.profile(), model.marked_thresholds()
    ax = _square(ax, 1)
    ax.fill_between(
        profile["threshold"],
        profile["low"],
        profile["high"],
        color=COLOURS[0],
        alpha=0.18,
        linewidth=0,
    )
    ax.plot(profile["threshold"], profile["value"], color=COLOURS[0])
    styles = zip(marked.values(), (GREY, COLOURS[1]), ("--", "-"), strict=True)
    lines = [ax.axvline(x, color=colour, linestyle=dashes) for x, colour, dashes in styles]
    legend(ax, lines, [f"{name}: {x:.3g}" for name, x in marked.items()])
    if model.pooled.truth.n_classes > 2:
        ax.set_xlabel("Power of the class shares")
    else:
        score = "probability" if model.has_probabilities else "decision value"
        ax.set_xlabel(wrapped(f"Threshold on the {score} of class {model.label}", 55), **as_typed())
    level = f"{100 * (1 - results.setup.alpha):g}%"
    ax.set_ylabel(wrapped(f"{drawn.name}, with {level} band", 40), **as_typed())
    return ax


def plot_reliability(
    study: StudyLike, factor: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Set the minority's predicted probability against its observed share, level by level.

    A curve below the diagonal overstates the risk, as after resampling or class weights. Bins of
    fewer than five rows are left out.

    Parameters
    ----------
    study : Study or fitted search
    factor : str, default=None
        As in `plot_precision_recall`.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    factor, models = _models(results_of(study), factor)
    models = {name: m for name, m in models.items() if m.has_probabilities} or models
    ax, handles = _square(ax, len(models)), []
    for i, model in enumerate(models.values()):
        bins = model.reliability()
        bins = bins[bins["n_rows"] >= _FEWEST_ROWS_IN_A_BIN]
        style = {"markersize": 4, "linewidth": 1.2, "clip_on": False, **series_style(i)}
        handles += ax.plot(bins["predicted"], bins["observed"], **style)
    handles += ax.plot(np.arange(2), np.arange(2), color=GREY, linestyle=":", zorder=1)
    ax.set(xlim=(0, 1), ylim=(0, 1), ylabel="Observed share")
    ax.set_xlabel(wrapped(f"Predicted probability of class {model.label}", 50), **as_typed())
    legend(ax, handles, [*models, "calibrated"], factor)
    return ax
