"""Each candidate at its own best cut, without training and without scoring a row by its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from imbalance_sk.analysis._questions import is_one_sided, made_up_predictions, question_for
from imbalance_sk.analysis._scoring import lacking_error
from imbalance_sk.analysis._units import dealt, unit_strata, units_of
from imbalance_sk.metrics import (
    AtTarget,
    Confusion,
    Cost,
    Curve,
    Metric,
    MissingPredictionsError,
    Predictions,
    TallyMetric,
    Truth,
    rank_coarsely,
)
from imbalance_sk.trials import Question, Record, Setup, Target, Trial, status_of

_N_PARTS = 5
# A user's scorer is called once a cut.
_MOST_CUTS_TO_TRY = 24
POWERS = np.arange(-10, 21) / 10


class Pooled(NamedTuple):
    """One candidate's test rows, from all of its trials."""

    rows: np.ndarray
    truth: Truth
    predictions: Predictions


def pool(target: Target, question: Question, trials: Sequence[Trial]) -> Pooled:
    rows = np.concatenate([target.tests[trial.id.split] for trial in trials])
    predictions = Predictions.joined([trial.load() for trial in trials])
    return Pooled(rows, target.truth_for(question, rows), predictions)


def check_tunable(setup: Setup, question: Question) -> None:
    name, metric, target = question.name, question.metric, setup.target
    if target is None or target.truth.classes is None:
        raise ValueError("threshold='tune' needs the predictions of a classifier, one label a row.")
    if isinstance(metric, AtTarget):
        if target.truth.n_classes > 2:
            raise ValueError(
                f"threshold='tune' cannot meet the target of {name!r} with more than two classes. "
                "Make y the minority against the rest."
            )
    elif not metric.reads_labels:
        raise ValueError(
            f"threshold='tune' needs a metric of predicted classes, but {name!r} has no cut. Use "
            "one such as 'minority_f1', cost_scorer(...) or recall_at(fpr=...)."
        )
    elif is_one_sided(question, target, setup.minority):
        raise ValueError(
            f"threshold='tune' is useless for {name!r}, which is best when nearly all rows or "
            "none are flagged. Use recall_at(...), precision_at(...), cost_scorer(...) or "
            "'minority_f1'."
        )


def question_with_a_cut(setup: Setup, question: Question) -> Question:
    """Return the question itself, or a stand-in where it has no best cut that is of use."""
    if setup.target is None or setup.classes is None:
        return question
    if not question.metric.reads_labels:
        return question_for(setup, "minority_f1" if setup.minority else "macro_f1")
    if is_one_sided(question, setup.target, setup.minority):
        return question_for(setup, "balanced_accuracy")
    return question


def cut_class(setup: Setup, metric: Metric) -> int:
    """Return the position of the class on whose scores a two-class cut lies."""
    if isinstance(metric, AtTarget):
        return metric.positions[0]
    return setup.minority[0] if len(setup.minority) == 1 else 1


def class_shares(target: Target) -> np.ndarray:
    sizes = target.training.sum(axis=0)
    return sizes / sizes.sum()


class _BinaryCuts:
    """Cuts on one class's probability or decision value."""

    def __init__(self, metric: Metric, pooled: Pooled, parts: np.ndarray, position: int) -> None:
        self.metric, self.truth, self.parts, self.position = metric, pooled.truth, parts, position
        self.scores = pooled.predictions.scores_of(position).astype(float)
        self._distinct, ranks = rank_coarsely(self.scores)
        shape = _N_PARTS, len(self._distinct) + 1, 2
        cells = np.ravel_multi_index((parts, ranks, self.truth.values == position), shape)
        self._counts = np.bincount(cells, self.truth.weights, math.prod(shape)).reshape(shape)

    def best(self, without_part: int = -1) -> float:
        counts = self._counts[np.arange(_N_PARTS) != without_part].sum(axis=0)
        curve = Curve.of_counts(self._distinct, counts).without_empty_points()
        if not (curve.found[-1] > 0 and curve.false[-1] > 0):
            return -np.inf if curve.found[-1] > 0 else np.inf
        if isinstance(self.metric, AtTarget):
            return curve.cut(self.metric.point(curve))
        points = curve.corners()
        if isinstance(self.metric, TallyMetric | Cost):
            values = self.metric.of_tally(curve.tallies(points, self.position))
        else:
            picks = np.linspace(0, len(points) - 1, _MOST_CUTS_TO_TRY).round().astype(int)
            points = points[np.unique(picks)]
            values = _scores_of_cuts(self, [curve.cut(point) for point in points], without_part)
        # The middle one of equally good cuts is the safest.
        best = np.flatnonzero(values >= values.max() - 1e-12)
        return curve.cut(points[best[len(best) // 2]])

    def labels(self, cut: float | np.ndarray) -> np.ndarray:
        """Label the rows at one cut, or each at its own."""
        return ((self.scores >= cut) == bool(self.position)).astype(np.uint8)


class _PowerCuts:
    """Predict the class with the largest probability / share ** power."""

    def __init__(
        self, metric: Metric, pooled: Pooled, parts: np.ndarray, shares: np.ndarray
    ) -> None:
        if (probabilities := pooled.predictions.probabilities) is None:
            raise MissingPredictionsError("probabilities")
        self.metric, self.truth, self.parts = metric, pooled.truth, parts
        dtype = pooled.predictions.labels.dtype
        self._labels = np.array(
            [(probabilities / shares**p).argmax(axis=1).astype(dtype) for p in POWERS]
        )

    def best(self, without_part: int = -1) -> float:
        scores = _scores_of_cuts(self, POWERS.tolist(), without_part).round(12)
        # Of equally good powers, the one nearest to 0 changes the model least.
        return float(min(POWERS[scores == scores.max()], key=abs))

    def labels(self, cut: float | np.ndarray) -> np.ndarray:
        return self._labels[np.searchsorted(POWERS, cut), np.arange(len(self.parts))]


def _scores_of_cuts(
    cuts: _BinaryCuts | _PowerCuts, values: Sequence[float], without_part: int
) -> np.ndarray:
    rows = np.flatnonzero(cuts.parts != without_part)
    models = [Predictions(cuts.labels(value)[rows]) for value in values]
    with made_up_predictions():
        return np.nan_to_num(cuts.metric.scores(cuts.truth.take(rows), models), nan=-np.inf)


def cuts_for(
    setup: Setup, metric: Metric, pooled: Pooled, parts: np.ndarray | None = None
) -> _BinaryCuts | _PowerCuts:
    assert setup.target is not None
    parts = np.zeros(len(pooled.rows), np.intp) if parts is None else parts
    if pooled.truth.n_classes == 2:
        return _BinaryCuts(metric, pooled, parts, cut_class(setup, metric))
    return _PowerCuts(metric, pooled, parts, class_shares(setup.target))


def best_cut(record: Record, question: Question, candidate: int) -> float:
    """Return the cut for new rows, which all of a candidate's test rows choose."""
    assert record.setup.target is not None
    pooled = pool(record.setup.target, question, record.finished_trials_of(candidate))
    return cuts_for(record.setup, question.metric, pooled).best()


@dataclass(frozen=True, slots=True)
class _Relabelled:
    labels: np.ndarray
    original: Trial

    def load(self) -> Predictions:
        return replace(self.original.load(), labels=self.labels)


def tuned(record: Record, question: Question) -> Record:
    """Return the record with each part of the rows labelled at the cut that the others chose."""
    setup, target = record.setup, record.setup.target
    check_tunable(setup, question)
    assert target is not None
    units, tested = units_of(target), target.tested
    part_of_unit = dealt(unit_strata(units[tested], target.truth.values[tested]), _N_PARTS)
    changed = {}
    for candidate in range(len(record.candidates)):
        if not (trials := record.finished_trials_of(candidate)):
            continue
        try:
            pooled = pool(target, question, trials)
            cuts = cuts_for(setup, question.metric, pooled, part_of_unit[units[pooled.rows]])
        except MissingPredictionsError as error:
            raise lacking_error("threshold='tune'", error) from None
        if np.ptp(cuts.parts) == 0:  # one unit, which nothing else could choose a cut for
            continue
        labels = cuts.labels(np.array([cuts.best(part) for part in range(_N_PARTS)])[cuts.parts])
        ends = np.cumsum([len(target.tests[trial.id.split]) for trial in trials])
        for trial, own_labels in zip(trials, np.split(labels, ends[:-1]), strict=True):
            changed[trial.id] = _with_labels(setup, target, trial, own_labels)
    return replace(record, trials=tuple(changed.get(trial.id, trial) for trial in record.trials))


def _with_labels(setup: Setup, target: Target, trial: Trial, labels: np.ndarray) -> Trial:
    truth = target.truth.take(target.tests[trial.id.split])
    stale = {name for name, question in setup.questions.items() if question.metric.reads_labels}
    return replace(
        trial,
        status=status_of(Predictions(labels)),
        scores={name: score for name, score in trial.scores.items() if name not in stale},
        confusion=Confusion.of_codes(truth.values, labels, truth.n_classes, truth.weights),
        predictions=_Relabelled(labels, trial),
    )
