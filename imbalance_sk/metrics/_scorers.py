"""This library's metrics as scikit-learn scorers."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import make_scorer

from imbalance_sk._arguments import check_number, check_option, check_sample_weight
from imbalance_sk._labels import encode_labels
from imbalance_sk._types import Rows, Scorer
from imbalance_sk.metrics._formulas import minority_labels, minority_positions
from imbalance_sk.metrics._metric import Predictions, Truth
from imbalance_sk.metrics._names import METRIC_NAMES, SCORER_NAMES, Definition
from imbalance_sk.metrics._ranking import AtTarget
from imbalance_sk.metrics._tally import encode_pair


def named_score(
    y_true: Rows, y_pred: Rows, *, name: str, minority: object = None, sample_weight: Rows = None
) -> float:
    definition = Definition(name, _as_tuple(minority))
    return label_score(y_true, y_pred, definition=definition, sample_weight=sample_weight)


def label_score(
    y_true: Rows, y_pred: Rows, *, definition: Definition, sample_weight: Rows = None
) -> float:
    # A class that has a cost may be absent from these rows.
    priced = [x for key, _ in definition.costs or () if isinstance(key, tuple) for x in key]
    also = {"costs": priced} if priced else {}
    classes, true, predicted, weights = encode_pair(y_true, y_pred, sample_weight, **also)
    if priced and not set(priced) & set(classes[np.union1d(true, predicted)].tolist()):
        raise ValueError(f"costs names {priced}, none of which is a class. Use labels as in y.")
    truth = Truth(true, classes, {"sample_weight": weights})
    return definition.metric(classes, _smallest(truth)).score(truth, Predictions(predicted))


def ranking_score(
    y_true: Rows, y_score: Rows, *, definition: Definition, sample_weight: Rows = None
) -> float:
    classes, codes = encode_labels(y_true, "y_true")
    scores = np.asarray(y_score)
    if len(classes) != (2 if scores.ndim == 1 else scores.shape[1]):
        raise ValueError(
            f"{definition.name} needs rows of every class that the model knows, got "
            f"{classes[:10].tolist()}. Use stratified splits."
        )
    weights = None if sample_weight is None else check_sample_weight(sample_weight, len(codes))
    truth = Truth(codes, classes, {"sample_weight": weights})
    metric = definition.metric(classes, _smallest(truth))
    score = metric.score(truth, Predictions(codes, decisions=scores))
    if isinstance(metric, AtTarget) and score == 0:
        warnings.warn(
            f"No cut that finds a minority row meets {metric.fixed}={metric.target:g}, so the "
            "score is 0.",
            UndefinedMetricWarning,
            stacklevel=2,
        )
    return score


def _smallest(truth: Truth) -> tuple[int, ...]:
    sizes = np.bincount(truth.values, truth.weights, truth.n_classes)
    return minority_positions(None, np.asarray(truth.classes), sizes)


def _as_tuple(minority: object) -> tuple[object, ...] | None:
    return None if minority is None else minority_labels(minority)


def scorer_of(definition: Definition) -> Scorer:
    if definition.name in METRIC_NAMES:
        minority = definition.minority and list(definition.minority)
        scorer = make_scorer(named_score, name=definition.name, minority=minority)
    elif definition.costs is not None:
        scorer = make_scorer(label_score, definition=definition)
    else:
        methods = ("predict_proba", "decision_function")
        scorer = make_scorer(ranking_score, response_method=methods, definition=definition)
    scorer.imbalance_definition = definition
    return scorer


def definition_of(scorer: object) -> Definition | None:
    """Return what a scorer of this library measures, so that a study can compute it itself."""
    return getattr(scorer, "imbalance_definition", None)


def pinned_scorer(definition: Definition, minority: list[object]) -> Scorer:
    """Return a scorer that keeps a study's minority on whatever rows it later gets."""
    if definition.needs_minority and definition.minority is None:
        definition = replace(definition, minority=tuple(minority))
    return scorer_of(definition)


def get_scorer(name: str, *, minority: object = None) -> Scorer:
    """Return a scorer for use wherever scikit-learn takes `scoring`.

    Parameters
    ----------
    name : str
        "accuracy", "balanced_accuracy", "macro_f1", "g_mean", "p_mean", or "minority_" followed
        by "recall", "precision", "f1", "g_mean", "p_mean", "roc_auc" or "average_precision".
        The last is also called "pr_auc".
    minority : label or list, default=None
        By default the smallest class among the rows being scored. Name it where several classes
        are nearly as small, or it may differ from fold to fold.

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
    return scorer_of(Definition(name, _as_tuple(minority)))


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
    return scorer_of(Definition(name, _as_tuple(minority), target=(fixed, target)))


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
    least = -np.inf if pairs else 0  # a right answer may earn something
    checked = tuple(
        (key, check_number(f"costs[{key!r}]", costs[key], least, ends="()" if pairs else "[)"))
        for key in keys
    )
    return scorer_of(Definition("neg_cost", _as_tuple(minority), costs=checked))


g_mean_scorer = get_scorer("g_mean")
p_mean_scorer = get_scorer("p_mean")
macro_f1_scorer = get_scorer("macro_f1")
