"""The named metrics as scikit-learn scorers."""

from typing import Any

from sklearn.metrics import make_scorer

from imbalance_sk._arguments import check_option
from imbalance_sk._labels import as_label_list
from imbalance_sk.metrics._formulas import METRIC_NAMES, minority_positions, named_scores
from imbalance_sk.metrics._tally import tally_labels


def named_score(
    y_true: Any, y_pred: Any, *, name: str, minority: Any = None, sample_weight: Any = None
) -> float:
    classes, tally = tally_labels(y_true, y_pred, sample_weight)
    if not name.startswith("minority_"):
        return named_scores(tally, None)[name]
    return named_scores(tally, minority_positions(minority, classes, tally.actual, required=True))[
        name
    ]


def get_scorer(name: str, *, minority: Any = None) -> Any:
    """Return a scorer for use wherever scikit-learn takes `scoring`.

    Parameters
    ----------
    name : str
        "accuracy", "balanced_accuracy", "macro_f1", "g_mean", "p_mean", or "minority_" followed
        by "recall", "precision", "f1", "g_mean" or "p_mean".
    minority : label or list, default=None
        By default the smallest class among the rows being scored. Name it where several classes
        are nearly as small, or it may differ from fold to fold.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 4, ["a", "a", "a", "b"]
    >>> get_scorer("minority_recall")(DummyClassifier().fit(X, y), X, y)
    0.0
    """
    check_option("name", name, METRIC_NAMES)
    minority = None if minority is None else as_label_list(minority)
    scorer = make_scorer(named_score, name=name, minority=minority)
    # Lets the search compute it from the confusion matrix that it has anyway.
    scorer.imbalance_metric, scorer.minority = name, minority
    return scorer


g_mean_scorer = get_scorer("g_mean")
p_mean_scorer = get_scorer("p_mean")
macro_f1_scorer = get_scorer("macro_f1")
