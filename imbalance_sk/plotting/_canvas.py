"""Axes, colours, and labels that show users' text as typed."""

import functools
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
MARKERS = "os^DvPX*"
GREY = "#8a929c"
INCHES_A_LINE = 0.19
_WIDTH = 5.2
_WIDE_SCRIPT_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Hiragino Sans", "Arial Unicode MS")
_detached = ContextVar("detached", default=False)


@contextmanager
def detached_figures() -> Iterator[None]:
    """Make new figures without pyplot, so that no window opens and none needs closing.

    Returns
    -------
    context manager
    """
    token = _detached.set(True)
    try:
        yield
    finally:
        _detached.reset(token)


def axes(ax: Axes | None, height: float, *, polar: bool = False) -> Axes:
    if ax is not None:
        return ax
    if _detached.get():
        figure = Figure((_WIDTH, height), layout="constrained")
    else:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(_WIDTH, height), layout="constrained")
    ax = figure.add_subplot(polar=polar)
    if not polar:
        ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


@functools.cache
def _fallback_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _WIDE_SCRIPT_FONTS if name in installed]


def as_typed() -> dict[str, Any]:
    """Text properties under which `$` starts no formula and Chinese or Japanese has glyphs."""
    families = [*matplotlib.rcParams["font.family"], *_fallback_fonts()]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


class _CodeWrapper(textwrap.TextWrapper):
    """Also breaks after `__`, `(` and `=`, as parameter names and estimators need."""

    wordsep_re = re.compile(r"(\s+|\S+?(?:__|[(=]))")


def wrapped(value: object, width: int = 24) -> str:
    text = str(value)
    n_wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    width = max(1, width * len(text) // max(len(text) + n_wide, 1))
    return "\n".join(_CodeWrapper(width, max_lines=4, placeholder="…").wrap(text)) or text


def rows_axes(
    ax: Axes | None, labels: Iterable[object], *, least_lines: float = 1, extra: float = 1.1
) -> tuple[Axes, np.ndarray]:
    """Return axes with one labelled row a label, from the top, and the rows' positions."""
    texts = ["\n".join(wrapped(line) for line in str(label).split("\n")) for label in labels]
    heights = np.array([max(text.count("\n") + 1, least_lines) + 0.45 for text in texts])
    ax = axes(ax, extra + INCHES_A_LINE * max(heights.sum(), 4))
    positions = np.cumsum(heights) - heights / 2
    ax.set_yticks(positions, texts, **as_typed())
    ax.set_ylim(heights.sum(), 0)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color="#e6e9ed")
    return ax, positions


def legend(
    ax: Axes,
    handles: Sequence[Artist | BarContainer],
    labels: Iterable[object],
    title: object = None,
) -> None:
    """Put a legend above the axes, where it hides nothing."""
    texts = [wrapped(label, 34) for label in labels]
    longest = max(len(line) for text in texts for line in text.split("\n"))
    box = ax.legend(
        handles,
        [" "] * len(texts),  # set below, since matplotlib hides labels that start with "_"
        title=None if title is None else wrapped(title, 40),
        ncols=max(1, min(len(texts), 44 // (longest + 6))),
        loc="lower right",
        bbox_to_anchor=(1, 1.12 if ax.name == "polar" else 1),
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        columnspacing=1,
        handletextpad=0.5,
    )
    for artist, text in zip(box.get_texts(), texts, strict=True):
        artist.set(text=text, **as_typed())
    box.get_title().set(**as_typed())


def evenly(n: int, most: int) -> np.ndarray:
    """Return at most `most` evenly spaced positions out of `n`, with the first and the last."""
    return np.linspace(0, n - 1, min(n, most)).round().astype(int)


def series_style(i: int) -> dict[str, Any]:
    return {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[(i + i // 8) % len(MARKERS)]}


def grouped_bars(
    ax: Axes, positions: np.ndarray, series: Sequence[pd.Series]
) -> list[BarContainer]:
    thickness = max(1, 0.6 * len(series)) / len(series)
    return [
        ax.barh(
            positions + thickness * (i - (len(series) - 1) / 2),
            values,
            0.9 * thickness,
            color=series_style(i)["color"],
        )
        for i, values in enumerate(series)
    ]
