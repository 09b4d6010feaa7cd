"""What a budget has left, in trials and in seconds."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from imbalance_sk.analysis import Results
from imbalance_sk.design import Candidate
from imbalance_sk.execution._costs import CostModel
from imbalance_sk.execution._dispatch import Timings
from imbalance_sk.trials import TrialId

# The refit has more rows than a trial.
_REFIT_OVER_TRIAL = 1.3


@dataclass(frozen=True)
class Limits:
    max_trials: int | None
    max_time: float | None
    refits: bool
    started: float
    """When `fit` was called, by `time.perf_counter`."""


class Allowance:
    """Tells whether trials are affordable. Times are learnt from each batch as it ends."""

    def __init__(self, limits: Limits, timings: Timings) -> None:
        self.limits, self._timings = limits, timings
        self._n_spent = 0
        self._batches: list[tuple[float, float]] = []
        self._mark: tuple[float, float] | None = None
        self._costs: CostModel | None = None
        self._seconds: dict[Candidate, float] = {}
        self.reserved = 0.0
        """Seconds set aside for what follows the last trial."""

    @property
    def is_timed(self) -> bool:
        return self.limits.max_time is not None

    @property
    def trials_left(self) -> float:
        return (self.limits.max_trials or math.inf) - self._n_spent

    @property
    def seconds_left(self) -> float:
        elapsed = time.perf_counter() - self.limits.started
        return (self.limits.max_time or math.inf) - elapsed - self.reserved

    def begin_batch(self) -> None:
        self._mark = time.perf_counter(), sum(self._timings.own.values())

    def end_batch(self, results: Results) -> None:
        self._n_spent = results.record.n_named
        if not self.is_timed or self._mark is None:
            return
        worked = sum(self._timings.own.values()) - self._mark[1]
        if worked > 0:
            self._batches.append((time.perf_counter() - self._mark[0], worked))
        recalled = {trial.id: trial.fit_time + trial.score_time for trial in results.record.trials}
        self._costs = CostModel(results.setup.grid, self._timings.own or recalled)
        self._seconds = {}

    def _own_seconds(self, candidates: Sequence[Candidate]) -> list[float]:
        assert self._costs is not None
        if new := [c for c in dict.fromkeys(candidates) if c not in self._seconds]:
            self._seconds.update(zip(new, self._costs.seconds(new).tolist(), strict=True))
        return [self._seconds[candidate] for candidate in candidates]

    def seconds_for(self, trials: Sequence[TrialId]) -> float:
        if self._costs is None or not trials:
            return 0.0
        # The first batch also starts the workers.
        batches = self._batches[1:][-3:] or self._batches
        pace = 1 / self._timings.n_workers
        if batches:
            pace = sum(wall for wall, _ in batches) / sum(worked for _, worked in batches)
        own = self._own_seconds([name.candidate for name in trials])
        return max(pace * sum(own), max(own))

    def refit_seconds(self, candidate: Candidate) -> float:
        if self._costs is None or not self.limits.refits:
            return 0.0
        depths = dict(self._timings.stages)
        return _REFIT_OVER_TRIAL * (self._own_seconds([candidate])[0] + sum(depths.values()))

    def affords(self, trials: Sequence[TrialId], share_of_time: float = 1.0) -> bool:
        if len(trials) > self.trials_left:
            return False
        return not self.is_timed or self.seconds_for(trials) <= share_of_time * self.seconds_left
