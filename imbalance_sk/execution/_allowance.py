"""What a budget has left, in trials and in seconds."""

import math
import time
from collections.abc import Collection, Iterator, Sequence

from imbalance_sk.design import Candidate
from imbalance_sk.execution._costs import CostModel, refit_seconds, trial_seconds
from imbalance_sk.execution._runner import Batch, Runner
from imbalance_sk.trials import TrialId

SHARE_FOR_A_PLAN = 0.85
"""Of the time left, for work that must be finished. The rest allows for a forecast's error."""
SHARE_FOR_A_STEP = 0.6
"""Of the time left, for a batch that others follow. Those make up for its forecast's error."""
# The pace is that of the latest few batches, since the load on a machine changes.
_BATCHES_IN_THE_PACE = 3


class Allowance:
    """Tells whether trials are affordable. Times are learnt from each batch as it ends.

    Parameters
    ----------
    runner : Runner
    max_trials : int or None
    deadline : float
        When `fit` must end, by `time.perf_counter`.
    refits : bool
        Whether the winner is trained once more before then.

    Attributes
    ----------
    spent : set of TrialId
        The trials so far, whether they were trained or came from a journal.
    """

    def __init__(
        self,
        runner: Runner,
        max_trials: int | None,
        deadline: float = math.inf,
        *,
        refits: bool = False,
    ) -> None:
        self._runner, self._dispatcher = runner, runner.dispatcher
        self._max_trials, self._deadline, self._refits = max_trials, deadline, refits
        self.spent: set[TrialId] = set()
        self._reserved_seconds = 0.0
        # By batch, the time that passed and the time that its trials took, summed over workers.
        self._elapsed_and_worked: list[tuple[float, float]] = []
        self._costs: CostModel | None = None

    @property
    def trials_left(self) -> float:
        return (self._max_trials or math.inf) - len(self.spent)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.perf_counter() - self._reserved_seconds

    def spend(self, batch: Batch) -> Iterator[Batch]:
        """Hand a batch to the runner, and note what it cost."""
        started, worked_before = time.perf_counter(), sum(self._dispatcher.own_seconds.values())
        yield batch
        self.spent.update(batch.trials)
        if self._deadline == math.inf:
            return
        worked = sum(self._dispatcher.own_seconds.values()) - worked_before
        if worked > 0:
            self._elapsed_and_worked.append((time.perf_counter() - started, worked))
        self._costs = CostModel(self._runner.setup.grid, trial_seconds(self._runner))

    def reserve(self, seconds: float, *, refit_of: Candidate) -> None:
        """Set aside the time for what follows the last trial: `seconds`, and any refit."""
        self._reserved_seconds = seconds
        if self._costs is not None and self._refits:
            own_seconds = float(self._costs.seconds([refit_of])[0])
            self._reserved_seconds += refit_seconds(own_seconds, self._runner)

    def affords(self, trials: Sequence[TrialId], share_of_time: float = 1.0) -> bool:
        if len(trials) > self.trials_left:
            return False
        return self.seconds_for(trials) <= share_of_time * self.seconds_left

    def seconds_for(self, trials: Collection[TrialId]) -> float:
        """Forecast the time that a batch takes. Without a deadline, time is not counted."""
        if self._costs is None or not trials:
            return 0.0
        seconds = self._costs.seconds([trial.candidate for trial in trials])
        # No number of workers ends a batch before its longest trial.
        return float(max(self._pace() * seconds.sum(), seconds.max()))

    def _pace(self) -> float:
        """Return the time that passes for each second of a trial's own work."""
        batches = self._elapsed_and_worked
        if not batches:
            return 1 / self._dispatcher.n_workers
        if len(batches) > 1:
            batches = batches[1:]  # the first also started the workers
        latest = batches[-_BATCHES_IN_THE_PACE:]
        return sum(elapsed for elapsed, _ in latest) / sum(worked for _, worked in latest)
