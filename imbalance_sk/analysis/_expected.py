"""What a model should score on new rows, with an interval."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from imbalance_sk.analysis._findings import Findings
from imbalance_sk.analysis._influences import influences_of
from imbalance_sk.analysis._questions import made_up_predictions
from imbalance_sk.analysis._thresholds import pool
from imbalance_sk.metrics import Metric, Predictions, Truth
from imbalance_sk.stats import Estimates, Noise, Variation
from imbalance_sk.trials import Kind, Question, Record, Setup, Status, Target, Trial, TrialId


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def expected_score(findings: Findings, candidate: int, *, selected: bool) -> Interval:
    """`selected` says that the candidate was picked as the highest on this metric."""
    members, contest = findings.contest
    value = float(findings.means[candidate])
    if candidate not in members:
        return Interval(value, np.nan, np.nan)
    position, setup = int(np.searchsorted(members, candidate)), findings.setup
    if findings.planned.influences is not None:
        value = _pooled_score(findings, candidate)
    optimism = contest.optimism(position) if selected else 0.0
    n_units = contest.influences.n_scarcest if contest.influences else None
    [interval] = _intervals(
        findings.question.metric,
        replace(contest.mean_of(position), value=np.array([value - setup.sign * optimism])),
        setup.alpha,
        n_units,
    )
    return interval


def _pooled_score(findings: Findings, candidate: int) -> float:
    """Score all test rows together, since a mean over folds with few rare rows is biased."""
    target, question = findings.setup.target, findings.question
    assert target is not None
    trials, scores = findings.record.finished_trials_of(candidate), []
    for repeat in {trial.id.repeat for trial in trials}:
        own = [trial for trial in trials if trial.id.repeat == repeat]
        for one_pass in _passes(target, own):
            _, truth, predictions = pool(target, question, one_pass)
            with made_up_predictions():
                if not question.metric.has_gradients and _grows(
                    question.metric, truth, predictions
                ):
                    return float(findings.means[candidate])
                scores.append(question.metric.score(truth, predictions))
    return float(np.mean(scores))


def _passes(target: Target, trials: Sequence[Trial]) -> list[Sequence[Trial]]:
    """Split repeated folds into passes over the rows; other splits stay together."""
    ends = np.cumsum([len(target.tests[trial.id.split]) for trial in trials])
    cuts = (np.flatnonzero(ends % len(target.tested) == 0) + 1).tolist()
    if len(cuts) * len(target.tested) != ends[-1]:
        return [trials]
    return [trials[start:end] for start, end in zip([0, *cuts], cuts, strict=False)]


def _grows(metric: Metric, truth: Truth, predictions: Predictions) -> bool:
    """Tell a total, which depends on the number of rows, from a rate."""
    twice = np.tile(np.arange(len(truth.values)), 2)
    doubled = metric.score(truth.take(twice), predictions.take(twice))
    return not np.isclose(doubled, metric.score(truth, predictions))


def _intervals(
    metric: Metric, estimates: Estimates, alpha: float, n_units: int | None
) -> list[Interval]:
    lowest, highest = metric.bounds
    value, margin = estimates.value.clip(lowest, highest), estimates.margin(alpha)
    low, high = value - margin, value + margin
    if (lowest, highest) == (0, 1) and n_units is not None:
        # Wilson's form, which stays right near 0 and 1, at the sample size that the error implies.
        inside = (value > 0) & (value < 1) & (margin > 0)
        at_an_end = -np.log(alpha / 2) / n_units
        width = np.where(inside, margin**2 / np.where(inside, value * (1 - value), 1), at_an_end)
        centre = (value + width / 2) / (1 + width)
        reach = np.sqrt(width * value * (1 - value) + width**2 / 4) / (1 + width)
        low, high = np.minimum(centre - reach, value), np.maximum(centre + reach, value)
    rows = np.column_stack([value, low.clip(lowest), high.clip(max=highest)])
    return [Interval(*row) for row in rows.tolist()]


def fixed_model_intervals(
    setup: Setup, question: Question, truth: Truth, units: np.ndarray, models: Sequence[Predictions]
) -> list[Interval]:
    """Score given models on given rows. Only the rows are uncertain here, not the training."""
    target = Target(truth, (np.arange(len(truth.values)),), np.empty(0), units)
    question = replace(question, params=truth.params, recorded=False)
    lone = replace(setup, target=target, n_splits=1, n_repeats=1, kind=Kind.LISTED)
    trials = [Trial(TrialId((i,), 0, 0), Status.OK, predictions=m) for i, m in enumerate(models)]
    record = Record.of(lone, [trial.id for trial in trials], trials)
    scores = question.metric.scores(truth, models)
    if (influences := influences_of(record, question, scores)) is None:
        return [Interval(score, np.nan, np.nan) for score in scores.tolist()]
    noise = Noise(scores[:, None], influences, 0, one_split=True, pooled=Variation(0, 0))
    estimates = noise.of_contrasts(noise.scores, influences.matrix, np.ones(len(models)))
    metric = question.metric
    rows_are_alike = truth.weights is None and len(np.unique(units)) == len(units)
    if rows_are_alike and metric.reads_labels and metric.bounds == (0, 1):
        # A count's variance follows from its value, which Wilson's form allows for. A few errors
        # would leave few degrees of freedom, and so widen the interval a second time.
        estimates = replace(estimates, df=np.maximum(estimates.df, influences.n_scarcest - 1))
    return _intervals(metric, estimates, setup.alpha, influences.n_scarcest)
