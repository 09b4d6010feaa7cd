"""What a worker does: one trial, or the leading steps that several trials share."""

import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from imbalance_sk._rows import count_rows, slice_params, take_rows
from imbalance_sk._runtime import noting_runtime
from imbalance_sk._seeds import derived_seed
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.design import Candidate
from imbalance_sk.exceptions import DivergenceError
from imbalance_sk.execution._candidates import Candidates
from imbalance_sk.execution._hardware import hardware
from imbalance_sk.execution._own_code import OwnCode
from imbalance_sk.execution._scoring import Fitted, Scoring
from imbalance_sk.execution._steps import Stage, advance, finish
from imbalance_sk.sampling import RowTrail
from imbalance_sk.trials import Status, Trial, TrialId


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Experiment:
    """The data, splits and estimator that trials have in common. It goes to each worker once."""

    candidates: Candidates
    X: Rows
    y: Rows
    params: dict[str, Rows]
    splits: list[Split]
    scoring: Scoring
    seed: int
    n_repeats: int
    pairwise: bool
    own_code: OwnCode = field(default_factory=OwnCode)

    @property
    def n_rows(self) -> int:
        return self.scoring.n_rows

    def seed_of(self, name: TrialId) -> int:
        return derived_seed(self.seed, name.split, name.repeat)

    def model_of(self, name: TrialId) -> Estimator:
        # A spot check asks for a repeat beyond the last, to see what another seed does.
        is_repeated = self.n_repeats > 1 or name.repeat > 0
        return self.candidates.seeded(name.candidate, self.seed_of(name), replace=is_repeated)

    def run_trial(self, name: TrialId, shared: Stage | None) -> Trial:
        self.own_code.make_sure()
        start = time.perf_counter()
        try:
            model, stage = self.model_of(name), self._own_stage(name, shared)
            inherited = stage.test_seconds
            began = start - stage.fit_seconds
            with noting_runtime() as runtime:
                whole, last_step, stage = finish(model, stage)
            fitted = time.perf_counter()
            train, test = self.splits[name.split]
            X = self._features(test, train) if self.scoring.model_scorers else None
            trial = self.scoring.observe(
                name, Fitted(whole, X, last_step, stage.X_test), self.y, test
            )
        except Exception as error:
            return self._unfinished(name, error, start)
        return replace(
            trial,
            # As in scikit-learn, transforming the test rows is part of scoring.
            fit_time=fitted - began - (stage.test_seconds - inherited),
            score_time=time.perf_counter() - fitted + stage.test_seconds,
            seed=self.seed_of(name),
            runtime=hardware() | runtime,
        )

    def run_stage(self, name: TrialId, shared: Stage | None, depth: int) -> Stage | Trial | None:
        """Fit a trial's first `depth` steps.

        A Trial is the fate of every trial that shares them. None means that their result cannot be
        copied, so each trial must fit them itself.
        """
        self.own_code.make_sure()
        start = time.perf_counter()
        try:
            before = self._own_stage(name, shared)
            stage = advance(self.model_of(name), before, depth)
        except Exception as error:
            return self._unfinished(name, error, start)
        spent = time.perf_counter() - start - (stage.test_seconds - before.test_seconds)
        fitted = stage.fitted if self.scoring.model_scorers else (None,) * depth
        stage = replace(stage, fitted=fitted, fit_seconds=before.fit_seconds + spent)
        return stage if stage.can_be_copied() else None

    def run_on_all_rows(self, name: TrialId, depth: int) -> Stage | Trial:
        """Run leading steps that treat each row alone, once for every split."""
        start = time.perf_counter()
        try:
            stage = advance(self.model_of(name), self._all_rows(), depth)
        except Exception as error:
            return self._unfinished(name, error, start)
        return replace(stage, fit_seconds=time.perf_counter() - start, has_all_rows=True)

    def refit(self, candidate: Candidate, features: Stage | None) -> Estimator:
        model = self.candidates.seeded(candidate, derived_seed(self.seed, 0), replace=False)
        return finish(model, features or self._all_rows())[0]

    def _all_rows(self) -> Stage:
        return Stage(self.X, self.y, self.params, RowTrail(self.n_rows))

    def _unfinished(self, name: TrialId, error: Exception, start: float) -> Trial:
        diverged = isinstance(error, DivergenceError)
        if self.scoring.raise_errors and not diverged:
            raise error
        return Trial(
            name,
            Status.DIVERGED if diverged else Status.FAILED,
            time.perf_counter() - start,
            message=f"{type(error).__name__}: {error}",
            seed=self.seed_of(name),
        )

    def _own_stage(self, name: TrialId, shared: Stage | None) -> Stage:
        """Return data that no other trial sees, since estimators may write to theirs."""
        if shared is not None and not shared.has_all_rows:
            return shared.copy()
        train, test = self.splits[name.split]
        stage = Stage(
            None,
            take_rows(self.y, train),
            slice_params(self.params, self.n_rows, train),
            RowTrail(len(train)),
            keeps_steps_fresh=bool(self.scoring.model_scorers),
        )
        if shared is None:
            return replace(
                stage, X=self._features(train, train), X_test=self._features(test, train)
            )
        seconds_a_row = shared.fit_seconds / count_rows(shared.X)
        return replace(
            stage,
            X=take_rows(shared.X, train),
            X_test=take_rows(shared.X, test),
            depth=shared.depth,
            fitted=shared.fitted if self.scoring.model_scorers else (None,) * shared.depth,
            fit_seconds=seconds_a_row * len(train),
            test_seconds=seconds_a_row * len(test),
            runtime=shared.runtime,
        )

    def _features(self, rows: np.ndarray, train: np.ndarray) -> Rows:
        X = take_rows(self.X, rows)
        if not self.pairwise:
            return X
        return X.tocsr()[:, train] if sparse.issparse(X) else np.asarray(X)[:, train]
