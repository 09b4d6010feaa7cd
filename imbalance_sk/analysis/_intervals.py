"""Intervals for scores, also of given models on given rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from imbalance_sk._types import Rows
from imbalance_sk.analysis._influences import influences_of
from imbalance_sk.analysis._scoring import study_scores
from imbalance_sk.metrics import Metric, Truth
from imbalance_sk.stats import Estimates, Noise, Variation
from imbalance_sk.trials import SCHEMES, Record, Setup, Trial


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def intervals_of(
    metric: Metric, estimates: Estimates, alpha: float, n_units: int | None
) -> list[Interval]:
    """Keep each interval within the metric's bounds. `n_units` is the size of the rarest class."""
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


def on_rows(setup: Setup, truth: Truth, params: Mapping[str, Mapping[str, Rows]]) -> Setup:
    """Return the set-up of a study that tests the given rows, all at once."""
    return replace(
        setup,
        scheme=SCHEMES["listed"],
        n_splits=1,
        n_repeats=1,
        truth=truth,
        tests=(np.arange(len(truth.values)),),
        overlap=0.0,
        training=np.empty(0),
        params=params,
    )


def fixed_model_intervals(setup: Setup, metric: Metric, trials: Sequence[Trial]) -> list[Interval]:
    """Score trials of a set-up from `on_rows`. Only the rows are uncertain, not the training."""
    assert setup.truth is not None
    of_rows = _intervals(replace(setup, truth=replace(setup.truth, units=None)), metric, trials)
    if not _has_groups(setup.truth):
        return of_rows
    # A few groups can agree by chance, which makes their rows no surer than independent ones.
    return [
        Interval(rows.value, min(rows.low, groups.low), max(rows.high, groups.high))
        for rows, groups in zip(of_rows, _intervals(setup, metric, trials), strict=True)
    ]


def _has_groups(truth: Truth) -> bool:
    return len(np.unique(truth.row_units)) < len(truth.values)


def _intervals(setup: Setup, metric: Metric, trials: Sequence[Trial]) -> list[Interval]:
    assert setup.truth is not None
    record = Record(setup, tuple(trial.id.candidate for trial in trials), tuple(trials))
    scores = study_scores(record, [metric])[metric.name]
    influences = influences_of(record, metric, scores)
    if influences is None:
        return [Interval(score, np.nan, np.nan) for score in scores.tolist()]
    noise = Noise(scores[:, None], influences, 0, one_split=True, pooled=Variation(0, 0))
    estimates = noise.of_contrasts(noise.scores, influences.matrix, np.ones(len(trials)))
    if _has_groups(setup.truth):
        if influences.n_scarcest == 1:  # one group cannot show how groups differ
            return [Interval(score, *metric.bounds) for score in scores.tolist()]
        # The variance rests on the groups that move the score, less one for their mean.
        n_groups = np.count_nonzero(influences.matrix, axis=1).clip(influences.n_scarcest)
        estimates = replace(estimates, df=np.minimum(estimates.df, n_groups - 1))
    elif not setup.params_of(metric) and metric.reads_labels and metric.bounds == (0, 1):
        # A count's variance follows from its value, which Wilson's form allows for. A few errors
        # would leave few degrees of freedom, and so widen the interval a second time.
        estimates = replace(estimates, df=np.maximum(estimates.df, influences.n_scarcest - 1))
    return intervals_of(metric, estimates, setup.alpha, influences.n_scarcest)
