"""The loop of every study: ask the schedule, recall or run what it names, and record it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from tqdm import tqdm

from imbalance_sk.analysis import Results
from imbalance_sk.execution._backends import choose_workers
from imbalance_sk.execution._dispatch import Dispatcher
from imbalance_sk.execution._experiment import Experiment
from imbalance_sk.execution._memory import Memory
from imbalance_sk.execution._own_code import OwnCode
from imbalance_sk.execution._workers import Workers
from imbalance_sk.io import StudyFile
from imbalance_sk.metrics import Predictions
from imbalance_sk.trials import Record, Setup, Shelf, Trial, TrialId, with_scored_names

_MOST_FRUITLESS_RESTARTS = 3


@dataclass(frozen=True)
class Batch:
    """Trials that can run in any order.

    Attributes
    ----------
    is_follow_up : bool
        Whether earlier results chose them, which keeps them out of the ANOVA.
    reorders : bool
        Whether it lists all of the study's trials, in the order in which to report them.
    is_pilot : bool
        Whether they run only to be timed, and make no study of their own.
    """

    trials: Sequence[TrialId]
    label: str
    is_follow_up: bool = False
    reorders: bool = False
    is_pilot: bool = False


class Runner:
    """Collects trials, which stay whole if it is interrupted."""

    def __init__(
        self,
        experiment: Experiment,
        setup: Setup,
        memory: Memory | None,
        n_jobs: int | None,
        verbose: int,
    ) -> None:
        self.experiment, self.setup, self.memory = experiment, setup, memory
        self.dispatcher = Dispatcher(experiment)
        self._n_jobs, self._verbose = n_jobs, verbose
        self._trials: dict[TrialId, Trial] = {}
        self._named: dict[TrialId, None] = {}
        self._follow_ups: set[TrialId] = set()
        self._is_finished = False
        self._shelf, self._bar = Shelf(), None
        self._open_workers = ExitStack()
        self._workers: tuple[Workers, object] | None = None

    def results(self) -> Results:
        """Return what is known so far."""
        trials = self._trials.values()
        setup, partial = with_scored_names(self.setup, trials), not self._is_finished
        return Results(
            Record.of(setup, list(self._named), trials, self._follow_ups, is_partial=partial)
        )

    def run(self, batches: Iterable[Batch]) -> None:
        with self._open_workers:
            self._workers = None
            for batch in batches:
                self._run_batch(batch)
        self._is_finished = True

    def close_journal(self, results: Results) -> StudyFile | None:
        """Mark the study as finished, and store what a reader could not work out."""
        if self.memory is None:
            return None
        return self.memory.describe(
            list(self._named), self._follow_ups, results.record_for_readers()
        )

    def _run_batch(self, batch: Batch) -> None:
        names = [name for name in batch.trials if name not in self._named]
        if batch.is_follow_up:
            self._follow_ups.update(names)
        else:
            self._follow_ups.difference_update(batch.trials)
        if batch.reorders:
            self._named.clear()
        self._named |= dict.fromkeys(batch.trials)
        if self.memory is not None:
            self._trials |= self.memory.recall(names, self._shelf, self._train_aside)
            if not batch.is_pilot:
                self.memory.describe(list(self._named), self._follow_ups)
        pending = [name for name in names if name not in self._trials]
        with ExitStack() as stack:
            self._bar = None
            if self._verbose and names:
                done = len(names) - len(pending)
                bar = tqdm(
                    desc=batch.label, total=len(names), initial=done, unit="trial", smoothing=0
                )
                self._bar = stack.enter_context(bar)
            self._train(pending, self._record, every_stage=batch.is_pilot)

    def _train_aside(self, names: Sequence[TrialId]) -> dict[TrialId, Trial]:
        """Train trials for a spot check, without recording them."""
        aside: list[Trial] = []
        self._train(names, aside.append, every_stage=False)
        return {trial.id: trial for trial in aside}

    def _train(
        self, names: Sequence[TrialId], keep: Callable[[Trial], None], *, every_stage: bool
    ) -> None:
        """Call `keep` with each trial as it ends, and start again where workers lose the data."""
        pending, sizes = dict.fromkeys(names), []

        def collect(trial: Trial) -> None:
            keep(self._scored(trial))
            del pending[trial.id]

        while pending:
            sizes.append(len(pending))
            workers = self._workers[0] if self._workers else self._new_workers()
            try:
                self._workers = self._workers or (workers, self._send_experiment(workers))
                self.dispatcher.run(*self._workers, list(pending), collect, every_stage=every_stage)
            except workers.lost_data_errors:
                if sizes.count(sizes[-1]) > _MOST_FRUITLESS_RESTARTS:
                    raise
                self._workers = None
                self._open_workers.close()

    def _new_workers(self) -> Workers:
        if self.memory is None:
            return choose_workers(self._n_jobs, prompt=self._verbose > 0, fresh=False)
        has_own_code = bool(self.memory.fingerprinter.definitions)
        return choose_workers(self._n_jobs, prompt=True, fresh=has_own_code)

    def _send_experiment(self, workers: Workers) -> object:
        """Open the workers, and return their handle on the experiment."""
        experiment = self.experiment
        if self.memory is not None and type(workers) is not Workers:
            experiment = replace(experiment, own_code=OwnCode.of(self.memory.fingerprinter))
        self._open_workers.enter_context(workers)
        return self._open_workers.enter_context(workers.sharing(experiment))

    def _scored(self, trial: Trial) -> Trial:
        scoring = self.experiment.scoring
        trial = scoring.scored(trial, is_journalled=self.memory is not None)
        if isinstance(trial.predictions, Predictions):
            return replace(trial, predictions=scoring.kept_of(trial.predictions))
        return trial

    def _record(self, trial: Trial) -> None:
        if self.memory is not None:
            trial = self.memory.record(trial, self._shelf)
        elif isinstance(trial.predictions, Predictions):
            trial = replace(trial, predictions=self._shelf.keep(trial.predictions, None))
        self._trials[trial.id] = trial
        if self._bar is not None:
            self._bar.update()
