"""Ask a fitted model about the test rows, once for each kind of answer."""

import copy
import functools
from collections.abc import Callable

import numpy as np

from imbalance_sk._labels import encode_labels, label_vector
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.exceptions import DivergenceError
from imbalance_sk.metrics import Predictions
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
# With two classes, these predict by the sign of their decision value.
_BY_SIGN = {"sklearn": ("LogisticRegression", "HistGradientBoostingClassifier")}


class Remembering:
    """Stands in for a fitted estimator that is asked about one set of rows several times."""

    def __init__(self, estimator: Estimator) -> None:
        self.wrapped = estimator
        self.answers: dict[str, Rows] = {}

    def __getattr__(self, name: str) -> Callable[[Rows], Rows]:
        attribute = getattr(self.wrapped, name)
        if name not in _RESPONSE_METHODS:
            return attribute

        @functools.wraps(attribute)
        def method(X: Rows) -> Rows:
            if name not in self.answers:
                self.answers[name] = attribute(X)
            return copy.copy(self.answers[name])  # a scorer may write to it

        setattr(self, name, method)
        return method


def class_predictions(
    model: Remembering, X: Rows, classes: np.ndarray, n_rows: int, *, with_scores: bool
) -> Predictions | None:
    """Return None where the model gives labels that are no class, as in abstaining.

    Probabilities and decision values are both kept, since scorers differ in which they prefer.
    """
    inner = model.wrapped
    while type(inner) is ResampledClassifier:
        inner = inner.estimator_
    if with_scores:
        _derive_labels(model, inner, X)
    labels = label_vector(model.predict(X), "the prediction")
    if len(labels) != n_rows:
        raise ValueError(f"predict gave {len(labels)} labels for {n_rows} rows.")
    positions = _positions(labels, classes)
    if positions is None:
        return None
    columns = _positions(np.asarray(getattr(inner, "classes_", classes)), classes)
    if not with_scores or columns is None:
        return Predictions(positions)
    shape = n_rows, len(classes)
    probabilities = _in_columns(_answer(model, "predict_proba", X), columns, shape)
    is_pairwise = len(classes) > 2 and getattr(inner, "decision_function_shape", "") == "ovo"
    if is_pairwise or len(columns) < len(classes):
        return Predictions(positions, probabilities)
    decisions = _answer(model, "decision_function", X)
    if decisions is not None and len(classes) == 2 and decisions.size == n_rows:
        sign = 1 if columns[1] == 1 else -1
        return Predictions(positions, probabilities, sign * decisions.ravel())
    return Predictions(positions, probabilities, _in_columns(decisions, columns, shape))


def _derive_labels(model: Remembering, inner: Estimator, X: Rows) -> None:
    """Spare the call of `predict` where its answer follows from another."""
    library, kind = type(inner).__module__.partition(".")[0], type(inner).__name__
    if kind in _MOST_PROBABLE.get(library, ()):
        model.answers["predict"] = inner.classes_[model.predict_proba(X).argmax(axis=1)]
    elif kind in _BY_SIGN.get(library, ()) and len(inner.classes_) == 2:
        model.answers["predict"] = inner.classes_[(model.decision_function(X) > 0).astype(int)]


def _positions(labels: np.ndarray, classes: np.ndarray) -> np.ndarray | None:
    dtype = np.min_scalar_type(len(classes))
    if labels.dtype.kind == classes.dtype.kind != "O":
        codes = np.searchsorted(classes[:-1], labels)
        return codes.astype(dtype) if (classes[codes] == labels).all() else None
    found, codes = encode_labels(labels, "the prediction")
    position = {label: i for i, label in enumerate(classes.tolist())}
    if not all(label in position for label in found.tolist()):
        return None
    return np.array([position[label] for label in found.tolist()], dtype)[codes]


def _answer(model: Remembering, method: str, X: Rows) -> np.ndarray | None:
    """Return what a method gives, or None where it gives no numbers."""
    if not hasattr(model, method):
        return None
    try:
        values = np.asarray(getattr(model, method)(X))
    except (DivergenceError, MemoryError):
        raise
    except Exception:  # nobody may have asked for them; a metric that does will raise itself
        return None
    return values if values.dtype.kind == "f" else None


def _in_columns(
    values: np.ndarray | None, columns: np.ndarray, shape: tuple[int, int]
) -> np.ndarray | None:
    """Put the model's columns where the study has those classes."""
    if values is None or values.shape != (shape[0], len(columns)):
        return None
    aligned = np.zeros(shape, values.dtype)
    aligned[:, columns] = values
    return aligned


def numeric_predictions(model: Remembering, X: Rows, shape: tuple[int, ...]) -> Predictions | None:
    """Return the predictions of any other model, if they are numbers shaped like the target."""
    if not hasattr(model, "predict"):
        return None
    values = np.array(model.predict(X))
    if values.dtype.kind not in "biuf" or values.size != np.prod(shape):
        return None
    return Predictions(values.reshape(shape))
