"""What users pass as `scoring`, `metric` and `minority`, as metrics."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import sklearn.metrics

from imbalance_sk._arguments import suggestion
from imbalance_sk._types import Rows, Scorer
from imbalance_sk.metrics._formulas import minority_positions
from imbalance_sk.metrics._metric import Metric, Truth
from imbalance_sk.metrics._names import (
    LIKELIHOOD_RATIOS,
    ONE_CLASS_NAMES,
    REGRESSION_ERRORS,
    SCORER_NAMES,
    likelihood_ratio_scorer,
    own_metric,
    recorded_metrics,
    sklearn_metric,
)
from imbalance_sk.metrics._replay import ScorerMetric, needs_only_predictions
from imbalance_sk.metrics._scorers import is_own_scorer, metric_of_own_scorer

MetricArgument: TypeAlias = str | Scorer | None
ScoringArgument: TypeAlias = str | Scorer | Sequence[str] | Mapping[str, str | Scorer] | None


def requested_metrics(
    scoring: ScoringArgument, *, default: str | None
) -> dict[str, MetricArgument]:
    """Return, by name, what was given for each metric. None is the estimator's own `score`."""
    if scoring is None:
        scoring = default
    if scoring is None or isinstance(scoring, str) or callable(scoring):
        return {name_of(scoring): scoring}
    if isinstance(scoring, list | tuple | set) and all(isinstance(s, str) for s in scoring):
        names = sorted(scoring) if isinstance(scoring, set) else scoring
        scoring = {name: name for name in names}
    if isinstance(scoring, Mapping) and scoring and all(isinstance(k, str) and k for k in scoring):
        return dict(scoring)
    raise ValueError(
        "scoring must be a metric's name, a scorer, a list of names, or a dict from names to "
        f"names or scorers, got {scoring!r}."
    )


def known_names() -> list[str]:
    return [*SCORER_NAMES, *sklearn.metrics.get_scorer_names()]


def check_metric_name(argument: str, name: str, also: Iterable[str] = ()) -> None:
    ours = list(dict.fromkeys([*also, *SCORER_NAMES]))
    known = [*ours, *known_names()]
    if name not in known:
        raise ValueError(
            f"{argument} names the unknown metric {name!r}.{suggestion(name, known)} Known: "
            f"{ours} and sklearn.metrics.get_scorer_names()."
        )


def name_of(given: Rows) -> str:
    if isinstance(given, str):
        return given
    return given.metric_name if is_own_scorer(given) else "score"


def study_minority(
    minority: object, truth: Truth | None, scorers: Iterable[Rows]
) -> tuple[int, ...]:
    """Return the classes that the study or one of its scorers names, or else the smallest."""
    if truth is None or truth.classes is None:
        if minority is not None:
            raise ValueError(f"minority={minority!r} needs a classifier and one label a row.")
        return ()
    for scorer in scorers:
        if minority is None and is_own_scorer(scorer):
            minority = scorer.minority
    return minority_positions(minority, truth.classes, truth.class_sizes())


def metric_for(
    given: str | Scorer,
    truth: Truth | None,
    minority: tuple[int, ...],
    *,
    minority_is_named: bool = False,
) -> Metric:
    """Return the metric that a name or a scorer stands for, on rows such as `truth`'s."""
    name = name_of(given)
    classes = None if truth is None else truth.classes
    if classes is None:
        return _without_classes(given, truth).named(name)
    if is_own_scorer(given):
        return metric_of_own_scorer(given, classes, minority)
    if not isinstance(given, str):
        return _of_any_scorer(given).named(name)
    if given in SCORER_NAMES:
        return own_metric(given, classes, minority)
    if given in LIKELIHOOD_RATIOS and minority_is_named:
        return ScorerMetric(likelihood_ratio_scorer(given, classes, minority), name=name)
    metric = sklearn_metric(given, classes, minority if minority_is_named else ())
    return (metric or ScorerMetric.of_sklearn(given)).named(name)


def study_metrics(
    requested: Mapping[str, MetricArgument],
    truth: Truth | None,
    minority: tuple[int, ...],
    *,
    minority_is_named: bool,
) -> dict[str, Metric]:
    """Return the requested metrics, and those that a classifier's study records anyway."""
    metrics = {}
    for name, given in requested.items():
        metric = Metric()
        if given is not None:
            metric = metric_for(given, truth, minority, minority_is_named=minority_is_named)
        metrics[name] = metric.named(name)
    if truth is not None and truth.classes is not None:
        for name, metric in recorded_metrics(minority).items():
            metrics.setdefault(name, metric)
    return metrics


def common_class_notes(
    requested: Mapping[str, MetricArgument],
    labels: Sequence[object],
    minority: tuple[int, ...],
    named_minority: object,
) -> list[str]:
    """Say where one of scikit-learn's one-class names scores the common class."""
    if len(labels) != 2 or named_minority is not None or not minority:
        return []
    rare, common = labels[minority[0]], labels[1 - minority[0]]
    return [
        f"{given} scores class {common!r}, as in scikit-learn, but that is the common class here. "
        f"Pass minority={rare!r} to score the rare one."
        for given in requested.values()
        if (given in ONE_CLASS_NAMES and rare != 1)
        or (given in LIKELIHOOD_RATIOS and rare != labels[1])
    ]


def _without_classes(given: str | Scorer, truth: Truth | None) -> Metric:
    only_ours = given in SCORER_NAMES and given not in sklearn.metrics.get_scorer_names()
    if only_ours or is_own_scorer(given):
        raise ValueError(
            f"The metric {name_of(given)!r} needs a classifier and one label a row. Use one of "
            "scikit-learn's metrics."
        )
    if not isinstance(given, str):
        return _of_any_scorer(given)
    if given in REGRESSION_ERRORS and truth is not None and truth.values.ndim == 1:
        return REGRESSION_ERRORS[given]
    return ScorerMetric.of_sklearn(given)


def _of_any_scorer(scorer: Scorer) -> Metric:
    return ScorerMetric(scorer) if needs_only_predictions(scorer) else Metric()
