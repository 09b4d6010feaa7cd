"""Parameters whose values were drawn at random, and the ranges in which they are tested."""

import decimal
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from imbalance_sk.io._settings import Setting

MOST_UNBINNED_VALUES = 12
"""Up to this many values that recur may be a grid that lost runs, however uneven they are."""
# People list this many values freely, and they cost few degrees of freedom.
_FEW_VALUES = 6
# Fewer could not fill two bins with two runs each.
_LEAST_VALUES_FOR_BINS = 4
# A grid that lacks some runs still has most of its values beside several other settings.
_LEAST_SHARE_RECURRING = 0.75
# Lost runs leave a grid's counts this close to their mean, where random draws scatter more.
_MOST_UNEVENNESS = 0.25
_TYPED_DIGITS = 3
_PRINTED_DIGITS = 4
_VALUES_FOR_FOUR_BINS = 80


@dataclass(frozen=True, order=True)
class Bin:
    """A range of a continuous parameter, as one level."""

    low: float
    high: float

    def __str__(self) -> str:
        """Round outwards, so that the printed range holds all of its runs."""
        if self.low == self.high:
            return f"{self.low:g}"
        low = _rounded(self.low, decimal.ROUND_FLOOR)
        return f"{low} to {_rounded(self.high, decimal.ROUND_CEILING)}"


def _rounded(value: float, direction: str) -> str:
    if value.is_integer():
        return f"{value:.0f}"
    return f"{float(decimal.Context(_PRINTED_DIGITS, direction).create_decimal(repr(value))):g}"


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def numbers_in(settings: Sequence[Setting], name: str) -> np.ndarray:
    return np.array([s[name] for s in settings if is_number(s.get(name))], float)


def looks_drawn(values: np.ndarray, *, may_be_a_list: bool, is_from_a_range: bool) -> bool:
    """Tell random draws from a grid's levels.

    `values` holds one number for each distinct setting. `may_be_a_list` says that the settings
    form a grid in which these values need not recur, as where nothing else varies.
    `is_from_a_range` says that the source offered a range of values instead of a list.
    """
    values, counts = np.unique(values, return_counts=True)
    if len(values) < _LEAST_VALUES_FOR_BINS:
        return False
    if np.mean(counts > 1) >= _LEAST_SHARE_RECURRING:
        are_even = counts.std() <= _MOST_UNEVENNESS * counts.mean()
        most = _FEW_VALUES if is_from_a_range else MOST_UNBINNED_VALUES
        return len(values) > most and not are_even
    if not _look_listed(values):
        return True
    return len(values) > _FEW_VALUES and (is_from_a_range or not may_be_a_list)


def _look_listed(values: np.ndarray) -> bool:
    """Tell whether sorted values are short enough to type, or evenly spaced on some scale."""
    short = [float(f"{value:.{_TYPED_DIGITS}g}") for value in values]
    if np.allclose(values, short, rtol=1e-9, atol=0) or (values == values.round()).all():
        return True
    steps = [np.diff(values)]
    if values[0] > 0:
        steps.append(np.diff(np.log(values)))
    return any(np.allclose(step, step[0], rtol=1e-3, atol=0) for step in steps)


def bins_of(values: np.ndarray) -> dict[object, Bin]:
    """Return each value's bin. The bins hold about equally many runs."""
    n_bins = 3
    if len(values) <= _FEW_VALUES:
        n_bins = 2
    elif len(values) >= _VALUES_FOR_FOUR_BINS:
        n_bins = 4
    edges = np.quantile(values, np.arange(1, n_bins) / n_bins)
    positions = np.searchsorted(edges, values)
    if edges[-1] == values.max():  # so many runs share the highest value that it fills a bin
        positions[values == values.max()] = n_bins
    bins: dict[object, Bin] = {}
    for position in np.unique(positions):
        members = values[positions == position].tolist()
        bins |= dict.fromkeys(members, Bin(min(members), max(members)))
    return bins
