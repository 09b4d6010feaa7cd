"""A checked `param_grid`. A run is a row of level codes, one for each of its keys."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from imbalance_sk._arguments import suggestion
from imbalance_sk._levels import level_key, level_labels, level_names, object_array

_MOST_LEVELS = 1_000_000


class Grid:
    """Parameter names with their levels. Those with two or more levels are the factors."""

    def __init__(self, param_grid: Any) -> None:
        if not isinstance(param_grid, Mapping):
            raise TypeError(
                f"param_grid must be one dict, got {type(param_grid).__name__}: a list of grids is "
                "no factorial design. Make whole estimators the levels of a pipeline step, as in "
                "{'model': [SVC(C=1), SVC(C=10), LogisticRegression()]}."
            )
        self.names = list(param_grid)
        self.levels = [_checked_levels(name, levels) for name, levels in param_grid.items()]
        self.n_levels = [len(levels) for levels in self.levels]
        self.labels = [level_labels(levels) for levels in self.levels]
        self.factors = [i for i, n in enumerate(self.n_levels) if n > 1]
        if not self.factors:
            raise ValueError(
                f"param_grid has no factor: {param_grid!r}. Give some parameter two or more levels."
            )
        self.size = math.prod(self.n_levels)

    def params(self, run: Sequence[int] | np.ndarray) -> dict[Any, Any]:
        return {
            name: levels[i] for name, levels, i in zip(self.names, self.levels, run, strict=True)
        }

    def complete(self, factor_codes: np.ndarray) -> np.ndarray:
        """Return whole runs, given the codes of the factors alone."""
        runs = np.zeros((len(factor_codes), len(self.names)), dtype=np.intp)
        runs[:, self.factors] = factor_codes
        return runs

    def level_frame(self, runs: np.ndarray) -> pd.DataFrame:
        """Return the runs as the level objects themselves."""
        columns = {}
        for name, levels, codes in zip(self.names, self.levels, runs.T, strict=True):
            column = pd.Series(object_array(levels)[codes], dtype=object)
            columns[name] = column.infer_objects() if len(set(map(type, levels))) == 1 else column
        return pd.DataFrame(columns)

    def encode(self, candidates: Sequence[Any]) -> np.ndarray:
        """Return the runs of a user's own list of candidates."""
        positions = [{level_key(v): i for i, v in enumerate(levels)} for levels in self.levels]
        runs = np.zeros((len(candidates), len(self.names)), dtype=np.intp)
        for row, candidate in enumerate(candidates):
            if not isinstance(candidate, Mapping):
                raise TypeError(f"design[{row}] must be a dict of levels, got {candidate!r}.")
            if unknown := [name for name in candidate if name not in self.names]:
                raise ValueError(
                    f"design[{row}] sets {unknown}, which param_grid lacks."
                    f"{suggestion(unknown[0], self.names)}"
                )
            for i, name in enumerate(self.names):
                if name in candidate:
                    runs[row, i] = self._position(i, candidate[name], positions[i], row)
                elif i in self.factors:
                    raise ValueError(f"design[{row}] has no level of {name!r}. Set every factor.")
        return runs

    def _position(self, i: int, value: Any, positions: dict[Any, int], row: int) -> int:
        if (key := level_key(value)) in positions:
            return positions[key]
        if np.isscalar(value) and value in self.labels[i]:  # a table has turned 1 into 1.0
            return self.labels[i].index(value)
        raise ValueError(
            f"design[{row}] sets {self.names[i]}={value!r}, which is not among its levels "
            f"{self.labels[i]}. Add it to param_grid."
        )


def _checked_levels(name: Any, levels: Any) -> list[Any]:
    ordered = isinstance(levels, Sequence | np.ndarray | pd.Series | pd.Index | pd.Categorical)
    if not ordered or isinstance(levels, str | bytes) or getattr(levels, "ndim", 1) != 1:
        raise TypeError(f"param_grid[{name!r}] must be a list of levels, got {levels!r}.")
    if len(levels) == 0:
        raise ValueError(f"param_grid[{name!r}] is empty. Give it a level, or leave it out.")
    if len(levels) > _MOST_LEVELS:
        raise ValueError(
            f"param_grid[{name!r}] has {len(levels):,} levels, past the limit of {_MOST_LEVELS:,} "
            "trials even for design='fractional'. Choose a few."
        )
    seen = set()
    for level in levels:
        if (key := level_key(level)) in seen:
            raise ValueError(
                f"param_grid[{name!r}] has the repeated level {level_names([level])[0]}. List each "
                "level once; n_repeats replicates trials."
            )
        seen.add(key)
    return list(levels)
