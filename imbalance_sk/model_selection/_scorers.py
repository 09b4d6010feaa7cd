"""The `scoring` argument to named scorers, and to the questions that a study records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import metrics
from sklearn.base import RegressorMixin

from imbalance_sk._arguments import check_sample_weight
from imbalance_sk._types import Estimator, Rows, Scorer
from imbalance_sk.analysis import check_metric_name, metric_for, name_of
from imbalance_sk.execution import final_part
from imbalance_sk.metrics import (
    LIKELIHOOD_RATIOS,
    ONE_CLASS_NAMES,
    SCORER_NAMES,
    Definition,
    Metric,
    ScorerMetric,
    TallyMetric,
    Truth,
    definition_of,
    get_scorer,
    minority_positions,
    pinned_scorer,
    recorded_metrics,
)
from imbalance_sk.model_selection._arguments import ScoringArgument
from imbalance_sk.model_selection._routing import Params
from imbalance_sk.model_selection._targets import class_sizes
from imbalance_sk.trials import Question

Requested = dict[str, str | Scorer | None]
"""By name, what was given for each metric. None is the estimator's own `score`."""


def requested_metrics(scoring: ScoringArgument, *, default: str | None) -> Requested:
    scoring = default if scoring is None else scoring
    if scoring is None or isinstance(scoring, str) or callable(scoring):
        return {name_of(scoring): scoring}
    if isinstance(scoring, list | tuple | set) and all(isinstance(s, str) for s in scoring):
        scoring = {
            name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)
        }
    if (
        not isinstance(scoring, Mapping)
        or not scoring
        or not all(isinstance(k, str) and k for k in scoring)
    ):
        raise ValueError(
            "scoring must be a metric's name, a scorer, a list of names, or a dict from names to "
            f"names or scorers, got {scoring!r}."
        )
    return dict(scoring)


def as_scorer(given: str | Scorer | None, estimator: Estimator, *, labelled: bool) -> Scorer:
    if isinstance(given, str):
        check_metric_name("scoring", given)
        if given in SCORER_NAMES and (labelled or given not in metrics.get_scorer_names()):
            return get_scorer(given)
    return metrics.check_scoring(estimator, given)


@dataclass(frozen=True)
class Minority:
    """The rare classes, fixed from the whole `y`."""

    positions: tuple[int, ...] = ()
    is_named: bool = False

    @classmethod
    def of(cls, given: object, truth: Truth | None, scorers: Mapping[str, Scorer]) -> "Minority":
        if truth is None or truth.classes is None:
            if given is not None:
                raise ValueError(f"minority={given!r} needs a classifier and one label a row.")
            return cls()
        definitions = filter(None, map(definition_of, scorers.values()))
        named = (
            given
            if given is not None
            else next((d.minority for d in definitions if d.minority), None)
        )
        sizes = class_sizes(truth, slice(None))
        return cls(minority_positions(named, truth.classes, sizes), given is not None)


def questions_for(
    requested: Requested,
    params: Mapping[str, Params],
    truth: Truth | None,
    minority: Minority,
    models: Sequence[Estimator],
) -> dict[str, Question]:
    """Return the requested metrics, and those that a classifier's study records anyway."""
    questions, checked = {}, {}
    for name, given in requested.items():
        own = dict(params[name])
        if (weights := own.pop("sample_weight", None)) is not None:
            if truth is not None and id(weights) not in checked:
                checked[id(weights)] = check_sample_weight(weights, len(truth.values)).copy()
            own["sample_weight"] = checked.get(id(weights), weights)
        if given is None:
            given = "r2" if all(map(_scores_by_r2, models)) else None
        metric = Metric()
        if given is not None:
            metric = metric_for(
                given, truth, minority.positions, minority_is_named=minority.is_named
            )
        if metric.has_gradients and set(own) - {"sample_weight"}:
            raise ValueError(f"The metric {name!r} takes only sample_weight, got {sorted(own)}.")
        questions[name] = Question(name, metric, own)
    if truth is not None and truth.classes is not None:
        usual = usual_weights(questions)
        for name, metric in recorded_metrics(minority.positions).items():
            questions.setdefault(name, Question(name, metric, usual))
    return questions


def usual_weights(questions: Mapping[str, Question]) -> dict[str, Rows]:
    """What was not asked for is weighted like the first metric."""
    first = next(iter(questions.values())).params
    return {name: value for name, value in first.items() if name == "sample_weight"}


def _scores_by_r2(model: Estimator) -> bool:
    while (inner := final_part(model)[1]) is not model:
        model = inner
    return getattr(type(model), "score", None) is RegressorMixin.score


def pinned(
    given: object,
    scorer: Scorer,
    question: Question,
    classes: np.ndarray | None,
    minority: Minority,
) -> Scorer:
    """Return a scorer that keeps the study's minority on whatever rows it later gets."""
    if classes is None:
        return scorer
    labels, metric = classes[list(minority.positions)].tolist(), question.metric
    if (definition := definition_of(scorer)) is not None:
        return pinned_scorer(definition, labels) if definition.needs_minority else scorer
    if not minority.is_named or not isinstance(given, str):
        return scorer
    if isinstance(metric, TallyMetric) and given in ONE_CLASS_NAMES:
        function = getattr(metrics, f"{given}_score")
        return metrics.make_scorer(function, labels=labels, average="macro", pos_label=None)
    if given == "average_precision" or (given == "roc_auc" and len(classes) > 2):
        return pinned_scorer(Definition(f"minority_{given}"), labels)
    return metric.scorer if isinstance(metric, ScorerMetric) else scorer


def common_class_notes(requested: Requested, truth: Truth | None, minority: Minority) -> list[str]:
    """Say where one of scikit-learn's one-class names scores the common class."""
    if truth is None or truth.n_classes != 2 or minority.is_named or not minority.positions:
        return []
    labels = np.asarray(truth.classes).tolist()
    rare = labels[minority.positions[0]]
    return [
        f"{given} scores class {labels[1 - minority.positions[0]]!r}, as in scikit-learn, but that "
        f"is the common class here. Pass minority={rare!r} to score the rare one."
        for given in requested.values()
        if isinstance(given, str)
        and (
            (given in ONE_CLASS_NAMES and rare != 1)
            or (given in LIKELIHOOD_RATIOS and rare != labels[1])
        )
    ]
