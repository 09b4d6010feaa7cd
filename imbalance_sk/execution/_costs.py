"""How long a candidate's trial takes, learnt from the trials so far."""

from collections.abc import Mapping, Sequence

import numpy as np

from imbalance_sk.design import Candidate, Grid
from imbalance_sk.trials import TrialId

_RIDGE = 0.05
_SHORTEST_SECONDS = 1e-5


def _fit(rows: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients, and each row's error when it is left out."""
    penalty = np.diag([0, *[_RIDGE] * (rows.shape[1] - 1)])
    solver = np.linalg.solve(rows.T @ rows + penalty, rows.T)
    leverage = np.einsum("ij,ji->i", rows, solver)
    return solver @ logs, (logs - rows @ (solver @ logs)) / np.maximum(1 - leverage, 1e-9)


class CostModel:
    """Each level multiplies the time by its own factor. Only factors that predict it are used."""

    def __init__(self, grid: Grid, seconds: Mapping[TrialId, float]) -> None:
        self._grid, self._matrix = grid, grid.model_matrix(1)
        rows = self._rows([name.candidate for name in seconds])
        times = np.maximum(list(seconds.values()), _SHORTEST_SECONDS)
        logs = np.log(times)

        def error(columns: np.ndarray) -> float:
            return float(np.square(_fit(rows[:, columns], logs)[1]).sum())

        self._columns, *unused = self._matrix.columns.values()
        while unused:
            options = [np.concatenate([self._columns, columns]) for columns in unused]
            best = int(np.argmin([error(option) for option in options]))
            if not error(options[best]) < error(self._columns):
                break
            self._columns = options[best]
            del unused[best]
        self._weights, _ = _fit(rows[:, self._columns], logs)
        # The mean of logarithms understates a total.
        self._scale = times.sum() / np.exp(rows[:, self._columns] @ self._weights).sum()

    def _rows(self, candidates: Sequence[Candidate]) -> np.ndarray:
        codes = np.array(candidates, np.intp).reshape(-1, len(self._grid.factors))
        return self._matrix(codes[:, self._grid.varied])

    def seconds(self, candidates: Sequence[Candidate]) -> np.ndarray:
        return self._scale * np.exp(self._rows(candidates)[:, self._columns] @ self._weights)
