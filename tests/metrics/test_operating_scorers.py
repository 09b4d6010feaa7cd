"""Scorers of curves and costs, against scikit-learn's curves."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import UndefinedMetricWarning

from imbalance_sk import cost_scorer, get_scorer, precision_at, recall_at

pytestmark = pytest.mark.filterwarnings("ignore:No cut that finds")


class Echo(ClassifierMixin, BaseEstimator):
    """Gives its input back as the scores of its classes."""

    def __init__(self, classes):
        self.classes_ = np.unique(classes)

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return self.classes_[X.argmax(axis=1)]


def draw(seed, classes):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(classes)), [12, 60, 40][: len(classes)]))
    counts = rng.integers(1, 4, (len(codes), len(classes))) + 2.0 * np.eye(len(classes))[codes]
    order = np.argsort(classes)
    return (counts / counts.sum(axis=1, keepdims=True))[:, order], np.array(classes)[codes], rng


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("classes", [[1, 0], [0, 1], ["ill", "well"], ["z", "a"], [5, 2, 9]])
def test_scorers_agree_with_the_curves_with_ties_and_weights(classes, seed):
    X, y, rng = draw(seed, classes)
    model, weights = Echo(classes), rng.integers(0, 4, len(y))
    positive, scores = y == classes[0], X[:, sorted(classes).index(classes[0])]
    arguments = {"y_true": positive, "y_score": scores, "sample_weight": weights}
    fpr, tpr, _ = metrics.roc_curve(**arguments, drop_intermediate=False)
    precision, recall, _ = metrics.precision_recall_curve(**arguments)
    repeated = np.arange(len(y)).repeat(weights)
    rare = {"minority": classes[0]}
    for scorer, expected in [
        (recall_at(fpr=0.1, **rare), tpr[fpr <= 0.1].max()),
        (recall_at(fpr=0, **rare), tpr[fpr == 0].max()),
        (recall_at(precision=0.5, **rare), recall[precision >= 0.5].max()),
        (precision_at(recall=0.75, **rare), precision[recall >= 0.75].max()),
        (get_scorer("pr_auc"), metrics.average_precision_score(**arguments)),
        (get_scorer("minority_roc_auc"), metrics.roc_auc_score(**arguments)),
    ]:
        assert scorer(model, X, y, sample_weight=weights) == pytest.approx(expected)
        assert scorer(model, X[repeated], y[repeated]) == pytest.approx(expected)


def test_costs_follow_the_confusion_matrix():
    X, y, _ = draw(0, ["ill", "well", "odd"])
    model = Echo(y)
    matrix = metrics.confusion_matrix(y, model.predict(X), labels=["ill", "well", "odd"]) / len(y)
    expected = 20 * matrix[0, 1:].sum() + matrix[1:, 0].sum()
    assert cost_scorer({"fn": 20, "fp": 1})(model, X, y) == pytest.approx(-expected)
    pairs = cost_scorer({("ill", "well"): 7, ("odd", "odd"): -1})
    assert pairs(model, X, y) == pytest.approx(matrix[2, 2] - 7 * matrix[0, 1])


def test_a_target_that_no_cut_reaches_is_said_so():
    X = np.array([[0.1, 0.9], [0.2, 0.8], [0.3, 0.7], [0.4, 0.6]])
    with pytest.warns(UndefinedMetricWarning, match="precision=0.9"):
        assert recall_at(precision=0.9)(Echo([0, 1]), X, [0, 1, 0, 0]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: recall_at(), "one of fpr and precision"),
        (lambda: recall_at(fpr=0.1, precision=0.5), "one of fpr and precision"),
        (lambda: recall_at(fpr=2), r"fpr must be a number in \[0, 1\]"),
        (lambda: precision_at(recall=-0.1), "recall must be"),
        (lambda: cost_scorer({"fn": 1}), "costs must look like"),
        (lambda: cost_scorer({"fn": np.nan, "fp": 1}), r"costs\['fn'\]"),
    ],
)
def test_bad_targets_and_costs_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
