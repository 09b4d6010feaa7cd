"""The keys under which a journal holds trials and their scores."""

import uuid
import warnings
from collections.abc import Mapping

from sklearn.dummy import DummyClassifier
from sklearn.metrics import check_scoring

from imbalance_sk._rows import has_rows
from imbalance_sk._types import Rows
from imbalance_sk.design import Candidate
from imbalance_sk.exceptions import JournalWarning
from imbalance_sk.execution._experiment import Experiment
from imbalance_sk.execution._fingerprint import Data, Fingerprint, Fingerprinter, hashed
from imbalance_sk.metrics import metric_as_data
from imbalance_sk.sampling import holds_out_before_resampling
from imbalance_sk.trials import Setup, TrialId

RECORDED = ""
"""The name among the scoring keys that stands for all metrics that were not asked for."""
_OWN_SCORE = type(check_scoring(DummyClassifier()))


class Keys:
    """A trial's key covers its candidate, its split with the data, and its seed, but no scorer.

    Attributes
    ----------
    scoring : dict
        A key for each requested metric.
    unseen_in_scorers : dict
        For each metric that may change while its key stays the same, the parts that may.
    study : str
        What two runs of one study share.
    """

    def __init__(self, experiment: Experiment, setup: Setup, fingerprinter: Fingerprinter) -> None:
        self._experiment, self._fingerprinter = experiment, fingerprinter
        self._candidates: dict[Candidate, Fingerprint] = {}
        # All code and files are read now, before training can change them.
        grid = experiment.candidates.grid
        self._fingerprint(experiment.candidates.estimator)
        self._levels = [list(map(self._fingerprint, factor.levels)) for factor in grid.factors]
        rows = [Data(experiment.X), Data(experiment.y), self._marked(experiment.params)]
        self._data = self._fingerprint(rows)
        self._splits = [self._digest([self._data.digest, tuple(s)]) for s in experiment.splits]

        scorers = {name: self._scorer(name, setup) for name in experiment.scoring.scorers}
        self.unseen_in_scorers = {name: s.unseen for name, s in scorers.items() if s.unseen}
        self.scoring = {name: scorer.digest[:16] for name, scorer in scorers.items()}
        weights = setup.truth.weights if setup.truth else None
        self.scoring[RECORDED] = self._digest([setup.minority, weights])[:16]

        first = self(TrialId(tuple(codes[0] for codes in grid.products[0]), 0, 0))
        levels = [[level.digest for level in factor] for factor in self._levels]
        analysis = setup.primary, setup.tuned_for, setup.order, setup.error, setup.alpha
        design = setup.grid, setup.scheme.name, setup.recipe, setup.n_repeats
        self.study = hashed(first, levels, self._splits, self.scoring, analysis, design)[:16]

    def __call__(self, name: TrialId) -> str:
        candidate = self.of_candidate(name.candidate)
        return hashed(candidate.digest, self._splits[name.split], self._experiment.seed_of(name))

    def of_candidate(self, candidate: Candidate) -> Fingerprint:
        if candidate not in self._candidates:
            model = self._experiment.model_of(TrialId(candidate, 0, 0))
            digest, unseen, paths = self._fingerprint(model)
            if holds_out_before_resampling(model):
                # Journals may hold such trials whose validation rows were resampled too.
                digest = hashed(digest, "held out before resampling")
            if twins := self._labels_of_twins(candidate):
                digest, unseen = hashed(digest, twins), unseen.union(twins)
            unseen, paths = unseen | self._data.unseen, paths | self._data.paths
            self._candidates[candidate] = Fingerprint(digest, unseen, paths)
        return self._candidates[candidate]

    def _labels_of_twins(self, candidate: Candidate) -> list[str]:
        """Only its label tells a level from one that differs where no digest can see."""
        factors, labels = self._experiment.candidates.grid.factors, []
        for factor, levels, code in zip(factors, self._levels, candidate, strict=True):
            if code >= 0 and levels[code].unseen and levels.count(levels[code]) > 1:
                labels.append(f"{factor.name}={factor.labels[code]}")
        return labels

    def _scorer(self, name: str, setup: Setup) -> Fingerprint:
        metric, scorer = setup.metrics[name], self._experiment.scoring.scorers[name]
        # A trial's key covers the code of the model's own `score`.
        code = None if type(scorer) is _OWN_SCORE else scorer
        params = self._marked(setup.params_of(metric))
        return self._fingerprint([metric_as_data(metric) or code, params])

    def _marked(self, params: Mapping[str, Rows]) -> dict[str, object]:
        n_rows = self._experiment.n_rows
        return {name: Data(v) if has_rows(v, n_rows) else v for name, v in params.items()}

    def _digest(self, value: object) -> str:
        return self._fingerprinter(value).digest

    def _fingerprint(self, value: object) -> Fingerprint:
        try:
            return self._fingerprinter(value)
        except Exception as error:  # an object's own methods may raise anything
            warnings.warn(
                f"Some trials train in every run, since reading their data or parameters raised "
                f"{error!r}.",
                JournalWarning,
                stacklevel=2,
            )
            return Fingerprint(uuid.uuid4().hex)
