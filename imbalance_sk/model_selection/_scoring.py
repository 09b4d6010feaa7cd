"""All of a trial's scores from one prediction, and the baselines' scores."""

import contextlib
import functools
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import make_scorer

from imbalance_sk._arguments import check_sample_weight
from imbalance_sk._labels import encode_labels, label_vector
from imbalance_sk._rows import slice_params, take_rows
from imbalance_sk.metrics import (
    BASELINES,
    METRIC_NAMES,
    SKLEARN_NAMES,
    Tally,
    baseline_tallies,
    minority_positions,
    named_scores,
    sklearn_score,
)
from imbalance_sk.model_selection._confusions import Confusion
from imbalance_sk.model_selection._splits import Split

_PREDICTION_SCORER = type(make_scorer(max))
_RESPONSE_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


class _Remembering:
    """Stands in for a fitted estimator that is asked about one set of rows several times."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._estimator, name)
        if name not in _RESPONSE_METHODS:
            return attribute
        answers: list[Any] = []

        @functools.wraps(attribute)
        def method(X: Any) -> Any:
            if not answers:
                answers.append(attribute(X))
            return answers[0]

        setattr(self, name, method)
        return method


class _ProportionalGuesser(DummyClassifier):
    """Guesses in the training proportions, and gives those as its probabilities."""

    def __init__(self) -> None:
        super().__init__(strategy="prior")

    def predict(self, X: Any) -> np.ndarray:
        return np.random.default_rng(0).choice(self.classes_, len(X), p=self.class_prior_)


class Scoring:
    """The metrics of a study, with the label set and the minority fixed from the whole `y`."""

    def __init__(
        self,
        requested: Mapping[str, Any],
        scorers: Mapping[str, Any],
        params: Mapping[str, dict[str, Any]],
        y: Any,
        *,
        n_rows: int,
        classifier: bool,
        minority: Any,
    ) -> None:
        self._requested = dict(requested)
        self.scorers, self.params = dict(scorers), dict(params)
        self.named: dict[str, tuple[str, np.ndarray | None]] = {}
        self.quick: dict[str, str] = {}
        self.needed: dict[str, np.ndarray] = {}
        self.n_rows, self.classifier = n_rows, classifier
        if classifier:
            self._plan(requested, y, minority)
        elif minority is not None:
            raise ValueError(f"minority={minority!r} needs a classifier and one label a row.")
        # These may look inside the model, so they get all of it and the rows as they were given.
        self.opaque = {
            name
            for name, scorer in scorers.items()
            if requested[name] is not None and not isinstance(scorer, _PREDICTION_SCORER)
        }

    def _plan(self, requested: Mapping[str, Any], y: Any, minority: Any) -> None:
        self.classes, self.codes = encode_labels(y)
        labels, sizes = self.classes.tolist(), np.bincount(self.codes)
        if len(labels) < 2:
            raise ValueError(f"y holds one class, {labels}; a classifier needs two.")
        self._position = {label: i for i, label in enumerate(labels)}
        ours = {n: s for n, s in self.scorers.items() if hasattr(s, "imbalance_metric")}
        if minority is None:
            minority = next((s.minority for s in ours.values() if s.minority is not None), None)
        self.minority = minority_positions(minority, self.classes, sizes, required=False)
        for name, given in requested.items():
            if (weights := self.params[name].get("sample_weight")) is not None:
                self.params[name]["sample_weight"] = check_sample_weight(weights, len(self.codes))
            if name in ours:
                metric, rare = ours[name].imbalance_metric, None
                if metric.startswith("minority_"):
                    own = minority if ours[name].minority is None else ours[name].minority
                    rare = minority_positions(own, self.classes, sizes, required=True)
                self.named[name] = metric, rare
                if metric != "accuracy":
                    self.needed[name] = np.arange(len(labels)) if rare is None else rare
            elif given in SKLEARN_NAMES:
                if "_" not in given and not (len(labels) == 2 and 1 in labels):
                    raise ValueError(
                        f"scoring={given!r} needs two classes, one of them 1, but y has "
                        f"{labels[:10]}. Use '{given}_macro' or a 'minority_' metric."
                    )
                self.quick[name] = given
            elif isinstance(given, str) and given.startswith("roc_auc"):
                self.needed[name] = np.arange(len(labels))

    def score(
        self, whole: Any, last: Any, X: Any, X_last: Any, y: Any, rows: np.ndarray
    ) -> tuple[dict[str, float], Confusion | None, bool]:
        """Score a model on `rows` of the study, which its `last` step sees as `X_last`.

        Returns the scores, the confusion matrix, and whether one class was predicted throughout.
        """
        predictor = _Remembering(last)
        scores: dict[str, float] = {}
        confusion, stuck = None, False
        if self.classifier:
            true, pred = self.codes[rows], self._encode(predictor.predict(X_last))
            n = len(self.classes)
            scores = self._from_tallies(lambda w: Tally.of_codes(true, pred, n, w), rows)
            confusion = Confusion.of_codes(true, pred, n, self._weights(None, rows))
            stuck = len(pred) > 1 and pred.min() == pred.max()
        called: dict[str, float] = {}
        for name in self._called:
            model, data = (whole, X) if name in self.opaque else (predictor, X_last)
            value = self._call(name, model, data, y, rows)
            called |= value if isinstance(value, Mapping) else {name: value}
        # A callable's own names come first, since the first metric is the primary one.
        scores = called | scores | called
        finite = {name: float(v) if np.isfinite(v) else np.nan for name, v in scores.items()}
        return finite, confusion, bool(stuck)

    @property
    def recorded(self) -> list[str]:
        """The named metrics that are recorded without being asked for."""
        if not self.classifier:
            return []
        return [n for n in METRIC_NAMES if self.minority is not None or "minority" not in n]

    @property
    def identity(self) -> list[Any]:
        """All that decides the scores of a given prediction."""
        called = {name: self._requested[name] for name in self._called}
        return [self.named, self.quick, called, self.params, self.classifier and self.minority]

    @property
    def _called(self) -> list[str]:
        return [name for name in self.scorers if name not in self.named and name not in self.quick]

    def _call(self, name: str, model: Any, X: Any, y: Any, rows: np.ndarray) -> Any:
        params = slice_params(self.params[name], self.n_rows, rows)
        targets = () if y is None else (take_rows(y, rows),)
        return self.scorers[name](model, X, *targets, **params)

    def _weights(self, name: str | None, rows: np.ndarray) -> np.ndarray | None:
        """Return a metric's weights. What was not asked for is weighted like the first metric."""
        weights = self.params[name or next(iter(self.params))].get("sample_weight")
        return None if weights is None else weights[rows]

    def _from_tallies(self, tally_for: Any, rows: np.ndarray) -> dict[str, float]:
        usual = tally_for(self._weights(None, rows))
        recorded = named_scores(usual, self.minority)
        scores = dict(recorded)
        for name in (*self.named, *self.quick):
            tally = tally_for(self._weights(name, rows)) if any(self.params.values()) else usual
            if name in self.quick:
                scores[name] = sklearn_score(self.quick[name], tally, self._position.get(1))
                continue
            metric, rare = self.named[name]
            same = tally is usual and rare is None
            scores[name] = (recorded if same else named_scores(tally, rare))[metric]
        return scores

    def _encode(self, predictions: Any) -> np.ndarray:
        labels = label_vector(predictions, "the prediction")
        if labels.dtype.kind == self.classes.dtype.kind != "O":
            codes = np.searchsorted(self.classes[:-1], labels)
            if (self.classes[codes] == labels).all():
                return codes
        found, codes = encode_labels(labels, "the prediction")
        if unknown := [label for label in found.tolist() if label not in self._position]:
            raise ValueError(f"The estimator predicted {unknown[:5]}, which y does not hold.")
        return np.array([self._position[label] for label in found.tolist()])[codes]

    def baselines(self, y: Any, split: Split, *, regressor: bool) -> dict[str, dict[str, float]]:
        """Score guesses that ignore the features. Metrics that cannot score them are left out."""
        train, test = split
        table: dict[str, dict[str, float]] = {}
        dummies = {"mean": DummyRegressor()} if regressor else {}
        if self.classifier:
            n = len(self.classes)
            sizes = np.bincount(self.codes[train], minlength=n)
            for i, kind in enumerate(BASELINES):
                table[kind] = self._from_tallies(
                    lambda w, i=i: baseline_tallies(sizes, np.bincount(self.codes[test], w, n))[i],
                    test,
                )
            guessers = DummyClassifier(strategy="most_frequent"), _ProportionalGuesser()
            dummies = dict(zip(BASELINES, guessers, strict=True))
        names = [name for name in self._called if name not in self.opaque]
        for kind, dummy in dummies.items() if names else ():
            dummy.fit(train[:, None], take_rows(y, train))
            for name in names:
                with warnings.catch_warnings(), contextlib.suppress(ValueError, AttributeError):
                    warnings.simplefilter("ignore")  # a constant guess leaves many ratios undefined
                    value = self._call(name, dummy, test[:, None], y, test)
                    table.setdefault(kind, {})[name] = value
        return table
