"""Estimates with their errors, and sums of squares with their degrees of freedom."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit


class Variation(NamedTuple):
    """A sum of squares and its degrees of freedom."""

    ss: float
    df: float

    @property
    def mean_square(self) -> float:
        """NaN where there is nothing to test against."""
        if self.df > 0 and self.ss > 0:
            return self.ss / self.df
        return np.nan


@dataclass(frozen=True)
class Estimates:
    """Arrays of values, their standard errors, and those errors' degrees of freedom."""

    value: np.ndarray
    se: np.ndarray
    df: np.ndarray

    def margin(self, alpha: float) -> np.ndarray:
        """Return half the width of each two-sided interval at confidence 1 - `alpha`."""
        return self.se * stdtrit(self.df, 1 - alpha / 2)
