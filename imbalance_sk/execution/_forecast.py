"""How long a study will take and what it can detect, from a few of its trials."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from imbalance_sk._model_matrix import model_terms
from imbalance_sk.analysis import Findings
from imbalance_sk.design import LEAST_ERROR_DF
from imbalance_sk.execution._budget import spread_trials
from imbalance_sk.execution._costs import CostModel, refit_seconds, trial_seconds
from imbalance_sk.execution._runner import Batch, Runner
from imbalance_sk.execution._schedules import Schedule
from imbalance_sk.execution._sharing import Branch
from imbalance_sk.trials import Status

# The pilot is the trials that are timed. Fewer do not show how times vary, and a user waits for it.
_LEAST_PILOT, _MOST_PILOT = 3, 16
_MOST_PILOT_SHARE = 0.2
# The winner is not yet known, and is usually among the slower candidates.
_QUANTILE_OF_THE_WINNER = 0.75
# The customary chance that a study finds the effect for which it was planned.
_POWER = 0.8
_MINUTE, _HOUR = 60, 3600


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
        time = f"{self.n_trials:,} trials will take about {_in_words(self.seconds)}"
        if math.isnan(self.detectable_effect):
            return f"{time}."
        return (
            f"{time}, and should detect a difference of about {self.detectable_effect:.2g} "
            f"in {self.metric}."
        )


def _in_words(seconds: float) -> str:
    if seconds >= 2 * _HOUR:
        amount, unit = seconds / _HOUR, "hours"
    elif seconds >= 2 * _MINUTE:
        amount, unit = seconds / _MINUTE, "minutes"
    else:
        amount, unit = seconds, "seconds"
    two_digits = float(f"{amount:.2g}")
    return f"{two_digits:g} {unit}"


def forecast(schedule: Schedule, runner: Runner, pool: np.ndarray, *, refits: bool) -> Plan:
    """Time a few trials of the candidates in `pool`, and forecast a schedule from them."""
    setup, n_trials = runner.setup, schedule.n_trials
    # Enough to tell what each level costs, if the study is large enough to be worth it.
    size = min(setup.grid.n_parameters(1) + LEAST_ERROR_DF, int(_MOST_PILOT_SHARE * n_trials))
    size = min(max(size, _LEAST_PILOT), _MOST_PILOT)
    # A whole design and a budget both hold the start of the spread, so a journal wastes none.
    pilot = list(itertools.islice(spread_trials(setup, pool), size))
    runner.run([Batch(pilot, "Timing", is_pilot=True)])

    seconds = _seconds_for(schedule, runner, refits=refits)
    if seconds > schedule.max_seconds:
        n_trials, seconds = round(n_trials * schedule.max_seconds / seconds), schedule.max_seconds
    return Plan(n_trials, seconds, _detectable_effect(runner.results().findings), setup.primary)


def _seconds_for(schedule: Schedule, runner: Runner, *, refits: bool) -> float:
    dispatcher, n_workers = runner.dispatcher, runner.dispatcher.n_workers
    timed = trial_seconds(runner)
    if len(timed) > _LEAST_PILOT + n_workers:  # each worker's first trial loads libraries
        timed = dict(itertools.islice(timed.items(), n_workers, None))
    costs, by_depth = CostModel(runner.setup.grid, timed), dispatcher.stage_seconds

    batches = [batch for batch in schedule.forecast_batches() if batch]
    own = costs.seconds([trial.candidate for batch in batches for trial in batch])
    trees = (dispatcher.sharing.arrange(batch, every_stage=True) for batch in batches)
    work = own.sum() + sum(_shared_seconds(tree, by_depth) for tree in trees)
    seconds = work / len(own) * schedule.n_trials / n_workers + dispatcher.feature_seconds
    if refits:
        seconds += refit_seconds(float(np.quantile(own, _QUANTILE_OF_THE_WINNER)), runner)
    return float(seconds)


def _shared_seconds(tree: Branch, by_depth: Mapping[int, float]) -> float:
    """Return the time of all shared stages below the root of a tree of trials."""
    return sum(by_depth.get(b.depth, 0) + _shared_seconds(b, by_depth) for b in tree.branches)


def _detectable_effect(findings: Findings) -> float:
    """A difference between similar models varies about as much as one model's score does."""
    influences, record, setup = findings.influences, findings.record, findings.setup
    if influences is None or setup.truth is None:
        return math.nan
    # A model that gives every row one class shows no noise.
    has_learnt = record.candidates_with(record.has(Status.OK))
    variance = 0.0
    if has_learnt.any():
        n_trials = record.ran[has_learnt].sum(axis=(1, 2))
        of_one_trial = np.square(influences.matrix[has_learnt]).sum(axis=1) / n_trials
        # The whole study tests more rows than a trial does, and its training rows add noise.
        share_tested = np.mean([len(rows) for rows in setup.tests]) / len(setup.tested)
        variance = np.median(of_one_trial) * (share_tested + setup.overlap / 2)
    # No study resolves less than the change that one row's answer makes.
    deviation = max(math.sqrt(variance), influences.flip)
    if deviation == 0:
        return math.nan
    n_effects = len(model_terms(len(setup.grid.varied), setup.order, setup.grid.nests))
    return float(deviation * (ndtri(1 - setup.alpha / 2 / n_effects) + ndtri(_POWER)))
