"""A candidate's score on all of its test rows together."""

from collections.abc import Sequence

import numpy as np

from imbalance_sk.analysis._findings import Findings
from imbalance_sk.analysis._metrics import made_up_predictions
from imbalance_sk.analysis._pooling import Pooled
from imbalance_sk.metrics import Metric, RankingMetric
from imbalance_sk.trials import Setup, Trial


def pooled_score(findings: Findings, candidate: int) -> float:
    """Score all test rows together, since a mean over folds with few rare rows is biased."""
    setup, metric = findings.setup, findings.metric
    if findings.planned.influences is None:
        return float(findings.means[candidate])
    trials, scores = findings.record.finished_trials_of(candidate), []
    for repeat in {trial.id.repeat for trial in trials}:
        for one_pass in _passes(setup, [trial for trial in trials if trial.id.repeat == repeat]):
            pooled = Pooled.of(setup, metric, one_pass)
            predictions = pooled.predictions
            if isinstance(metric, RankingMetric):
                predictions = pooled.for_ranking(
                    metric.positions, decisions_first=metric.decisions_first
                )
            with made_up_predictions():
                if not _can_be_pooled(metric, pooled):
                    return float(findings.means[candidate])
                scores.append(metric.score(pooled.truth, predictions))
    return float(np.mean(scores))


def _passes(setup: Setup, trials: Sequence[Trial]) -> list[Sequence[Trial]]:
    """Split repeated folds into passes over the rows; other splits stay together."""
    n_tested = np.cumsum([len(setup.tests[trial.id.split]) for trial in trials])
    ends = (np.flatnonzero(n_tested % len(setup.tested) == 0) + 1).tolist()
    if len(ends) * len(setup.tested) != n_tested[-1]:
        return [trials]
    return [trials[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _can_be_pooled(metric: Metric, pooled: Pooled) -> bool:
    """A user's scorer may be a total, or may need the scores of one model or their raw values."""
    if metric.has_gradients:
        return True
    if not metric.reads_labels:
        return False
    twice = np.tile(np.arange(len(pooled.rows)), 2)
    doubled = metric.score(pooled.truth.take(twice), pooled.predictions.take(twice))
    return bool(np.isclose(doubled, metric.score(pooled.truth, pooled.predictions)))
