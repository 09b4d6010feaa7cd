"""The report's figures, as SVG images that need no other file."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from imbalance_sk import plotting


class Picture(NamedTuple):
    uri: str
    caption: str


def _picture(caption: str, plot: Callable[..., Any], *args: Any, **kwargs: Any) -> Picture:
    svg = io.BytesIO()
    # Text stays text, so the reader's browser supplies the glyphs of any script.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        with plotting.detached_figures():
            figure: Figure = plot(*args, **kwargs).figure
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(
        f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}", caption
    )


def effect_pictures(search: Any) -> Iterator[Picture]:
    analysis = search.analysis_
    yield _picture(
        "Longer bars account for more of the differences between candidates.",
        plotting.plot_effects,
        search,
    )
    yield _picture(
        "The mean score at each level. The intervals include noise that all levels share, so two "
        "levels can differ clearly although their intervals overlap.",
        plotting.plot_main_effects,
        search,
    )
    shares = analysis.table["n2"].to_numpy()[:-1]
    if any(len(e) == 2 and share > 0 for e, share in zip(analysis.effects, shares, strict=True)):
        yield _picture(
            "The largest interaction. Parallel lines would mean that the two act independently.",
            plotting.plot_interaction,
            search,
        )
    if analysis.subject is None and np.count_nonzero(shares > 0) >= 3:
        yield _picture(
            "Effects that are only noise lie along the line.", plotting.plot_half_normal, search
        )


def class_pictures(search: Any) -> Iterator[Picture]:
    yield _picture(
        "The share of each class that the best candidate finds.", plotting.plot_class_scores, search
    )
    yield _picture(
        "Where the best candidate puts each class's rows.", plotting.plot_confusion_matrix, search
    )


def residual_pictures(search: Any) -> Iterator[Picture]:
    if search.anova_["SS"].iloc[-1] > 0:
        for kind, caption in (
            ("fitted", "An even band means that good and bad candidates are equally noisy."),
            ("normal", "Points far from the line are outliers; p-values are then approximate."),
        ):
            yield _picture(caption, plotting.plot_residuals, search, kind=kind)
