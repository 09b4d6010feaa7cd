"""One parameter's levels."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from imbalance_sk._levels import (
    Label,
    describe_level,
    level_key,
    level_labels,
    level_names,
    plain_copy,
)
from imbalance_sk._types import Rows

_MOST_LEVELS = 1_000_000
# An object whose text is longer than this is shown by its shortened label alone.
_LONGEST_TEXT = 500


class Level(NamedTuple):
    """A level as the user gave it."""

    value: object
    name: str | None = None

    @property
    def identity(self) -> Hashable:
        return level_key(self.value), self.name


@dataclass(frozen=True)
class Factor:
    """A parameter with its levels. With one level it is a constant, and is not tested.

    Attributes
    ----------
    name : str
        The parameter's name, or one that also tells in which grids it has these levels.
    parameter : str or None
        None for a factor that sets nothing, such as that which stands for the grids of a list.
    levels, labels : tuple
    parent : str or None
        The name of the factor in which this one is nested.
    within : tuple of int
        The positions of the parent's levels at which this factor exists.
    is_tested : bool
        False where it only tells apart imported runs that share all tested levels, as the exact
        values of a parameter that is tested in bins do.
    """

    name: str
    parameter: str | None
    levels: tuple[object, ...]
    labels: tuple[Label, ...]
    parent: str | None = None
    within: tuple[int, ...] = ()
    is_tested: bool = True

    @classmethod
    def of(cls, parameter: str, levels: Sequence[Level]) -> Self:
        values = tuple(level.value for level in levels)
        if any(level.name is not None for level in levels):
            names = level_names([value if name is None else name for value, name in levels])
            return cls(parameter, parameter, values, tuple(names))
        return cls(parameter, parameter, values, tuple(level_labels(values)))

    def storable_levels(self) -> tuple[object, ...]:
        """Return each level as the user's name for it, as a plain value, or else as its text."""
        levels: list[object] = []
        unnamed = level_labels(self.levels)
        for level, label, usual_label in zip(self.levels, self.labels, unnamed, strict=True):
            if str(label) != str(usual_label):
                levels.append(label)
                continue
            try:
                levels.append(plain_copy(level))
            except TypeError:
                text = describe_level(level)
                was_shortened = "…" in str(label) and len(text) <= _LONGEST_TEXT
                levels.append(text if was_shortened else label)
        return tuple(levels)


def read_levels(parameter: str, given: object) -> list[Level]:
    """Check the value of one key of `param_grid`."""
    if isinstance(given, Mapping) and all(isinstance(name, str) for name in given):
        levels = [Level(value, name) for name, value in given.items()]
    elif (
        isinstance(given, Sequence | np.ndarray | pd.Series | pd.Index | pd.Categorical)
        and not isinstance(given, str | bytes)
        and getattr(given, "ndim", 1) == 1
    ):
        if len(given) > _MOST_LEVELS:
            raise ValueError(
                f"param_grid[{parameter!r}] has {len(given):,} levels, past the limit of "
                f"{_MOST_LEVELS:,} trials even for design='fractional'. Choose a few."
            )
        levels = [Level(value) for value in given]
    elif hasattr(given, "rvs"):
        raise ValueError(
            f"param_grid[{parameter!r}] is a distribution, but a factor needs a few fixed levels. "
            f"Write a list{_example_levels(given)}, and pass max_trials to try only some."
        )
    else:
        raise TypeError(
            f"param_grid[{parameter!r}] must be a list of levels, or a dict from names to levels, "
            f"got {given!r}."
        )
    if not levels:
        raise ValueError(f"param_grid[{parameter!r}] is empty. Give it a level, or leave it out.")
    known = set()
    for level in levels:
        if (key := level_key(level.value)) in known:
            raise ValueError(
                f"param_grid[{parameter!r}] has the repeated level "
                f"{level_names([level.value])[0]}. List each level once; n_repeats replicates "
                "trials."
            )
        known.add(key)
    return levels


def _example_levels(distribution: Rows) -> str:
    """Return text with five levels that span one of SciPy's distributions."""
    if not hasattr(distribution, "ppf"):
        return ""
    quantiles = np.linspace(0, 1, 5)
    # An end of the range may be infinite, and `ppf(0)` of integers lies just below the range.
    low, high = distribution.support()
    if np.isinf([low, high]).any():
        quantiles = quantiles.clip(0.05, 0.95)
    values = distribution.ppf(quantiles).clip(low, high)
    levels = [float(f"{value:.3g}") for value in values]
    if hasattr(distribution, "pmf"):
        levels = [int(value) for value in values]
    return f", such as {list(dict.fromkeys(levels))}"
