"""Figures of ANOVA tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy import special, stats

from imbalance_sk._arguments import check_option
from imbalance_sk.metrics import MetricArgument
from imbalance_sk.plotting._canvas import (
    COLOURS,
    GREY,
    as_typed,
    axes,
    grouped_bars,
    legend,
    rows_axes,
    wrapped,
)
from imbalance_sk.plotting._sources import StudyLike
from imbalance_sk.stats import FactorialAnova, analysis_of, compare_studies, evidence

_MOST_EFFECTS = 12
_FILLS = {"clear": COLOURS[0], "likely": "#8ecbf0", "not shown": "#c3c8cf", "not testable": "white"}


def _effects_of(
    study: StudyLike | FactorialAnova | pd.DataFrame, metric: MetricArgument
) -> pd.DataFrame:
    if isinstance(study, pd.DataFrame):
        return study.iloc[:-1].assign(evidence=evidence(study, 0.05))
    analysis = analysis_of(study, metric)
    return analysis.table.iloc[:-1].assign(evidence=analysis.evidence)


def _stacked(source: str) -> str:
    return source if len(source) <= 24 else source.replace(" * ", " *\n")


def _share_axis(ax: Axes, what: str, n_effects: int) -> None:
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if n_effects > _MOST_EFFECTS:
        what += f"\n(largest {_MOST_EFFECTS} of {n_effects} effects)"
    ax.set_xlabel(what)


def plot_effects(
    study: StudyLike | FactorialAnova | pd.DataFrame,
    *,
    metric: MetricArgument = None,
    ax: Axes | None = None,
) -> Axes:
    """Rank the twelve largest effects by their share of the variation, and mark the evidence.

    Parameters
    ----------
    study : Study, fitted search, FactorialAnova or ANOVA table
        A table is read at alpha = 0.05.
    metric : str or scorer, default=None
        By default the primary one.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    effects = _effects_of(study, metric)
    top = effects.sort_values("n2", ascending=False, kind="stable").head(_MOST_EFFECTS)
    ax, rows = rows_axes(ax, map(_stacked, top["Source"]))
    shares = top["n2"].fillna(0)
    fills = [_FILLS[word] for word in top["evidence"]]
    bars = ax.barh(rows, shares, 1, color=fills, edgecolor=GREY, linewidth=0.5)
    p_values = ["" if np.isnan(p) else f"p = {p:.2g}" for p in top["p_unc"]]
    ax.bar_label(bars, p_values, padding=3, fontsize="small")
    ax.set_xlim(0, 1.5 * shares.max() or 1)
    _share_axis(ax, "Share of the variation", len(effects))
    ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(1, ax.get_xlim()[1])])
    words = [word for word in _FILLS if word in set(top["evidence"])]
    legend(ax, [Patch(facecolor=_FILLS[w], edgecolor=GREY, linewidth=0.5) for w in words], words)
    return ax


def plot_half_normal(
    study: StudyLike | FactorialAnova | pd.DataFrame,
    *,
    metric: MetricArgument = None,
    ax: Axes | None = None,
) -> Axes:
    """Set effects against half-normal quantiles; those above the line stand out from the rest.

    It needs no error term, so it suits unreplicated fractions. The scale is the median effect's.
    An effect with several degrees of freedom is drawn as the one-degree effect that is equally
    improbable.

    Parameters
    ----------
    study : Study, fitted search, FactorialAnova or ANOVA table
    metric : str or scorer, default=None
        By default the primary one.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    effects = _effects_of(study, metric).query("SS > 0")
    if len(effects) < 3:
        raise ValueError(f"A half-normal plot needs three nonzero effects, got {len(effects)}.")
    chi_square = effects["SS"] / np.median(effects["SS"] / stats.chi2.median(effects["DF"]))
    sizes = -special.ndtri_exp(stats.chi2.logsf(chi_square, effects["DF"]) - np.log(2))
    sizes = np.where(np.isfinite(sizes), sizes, np.sqrt(chi_square))
    order = np.argsort(sizes)
    sizes, names = sizes[order], effects["Source"].to_numpy()[order]
    quantiles = stats.halfnorm.ppf((np.arange(len(sizes)) + 0.5) / len(sizes))
    large = sizes > 2.5

    ax = axes(ax, 3.8)
    ax.plot([0, quantiles[-1]], [0, quantiles[-1]], color=GREY, linewidth=1)
    ax.scatter(quantiles, sizes, 24, np.where(large, COLOURS[1], COLOURS[0]).tolist(), zorder=2)
    # Labels stand in a column of their own, since large effects are often close together.
    for slot, i in enumerate(np.flatnonzero(large)[::-1][:5]):
        ax.annotate(
            wrapped(names[i], 30),
            (quantiles[i], sizes[i]),
            (0.03, 0.95 - 0.15 * slot),
            textcoords="axes fraction",
            va="center",
            fontsize="small",
            arrowprops={"arrowstyle": "-", "color": "#c3c8cf", "relpos": (1, 0.5), "shrinkB": 4},
            **as_typed(),
        )
    ax.set(xlabel="Half-normal quantile", ylabel="Standardised effect", xlim=(0, None))
    return ax


def plot_studies(
    studies: Mapping[str, StudyLike | FactorialAnova] | pd.DataFrame,
    *,
    statistic: str = "n2",
    metric: MetricArgument = None,
    ax: Axes | None = None,
) -> Axes:
    """Set the twelve largest effects of several studies side by side; a star marks p < 0.05.

    Parameters
    ----------
    studies : dict or DataFrame
        Studies or fitted searches by name, or the table of `compare_studies`.
    statistic : {"n2", "np2", "p_scaled"}, default="n2"
    metric : str or scorer, default=None
        By default the primary one.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    titles = {"n2": "Share of the variation", "np2": "Partial η²", "p_scaled": "Min-max scaled p"}
    check_option("statistic", statistic, titles)
    table = studies if isinstance(studies, pd.DataFrame) else compare_studies(studies, metric)
    names = list(dict.fromkeys(table.columns.get_level_values(0)))
    sizes = pd.concat([table[name]["n2"] for name in names], axis=1).max(axis=1)
    top = table.loc[sizes.sort_values(ascending=False, kind="stable").index[:_MOST_EFFECTS]]
    ax, rows = rows_axes(ax, map(_stacked, top.index), least_lines=0.6 * len(names))
    groups = grouped_bars(ax, rows, [top[name][statistic].fillna(0) for name in names])
    for name, bars in zip(names, groups, strict=True):
        stars = np.where(top[name]["p_unc"] < 0.05, "∗", "").tolist()
        ax.bar_label(bars, stars, padding=2, fontsize="small")
    ax.margins(x=0.08)
    _share_axis(ax, f"{titles[statistic]} (∗ p < 0.05)", len(table))
    legend(ax, groups, names)
    return ax
