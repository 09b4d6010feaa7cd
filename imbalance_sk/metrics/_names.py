"""Metrics by name, and as plain data for a journal."""

import functools
from collections.abc import Mapping
from dataclasses import asdict
from typing import TypeAlias

import numpy as np
from sklearn.metrics import class_likelihood_ratios, make_scorer

from imbalance_sk._labels import locate_labels
from imbalance_sk._types import Rows, Scorer
from imbalance_sk.metrics._counting import TallyMetric
from imbalance_sk.metrics._formulas import require_minority
from imbalance_sk.metrics._losses import Cost, ProbabilityLoss, RegressionError
from imbalance_sk.metrics._metric import Metric
from imbalance_sk.metrics._ranking import AtTarget, AveragePrecision, RocArea
from imbalance_sk.metrics._replay import ScorerMetric

Costs: TypeAlias = Mapping[Rows, float]
"""By "fn" and "fp", or by pair of a true and a predicted label."""

_OF_ALL_CLASSES = {
    "accuracy": TallyMetric("recall", "micro"),
    "balanced_accuracy": TallyMetric("recall", "actual"),
    "macro_f1": TallyMetric("f1", "all"),
    "g_mean": TallyMetric("g_mean", "all"),
    "p_mean": TallyMetric("p_mean", "all"),
}
_OF_MINORITY = {f"minority_{f}": f for f in ("recall", "precision", "f1", "g_mean", "p_mean")}
_RANKING = {
    "minority_average_precision": AveragePrecision,
    "pr_auc": AveragePrecision,
    "minority_roc_auc": RocArea,
}
METRIC_NAMES = (*_OF_ALL_CLASSES, *_OF_MINORITY)
"""The metrics that a study of a classifier records without being asked."""
SCORER_NAMES = (*METRIC_NAMES, *_RANKING)

_SKLEARN_FORMULAS = ("f1", "precision", "recall", "jaccard")
_SKLEARN_AVERAGED = {
    "matthews_corrcoef": TallyMetric("matthews", "micro"),
    **{
        f"{formula}_{suffix}": TallyMetric(formula, average)
        for formula in _SKLEARN_FORMULAS
        for suffix, average in (("macro", "seen"), ("micro", "micro"), ("weighted", "weighted"))
    },
}
SKLEARN_NAMES = (*_SKLEARN_FORMULAS, *_SKLEARN_AVERAGED)
"""scikit-learn's names that are computed here from a tally."""
ONE_CLASS_NAMES = (*_SKLEARN_FORMULAS, "average_precision")
"""scikit-learn's names that score the class labelled 1."""
LIKELIHOOD_RATIOS = ("positive_likelihood_ratio", "neg_negative_likelihood_ratio")
PROBABILITY_LOSSES = {
    "neg_brier_score": ProbabilityLoss("brier"),
    "neg_log_loss": ProbabilityLoss("log"),
}
REGRESSION_ERRORS = {
    "r2": RegressionError("r2"),
    "neg_mean_squared_error": RegressionError("squared"),
    "neg_root_mean_squared_error": RegressionError("root"),
    "neg_mean_absolute_error": RegressionError("absolute"),
}


@functools.lru_cache(maxsize=8)
def recorded_metrics(minority: tuple[int, ...]) -> Mapping[str, Metric]:
    """Return those of `METRIC_NAMES`, without the minority's where there is none."""
    metrics = dict(_OF_ALL_CLASSES)
    if minority:
        metrics |= {name: TallyMetric(f, "chosen", minority) for name, f in _OF_MINORITY.items()}
    return {name: metric.named(name) for name, metric in metrics.items()}


def is_about_the_minority(name: str, costs: Costs | None = None) -> bool:
    if costs is not None:
        return "fn" in costs
    return name not in _OF_ALL_CLASSES


def own_metric(
    name: str,
    classes: np.ndarray,
    minority: tuple[int, ...],
    *,
    target: tuple[str, float] | None = None,
    costs: Costs | None = None,
) -> Metric:
    """Return one of `SCORER_NAMES`, or the metric of a target or of costs, for these classes."""
    if is_about_the_minority(name, costs):
        require_minority(minority)
    if costs is not None:
        return Cost(_cost_cells(costs, classes, minority), name=name)
    if target is not None:
        return AtTarget(minority, fixed=target[0], target=target[1], name=name)
    if name in _RANKING:
        return _RANKING[name](minority, name=name)
    return recorded_metrics(minority)[name]


def _cost_cells(
    costs: Costs, classes: np.ndarray, minority: tuple[int, ...]
) -> tuple[tuple[int, int, float], ...]:
    common = [i for i in range(len(classes)) if i not in minority]
    cells = []
    for key, cost in costs.items():
        if key == "fn":
            cells += [(rare, other, cost) for rare in minority for other in common]
        elif key == "fp":
            cells += [(other, rare, cost) for rare in minority for other in common]
        else:
            true, predicted = locate_labels("costs", key, classes).tolist()
            cells.append((true, predicted, cost))
    return tuple(cells)


def sklearn_metric(
    name: str, classes: np.ndarray, named_minority: tuple[int, ...]
) -> Metric | None:
    """Return the equal of one of scikit-learn's scorers for classifiers, if there is one here."""
    labels, positions = classes.tolist(), named_minority
    if name in ONE_CLASS_NAMES and not positions:
        if name == "average_precision" and len(labels) > 2:
            return None
        if not (len(labels) == 2 and 1 in labels):
            other = f"'{name}_macro' or " if name in _SKLEARN_FORMULAS else ""
            raise ValueError(
                f"scoring={name!r} scores the class 1 of two, but y has {labels[:10]}. "
                f"Name the class as minority=, or use {other}a 'minority_' metric."
            )
        positions = (labels.index(1),)
    if name in _SKLEARN_FORMULAS:
        return TallyMetric(name, "chosen", positions)
    if name == "average_precision":
        return AveragePrecision(positions, decisions_first=len(labels) == 2)
    if name == "roc_auc" and len(labels) == 2:
        return RocArea((1,), decisions_first=True)
    if name == "roc_auc" and not positions:
        raise ValueError(
            f"scoring='roc_auc' needs two classes, but y has {len(labels)}. Name a class as "
            "minority=, or use 'roc_auc_ovr'."
        )
    if name == "roc_auc":
        return RocArea(positions)
    return (_SKLEARN_AVERAGED | PROBABILITY_LOSSES).get(name)


def _likelihood_ratio(y_true: Rows, y_pred: Rows, *, which: int, rare: list[object]) -> float:
    flags = np.isin(y_true, rare), np.isin(y_pred, rare)  # type: ignore[arg-type]
    return class_likelihood_ratios(*flags, replace_undefined_by=1.0)[which]


def likelihood_ratio_scorer(name: str, classes: np.ndarray, minority: tuple[int, ...]) -> Scorer:
    """Return one of `LIKELIHOOD_RATIOS` with the minority as the positive class."""
    which, rare = LIKELIHOOD_RATIOS.index(name), classes[list(minority)].tolist()
    return make_scorer(_likelihood_ratio, greater_is_better=not which, which=which, rare=rare)


_KINDS = {
    "tally": TallyMetric,
    "roc_area": RocArea,
    "average_precision": AveragePrecision,
    "at_target": AtTarget,
    "cost": Cost,
    "probability_loss": ProbabilityLoss,
    "regression_error": RegressionError,
}


def metric_as_data(metric: Metric) -> dict[str, object] | None:
    """Return JSON's form of a built-in metric, or None for one that is a user's code."""
    if isinstance(metric, ScorerMetric) and metric.sklearn_name is not None:
        return {"type": "scikit-learn", "name": metric.sklearn_name}
    for kind, metric_type in _KINDS.items():
        if type(metric) is metric_type:
            return {"type": kind} | {k: v for k, v in asdict(metric).items() if k != "name"}
    return None


def metric_from_data(data: Mapping[str, object] | None) -> Metric:
    if data is None:
        return Metric()
    if data["type"] == "scikit-learn":
        return ScorerMetric.of_sklearn(str(data["name"]))
    fields = {name: _frozen(value) for name, value in data.items() if name != "type"}
    return _KINDS[str(data["type"])](**fields)


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
