"""The metrics that a study can be asked about, and what can be learnt of one by trying it."""

import contextlib
import warnings
from collections.abc import Iterator

import numpy as np

from imbalance_sk.metrics import (
    PROBABILITY_LOSSES,
    Metric,
    MetricArgument,
    MissingPredictionsError,
    Predictions,
    Truth,
    check_metric_name,
    known_names,
    metric_for,
    needs_only_predictions,
)
from imbalance_sk.trials import Record, Setup


def lacking_error(what: str, error: MissingPredictionsError) -> MissingPredictionsError:
    """Say which argument keeps what `error` found missing."""
    if str(error) == "predictions":
        fix = "Fit with keep_predictions='scores', or with 'labels' if predicted classes suffice."
    elif str(error) == "the fitted model":
        fix = "Put its scorer into the search's scoring."
    else:
        fix = "Fit with keep_predictions='scores', and estimators that give them, or import them."
    return MissingPredictionsError(f"{what} needs {error}, which this study did not keep. {fix}")


def asked_metric(record: Record, given: MetricArgument) -> Metric:
    """Return one of a study's metrics, or a new one under a name that none of those has."""
    setup = record.setup
    if given is None:
        return setup.metric
    if isinstance(given, str):
        if given in setup.metrics:
            return setup.metrics[given]
        check_metric_name("metric", given, setup.metrics)
    elif not needs_only_predictions(given):
        raise TypeError(
            f"metric must be a name or a scorer from make_scorer, got {given!r}. A function that "
            "needs the fitted model must be in the search's scoring."
        )
    if setup.truth is None:
        raise ValueError(
            f"This study has no predictions, so metric must be one of {list(setup.metrics)}, "
            f"got {given!r}. Only a search with keep_predictions='scores' can answer others."
        )
    metric = _metric_for(setup, given)
    if setup.metrics.get(metric.name) == metric:
        return setup.metrics[metric.name]
    if all(trial.predictions is None for trial in record.trials):
        raise lacking_error(f"The metric {metric.name!r}", MissingPredictionsError("predictions"))
    while metric.name in setup.metrics:
        metric = metric.named(f"other_{metric.name}")
    return metric


def _metric_for(setup: Setup, given: MetricArgument) -> Metric:
    assert given is not None
    return metric_for(given, setup.truth, setup.minority, minority_is_named=setup.minority_is_named)


def has_usual_name(setup: Setup, metric: Metric) -> bool:
    """Tell a metric that its name stands for from a user's own of that name."""
    try:
        return metric.name in known_names() and _metric_for(setup, metric.name) == metric
    except ValueError:  # the name does not fit these classes
        return False


def offered_metrics(setup: Setup, predictions: Predictions | None) -> dict[str, Metric]:
    """Return the study's metrics, and the usual ones that such predictions answer besides."""
    names: list[str] = []
    if predictions is not None and setup.classes is not None:
        if predictions.has_scores and setup.minority:
            names += ["minority_average_precision", "minority_roc_auc"]
        if predictions.probabilities is not None:
            names += PROBABILITY_LOSSES
    further = {name: _metric_for(setup, name) for name in names if name not in setup.metrics}
    return {**setup.metrics, **further}


def metric_with_a_threshold(setup: Setup, metric: Metric) -> Metric:
    """Return the metric itself, or a stand-in where it has no best threshold that is of use."""
    if setup.truth is None or setup.classes is None:
        return metric
    if not metric.reads_labels:
        name = "minority_f1" if setup.minority else "macro_f1"
    elif is_one_sided(setup, metric):
        name = "balanced_accuracy"
    else:
        return metric
    return setup.metrics.get(name) or _metric_for(setup, name)


@contextlib.contextmanager
def made_up_predictions() -> Iterator[None]:
    """Silence a scorer's remarks on predictions that are not the user's."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def score_labels(metric: Metric, truth: Truth, labels: np.ndarray) -> float:
    """Score a model that is sure of the given labels; NaN if the metric cannot."""
    predictions = Predictions(labels)
    if not metric.reads_labels:
        sure = np.zeros((len(labels), truth.n_classes))
        sure[np.arange(len(labels)), labels] = 1
        predictions = Predictions(labels, sure, sure[:, 1] if truth.n_classes == 2 else sure)
    with made_up_predictions():
        try:
            return metric.score(truth, predictions)
        except Exception:  # a user's scorer may refuse them in any way
            return np.nan


def perfect_score(setup: Setup, metric: Metric, rows: np.ndarray) -> float:
    truth = setup.truth_for(metric, rows)
    return score_labels(metric, truth, truth.values)


def is_one_sided(setup: Setup, metric: Metric) -> bool:
    """Tell whether a metric overlooks false flags or misses, as recall and precision do."""
    if setup.truth is None or setup.classes is None or not metric.reads_labels:
        return False
    truth = setup.truth_for(metric, setup.tested)
    rare = np.isin(truth.values, setup.minority or [truth.n_classes - 1])
    if rare.all() or not rare.any():
        return False
    flags_all = np.where(rare, truth.values, truth.values[rare][0])
    flags_few = np.where(rare, truth.values[~rare][0], truth.values)
    # One row of each class stays right, so that no ratio is undefined.
    weighty = np.flatnonzero(truth.row_weights > 0)
    firsts = weighty[np.unique(truth.values[weighty], return_index=True)[1]]
    flags_all[firsts] = flags_few[firsts] = truth.values[firsts]
    perfect = score_labels(metric, truth, truth.values)
    extremes = [labels for labels in (flags_all, flags_few) if (labels != truth.values).any()]
    return any(score_labels(metric, truth, labels) >= perfect for labels in extremes)
