"""A trial's predictions, and its scores from them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from imbalance_sk._rows import slice_params, take_rows
from imbalance_sk._types import Estimator, Rows, Scorer
from imbalance_sk.exceptions import DivergenceError
from imbalance_sk.execution._predicting import ClassPredictor, Remembering, numeric_predictions
from imbalance_sk.metrics import (
    Confusion,
    Metric,
    MissingPredictionsError,
    Predictions,
    RankingMetric,
    TallyMetric,
    Truth,
    tally_of,
)
from imbalance_sk.trials import Question, Status, Trial, TrialId, status_of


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
    questions : mapping
        All metrics, asked for or recorded anyway.
    scorers : mapping
        The scorers of those that were asked for.
    truth : Truth or None
        None where predictions cannot be kept, as without `y`.
    keep : {"scores", "labels", False}
    leaves_tallies : bool
        Whether to leave metrics of the confusion matrix to the study, which computes them for all
        trials at once. A journal's lines need them sooner.
    """

    questions: Mapping[str, Question]
    scorers: Mapping[str, Scorer]
    truth: Truth | None
    n_rows: int
    keep: str | bool
    raise_errors: bool
    leaves_tallies: bool

    @functools.cached_property
    def model_scorers(self) -> list[str]:
        """These may look inside the model, so they get all of it and the rows as given."""
        return [name for name in self.scorers if type(self.questions[name].metric) is Metric]

    @functools.cached_property
    def _left_to_the_study(self) -> set[str]:
        if not self.leaves_tallies:
            return set()
        return {name for name, q in self.questions.items() if isinstance(q.metric, TallyMetric)}

    def score(self, name: TrialId, fitted: Fitted, y: Rows, rows: np.ndarray) -> Trial:
        errors: list[str] = []
        # Scorers that take the model go first, so that they find it as GridSearchCV would.
        called = {
            n: self._call(n, fitted.whole, fitted.X, y, rows, errors) for n in self.model_scorers
        }
        predictor, predictions = self._predict(fitted, rows)
        scores = {} if predictions is None else self._built_in_scores(predictions, rows)
        settled = {*scores, *called, *(self._left_to_the_study if predictions else ())}
        model = predictor.model if isinstance(predictor, ClassPredictor) else predictor
        for metric in (metric for metric in self.scorers if metric not in settled):
            called[metric] = self._call(metric, model, fitted.X_last, y, rows, errors)
        own_names: tuple[str, ...] = ()
        for metric, value in called.items():
            if isinstance(value, Mapping):
                own_names = tuple(value)
            scores |= value if isinstance(value, Mapping) else {metric: value}
        trial = Trial(
            name, Status.OK, scores=_finite(scores), message=" ".join(errors), own_names=own_names
        )
        if predictions is None:
            return trial
        if isinstance(predictor, ClassPredictor):
            if "decision_function" in predictor.model.answers:  # a scorer has asked for them
                predictions = replace(predictions, decisions=predictor.scores("decision_function"))
            trial = self._with_confusion(trial, predictions, rows)
        return replace(trial, predictions=self.kept_of(predictions))

    def kept_of(self, predictions: Predictions) -> Predictions | None:
        if self.keep == "scores":
            return predictions
        return Predictions(predictions.labels) if self.keep else None

    def _predict(
        self, fitted: Fitted, rows: np.ndarray
    ) -> tuple[ClassPredictor | Remembering, Predictions | None]:
        if self.truth is None or self.truth.classes is None:
            model = Remembering(fitted.last_step)
            if self.truth is None or not (self.keep or len(self.model_scorers) < len(self.scorers)):
                return model, None
            values = numeric_predictions(
                model, fitted.X_last, (len(rows), *self.truth.values.shape[1:])
            )
            return model, None if values is None else Predictions(values)
        predictor = ClassPredictor(fitted.last_step, fitted.X_last, self.truth.classes, len(rows))
        built_in = [q.metric for q in self.questions.values() if q.metric.has_gradients]
        wants_scores = self.keep == "scores" or not all(m.reads_labels for m in built_in)
        if (labels := predictor.labels(with_probabilities=wants_scores)) is None:
            return predictor, None
        probabilities = predictor.scores("predict_proba") if wants_scores else None
        wants_decisions = (wants_scores and probabilities is None) or any(
            isinstance(metric, RankingMetric) and metric.decisions_first for metric in built_in
        )
        decisions = predictor.scores("decision_function") if wants_decisions else None
        return predictor, Predictions(labels, probabilities, decisions)

    def _built_in_scores(self, predictions: Predictions, rows: np.ndarray) -> dict[str, float]:
        """A metric that cannot be computed is left out, for its own scorer to say why."""
        assert self.truth is not None
        scores, truths, tallies = {}, {}, {}
        for name, question in self.questions.items():
            metric, weights = question.metric, id(question.params.get("sample_weight"))
            if not metric.has_gradients or name in self._left_to_the_study:
                continue
            if weights not in truths:
                truths[weights] = Truth(
                    self.truth.values, self.truth.classes, question.params
                ).take(rows)
            if isinstance(metric, TallyMetric):
                if weights not in tallies:
                    tallies[weights] = tally_of(truths[weights], predictions)
                scores[name] = float(metric.of_tally(tallies[weights]))
                continue
            try:
                scores[name] = metric.score(truths[weights], predictions)
            except ValueError:
                continue
        return scores

    def _call(
        self, name: str, model: object, X: Rows, y: Rows, rows: np.ndarray, errors: list[str]
    ) -> float | Mapping[str, float]:
        """A scorer that raises costs only its own metric, and adds to `errors`."""
        params = slice_params(self.questions[name].params, self.n_rows, rows)
        targets = () if y is None else (take_rows(y, rows),)
        try:
            return self.scorers[name](model, X, *targets, **params)
        except Exception as error:
            if self.raise_errors or isinstance(error, DivergenceError | MemoryError):
                raise
            errors.append(f"The scorer {name!r} raised {type(error).__name__}: {error}")
            return np.nan

    def _with_confusion(self, trial: Trial, predictions: Predictions, rows: np.ndarray) -> Trial:
        assert self.truth is not None
        truth = Truth(self.truth.values, self.truth.classes, self.truth.params).take(rows)
        confusion = Confusion.of_codes(
            truth.values, predictions.labels, truth.n_classes, truth.weights
        )
        return replace(trial, status=status_of(predictions), confusion=confusion)

    def rescored(
        self,
        trial: Trial,
        valid: Mapping[str, float],
        predictions: Predictions | None,
        rows: np.ndarray,
    ) -> Trial | None:
        """Complete a stored trial's `valid` scores from its predictions; None if they cannot."""
        scores = dict(valid)
        if predictions is not None and self.truth is not None:
            scores = self._built_in_scores(predictions, rows) | scores
            if self.truth.classes is not None:
                trial = self._with_confusion(trial, predictions, rows)
        for name in (name for name in self.scorers if name not in scores):
            if predictions is None or self.truth is None:
                return None
            question = self.questions[name]
            try:
                truth = replace(self.truth, params=question.params).take(rows)
                scores[name] = question.metric.score(truth, predictions)
            except MissingPredictionsError:
                return None
            except Exception:
                if self.raise_errors:
                    raise
                scores[name] = np.nan
        if not scores.keys() >= self.questions.keys():
            return None
        return replace(trial, scores=_finite(scores), message="", own_names=())


def _finite(scores: Mapping[str, float]) -> dict[str, float]:
    return {name: float(v) if np.isfinite(v) else np.nan for name, v in scores.items()}
