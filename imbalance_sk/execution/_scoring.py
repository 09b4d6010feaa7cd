"""What a worker takes from a fitted model, and how the caller then completes the trial."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from imbalance_sk._rows import slice_params, take_rows
from imbalance_sk._types import Estimator, Rows, Scorer
from imbalance_sk.analysis import score_trials
from imbalance_sk.exceptions import DivergenceError
from imbalance_sk.execution._predicting import Remembering, class_predictions, numeric_predictions
from imbalance_sk.metrics import Metric, Predictions, TallyMetric
from imbalance_sk.trials import Setup, Status, Trial, TrialId


@dataclass(frozen=True)
class Fitted:
    """A trained model and its test rows, as a whole and as its last step."""

    whole: Estimator
    X: Rows
    last_step: Estimator
    X_last: Rows


@dataclass(frozen=True)
class Scoring:
    """What is measured in each trial.

    Attributes
    ----------
    scorers : mapping
        Those of the metrics that were asked for.
    n_rows : int
    keep : {"scores", "labels", False}
    raise_errors : bool
        Whether a scorer's error stops the study, instead of costing only its own metric.
    """

    setup: Setup
    scorers: Mapping[str, Scorer]
    n_rows: int
    keep: str | bool
    raise_errors: bool

    @functools.cached_property
    def model_scorers(self) -> list[str]:
        """These may look inside the model, so they get all of it and the rows as given."""
        return [name for name in self.scorers if self.setup.metrics[name].needs_model]

    def observe(self, name: TrialId, fitted: Fitted, y: Rows, rows: np.ndarray) -> Trial:
        """Return a trial with its predictions, and only those scores that need the model."""
        trial = Trial(name, Status.OK)
        # Scorers that take the model go first, so that they find it as GridSearchCV would.
        for metric in self.model_scorers:
            trial = self._call(trial, metric, fitted.whole, fitted.X, y, rows)
        model = Remembering(fitted.last_step)
        predictions = self._predict(model, fitted.X_last, len(rows))
        for metric in self.scorers:
            is_answered = predictions and self.setup.metrics[metric].can_score(predictions)
            if not is_answered and metric not in self.model_scorers:
                trial = self._call(trial, metric, model, fitted.X_last, y, rows)
        if predictions is None or self.setup.truth is None:
            return trial
        truth = replace(self.setup.truth, as_given=None).take(rows)
        return trial.with_predictions(predictions, truth)

    def _predict(self, model: Remembering, X: Rows, n_rows: int) -> Predictions | None:
        truth = self.setup.truth
        judging = [self.setup.metrics[name] for name in self.scorers.keys() - self.model_scorers]
        if truth is None:
            return None
        if truth.classes is not None:
            with_scores = self.keep == "scores" or not all(m.reads_labels for m in judging)
            return class_predictions(model, X, truth.classes, n_rows, with_scores=with_scores)
        if self.keep or judging:
            return numeric_predictions(model, X, (n_rows, *truth.values.shape[1:]))
        return None

    def _call(
        self, trial: Trial, name: str, model: object, X: Rows, y: Rows, rows: np.ndarray
    ) -> Trial:
        """Return the trial with what one scorer says of the model."""
        params = slice_params(self.setup.params_of(self.setup.metrics[name]), self.n_rows, rows)
        targets = () if y is None else (take_rows(y, rows),)
        try:
            answer = self.scorers[name](model, X, *targets, **params)
        except Exception as error:
            answer = np.nan
            trial = replace(trial, message=f"{trial.message} {self._explain(name, error)}".strip())
        if isinstance(answer, Mapping):
            trial = replace(trial, own_names=tuple(answer))
        else:
            answer = {name: answer}
        finite = {key: float(v) if np.isfinite(v) else np.nan for key, v in answer.items()}
        return replace(trial, scores={**trial.scores, **finite})

    def _explain(self, name: str, error: Exception) -> str:
        if self.raise_errors or isinstance(error, DivergenceError | MemoryError):
            raise error
        return f"The scorer {name!r} raised {type(error).__name__}: {error}"

    def scored(self, trial: Trial, *, is_journalled: bool) -> Trial:
        """Complete a trial's scores from its predictions, whether it is new or from a journal.

        Counting metrics cannot raise, and the study computes them for all trials at once. So they
        are left to it, unless a journal's line needs them or the predictions are not kept.
        """
        if trial.predictions is None:
            return trial
        messages = [trial.message] if trial.message else []

        def note(metric: Metric, error: Exception) -> None:
            messages.append(self._explain(metric.name, error))

        can_wait = bool(self.keep) and not is_journalled
        due = [
            metric
            for name, metric in self.setup.metrics.items()
            if name not in trial.scores
            and not metric.needs_model
            and not (can_wait and isinstance(metric, TallyMetric))
        ]
        if not due:
            return trial
        scores = score_trials(self.setup, due, [trial], note)
        found = {name: column.item() for name, column in scores.items()}
        return replace(trial, scores=found | dict(trial.scores), message=" ".join(messages))

    def kept_of(self, predictions: Predictions) -> Predictions | None:
        if self.keep == "scores":
            return predictions
        return Predictions(predictions.labels) if self.keep else None
