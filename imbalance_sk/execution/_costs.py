"""How long trials, shared stages and the refit take, learnt from the trials so far."""

from collections.abc import Mapping, Sequence

import numpy as np

from imbalance_sk.design import Candidate, Grid
from imbalance_sk.execution._runner import Runner
from imbalance_sk.trials import TrialId

# A twentieth of a trial's weight: enough to fit a level that no trial has had, and no more.
_RIDGE = 0.05
# A trial can be too short for the clock, and zero has no logarithm.
_SHORTEST_SECONDS = 1e-5
# After five folds the refit has a quarter more rows than a trial, and time grows a little faster.
_REFIT_OVER_TRIAL = 1.3


def trial_seconds(runner: Runner) -> dict[TrialId, float]:
    """Return each trial's time beyond the shared stages, or the journal's if none was trained."""
    if runner.dispatcher.own_seconds:
        return runner.dispatcher.own_seconds
    return {trial.id: trial.fit_time + trial.score_time for trial in runner.results().record.trials}


def refit_seconds(own_seconds: float, runner: Runner) -> float:
    """Return the refit's time, for a candidate whose trials take `own_seconds`."""
    return _REFIT_OVER_TRIAL * (own_seconds + sum(runner.dispatcher.stage_seconds.values()))


class CostModel:
    """Each level multiplies the time by its own number. Only factors that predict it are used."""

    def __init__(self, grid: Grid, seconds: Mapping[TrialId, float]) -> None:
        self._grid, self._matrix = grid, grid.model_matrix(1)
        rows = self._rows([trial.candidate for trial in seconds])
        times = np.maximum(list(seconds.values()), _SHORTEST_SECONDS)
        logs = np.log(times)
        self._columns = _useful_columns(rows, logs, list(self._matrix.columns.values()))
        rows = rows[:, self._columns]
        self._weights = _ridge_solver(rows) @ logs
        # The mean of logarithms understates a total.
        self._scale = times.sum() / np.exp(rows @ self._weights).sum()
        self._known: dict[Candidate, float] = {}

    def _rows(self, candidates: Sequence[Candidate]) -> np.ndarray:
        return self._matrix(np.array(candidates, np.intp)[:, self._grid.varied])

    def seconds(self, candidates: Sequence[Candidate]) -> np.ndarray:
        """Return the time of one trial of each candidate."""
        # A race asks about the same candidates many times.
        new = list(set(candidates).difference(self._known))
        if new:
            seconds = self._scale * np.exp(self._rows(new)[:, self._columns] @ self._weights)
            self._known.update(zip(new, seconds.tolist(), strict=True))
        return np.array([self._known[candidate] for candidate in candidates])


def _useful_columns(rows: np.ndarray, logs: np.ndarray, by_term: list[np.ndarray]) -> np.ndarray:
    """Start with the intercept, and add the best factor's columns for as long as that helps."""
    used, *unused = by_term
    least_error = _held_out_error(rows[:, used], logs)
    while unused:
        options = [np.concatenate([used, columns]) for columns in unused]
        errors = [_held_out_error(rows[:, option], logs) for option in options]
        best = int(np.argmin(errors))
        if errors[best] >= least_error:
            break
        used, least_error = options[best], errors[best]
        del unused[best]
    return used


def _ridge_solver(rows: np.ndarray) -> np.ndarray:
    """Return the map from responses to coefficients. The intercept is not shrunk."""
    penalty = _RIDGE * np.eye(rows.shape[1])
    penalty[0, 0] = 0
    return np.linalg.solve(rows.T @ rows + penalty, rows.T)


def _held_out_error(rows: np.ndarray, logs: np.ndarray) -> float:
    """Return the sum of each trial's squared error, when the fit leaves that trial out."""
    solver = _ridge_solver(rows)
    leverage = np.einsum("ij,ji->i", rows, solver)
    residuals = logs - rows @ (solver @ logs)
    # A lone trial has a leverage of 1.
    return float(np.square(residuals / np.maximum(1 - leverage, np.finfo(float).eps)).sum())
