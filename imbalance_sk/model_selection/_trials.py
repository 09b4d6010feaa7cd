"""What a worker does: one trial, or the leading steps that several trials share."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from imbalance_sk._rows import slice_params, take_rows
from imbalance_sk.exceptions import DivergenceError
from imbalance_sk.model_selection._candidates import Candidates, Run, derived_seed
from imbalance_sk.model_selection._confusions import Confusion
from imbalance_sk.model_selection._scoring import Scoring
from imbalance_sk.model_selection._splits import Split
from imbalance_sk.model_selection._steps import Stage, advance, finish

FINISHED = ("ok", "stuck")


class Trial(NamedTuple):
    candidate: int
    split: int
    repeat: int
    run: Run


@dataclass(frozen=True, slots=True)
class Outcome:
    status: str
    fit_time: float
    score_time: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)
    confusion: Confusion | None = None
    message: str = ""


@dataclass(frozen=True)
class Study:
    """Everything that trials have in common. It goes to each worker once."""

    candidates: Candidates
    X: Any
    y: Any
    params: dict[str, Any]
    splits: list[Split]
    scoring: Scoring
    seed: int
    n_repeats: int
    pairwise: bool
    raise_errors: bool

    def seed_of(self, trial: Trial) -> int:
        return derived_seed(self.seed, trial.split, trial.repeat)

    def model_of(self, trial: Trial) -> Any:
        return self.candidates.seeded(trial.run, self.seed_of(trial), replace=self.n_repeats > 1)

    def run_trial(self, trial: Trial, shared: Stage | None) -> Outcome:
        start = time.perf_counter() - (shared.seconds if shared else 0)
        try:
            whole, last, X_last = finish(self.model_of(trial), self._own_stage(trial, shared))
            fitted = time.perf_counter()
            train, test = self.splits[trial.split]
            X = self._features(test, train) if self.scoring.opaque else None
            scores, confusion, stuck = self.scoring.score(whole, last, X, X_last, self.y, test)
        except Exception as error:
            return self._outcome_of(error, start)
        times = fitted - start, time.perf_counter() - fitted
        return Outcome("stuck" if stuck else "ok", *times, scores, confusion)

    def run_stage(self, trial: Trial, shared: Stage | None, depth: int) -> Stage | Outcome:
        """Fit a trial's first `depth` steps. An Outcome holds for every trial that shares them."""
        start = time.perf_counter() - (shared.seconds if shared else 0)
        try:
            stage = advance(self.model_of(trial), self._own_stage(trial, shared), depth)
        except Exception as error:
            return self._outcome_of(error, start)
        fitted = stage.fitted if self.scoring.opaque else (None,) * depth
        return replace(stage, fitted=fitted, seconds=time.perf_counter() - start)

    def _outcome_of(self, error: Exception, start: float) -> Outcome:
        diverged = isinstance(error, DivergenceError)
        if self.raise_errors and not diverged:
            raise error
        message = f"{type(error).__name__}: {error}"
        return Outcome(
            "diverged" if diverged else "failed", time.perf_counter() - start, message=message
        )

    def _own_stage(self, trial: Trial, shared: Stage | None) -> Stage:
        """Return data that no other trial sees, since estimators may write to theirs."""
        if shared is not None:
            return replace(
                shared, X=_copy(shared.X), y=_copy(shared.y), X_test=_copy(shared.X_test)
            )
        train, test = self.splits[trial.split]
        return Stage(
            self._features(train, train),
            take_rows(self.y, train),
            slice_params(self.params, self.scoring.n_rows, train),
            len(train),
            X_test=self._features(test, train),
        )

    def _features(self, rows: np.ndarray, train: np.ndarray) -> Any:
        X = take_rows(self.X, rows)
        if not self.pairwise:
            return X
        return X[:, train] if sparse.issparse(X) else np.asarray(X)[:, train]


def _copy(data: Any) -> Any:
    if isinstance(data, np.ndarray):
        return data.copy(order="K")
    return data.copy() if hasattr(data, "copy") else data
