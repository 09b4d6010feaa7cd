"""The keys under which a journal holds trials and their scores."""

import hashlib
import uuid
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

from sklearn.dummy import DummyClassifier
from sklearn.metrics import check_scoring

from imbalance_sk._rows import has_rows
from imbalance_sk._types import Rows
from imbalance_sk.design import Candidate
from imbalance_sk.exceptions import JournalWarning
from imbalance_sk.execution._experiment import Experiment
from imbalance_sk.execution._fingerprint import Data, Fingerprinter, Untraceable
from imbalance_sk.metrics import metric_as_data
from imbalance_sk.trials import Setup, TrialId

RECORDED = ""
"""The name among the scoring keys that stands for all metrics that were not asked for."""
_OWN_SCORE = type(check_scoring(DummyClassifier()))


class _TrialKeys:
    """A trial's key covers its candidate, its split with the data, and its seed."""

    def __init__(self, experiment: Experiment, digest: Fingerprinter) -> None:
        self._experiment, self._digest = experiment, digest
        self._candidates: dict[Candidate, str] = {}
        self._splits: list[str] = []

    def _digest_of(self, value: object) -> str:
        return self._digest(value)

    def _marked(self, params: Mapping[str, Rows]) -> dict[str, object]:
        n_rows = self._experiment.n_rows
        return {name: Data(v) if has_rows(v, n_rows) else v for name, v in params.items()}

    def _cover(self, *more: object) -> str:
        experiment = self._experiment
        data = [Data(experiment.X), Data(experiment.y), self._marked(experiment.params)]
        common = self._digest_of([*data, *more])
        self._splits = [self._digest([common, tuple(split)]) for split in experiment.splits]
        return common

    def __call__(self, name: TrialId) -> str:
        if name.candidate not in self._candidates:
            first = self._experiment.model_of(name._replace(split=0, repeat=0))
            self._candidates[name.candidate] = self._digest_of(first)
        parts = self._candidates[name.candidate], self._splits[name.split]
        return hashlib.sha256(repr((*parts, self._experiment.seed_of(name))).encode()).hexdigest()


class Keys(_TrialKeys):
    """Keys of fits, which leave scoring out, and a key for each metric."""

    def __init__(self, experiment: Experiment, setup: Setup, ignored: Iterable[Path]) -> None:
        super().__init__(experiment, Fingerprinter(ignored))
        self._reasons: set[str] = set()
        # All code is read now, before training can change what it reaches.
        grid = experiment.candidates.grid
        for part in (experiment.candidates.estimator, *(f.levels for f in grid.factors)):
            self._digest_of(part)
        self._cover()
        self.scoring = {name: self._scoring_key(name) for name in experiment.scoring.scorers}
        weights = setup.truth.weights if setup.truth else None
        self.scoring[RECORDED] = self._digest([setup.minority, weights])[:16]
        settings = (
            setup.scheme.name,
            setup.primary,
            setup.tuned_for,
            setup.order,
            setup.error,
            setup.alpha,
        )
        first = TrialId(tuple(codes[0] for codes in grid.products[0]), 0, 0)
        self.study = self._digest(
            [
                self(first),
                self._splits,
                self.scoring,
                repr([setup.grid, settings, setup.recipe, setup.n_repeats]),
            ]
        )

    def _digest_of(self, value: object) -> str:
        """What cannot be traced gets a digest that matches nothing."""
        try:
            return self._digest(value)
        except Untraceable as error:
            if str(error) not in self._reasons:
                self._reasons.add(str(error))
                message = f"Some trials train in every run, as they may be stale: {error}."
                warnings.warn(message, JournalWarning, stacklevel=2)
            return uuid.uuid4().hex

    def _scoring_key(self, name: str) -> str:
        scoring = self._experiment.scoring
        metric, scorer = scoring.setup.metrics[name], scoring.scorers[name]
        # A trial's key covers the code of the model's own `score`.
        code = None if type(scorer) is _OWN_SCORE else scorer
        parts = [metric_as_data(metric) or code, self._marked(scoring.setup.params_of(metric))]
        return self._digest_of(parts)[:16]
