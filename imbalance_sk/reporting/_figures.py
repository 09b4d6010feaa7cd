"""The report's figures, as SVG images that need no other file."""

import base64
import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from imbalance_sk import plotting
from imbalance_sk.analysis import Results
from imbalance_sk.metrics import MissingPredictionsError


class Picture(NamedTuple):
    uri: str
    caption: str


def _picture(caption: str, plot: Callable[..., Axes], *args: object, **kwargs: object) -> Picture:
    svg = io.BytesIO()
    # Text stays text, so the reader's browser supplies the glyphs of any script. With a fixed
    # salt, the same study gives the same page.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        with plotting.detached_figures():
            figure = plot(*args, **kwargs).get_figure(root=True)
        assert figure is not None
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(
        f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}", caption
    )


def change_pictures(results: Results) -> Iterator[Picture]:
    yield _picture(
        "What it costs to change one of the winner's levels, with a 90% range.",
        plotting.plot_changes,
        results,
    )


def effect_pictures(results: Results) -> Iterator[Picture]:
    analysis = results.findings.analysis
    yield _picture(
        "Longer bars account for more of the differences between candidates.",
        plotting.plot_effects,
        results,
    )
    yield _picture(
        "The mean score at each level. The intervals include noise that all levels share, so two "
        "levels can differ clearly although their intervals overlap.",
        plotting.plot_main_effects,
        results,
    )
    shares = analysis.table["n2"].to_numpy()[:-1]
    if any(len(e) == 2 and share > 0 for e, share in zip(analysis.effects, shares, strict=True)):
        yield _picture(
            "The largest interaction. Parallel lines would mean that the two act independently.",
            plotting.plot_interaction,
            results,
        )
    if analysis.subject is None and np.count_nonzero(shares > 0) >= 3:
        yield _picture(
            "Effects that are only noise lie along the line.", plotting.plot_half_normal, results
        )


def class_pictures(results: Results) -> Iterator[Picture]:
    yield _picture(
        "The share of each class that the best candidate finds.",
        plotting.plot_class_scores,
        results,
    )
    yield _picture(
        "Where the best candidate puts each class's rows, as shares of that class.",
        plotting.plot_confusion_matrix,
        results,
    )


def threshold_pictures(results: Results) -> Iterator[Picture]:
    if results.setup.classes is None or not results.record.finished_trials_of(results.best_index):
        return
    for caption, plot in (
        (
            "Each curve is the winner with one factor changed, and a dot is where it operates. A "
            "higher curve is a better model. Dots along one curve are only different thresholds.",
            plotting.plot_precision_recall,
        ),
        ("What the winner would score at other thresholds.", plotting.plot_threshold),
        (
            "Below the diagonal, probabilities overstate the risk, as they do after resampling or "
            "class weights.",
            plotting.plot_reliability,
        ),
    ):
        with contextlib.suppress(MissingPredictionsError):
            yield _picture(caption, plot, results)


def residual_pictures(results: Results) -> Iterator[Picture]:
    if results.findings.analysis.table["SS"].iloc[-1] > 0:
        for kind, caption in (
            ("fitted", "An even band means that good and bad candidates are equally noisy."),
            ("normal", "Points far from the line are outliers; p-values are then approximate."),
        ):
            yield _picture(caption, plotting.plot_residuals, results, kind=kind)
