"""How long a candidate's trial takes, learnt from the trials so far."""

from collections.abc import Mapping, Sequence

import numpy as np

from imbalance_sk.design import Candidate, Grid
from imbalance_sk.study import TrialId

_RIDGE = 0.3
_SHORTEST_SECONDS = 1e-5


class CostModel:
    """Each level multiplies the time by its own factor."""

    def __init__(self, grid: Grid, seconds: Mapping[TrialId, float]) -> None:
        self._grid, self._matrix = grid, grid.model_matrix(1)
        rows = self._rows([name.candidate for name in seconds])
        times = np.maximum(list(seconds.values()), _SHORTEST_SECONDS)
        penalty = np.diag([0, *[_RIDGE] * (rows.shape[1] - 1)])
        self._weights = np.linalg.solve(rows.T @ rows + penalty, rows.T @ np.log(times))
        # The mean of logarithms understates a total.
        self._scale = times.sum() / np.exp(rows @ self._weights).sum()

    def _rows(self, candidates: Sequence[Candidate]) -> np.ndarray:
        codes = np.array(candidates, np.intp).reshape(-1, len(self._grid.factors))
        return self._matrix(codes[:, self._grid.varied])

    def seconds(self, candidates: Sequence[Candidate]) -> np.ndarray:
        return self._scale * np.exp(self._rows(candidates) @ self._weights)
