"""Ask a fitted model about the test rows, once for each kind of answer."""

import copy
import functools
from collections.abc import Callable

import numpy as np

from imbalance_sk._labels import encode_labels, label_vector
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.exceptions import DivergenceError
from imbalance_sk.sampling import ResampledClassifier

_RESPONSE_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
# These predict their most probable class, so one call gives both answers.
_MOST_PROBABLE = {
    "sklearn": (
        *("DecisionTreeClassifier", "RandomForestClassifier", "ExtraTreesClassifier"),
        *("KNeighborsClassifier", "GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB"),
    ),
    "imbalance_sk": ("CNNClassifier",),
}


class Remembering:
    """Stands in for a fitted estimator that is asked about one set of rows several times."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self.answers: dict[str, Rows] = {}

    def __getattr__(self, name: str) -> Callable[[Rows], Rows]:
        attribute = getattr(self._estimator, name)
        if name not in _RESPONSE_METHODS:
            return attribute

        @functools.wraps(attribute)
        def method(X: Rows) -> Rows:
            if name not in self.answers:
                self.answers[name] = attribute(X)
            return copy.copy(self.answers[name])  # a scorer may write to it

        setattr(self, name, method)
        return method


class ClassPredictor:
    """A classifier's answers, in terms of the study's classes."""

    def __init__(self, model: Estimator, X: Rows, classes: np.ndarray, n_rows: int) -> None:
        self.model, self._X, self._classes, self._n_rows = Remembering(model), X, classes, n_rows
        while type(model) is ResampledClassifier:
            model = model.estimator_
        self._inner = model

    def labels(self, *, with_probabilities: bool) -> np.ndarray | None:
        """Return None where the model gives labels that are no class, as in abstaining."""
        kind = type(self._inner)
        library = kind.__module__.partition(".")[0]
        if with_probabilities and kind.__name__ in _MOST_PROBABLE.get(library, ()):
            most_probable = self.model.predict_proba(self._X).argmax(axis=1)
            self.model.answers["predict"] = self._inner.classes_[most_probable]
        labels = label_vector(self.model.predict(self._X), "the prediction")
        if len(labels) != self._n_rows:
            raise ValueError(f"predict gave {len(labels)} labels for {self._n_rows} rows.")
        return self._positions(labels)

    def _positions(self, labels: np.ndarray) -> np.ndarray | None:
        classes = self._classes
        dtype = np.min_scalar_type(len(classes))
        if labels.dtype.kind == classes.dtype.kind != "O":
            codes = np.searchsorted(classes[:-1], labels)
            return codes.astype(dtype) if (classes[codes] == labels).all() else None
        found, codes = encode_labels(labels, "the prediction")
        position = {label: i for i, label in enumerate(classes.tolist())}
        if not all(label in position for label in found.tolist()):
            return None
        return np.array([position[label] for label in found.tolist()], dtype)[codes]

    def scores(self, method: str) -> np.ndarray | None:
        """Return `predict_proba` or `decision_function`, or None where it gives no usable ones."""
        n_classes, is_decision = len(self._classes), method == "decision_function"
        if not hasattr(self.model, method):
            return None
        if (
            is_decision
            and n_classes > 2
            and getattr(self._inner, "decision_function_shape", "") == "ovo"
        ):
            return None
        try:
            values = np.asarray(getattr(self.model, method)(self._X))
        except (DivergenceError, MemoryError):
            raise
        except Exception:  # nobody may have asked for them; a metric that does will raise itself
            return None
        own = np.asarray(getattr(self._inner, "classes_", self._classes))
        if values.dtype.kind != "f" or (columns := self._positions(own)) is None:
            return None
        if is_decision and n_classes == len(own) == 2 and values.size == self._n_rows:
            return values.ravel() if columns[1] == 1 else -values.ravel()
        if values.shape != (self._n_rows, len(own)) or (is_decision and len(own) < n_classes):
            return None
        aligned = np.zeros((self._n_rows, n_classes), values.dtype)
        aligned[:, columns] = values
        return aligned


def numeric_predictions(model: Remembering, X: Rows, shape: tuple[int, ...]) -> np.ndarray | None:
    """Return the predictions of any other model, if they are numbers shaped like the target."""
    values = np.asarray(model.predict(X)) if hasattr(model, "predict") else np.array(None)
    usable = values.dtype.kind in "biuf" and values.size == np.prod(shape)
    return np.array(values).reshape(shape) if usable else None
