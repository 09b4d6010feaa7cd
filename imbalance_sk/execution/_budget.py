"""The schedule under a budget: spread candidates over the splits, then race the best.

The *spread* runs distinct candidates on one split each. Only its trials enter the ANOVA.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imbalance_sk.design import MOST_TRIALS, least_runs, spread_runs
from imbalance_sk.execution._allowance import SHARE_FOR_A_PLAN, SHARE_FOR_A_STEP, Allowance
from imbalance_sk.execution._candidates import as_candidates
from imbalance_sk.execution._race import race
from imbalance_sk.execution._runner import Batch, Runner
from imbalance_sk.execution._schedules import Schedule, every_trial, trials_per_candidate
from imbalance_sk.trials import Scheme, Setup, TrialId

# More finds more effects, and less a better winner. It was chosen with benchmarks/budgets.py.
_SPREAD_SHARE = 0.75
# Where that leaves the model fewer error degrees of freedom than it has parameters.
_TIGHT_SPREAD_SHARE = 0.8
# The race's rounds. Of five folds, two show who is far behind, and a third halves the rest.
_ROUNDS = (0.4, 0.6, 1.0)

# Under a time limit, the spread runs in batches that are sized from the times so far.
# Few trials run before anything is known of their time, or when the time is already short.
_SMALLEST_BATCH = 2
# A batch has at most this many trials for each one that has been timed.
_MOST_GROWTH = 3
# The last twentieth of `max_time` is one batch, since an error in its forecast hardly matters.
_LAST_BATCH_SHARE = 0.05
# The refit and the final analysis count as a trial each, until the race knows better.
_CLOSING_TRIALS = 2


@dataclass(frozen=True)
class SpreadAndRace(Schedule):
    """Spends `max_trials` or `max_time`, whichever ends first.

    Attributes
    ----------
    design : ndarray or None
        All candidates that may run, in their usual order; None if the grid is too large to list.
    pool : ndarray
        The candidates to spread, in random order.
    max_trials : int or None
    max_time : float or None
    started : float
        When `fit` was called, by `time.perf_counter`.
    refits : bool
        Whether `max_time` must also cover a refit.
    """

    design: np.ndarray | None
    pool: np.ndarray
    max_trials: int | None
    max_time: float | None
    started: float
    refits: bool

    def __post_init__(self) -> None:
        if self.max_trials is None:
            return
        least = min(_least_budget(self.setup), self._n_in_design)
        if self.max_trials < least:
            raise ValueError(
                f"max_trials={self.max_trials} is too few to test the main effects and run a "
                f"winner on every split. Pass at least {least}, or use fewer levels or splits."
            )
        if self.n_trials > MOST_TRIALS:
            raise ValueError(
                f"max_trials={self.max_trials:,} is past the limit of {MOST_TRIALS:,}. Lower it."
            )

    @property
    def scheme(self) -> Scheme:
        return Scheme("budget")

    @property
    def n_trials(self) -> int:
        return min(self.max_trials or MOST_TRIALS, self._n_in_design)

    @property
    def max_seconds(self) -> float:
        return self.max_time or math.inf

    @property
    def _n_in_design(self) -> int:
        n_candidates = self.setup.grid.size if self.design is None else len(self.design)
        return n_candidates * trials_per_candidate(self.setup)

    @property
    def _n_in_pool(self) -> int:
        return len(self.pool) * trials_per_candidate(self.setup)

    def batches(self, runner: Runner) -> Iterator[Batch]:
        deadline = self.started + self.max_seconds
        allowance = Allowance(runner, self.max_trials, deadline, refits=self.refits)
        # Trials that a smaller budget has run count as spent, and join the race.
        paid_for = runner.memory.of_smaller_budgets() if runner.memory else []
        if self.max_time is None:
            yield from allowance.spend(Batch(list(self._spread(paid_for)), "Spreading"))
        else:
            yield from self._spread_in_time(self._spread(paid_for), allowance)

        if self.design is not None and len(allowance.spent) == self._n_in_design:
            yield Batch(every_trial(self.setup, self.design), "Trials", reorders=True)
            return
        earlier = [trial for trial in paid_for if trial not in allowance.spent]
        if earlier:
            yield from allowance.spend(Batch(earlier, "Reusing", is_follow_up=True))
        yield from race(runner, allowance, _ROUNDS, among=self.design)

    def forecast_batches(self) -> list[list[TrialId]]:
        if self.max_trials is None or self.max_trials >= self._n_in_pool:
            return [every_trial(self.setup, self.pool)]
        spread = list(self._spread(paid_for=()))
        # The race is taken to cost what as many trials of the spread do.
        raced = spread[: self.max_trials - len(spread)]
        return [spread, *(raced[i :: len(_ROUNDS)] for i in range(len(_ROUNDS)))]

    def _spread(self, paid_for: Sequence[TrialId]) -> Iterator[TrialId]:
        """Yield the trials of the spread, as far as `max_trials` allows."""
        trials = spread_trials(self.setup, self.pool)
        if self.max_trials is None or self.max_trials >= self._n_in_pool:
            yield from trials
            return
        spent = set(paid_for)
        # A smaller budget's winner is complete already, so nothing need be set aside for one.
        for trial in itertools.islice(trials, _spread_size(self.setup, self.max_trials)):
            spent.add(trial)
            if len(spent) > self.max_trials:
                return
            yield trial

    def _spread_in_time(self, trials: Iterator[TrialId], allowance: Allowance) -> Iterator[Batch]:
        batch = list(itertools.islice(trials, _SMALLEST_BATCH))
        while batch:
            yield from allowance.spend(Batch(batch, "Spreading"))
            batch = list(itertools.islice(trials, self._next_batch_size(allowance)))

    def _next_batch_size(self, allowance: Allowance) -> int:
        """Return how many more trials to spread now, or 0 where the race must begin."""
        n_spent = len(allowance.spent)
        per_trial = allowance.seconds_for(allowance.spent) / n_spent
        seconds = self._seconds_to_spread(allowance, per_trial)
        if seconds >= _LAST_BATCH_SHARE * self.max_seconds:
            seconds *= SHARE_FOR_A_STEP
        size = min(max(int(seconds / per_trial), 0), _MOST_GROWTH * n_spent)

        n_lacking = min(_least_spread(self.setup, 1), self._n_in_pool) - n_spent
        if n_lacking <= 0:
            return size
        # The first batch also starts the workers, so it alone is no reason to give up.
        if allowance.seconds_left < per_trial and n_spent > _SMALLEST_BATCH:
            n_needed = n_lacking + trials_per_candidate(self.setup) + _CLOSING_TRIALS
            raise ValueError(
                f"max_time={self.max_time:g} is too short: the main effects and a winner need "
                f"{_least_budget(self.setup)} trials. Pass about "
                f"{self.max_seconds + n_needed * per_trial:.3g} or more."
            )
        return max(size, min(n_lacking, _SMALLEST_BATCH))

    def _seconds_to_spread(self, allowance: Allowance, per_trial: float) -> float:
        """Return the time left, less the race's. A design that can be finished needs no race."""
        n_to_finish = self._n_in_pool - len(allowance.spent) + _CLOSING_TRIALS
        is_in_reach = n_to_finish * per_trial < SHARE_FOR_A_PLAN * allowance.seconds_left
        if self.design is not None and is_in_reach:
            return allowance.seconds_left
        for_one_winner = (trials_per_candidate(self.setup) + _CLOSING_TRIALS) * per_trial
        return allowance.seconds_left - max((1 - _SPREAD_SHARE) * self.max_seconds, for_one_winner)


def spread_trials(setup: Setup, pool: np.ndarray) -> Iterator[TrialId]:
    """Yield every trial of the pool's candidates once, the most informative first."""
    candidates = as_candidates(pool)
    runs = spread_runs(setup.grid, pool, setup.order, setup.n_splits, setup.n_repeats)
    for row, split, repeat in runs:
        yield TrialId(candidates[row], split, repeat)


def _least_spread(setup: Setup, order: int) -> int:
    return least_runs(setup.grid, order, setup.n_splits, setup.n_repeats)


def _least_budget(setup: Setup) -> int:
    """Return the trials that the main effects need, and a winner on every split and seed."""
    return _least_spread(setup, 1) + trials_per_candidate(setup)


def _spread_size(setup: Setup, max_trials: int) -> int:
    """Return the spread's share of a budget: at least what the largest model that fits needs."""
    room = max_trials - trials_per_candidate(setup)
    order = setup.order
    while order > 1 and _least_spread(setup, order) > room:
        order -= 1
    needed = _least_spread(setup, order)
    # Twice what is needed leaves about one error degree of freedom for each parameter.
    wanted = np.clip(2 * needed, _SPREAD_SHARE * max_trials, _TIGHT_SPREAD_SHARE * max_trials)
    return min(max(round(wanted), needed), room)
