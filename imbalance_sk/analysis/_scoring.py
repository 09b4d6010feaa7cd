"""Any metric of any trial, from its record or from its predictions; and the baselines'."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from imbalance_sk.analysis._questions import made_up_predictions
from imbalance_sk.metrics import (
    MissingPredictionsError,
    Predictions,
    Tally,
    TallyMetric,
    Truth,
    baseline_guesses,
    score_guesses,
)
from imbalance_sk.trials import Question, Record, Setup, Status

_VALUES_A_CHUNK = 2**21


def loaded_chunks(
    record: Record, positions: np.ndarray, truth: Truth
) -> Iterator[tuple[np.ndarray, list[Predictions]]]:
    """Yield some trials of one split with their predictions, few enough to bound the memory."""
    step = max(1, _VALUES_A_CHUNK // max(len(truth.values), truth.n_classes))
    for start in range(0, len(positions), step):
        chunk = positions[start : start + step]
        yield chunk, [record.trials[i].load() for i in chunk]


def lacking_error(what: str, error: MissingPredictionsError) -> MissingPredictionsError:
    """Say which argument keeps what `error` found missing."""
    if str(error) == "predictions":
        fix = "Fit with keep_predictions='scores', or with 'labels' if predicted classes suffice."
    elif str(error) == "the fitted model":
        fix = "Put its scorer into the search's scoring."
    else:
        fix = "Fit with keep_predictions='scores', and estimators that give them."
    return MissingPredictionsError(f"{what} needs {error}, which this study did not keep. {fix}")


def trial_scores(record: Record, question: Question) -> np.ndarray:
    """Return one score a trial, with NaN for a failed one and the worst for a diverged one."""
    trials, name, target = record.trials, question.name, record.setup.target
    finished = record.has(Status.OK, Status.STUCK)
    scores = np.full(len(trials), np.nan)
    pending = finished.copy()
    if question.recorded:
        scores[:] = [trial.scores.get(name, np.nan) for trial in trials]
        pending &= np.array([name not in trial.scores for trial in trials], bool)
    kept = np.array([trial.predictions is not None for trial in trials], bool)
    unweighted = target is not None and target.truth.weights is None and not question.params
    if isinstance(question.metric, TallyMetric) and unweighted and (wanted := pending & kept).any():
        scores[wanted] = question.metric.of_tally(Tally(*(part[wanted] for part in record.tallies)))
        pending &= ~wanted
    try:
        if not question.recorded and not kept.any():
            raise MissingPredictionsError("predictions")
        for split, positions in record.by_split(pending & kept):
            assert target is not None
            truth = target.truth_for(question, target.tests[split])
            for chunk, models in loaded_chunks(record, positions, truth):
                scores[chunk] = _scores_or_nan(question, truth, models)
    except MissingPredictionsError as error:
        if not question.recorded:
            raise lacking_error(f"The metric {name!r}", error) from None
    scores[~np.isfinite(scores)] = np.nan
    for split, positions in record.by_split(record.has(Status.DIVERGED)):
        # A bad level should look bad, not vanish from the means.
        plainest = next(iter(split_baselines(record.setup, question, split).values()), np.nan)
        scores[positions] = np.fmin.reduce(scores[record.places[1] == split], initial=plainest)
    return scores


def _scores_or_nan(question: Question, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
    """A model that the metric refuses costs only its own score."""
    try:
        return question.metric.scores(truth, models)
    except MissingPredictionsError:
        raise
    except ValueError as error:
        if len(models) > 1:
            return np.concatenate([_scores_or_nan(question, truth, [model]) for model in models])
        message = f"The metric {question.name!r} is NaN for some trials: {error}"
        warnings.warn(message, UserWarning, stacklevel=2)
        return np.array([np.nan])


def split_baselines(setup: Setup, question: Question, split: int) -> dict[str, float]:
    """Score guesses that ignore the features. One that the metric cannot score is left out."""
    if (target := setup.target) is None or not target.training.size:
        return {}
    truth, scores = target.truth_for(question, target.tests[split]), {}
    training = target.training[split]
    guesses = {"mean": training}
    if truth.classes is not None:
        guesses = baseline_guesses(training, setup.minority)
    for kind, guess in guesses.items():
        with made_up_predictions(), contextlib.suppress(Exception):
            if truth.classes is None:
                constant = Predictions(np.broadcast_to(guess, truth.values.shape))
                scores[kind] = question.metric.score(truth, constant)
            else:
                scores[kind] = score_guesses(question.metric, truth, guess)
    return scores


def mean_baselines(setup: Setup, question: Question) -> dict[str, float]:
    by_split = [split_baselines(setup, question, split) for split in range(setup.n_splits)]
    return {k: float(np.mean([scores.get(k, np.nan) for scores in by_split])) for k in by_split[0]}
