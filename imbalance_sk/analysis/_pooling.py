"""One candidate's test rows from all of its trials, with their scores on one scale.

Each trial has its own model, and two models' scores can be on different scales. Pooled raw, they
then rank rows by their split. But the rows of two splits can also truly differ, and a model that
knows so must keep that credit. So scores are changed only where the models are the cause.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, fdtrc, logit

from imbalance_sk.metrics import Metric, Predictions, RocArea, Truth
from imbalance_sk.trials import Setup, Trial

# Offsets under a tenth of the scores' own deviation move the area under the ROC curve by 0.002.
_NEGLIGIBLE_OFFSET = 0.1
# Trials count as being on different scales where chance would seldom set them so far apart.
_SELDOM = 0.01
# Scores are standardised only where that adds this much to the area under the ROC curve.
_LEAST_GAIN = 0.003
_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Pooled:
    """The test rows of several trials, one trial after another.

    Attributes
    ----------
    rows : ndarray
        Their positions in the data.
    predictions : Predictions
        As the models gave them.
    trial_of : ndarray
        Each row's trial, numbered from 0.
    training : ndarray of shape (n_trials, n_classes)
        The training rows' class sizes. Empty if unknown.
    """

    rows: np.ndarray
    truth: Truth
    predictions: Predictions
    trial_of: np.ndarray
    training: np.ndarray

    @classmethod
    def of(cls, setup: Setup, metric: Metric, trials: Sequence[Trial]) -> Self:
        splits = [trial.id.split for trial in trials]
        tests = [setup.tests[split] for split in splits]
        rows = np.concatenate(tests)
        return cls(
            rows,
            setup.truth_for(metric, rows),
            Predictions.joined([trial.load() for trial in trials]),
            np.repeat(np.arange(len(trials)), list(map(len, tests))),
            setup.training[splits] if setup.training.size else setup.training,
        )

    @property
    def units(self) -> np.ndarray:
        return self.rows if self.truth.units is None else self.truth.units

    def scores_of(self, position: int, *, decisions_first: bool = False) -> np.ndarray:
        """Return one class's probabilities or decision values, on a typical trial's scale."""
        given = self.predictions
        scores = given.scores_of(position, decisions_first=decisions_first).astype(float)
        others = self.truth.values != position
        if (
            self.trial_of[-1] == 0
            or others.all()
            or not others.any()
            or not np.isfinite(scores).all()
        ):
            return scores
        are_probabilities = not given.gives_decisions(decisions_first)
        logits = scores
        if are_probabilities:
            logits = logit(scores.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
        aligned = self._without_training_offsets(logits, others, position)
        if self._have_different_scales(aligned, others):
            standardised = self._standardised(aligned, others)
            if self._roc_area(standardised, others) > self._roc_area(aligned, others) + _LEAST_GAIN:
                aligned = standardised
        if aligned is logits:
            return scores
        return expit(aligned) if are_probabilities else aligned

    def for_ranking(self, positions: Iterable[int], *, decisions_first: bool) -> Predictions:
        """Return the labels, and as decision values the given classes' scores on one scale."""
        decisions = np.zeros((len(self.rows), self.truth.n_classes))
        for position in positions:
            decisions[:, position] = self.scores_of(position, decisions_first=decisions_first)
        return Predictions(self.predictions.labels, decisions=decisions)

    def _trial_means(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Return each trial's mean over the marked rows, or NaN where it has none."""
        trial_of, n_trials = self.trial_of[among], self.trial_of[-1] + 1
        sizes = np.bincount(trial_of, minlength=n_trials)
        return np.bincount(trial_of, values[among], n_trials) / np.where(sizes > 0, sizes, np.nan)

    def _without_training_offsets(
        self, logits: np.ndarray, others: np.ndarray, position: int
    ) -> np.ndarray:
        """Remove what each model learnt of the class's share of its own training rows.

        A logistic model adds that share's log-odds, and least squares on ±1 adds twice the share.
        One with class weights or a sampler adds neither, so the scores must show the offsets.
        """
        if not self.training.size or not self.training[:, position].all():
            return logits
        shares = self.training[:, position] / self.training.sum(axis=1)
        kinds = [offsets - offsets.mean() for offsets in (logit(shares), 2 * shares)]
        if kinds[0].std() <= _NEGLIGIBLE_OFFSET * logits.std():
            return logits
        # A split may hold only the class itself, so all rows are asked as well as the others.
        for among in (others, np.ones(len(others), bool)):
            means = self._trial_means(logits, among)
            left = [np.nanvar(means - offsets) for offsets in kinds]
            if min(left) < np.nanvar(means) / 2:
                return logits - kinds[np.argmin(left)][self.trial_of]
        return logits

    def _have_different_scales(self, logits: np.ndarray, others: np.ndarray) -> bool:
        """Judge by the other classes' rows, which do not change with the class's prevalence."""
        means = self._trial_means(logits, others)
        distances = np.abs(logits - means[self.trial_of])
        if not (self._trial_means(distances, others) > 0).all():
            return False
        return self._differ_by_trial(logits, others) or self._differ_by_trial(distances, others)

    def _differ_by_trial(self, values: np.ndarray, among: np.ndarray) -> bool:
        """Tell whether the trials' means differ by more than their own units would explain."""
        means, trial_of = self._trial_means(values, among), self.trial_of[among]
        deviations = values[among] - means[trial_of]
        if means.std() <= _NEGLIGIBLE_OFFSET * deviations.std():
            return False
        n_trials = len(means)
        cell_of = np.unique(self.units[among] * n_trials + trial_of, return_inverse=True)[1]
        pulls = np.bincount(cell_of, deviations / np.bincount(trial_of)[trial_of])
        df = len(pulls) - n_trials
        if df == 0:  # with one group a split, its offset cannot be told from the model's
            return False
        by_chance = np.square(pulls).sum() / n_trials * len(pulls) / df
        return by_chance == 0 or fdtrc(n_trials - 1, df, means.var(ddof=1) / by_chance) < _SELDOM

    def _standardised(self, logits: np.ndarray, others: np.ndarray) -> np.ndarray:
        means = self._trial_means(logits, others)
        centred = logits - means[self.trial_of]
        deviations = np.sqrt(self._trial_means(np.square(centred), others))
        return means.mean() + centred / deviations[self.trial_of] * np.median(deviations)

    def _roc_area(self, scores: np.ndarray, others: np.ndarray) -> float:
        truth = Truth((~others).astype(np.intp), np.arange(2))
        return RocArea((1,)).score(truth, Predictions(truth.values, decisions=scores))
