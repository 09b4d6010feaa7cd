"""How long a study will take and what it can detect, from a few of its trials."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from imbalance_sk._model_matrix import model_terms
from imbalance_sk.analysis import Results
from imbalance_sk.execution._budget import spread_trials
from imbalance_sk.execution._costs import CostModel
from imbalance_sk.execution._runner import Runner
from imbalance_sk.execution._schedules import Batch, Schedule
from imbalance_sk.execution._sharing import Branch
from imbalance_sk.trials import Status, TrialId

_LEAST_PILOT, _MOST_PILOT = 3, 16
_POWER = 0.8


@dataclass(frozen=True)
class Plan:
    """A forecast of a study, which prints as a sentence.

    Attributes
    ----------
    n_trials : int
    seconds : float
        For the whole `fit`, without any trial that a journal holds.
    detectable_effect : float
        Roughly the difference between two levels that four studies in five would call clear. NaN
        where the metric does not follow from kept predictions.
    metric : str
    """

    n_trials: int
    seconds: float
    detectable_effect: float
    metric: str

    def __repr__(self) -> str:
        amount, unit = self.seconds, "seconds"
        if amount >= 120:
            amount, unit = (amount / 60, "minutes") if amount < 7200 else (amount / 3600, "hours")
        time = f"{self.n_trials:,} trials will take about {float(f'{amount:.2g}'):g} {unit}"
        if math.isnan(self.detectable_effect):
            return f"{time}."
        return (
            f"{time}, and should detect a difference of about {self.detectable_effect:.2g} "
            f"in {self.metric}."
        )


class Pilot(Schedule):
    """The first few trials of the spread, which any design of these candidates contains."""

    def __init__(self, pool: np.ndarray, n_trials: int) -> None:
        super().__init__()
        self._pool, self._n_trials = pool, n_trials

    def batches(self) -> Iterator[Batch]:
        setup = self.results.setup
        wanted = min(setup.grid.n_parameters(1) + 3, self._n_trials // 5)
        n = min(max(wanted, _LEAST_PILOT), _MOST_PILOT)
        yield Batch(
            list(itertools.islice(spread_trials(setup, self._pool), n)), "Timing", is_pilot=True
        )


def seconds_for(runner: Runner, batches: Sequence[Sequence[TrialId]], *, refits: bool) -> float:
    """Predict the time of batches like the pilot that `runner` has run."""
    timings, results = runner.dispatcher.timings, runner.results()
    own = timings.own or {t.id: t.fit_time + t.score_time for t in results.record.trials}
    if len(own) > _LEAST_PILOT + timings.n_workers:  # each worker's first trial loads libraries
        own = dict(itertools.islice(own.items(), timings.n_workers, None))
    costs = CostModel(results.setup.grid, own)
    by_depth = {
        depth: float(np.median([seconds for d, seconds in timings.stages if d == depth]))
        for depth, _ in timings.stages
    }

    def stage_seconds(branch: Branch) -> float:
        return sum(by_depth.get(b.depth, 0) + stage_seconds(b) for b in branch.branches)

    total, longest = 0.0, 0.0
    for batch in filter(None, batches):
        seconds = costs.seconds([name.candidate for name in batch])
        tree = runner.dispatcher.sharing.arrange(list(batch), every_stage=True)
        total += (seconds.sum() + stage_seconds(tree)) / timings.n_workers
        longest = max(longest, float(np.quantile(seconds, 0.75)))
    return total + refits * (longest + sum(by_depth.values())) + runner.dispatcher.feature_seconds


def detectable_effect(results: Results) -> float:
    """A difference between similar models varies about as much as one model's score does."""
    findings, setup = results.findings, results.setup
    if (influences := findings.influences) is None or setup.truth is None:
        return math.nan
    # A model that gives every row one class shows no noise.
    varied = findings.record.candidates_with(findings.record.has(Status.OK))
    n_trials = findings.record.ran.sum(axis=(1, 2))
    per_trial = (np.square(influences.matrix).sum(axis=1) / n_trials.clip(1))[varied]
    share_tested = np.mean([len(rows) for rows in setup.tests]) / len(setup.tested)
    variance = np.median(per_trial) * (share_tested + setup.overlap / 2) if varied.any() else 0.0
    n_effects = len(model_terms(len(setup.grid.varied), setup.order, setup.grid.nests))
    z = ndtri(1 - setup.alpha / 2 / n_effects) + ndtri(_POWER)
    return float(z * max(math.sqrt(variance), influences.flip)) or math.nan
