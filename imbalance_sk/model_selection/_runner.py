"""Run a study's trials: recall what the journal has, share stages, and record each outcome."""

import hashlib
from contextlib import ExitStack
from typing import Any

import numpy as np
from tqdm import tqdm

from imbalance_sk.execution._fingerprint import Fingerprinter
from imbalance_sk.model_selection._journal import Journal
from imbalance_sk.model_selection._sharing import Branch, StepSharing
from imbalance_sk.model_selection._trials import Outcome, Study, Trial
from imbalance_sk.model_selection._workers import Workers, choose_workers

# Shared stages held at once, for each worker and each level of the tree.
_STAGES_A_WORKER = 3
_MOST_FRUITLESS_RESTARTS = 3


class Runner:
    """Collects `outcomes`, which stay whole if a run is interrupted."""

    def __init__(
        self, study: Study, journal: Journal | None, n_jobs: int | None, verbose: int
    ) -> None:
        self.study, self.journal, self.n_jobs, self.verbose = study, journal, n_jobs, verbose
        self.outcomes: dict[Trial, Outcome] = {}
        self.runs = np.empty((0, len(study.candidates.grid.names)), dtype=np.intp)
        self._sharing = StepSharing(study)
        self._candidate_digests: dict[int, str] = {}
        if journal is not None:
            self._digest = digest = Fingerprinter()
            common = digest([study.X, study.y, study.params, study.scoring.identity])
            self._split_digests = [digest([common, split]) for split in study.splits]

    def run(self, runs: np.ndarray, label: str) -> None:
        """Add candidates, and run them on every split and repeat."""
        numbered = enumerate(map(tuple, runs.tolist()), len(self.runs))
        self.runs = np.vstack([self.runs, runs])
        # A candidate's trials cost alike, so side by side they keep the workers evenly loaded.
        trials = [
            Trial(candidate, split, repeat, run)
            for candidate, run in numbered
            for split in range(len(self.study.splits))
            for repeat in range(self.study.n_repeats)
        ]
        n_before = len(self.outcomes)
        if self.journal is not None:
            recalled = ((trial, self.journal.recall(self._key(trial))) for trial in trials)
            self.outcomes |= {trial: outcome for trial, outcome in recalled if outcome}
        with ExitStack() as stack:
            self._bar = None
            if self.verbose:
                done = len(self.outcomes) - n_before
                bar = tqdm(desc=label, total=len(trials), initial=done, unit="trial", smoothing=0)
                self._bar = stack.enter_context(bar)
            self._run_until_done(trials)

    def _run_until_done(self, trials: list[Trial]) -> None:
        sizes = []
        while pending := [trial for trial in trials if trial not in self.outcomes]:
            sizes.append(len(pending))
            workers = choose_workers(
                self.n_jobs, prompt=self.journal is not None or self.verbose > 0
            )
            try:
                with workers, workers.sharing(self.study) as study:
                    self._run_branches(workers, study, [(self._sharing.arrange(pending), None)])
            except workers.lost_data_errors:
                if sizes.count(sizes[-1]) > _MOST_FRUITLESS_RESTARTS:
                    raise

    def _run_branches(self, workers: Workers, study: Any, ready: list[tuple[Branch, Any]]) -> None:
        """Run all that lies below some branches, each given with its fitted stage."""
        trials = ((t, (study, t, stage)) for branch, stage in ready for t in branch.trials)
        if any(branch.trials for branch, _ in ready):
            workers.run(Study.run_trial, trials, self._record)
        below = [(child, stage) for branch, stage in ready for child in branch.branches]
        width = 1 if workers.n == 1 else _STAGES_A_WORKER * workers.n
        for start in range(0, len(below), width):
            self._run_wave(workers, study, below[start : start + width])

    def _run_wave(self, workers: Workers, study: Any, wave: list[tuple[Branch, Any]]) -> None:
        stages: dict[int, Any] = {}
        tasks = [(study, next(iter(branch)), parent, branch.depth) for branch, parent in wave]
        workers.run(Study.run_stage, enumerate(tasks), stages.__setitem__)
        with ExitStack() as stack:
            ready = []
            for i, (branch, _) in enumerate(wave):
                if isinstance(stages[i], Outcome):
                    for trial in branch:
                        self._record(trial, stages[i])
                else:
                    ready.append((branch, stack.enter_context(workers.sharing(stages.pop(i)))))
            self._run_branches(workers, study, ready)

    def _record(self, trial: Trial, outcome: Outcome) -> None:
        self.outcomes[trial] = outcome
        if self.journal is not None:
            grid = self.study.candidates.grid
            levels = zip(grid.names, grid.labels, trial.run, strict=True)
            description = {
                "key": self._key(trial),
                "study_seed": self.study.seed,
                "params": {name: _as_json(labels[i]) for name, labels, i in levels},
                "split": trial.split,
                "repeat": trial.repeat,
                "seed": self.study.seed_of(trial),
            }
            self.journal.append(description, outcome)
        if self._bar is not None:
            self._bar.update()

    def _key(self, trial: Trial) -> str:
        if trial.candidate not in self._candidate_digests:
            first = self.study.model_of(trial._replace(split=0, repeat=0))
            self._candidate_digests[trial.candidate] = self._digest(first)
        parts = self._candidate_digests[trial.candidate], self._split_digests[trial.split]
        return hashlib.sha256(repr((*parts, self.study.seed_of(trial))).encode()).hexdigest()


def _as_json(label: Any) -> Any:
    return str(label) if isinstance(label, float) and not np.isfinite(label) else label
