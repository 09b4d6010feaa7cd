"""Names and scorers to metrics, and what can be learnt of a metric by trying it."""

import contextlib
import warnings
from collections.abc import Iterator

import numpy as np
import sklearn.metrics

from imbalance_sk._arguments import suggestion
from imbalance_sk._types import Scorer
from imbalance_sk.metrics import (
    LIKELIHOOD_RATIOS,
    PROBABILITY_LOSSES,
    REGRESSION_ERRORS,
    SCORER_NAMES,
    Definition,
    Metric,
    Predictions,
    ScorerMetric,
    Truth,
    definition_of,
    likelihood_ratio_scorer,
    needs_only_predictions,
    sklearn_metric,
)
from imbalance_sk.trials import Question, Setup, Target


def check_metric_name(argument: str, name: str, also: tuple[str, ...] = ()) -> None:
    ours = list(dict.fromkeys([*also, *SCORER_NAMES]))
    if name not in (known := [*ours, *sklearn.metrics.get_scorer_names()]):
        raise ValueError(
            f"{argument} names the unknown metric {name!r}.{suggestion(name, known)} Known: "
            f"{ours} and sklearn.metrics.get_scorer_names()."
        )


def name_of(given: str | Scorer | None) -> str:
    definition = definition_of(given)
    return given if isinstance(given, str) else definition.name if definition else "score"


def metric_for(
    given: str | Scorer,
    truth: Truth | None,
    minority: tuple[int, ...],
    *,
    minority_is_named: bool,
) -> Metric:
    """Return the metric that a name or a scorer stands for, on rows such as `truth`'s."""
    classes = None if truth is None else truth.classes
    definition = Definition(given) if given in SCORER_NAMES else definition_of(given)
    if definition is not None and classes is not None:
        return definition.metric(classes, minority)
    if definition is not None and given not in ("accuracy", "balanced_accuracy"):
        raise ValueError(
            f"The metric {definition.name!r} needs a classifier and one label a row. Use one of "
            "scikit-learn's metrics."
        )
    if isinstance(given, str):
        if given in LIKELIHOOD_RATIOS and classes is not None and minority_is_named:
            return ScorerMetric(likelihood_ratio_scorer(given, classes, minority))
        if classes is not None:
            metric = sklearn_metric(given, classes, minority if minority_is_named else ())
        else:
            one_output = truth is not None and truth.values.ndim == 1
            metric = REGRESSION_ERRORS.get(given) if one_output else None
        return metric or ScorerMetric.named(given)
    return ScorerMetric(given) if needs_only_predictions(given) else Metric()


def question_for(setup: Setup, given: str | Scorer | None) -> Question:
    """Return one of a study's questions, or a new one that is weighted like its primary metric."""
    if given is None or (isinstance(given, str) and given in setup.questions):
        return setup.questions[given or setup.primary]
    if isinstance(given, str):
        check_metric_name("metric", given, tuple(setup.questions))
    elif not needs_only_predictions(given):
        raise TypeError(
            f"metric must be a name or a scorer from make_scorer, got {given!r}. A function that "
            "needs the fitted model must be in the search's scoring."
        )
    if setup.target is None:
        raise ValueError(
            f"This study has no predictions, so metric must be one of {list(setup.questions)}, "
            f"got {given!r}. Only a search with keep_predictions='scores' can answer others."
        )
    truth = setup.target.truth
    metric = metric_for(given, truth, setup.minority, minority_is_named=setup.minority_is_named)
    weights = setup.questions[setup.primary].params.get("sample_weight")
    params = {} if weights is None else {"sample_weight": weights}
    return Question(name_of(given), metric, params, recorded=False)


def offered_questions(setup: Setup, predictions: Predictions | None) -> dict[str, Question]:
    """Return the study's questions, and the usual ones that such predictions answer besides."""
    names: list[str] = []
    if predictions is not None and setup.classes is not None:
        if predictions.has_scores and setup.minority:
            names += ["minority_average_precision", "minority_roc_auc"]
        if predictions.probabilities is not None:
            names += PROBABILITY_LOSSES
    return {**setup.questions, **{name: question_for(setup, name) for name in names}}


@contextlib.contextmanager
def made_up_predictions() -> Iterator[None]:
    """Silence a scorer's remarks on predictions that are not the user's."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def score_labels(metric: Metric, truth: Truth, labels: np.ndarray) -> float:
    """Score a model that is sure of the given labels; NaN if the metric cannot."""
    sure = None
    if not metric.reads_labels:
        sure = np.zeros((len(labels), truth.n_classes))
        sure[np.arange(len(labels)), labels] = 1
    decisions = sure[:, 1] if sure is not None and truth.n_classes == 2 else sure
    with made_up_predictions():
        try:
            return metric.score(truth, Predictions(labels, sure, decisions))
        except Exception:  # a user's scorer may refuse them in any way
            return np.nan


def perfect_score(question: Question, target: Target, rows: np.ndarray) -> float:
    truth = target.truth_for(question, rows)
    return score_labels(question.metric, truth, truth.values)


def is_one_sided(question: Question, target: Target, minority: tuple[int, ...]) -> bool:
    """Tell whether a metric overlooks false flags or misses, as recall and precision do."""
    if target.truth.classes is None or not question.metric.reads_labels:
        return False
    truth = target.truth_for(question, target.tested)
    rare = np.isin(truth.values, minority or [truth.n_classes - 1])
    if rare.all() or not rare.any():
        return False
    flags_all = np.where(rare, truth.values, truth.values[rare][0])
    # One row of each class stays right, so that no ratio is undefined.
    flags_few = np.where(rare, truth.values[~rare][0], truth.values)
    weighty = np.flatnonzero(truth.row_weights > 0)
    firsts = weighty[np.unique(truth.values[weighty], return_index=True)[1]]
    flags_all[firsts] = flags_few[firsts] = truth.values[firsts]
    perfect = score_labels(question.metric, truth, truth.values)
    extremes = (labels for labels in (flags_all, flags_few) if (labels != truth.values).any())
    return any(score_labels(question.metric, truth, labels) >= perfect for labels in extremes)
