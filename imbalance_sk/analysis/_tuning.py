"""Each candidate at its own best threshold, with no row labelled at one that it helped to pick."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from imbalance_sk.analysis._metrics import is_one_sided, lacking_error
from imbalance_sk.analysis._pooling import Pooled
from imbalance_sk.analysis._thresholds import N_PARTS, Thresholds
from imbalance_sk.analysis._units import dealt, unit_strata
from imbalance_sk.metrics import AtTarget, Metric, MissingPredictionsError, Predictions
from imbalance_sk.trials import Record, Setup, Trial, Tuning

# Splits serve as parts where each leaves about two thirds of the rows to choose its threshold.
_LARGEST_PART = 0.36


def check_tunable(setup: Setup, metric: Metric) -> None:
    if setup.truth is None or setup.classes is None:
        raise ValueError("threshold='tune' needs the predictions of a classifier, one label a row.")
    if isinstance(metric, AtTarget):
        if len(setup.classes) > 2:
            raise ValueError(
                f"threshold='tune' cannot meet the target of {metric.name!r} with more than two "
                "classes. Make y the minority against the rest."
            )
    elif not metric.reads_labels:
        raise ValueError(
            f"threshold='tune' needs a metric of predicted classes, but {metric.name!r} has no "
            "cut. Use one such as 'minority_f1', cost_scorer(...) or recall_at(fpr=...)."
        )
    elif is_one_sided(setup, metric):
        raise ValueError(
            f"threshold='tune' is useless for {metric.name!r}, which is best when nearly all rows "
            "or none are flagged. Use recall_at(...), precision_at(...), cost_scorer(...) or "
            "'minority_f1'."
        )


def tuned(record: Record, metric: Metric) -> Record:
    """Return the record with each part of the rows labelled at the others' best threshold.

    Its `thresholds` hold those, by candidate, and last the one that all rows choose.
    """
    setup, stored = record.setup, _stored_tuning(record, metric)
    if not stored.thresholds:
        check_tunable(setup, metric)
    thresholds, relabelled = dict(stored.thresholds), {}
    for candidate in range(len(record.candidates)):
        trials = record.finished_trials_of(candidate)
        if not trials:
            continue
        try:
            pooled = Pooled.of(setup, metric, trials)
            parts = _parts(pooled, np.array([trial.id.split for trial in trials]))
            options = Thresholds.of(setup, metric, pooled, parts)
        except MissingPredictionsError as error:
            raise lacking_error("threshold='tune'", error) from None
        if candidate not in thresholds:
            thresholds[candidate] = (*map(options.best, range(N_PARTS)), options.best())
        if np.ptp(parts) == 0:  # one group, for which nothing else could choose a threshold
            continue
        labels = options.labels(np.array(thresholds[candidate])[parts])
        ends = np.cumsum(np.bincount(pooled.trial_of))
        for trial, own_labels in zip(trials, np.split(labels, ends[:-1]), strict=True):
            known = stored.scores.get(trial.id, {})
            relabelled[trial.id] = _with_labels(setup, trial, own_labels, known)
    all_trials = tuple(relabelled.get(trial.id, trial) for trial in record.trials)
    return replace(record, trials=all_trials, thresholds=thresholds)


def _stored_tuning(record: Record, metric: Metric) -> Tuning:
    if metric is record.setup.metrics.get(record.setup.tuned_for or ""):
        for tuning in record.tunings:
            if tuning.scores.keys() == {trial.id for trial in record.trials}:
                return tuning
    return Tuning({}, {})


def _parts(pooled: Pooled, splits: np.ndarray) -> np.ndarray:
    """Deal whole units into parts, in a way that the order of the rows has no say in."""
    units, classes = pooled.units, pooled.truth.values
    first_split = np.full(units.max() + 1, splits.max())
    np.minimum.at(first_split, units, splits[pooled.trial_of])
    homes = first_split[units]
    if np.bincount(homes).max() <= _LARGEST_PART * len(homes):
        is_rare = classes != np.bincount(classes).argmax()
        by_rare_rows = np.argsort(-np.bincount(homes, is_rare), kind="stable")
        return np.argsort(by_rare_rows)[homes] % N_PARTS
    # Units with equal scores are interchangeable, so the scores can stand for their identity.
    evidence = (pooled.predictions.scores_of(0) + classes + 2.0) * pooled.truth.row_weights
    order = np.argsort(np.bincount(units, evidence * np.sqrt(pooled.trial_of + 2)), kind="stable")
    strata = unit_strata(units, classes)
    order = order[strata[order] >= 0]
    part_of_unit = np.zeros(len(strata), np.intp)
    part_of_unit[order] = dealt(strata[order], N_PARTS)
    return part_of_unit[units]


@dataclass(frozen=True, slots=True)
class _Relabelled:
    """New labels, beside scores that may stay on disk."""

    labels: np.ndarray
    original: Trial

    def load(self) -> Predictions:
        return replace(self.original.load(), labels=self.labels)


def _with_labels(
    setup: Setup, trial: Trial, labels: np.ndarray, known: Mapping[str, float]
) -> Trial:
    assert setup.truth is not None
    truth = setup.truth.take(setup.tests[trial.id.split])
    stale = {name for name, metric in setup.metrics.items() if metric.reads_labels}
    scores = {name: score for name, score in trial.scores.items() if name not in stale}
    return replace(
        trial.with_predictions(Predictions(labels), truth),
        scores={**scores, **known},
        predictions=_Relabelled(labels, trial),
    )
