"""Each metric's formula, one class against the rest. An undefined ratio counts as 0."""

from typing import Any

import numpy as np

from imbalance_sk._labels import as_label_list, locate_labels
from imbalance_sk.metrics._tally import Tally

_MACRO = {"macro_f1": "f1", "g_mean": "g_mean", "p_mean": "p_mean"}
_MINORITY = ("recall", "precision", "f1", "g_mean", "p_mean")
METRIC_NAMES = ("accuracy", "balanced_accuracy", *_MACRO, *(f"minority_{m}" for m in _MINORITY))
SKLEARN_NAMES = (
    "matthews_corrcoef",
    *(
        f"{metric}{average}"
        for metric in ("f1", "precision", "recall", "jaccard")
        for average in ("", "_macro", "_micro", "_weighted")
    ),
)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.inf)


def per_class(tally: Tally) -> dict[str, np.ndarray]:
    right, actual, predicted = tally
    others = actual.sum() - actual
    recall, precision = _ratio(right, actual), _ratio(right, predicted)
    specificity = _ratio(np.maximum(others - (predicted - right), 0), others)
    return {
        "precision": precision,
        "recall": recall,
        "specificity": specificity,
        "f1": _ratio(2 * right, actual + predicted),
        "g_mean": np.sqrt(recall * specificity),
        "p_mean": np.sqrt(precision * recall),
    }


def minority_positions(
    minority: Any, classes: np.ndarray, sizes: np.ndarray, *, required: bool
) -> np.ndarray | None:
    """Return the named classes, else the smallest ones. Where all tie, there are none."""
    if minority is not None:
        if not (labels := as_label_list(minority)):
            raise ValueError("minority is empty. Name a label, or leave it out.")
        return np.unique(locate_labels("minority", labels, classes))
    present = sizes > 0
    smallest = present & (sizes <= sizes[present].min(initial=sizes.max()) * (1 + 1e-9))
    if smallest.sum() < present.sum():
        return np.flatnonzero(smallest)
    if required:
        raise ValueError(
            "All classes are equally large, so none is the minority. Name one with minority=."
        )
    return None


def named_scores(tally: Tally, minority: np.ndarray | None) -> dict[str, float]:
    """Return every metric of `METRIC_NAMES`, without the minority's where there is none."""
    values, n_classes = per_class(tally), len(tally.actual)
    scores = {
        "accuracy": tally.right.sum() / tally.actual.sum(),
        "balanced_accuracy": values["recall"].sum() / np.count_nonzero(tally.actual),
        **{name: values[key].sum() / n_classes for name, key in _MACRO.items()},
    }
    if minority is not None:
        scores |= {f"minority_{m}": values[m][minority].sum() / len(minority) for m in _MINORITY}
    return {name: float(score) for name, score in scores.items()}


def sklearn_score(name: str, tally: Tally, positive: int | None) -> float:
    """Return one of `SKLEARN_NAMES`, over the classes that are present or predicted."""
    right, actual, predicted = (np.asarray(margin, dtype=float) for margin in tally)
    if name == "matthews_corrcoef":
        total = actual.sum()
        spread = (total**2 - predicted @ predicted) * (total**2 - actual @ actual)
        covariance = right.sum() * total - actual @ predicted
        return float(covariance / np.sqrt(spread)) if spread > 0 else 0.0
    metric, _, average = name.partition("_")
    if average == "micro":
        right, actual, predicted = (a.sum(keepdims=True) for a in (right, actual, predicted))
    if metric == "jaccard":
        values = _ratio(right, actual + predicted - right)
    else:
        values = per_class(Tally(right, actual, predicted))[metric]
    if not average:
        return float(values[positive])
    if average == "weighted":
        return float(values @ actual / actual.sum())
    return float(values[actual + predicted > 0].mean())
