"""What guessing without the features would score on a study's splits."""

import contextlib

import numpy as np

from imbalance_sk.analysis._metrics import made_up_predictions
from imbalance_sk.metrics import Metric, Predictions, baseline_guesses
from imbalance_sk.trials import Setup


def split_baselines(setup: Setup, metric: Metric, split: int) -> dict[str, float]:
    """Score each kind of guess on one split. One that the metric cannot score is left out."""
    if setup.truth is None or not setup.training.size:
        return {}
    truth, training = setup.truth_for(metric, setup.tests[split]), setup.training[split]
    scores = {}
    with made_up_predictions():
        if truth.classes is None:
            with contextlib.suppress(Exception):
                constant = Predictions(np.broadcast_to(training, truth.values.shape))
                scores["mean"] = metric.score(truth, constant)
            return scores
        for kind, shares in baseline_guesses(training, setup.minority).items():
            with contextlib.suppress(Exception):
                scores[kind] = metric.of_guesses(truth, shares)
    return scores


def mean_baselines(setup: Setup, metric: Metric) -> dict[str, float]:
    by_split = [split_baselines(setup, metric, split) for split in range(setup.n_splits)]
    return {
        kind: float(np.mean([scores.get(kind, np.nan) for scores in by_split]))
        for kind in by_split[0]
    }
