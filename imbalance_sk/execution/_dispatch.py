"""Run a set of trials on the workers, split by split, sharing the stages that they can."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from statistics import median
from typing import NamedTuple, TypeAlias

from imbalance_sk.design import Candidate
from imbalance_sk.execution._experiment import Experiment
from imbalance_sk.execution._interrupts import honouring_ctrl_c
from imbalance_sk.execution._sharing import Branch, StepSharing
from imbalance_sk.execution._steps import Stage
from imbalance_sk.execution._workers import Workers
from imbalance_sk.trials import Trial, TrialId

# Shared stages held at once, for each worker and each level of the tree.
_STAGES_A_WORKER = 3


class _Start(NamedTuple):
    """A stage from which work goes on, as the workers get it, and what it has cost."""

    handle: object = None
    seconds: float = 0.0


_Branches: TypeAlias = list[tuple[Branch, _Start]]
_Trials: TypeAlias = list[tuple[TrialId, _Start]]


class Dispatcher:
    """Runs trials, and notes where the time of newly trained ones went.

    Attributes
    ----------
    own_seconds : dict
        By trial, its time beyond the shared stages.
    """

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self.sharing = experiment, StepSharing(experiment)
        self.own_seconds: dict[TrialId, float] = {}
        self.n_workers = 1
        self._seconds_by_depth: dict[int, list[float]] = defaultdict(list)
        self._features: dict[tuple[Hashable, ...], Stage | Trial] = {}

    def features_of(self, candidate: Candidate) -> Stage | Trial | None:
        """Return all rows after the leading steps that treat each row alone, if there are any."""
        levels = self.sharing.rowwise_start(candidate)
        if not levels:
            return None
        if levels not in self._features:
            with honouring_ctrl_c():
                name = TrialId(candidate, 0, 0)
                self._features[levels] = self._experiment.run_on_all_rows(name, len(levels))
        return self._features[levels]

    @property
    def feature_seconds(self) -> float:
        return sum(s.fit_seconds for s in self._features.values() if isinstance(s, Stage))

    @property
    def stage_seconds(self) -> dict[int, float]:
        """By its depth in the pipeline, the usual time of a shared stage beyond the one before."""
        return {depth: median(seconds) for depth, seconds in self._seconds_by_depth.items()}

    def run(
        self,
        workers: Workers,
        experiment: object,
        names: Sequence[TrialId],
        record: Callable[[Trial], None],
        *,
        every_stage: bool,
    ) -> None:
        """Call `record` with each trial as it ends. `experiment` is the workers' handle on it."""
        self._workers, self._handle, self._record = workers, experiment, record
        self.n_workers = workers.n
        by_features: dict[Hashable, list[TrialId]] = {}
        for name in names:
            by_features.setdefault(self.sharing.rowwise_start(name.candidate), []).append(name)
        with ExitStack() as stack:
            ready = []
            for group in by_features.values():
                features = self.features_of(group[0].candidate)
                if isinstance(features, Trial):
                    self._record_for_all(features, group)
                    continue
                start, depth = _Start(), 0
                if features is not None:
                    start, depth = self._share_features(features, stack), features.depth
                ready.append((self.sharing.arrange(group, depth, every_stage=every_stage), start))
            self._run_branches(ready, [])

    def _share_features(self, features: Stage, stack: ExitStack) -> _Start:
        if not self._experiment.scoring.model_scorers:
            features = replace(features, fitted=())  # no worker needs the large fitted network
        return _Start(stack.enter_context(self._workers.sharing(features)), features.fit_seconds)

    def _run_branches(self, ready: _Branches, loose: _Trials) -> None:
        """Run all that lies below branches whose stages are ready, a few stages at a time.

        `loose` trials share no further step. Each runs along with the stages of its split, so that
        an interrupted study has whole splits.
        """
        loose = loose + [(name, start) for branch, start in ready for name in branch.trials]
        below = [(child, start) for branch, start in ready for child in branch.branches]
        if not below:
            self._run_trials(loose)
            return
        below.sort(key=lambda pair: _slot(pair[0].first_trial))
        waiting = deque(sorted(loose, key=lambda pair: _slot(pair[0])))
        width = 1 if self._workers.n == 1 else _STAGES_A_WORKER * self._workers.n
        waves = [below[first : first + width] for first in range(0, len(below), width)]
        for wave in waves[:-1]:
            last_branch, _ = wave[-1]
            due = []
            while waiting and _slot(waiting[0][0]) <= _slot(last_branch.first_trial):
                due.append(waiting.popleft())
            self._run_wave(wave, due)
        self._run_wave(waves[-1], list(waiting))

    def _run_wave(self, wave: _Branches, loose: _Trials) -> None:
        """Fit the stages of some branches side by side, and then run all that lies below them."""
        stages: dict[int, Stage | Trial | None] = {}
        tasks = [
            (self._handle, branch.first_trial, start.handle, branch.depth) for branch, start in wave
        ]
        self._workers.run(Experiment.run_stage, enumerate(tasks), stages.__setitem__)
        with ExitStack() as stack:
            ready = []
            for i, (branch, parent) in enumerate(wave):
                stage = stages.pop(i)
                if stage is None:  # it cannot be copied, so each trial fits it again
                    ready.append((branch, parent))
                elif isinstance(stage, Trial):
                    self._record_for_all(stage, list(branch))
                else:
                    seconds = stage.fit_seconds + stage.test_seconds
                    self._seconds_by_depth[branch.depth].append(seconds - parent.seconds)
                    handle = stack.enter_context(self._workers.sharing(stage))
                    ready.append((branch, _Start(handle, seconds)))
            self._run_branches(ready, loose)

    def _run_trials(self, trials: _Trials) -> None:
        def collect(shared_seconds: float, trial: Trial) -> None:
            self.own_seconds[trial.id] = max(trial.fit_time + trial.score_time - shared_seconds, 0)
            self._record(trial)

        # One stream, with no wait between splits, keeps every worker busy.
        trials.sort(key=lambda pair: _slot(pair[0]))
        if trials:
            tasks = ((start.seconds, (self._handle, name, start.handle)) for name, start in trials)
            self._workers.run(Experiment.run_trial, tasks, collect)

    def _record_for_all(self, fate: Trial, names: Sequence[TrialId]) -> None:
        for name in names:
            self._record(replace(fate, id=name, seed=self._experiment.seed_of(name)))


def _slot(name: TrialId) -> tuple[int, int]:
    """Return the key by which trials run: split by split, and then repeat by repeat."""
    return name.split, name.repeat
