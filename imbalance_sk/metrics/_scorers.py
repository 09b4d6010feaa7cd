"""This library's metrics as scikit-learn scorers."""

import warnings
from collections.abc import Mapping

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import make_scorer

from imbalance_sk._arguments import check_number, check_option, check_sample_weight
from imbalance_sk._labels import encode_labels
from imbalance_sk._types import Rows, Scorer
from imbalance_sk.metrics._formulas import minority_labels, minority_positions, named_minority
from imbalance_sk.metrics._metric import Metric, Predictions, Truth
from imbalance_sk.metrics._names import (
    METRIC_NAMES,
    SCORER_NAMES,
    Costs,
    is_about_the_minority,
    own_metric,
)
from imbalance_sk.metrics._replay import needs_only_predictions
from imbalance_sk.metrics._tally import encode_pair


def _own_scorer(
    name: str,
    minority: object,
    target: tuple[str, float] | None = None,
    costs: Costs | None = None,
) -> Scorer:
    """Return a scorer that also shows its arguments, so that a study can compute it itself."""
    labels = None if minority is None else list(minority_labels(minority))
    if costs is not None:
        scorer = make_scorer(label_score, name=name, minority=labels, costs=costs)
    elif name in METRIC_NAMES:
        scorer = make_scorer(label_score, name=name, minority=labels)
    else:
        methods = ("predict_proba", "decision_function")
        scorer = make_scorer(
            ranking_score, response_method=methods, name=name, minority=labels, target=target
        )
    scorer.metric_name, scorer.minority, scorer.target, scorer.costs = name, labels, target, costs
    return scorer


def is_own_scorer(scorer: object) -> bool:
    return needs_only_predictions(scorer) and hasattr(scorer, "metric_name")


def metric_of_own_scorer(scorer: Rows, classes: np.ndarray, minority: tuple[int, ...]) -> Metric:
    """`minority` serves where the scorer names none."""
    if scorer.minority is not None:
        minority = named_minority(scorer.minority, classes)
    return own_metric(
        scorer.metric_name, classes, minority, target=scorer.target, costs=scorer.costs
    )


def with_minority(scorer: Rows, minority: list[object]) -> Scorer:
    """Return one of this library's scorers that keeps a minority on whatever rows it gets."""
    if scorer.minority is not None or not is_about_the_minority(scorer.metric_name, scorer.costs):
        return scorer
    return _own_scorer(scorer.metric_name, minority, scorer.target, scorer.costs)


def label_score(
    y_true: Rows,
    y_pred: Rows,
    *,
    name: str,
    minority: object = None,
    costs: Costs | None = None,
    sample_weight: Rows = None,
) -> float:
    # A class that has a cost may be absent from these rows.
    priced = [label for key in costs or () if isinstance(key, tuple) for label in key]
    also = {"costs": priced} if priced else {}
    classes, true, predicted, weights = encode_pair(y_true, y_pred, sample_weight, **also)
    if priced and not set(priced) & set(classes[np.union1d(true, predicted)].tolist()):
        raise ValueError(f"costs names {priced}, none of which is a class. Use labels as in y.")
    rare = minority_positions(minority, classes, np.bincount(true, minlength=len(classes)))
    truth = Truth(true, classes, {"sample_weight": weights})
    return own_metric(name, classes, rare, costs=costs).score(truth, Predictions(predicted))


def ranking_score(
    y_true: Rows,
    y_score: Rows,
    *,
    name: str,
    minority: object = None,
    target: tuple[str, float] | None = None,
    sample_weight: Rows = None,
) -> float:
    classes, codes = encode_labels(y_true, "y_true")
    scores = np.asarray(y_score)
    if len(classes) != (2 if scores.ndim == 1 else scores.shape[1]):
        raise ValueError(
            f"{name} needs rows of every class that the model knows, got "
            f"{classes[:10].tolist()}. Use stratified splits."
        )
    weights = None if sample_weight is None else check_sample_weight(sample_weight, len(codes))
    counted = codes if weights is None else codes[weights > 0]
    rare = minority_positions(minority, classes, np.bincount(counted, minlength=len(classes)))
    truth = Truth(codes, classes, {"sample_weight": weights})
    metric = own_metric(name, classes, rare, target=target)
    score = metric.score(truth, Predictions(codes, decisions=scores))
    if target is not None and score == 0:
        warnings.warn(
            f"No cut that finds a minority row meets {target[0]}={target[1]:g}, so the score is 0.",
            UndefinedMetricWarning,
            stacklevel=2,
        )
    return score


def get_scorer(name: str, *, minority: object = None) -> Scorer:
    """Return a scorer for use wherever scikit-learn takes `scoring`.

    Parameters
    ----------
    name : str
        "accuracy", "balanced_accuracy", "macro_f1", "g_mean", "p_mean", or "minority_" followed
        by "recall", "precision", "f1", "g_mean", "p_mean", "roc_auc" or "average_precision".
        The last is also called "pr_auc".
    minority : label or list, default=None
        By default the class with the fewest of the rows being scored, whatever their weights.
        Name it where several classes are nearly as small, or it may differ from fold to fold.

    Returns
    -------
    callable
        `scorer(estimator, X, y)`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 4, ["a", "a", "a", "b"]
    >>> get_scorer("minority_recall")(DummyClassifier().fit(X, y), X, y)
    0.0
    """
    check_option("name", name, SCORER_NAMES)
    return _own_scorer(name, minority)


def recall_at(
    *, fpr: float | None = None, precision: float | None = None, minority: object = None
) -> Scorer:
    """Return a scorer of the minority's best recall among the cuts that meet a target.

    Where no cut meets it, the score is 0.

    Parameters
    ----------
    fpr : float, default=None
        The largest share of the other rows that may be flagged.
    precision : float, default=None
        The least precision. Give exactly one of the two.
    minority : label or list, default=None
        As in `get_scorer`. Several classes are each scored against the rest, and averaged.

    Returns
    -------
    callable
        A scorer, which a study names like "recall_at_fpr_0.01".

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 0, 1]
    >>> model = LogisticRegression().fit(X, y)
    >>> recall_at(fpr=0.1)(model, X, y), recall_at(fpr=0.25)(model, X, y)
    (0.5, 1.0)
    """
    if (fpr is None) == (precision is None):
        raise ValueError(f"Pass one of fpr and precision, got {fpr=} and {precision=}.")
    if fpr is not None:
        return _at_target("recall", "fpr", check_number("fpr", fpr, 0, 1, ends="[]"), minority)
    target = check_number("precision", precision, 0, 1, ends="(]")
    return _at_target("recall", "precision", target, minority)


def precision_at(*, recall: float, minority: object = None) -> Scorer:
    """Return a scorer of the minority's best precision among the cuts that reach a recall.

    Parameters
    ----------
    recall : float
        The least share of the minority that must be found.
    minority : label or list, default=None
        As in `recall_at`.

    Returns
    -------
    callable
        A scorer, which a study names like "precision_at_recall_0.9".
    """
    target = check_number("recall", recall, 0, 1, ends="(]")
    return _at_target("precision", "recall", target, minority)


def _at_target(measured: str, fixed: str, target: float, minority: object) -> Scorer:
    name = f"{measured}_at_{fixed}_{target:g}"
    return _own_scorer(name, minority, target=(fixed, target))


def cost_scorer(costs: Mapping[Rows, float], *, minority: object = None) -> Scorer:
    """Return a scorer of the mean cost a row, negated so that more is better.

    Parameters
    ----------
    costs : dict
        Either `{"fn": 20, "fp": 1}`, the costs of a missed minority row and of a false flag, or
        `{(true, predicted): cost}`, in which a pair that is left out costs nothing.
    minority : label or list, default=None
        As in `get_scorer`, for "fn" and "fp".

    Returns
    -------
    callable
        A scorer, which a study names "neg_cost".

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 4, ["well", "well", "well", "ill"]
    >>> cost_scorer({"fn": 20, "fp": 1})(DummyClassifier().fit(X, y), X, y)
    -5.0
    """
    keys = list(costs) if isinstance(costs, Mapping) else []
    pairs = keys and all(isinstance(key, tuple) and len(key) == 2 for key in keys)
    if not pairs and set(keys) != {"fn", "fp"}:
        raise ValueError(
            "costs must look like {'fn': 20, 'fp': 1} or {(true, predicted): cost}, "
            f"got {costs!r}."
        )
    least, ends = (-np.inf, "()") if pairs else (0, "[)")  # a right answer may earn something
    checked = {key: check_number(f"costs[{key!r}]", costs[key], least, ends=ends) for key in keys}
    return _own_scorer("neg_cost", minority, costs=checked)


g_mean_scorer = get_scorer("g_mean")
p_mean_scorer = get_scorer("p_mean")
macro_f1_scorer = get_scorer("macro_f1")
