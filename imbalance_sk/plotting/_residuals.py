"""Residual diagnostics."""

from matplotlib.axes import Axes
from scipy.special import ndtri

from imbalance_sk._arguments import check_option
from imbalance_sk.metrics import MetricArgument
from imbalance_sk.plotting._canvas import COLOURS, GREY, axes, evenly
from imbalance_sk.plotting._sources import StudyLike
from imbalance_sk.stats import FactorialAnova, analysis_of

_MOST_POINTS = 2000


def plot_residuals(
    study: StudyLike | FactorialAnova,
    *,
    kind: str = "fitted",
    metric: MetricArgument = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw residuals against "fitted" values or against "normal" quantiles.

    Parameters
    ----------
    study : Study, fitted search or FactorialAnova
        Of over 2,000 residuals, an even selection by rank is drawn, which keeps the extremes.
    kind : {"fitted", "normal"}, default="fitted"
    metric : str or scorer, default=None
        By default the primary one.
    ax : Axes, default=None

    Returns
    -------
    Axes
    """
    check_option("kind", kind, ("fitted", "normal"))
    table = analysis_of(study, metric).residuals.sort_values("residual")
    ranks = evenly(len(table), _MOST_POINTS)
    fitted, residuals = table.to_numpy()[ranks].T
    x = fitted if kind == "fitted" else ndtri((ranks + 0.5) / len(table))
    slope = 0 if kind == "fitted" else table["residual"].std()
    ax = axes(ax, 3.2)
    ax.plot(x[[x.argmin(), x.argmax()]], slope * x[[x.argmin(), x.argmax()]], color=GREY)
    ax.plot(x, residuals, "o", color=COLOURS[0], markersize=3.5, alpha=0.6, markeredgewidth=0)
    ax.set(xlabel="Fitted score" if kind == "fitted" else "Normal quantile", ylabel="Residual")
    ax.locator_params(nbins=5)
    return ax
