"""The one place where trials get their scores: new, resumed, imported or held out."""

import functools
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from imbalance_sk.analysis._baselines import split_baselines
from imbalance_sk.analysis._metrics import lacking_error
from imbalance_sk.metrics import (
    Metric,
    MissingPredictionsError,
    Predictions,
    Tally,
    TallyMetric,
    Truth,
)
from imbalance_sk.trials import Record, Setup, Status, Trial

ErrorHandler: TypeAlias = Callable[[Metric, Exception], None]

# Predictions may lie on disk, so only about this many values are loaded at once.
_VALUES_A_CHUNK = 2**21


def score_trials(
    setup: Setup, metrics: Iterable[Metric], trials: Sequence[Trial], on_error: ErrorHandler
) -> dict[str, np.ndarray]:
    """Return, by metric, each trial's recorded score, or else that of its predictions.

    The score is NaN where there is neither, or where the metric raised and `on_error` did not.
    """

    @functools.cache
    def tallies_of(positions: tuple[int, ...]) -> Tally:
        confusions = [c for i in positions if (c := trials[i].confusion) is not None]
        return Tally.of_confusions(confusions, len(setup.labels))

    predicted = [i for i, trial in enumerate(trials) if trial.predictions is not None]
    by_metric = {}
    for metric in metrics:
        scores = np.array([trial.scores.get(metric.name, np.nan) for trial in trials], float)
        pending = [i for i in predicted if metric.name not in trials[i].scores]
        if pending and isinstance(metric, TallyMetric) and _is_weighted_as_usual(setup, metric):
            scores[pending] = metric.of_tally(tallies_of(tuple(pending)))
        elif pending and not metric.needs_model:
            for split, positions in _by_split(trials, pending).items():
                truth = setup.truth_for(metric, setup.tests[split])
                for chunk, models in loaded_chunks(trials, positions, truth):
                    scores[chunk] = _scores_or_nan(metric, truth, models, on_error)
        scores[np.isinf(scores)] = np.nan
        by_metric[metric.name] = scores
    return by_metric


def _is_weighted_as_usual(setup: Setup, metric: Metric) -> bool:
    """Only then do the trials' confusion matrices serve it."""
    assert setup.truth is not None
    return setup.params_of(metric).get("sample_weight") is setup.truth.weights


def _by_split(trials: Sequence[Trial], positions: Iterable[int]) -> dict[int, list[int]]:
    by_split = defaultdict(list)
    for i in positions:
        by_split[trials[i].id.split].append(i)
    return by_split


def loaded_chunks(
    trials: Sequence[Trial], positions: Sequence[int] | np.ndarray, truth: Truth
) -> Iterator[tuple[np.ndarray, list[Predictions]]]:
    """Yield the positions of some trials of one split, with their predictions."""
    step = max(1, _VALUES_A_CHUNK // max(len(truth.values), truth.n_classes))
    for start in range(0, len(positions), step):
        chunk = np.asarray(positions[start : start + step])
        yield chunk, [trials[i].load() for i in chunk]


def _scores_or_nan(
    metric: Metric, truth: Truth, models: Sequence[Predictions], on_error: ErrorHandler
) -> np.ndarray:
    """A model that the metric refuses costs only its own score."""
    try:
        return metric.scores(truth, models)
    except Exception as error:
        if len(models) == 1:
            on_error(metric, error)
            return np.array([np.nan])
    return np.concatenate([_scores_or_nan(metric, truth, [model], on_error) for model in models])


def study_scores(record: Record, metrics: Sequence[Metric]) -> dict[str, np.ndarray]:
    """Score a record's trials. A failed one gets NaN, and a diverged one the worst of its split."""
    setup = record.setup
    by_metric = score_trials(setup, metrics, record.trials, _raise_or_warn)
    for split, diverged in record.by_split(record.has(Status.DIVERGED)):
        for metric in metrics:
            # A bad level should look bad, not vanish from the means.
            scores = by_metric[metric.name]
            plainest = next(iter(split_baselines(setup, metric, split).values()), np.nan)
            worse = np.fmax if setup.minimize else np.fmin
            scores[diverged] = worse.reduce(scores[record.places[1] == split], initial=plainest)
    return by_metric


def _raise_or_warn(metric: Metric, error: Exception) -> None:
    if isinstance(error, MissingPredictionsError):
        raise lacking_error(f"The metric {metric.name!r}", error) from None
    if not isinstance(error, ValueError):
        raise error
    message = f"The metric {metric.name!r} is NaN for some trials: {error}"
    warnings.warn(message, UserWarning, stacklevel=2)
