"""The `scoring` argument to scorers, and to the metrics that a study records."""

import copy
from collections.abc import Mapping, Sequence

import sklearn.metrics
from sklearn.base import RegressorMixin

from imbalance_sk._arguments import check_sample_weight
from imbalance_sk._types import Estimator, Scorer
from imbalance_sk.execution import final_part
from imbalance_sk.metrics import (
    ONE_CLASS_NAMES,
    SCORER_NAMES,
    Metric,
    MetricArgument,
    RankingMetric,
    ScorerMetric,
    TallyMetric,
    Truth,
    check_metric_name,
    get_scorer,
    is_own_scorer,
    with_minority,
)
from imbalance_sk.model_selection._routing import Params
from imbalance_sk.trials import Setup


def as_scorer(given: MetricArgument, estimator: Estimator, *, labelled: bool) -> Scorer:
    if isinstance(given, str):
        check_metric_name("scoring", given)
        if given in SCORER_NAMES and (labelled or given not in sklearn.metrics.get_scorer_names()):
            return get_scorer(given)
    return sklearn.metrics.check_scoring(estimator, given)


def scores_by_r2(model: Estimator) -> bool:
    """Tell whether a model's own `score` is R², which follows from its predictions."""
    while (inner := final_part(model)[1]) is not model:
        model = inner
    return getattr(type(model), "score", None) is RegressorMixin.score


def checked_params(by_scorer: Mapping[str, Params], truth: Truth | None) -> dict[str, Params]:
    """Copy what each scorer gets. Scorers that were given the same weights share them."""
    copies = {}
    for params in by_scorer.values():
        for name, value in params.items():
            if name == "sample_weight" and value is not None and truth is not None:
                copies[id(value)] = check_sample_weight(value, len(truth.values)).copy()
            else:
                copies.setdefault(id(value), copy.copy(value))
    return {
        scorer: {
            name: copies[id(value)]
            for name, value in params.items()
            if name != "sample_weight" or value is not None
        }
        for scorer, params in by_scorer.items()
    }


def usual_weights(by_scorer: Mapping[str, Params]) -> Params:
    """What was not asked for is weighted like the first metric."""
    first = next(iter(by_scorer.values()))
    return {name: value for name, value in first.items() if name == "sample_weight"}


def check_params_are_used(metrics: Sequence[Metric], params: Mapping[str, Params]) -> None:
    for metric in metrics:
        names = sorted(params.get(metric.name, {}))
        if metric.has_gradients and set(names) - {"sample_weight"}:
            raise ValueError(f"The metric {metric.name!r} takes only sample_weight, got {names}.")


def pinned(given: MetricArgument, scorer: Scorer, metric: Metric, setup: Setup) -> Scorer:
    """Return a scorer that keeps the study's minority on whatever rows it later gets."""
    labels = setup.minority_labels
    if is_own_scorer(scorer) and labels:
        return with_minority(scorer, labels)
    if not setup.minority_is_named or not isinstance(given, str):
        return scorer
    if isinstance(metric, TallyMetric) and given in ONE_CLASS_NAMES:
        function = getattr(sklearn.metrics, f"{given}_score")
        return sklearn.metrics.make_scorer(function, labels=labels, average="macro", pos_label=None)
    if isinstance(metric, RankingMetric) and (given != "roc_auc" or len(setup.labels) > 2):
        return get_scorer(f"minority_{given}", minority=labels)
    return metric.scorer if isinstance(metric, ScorerMetric) else scorer
