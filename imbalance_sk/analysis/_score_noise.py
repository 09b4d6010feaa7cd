"""The noise in candidates' mean scores, and how far they share it."""

import functools

import numpy as np

from imbalance_sk.analysis._findings import Findings
from imbalance_sk.stats import NoisyScores

# The size of the noise is never known exactly, however many rows there are.
_MOST_DF = 30


class ScoreNoise:
    """The parts of the ANOVA's error term, as a covariance between the sound candidates.

    Scores are signed so that more is better. Candidates are numbered as in the record.
    """

    def __init__(self, findings: Findings) -> None:
        self._findings, self._analysis = findings, findings.analysis
        self._influences = findings.influences if self._analysis.error_term.reads_rows else None
        self._ran = ~np.isnan(findings.table) & findings.is_sound[:, None]
        self._n_runs = self._ran.sum(axis=1)
        leftover = self._analysis.leftover
        self._of_one_fit = leftover.ss / leftover.df if leftover.df > 0 else 0.0
        # Without the rows, Nadeau and Bengio's correction stands in for what the splits share.
        self._inflation = 1.0
        if self._influences is None:
            self._inflation += self._analysis.overlap * self._ran.shape[1]

    def scores_of(self, candidates: np.ndarray) -> NoisyScores:
        findings, setup = self._findings, self._findings.setup
        weights = self._ran[candidates] / self._n_runs[candidates, None]
        covariance = self._of_rows(candidates) + self._of_fits(candidates)
        if not setup.scheme.has_blocks:
            weights = 1 / np.sqrt(self._n_runs[candidates, None])
        return NoisyScores(
            findings.record.tested_codes[candidates],
            setup.sign * findings.means[candidates],
            covariance + self._least_variance * np.eye(len(candidates)),
            weights,
        )

    def _of_rows(self, candidates: np.ndarray) -> np.ndarray:
        influences = self._influences
        if influences is None:
            return np.zeros((len(candidates), len(candidates)))
        by_unit = influences.by_unit(influences.matrix[candidates] / self._n_runs[candidates, None])
        return by_unit @ by_unit.T

    def _of_fits(self, candidates: np.ndarray) -> np.ndarray:
        """A candidate with several blocks shows its own noise. Another gets the pooled one."""
        n_runs = self._n_runs[candidates]
        root = self._deviations[candidates] / n_runs[:, None]
        pooled = np.where(self._shows_its_noise[candidates], 0, self._of_one_fit / n_runs)
        return self._inflation * (root @ root.T + np.diag(pooled))

    @functools.cached_property
    def _shows_its_noise(self) -> np.ndarray:
        return (self._n_runs > 1) & self._findings.setup.scheme.has_blocks

    @functools.cached_property
    def _deviations(self) -> np.ndarray:
        """Scores less their candidate's mean, scaled to the part that the rows do not explain."""
        findings, ran = self._findings, self._ran & self._shows_its_noise[:, None]
        bessel = np.sqrt(self._n_runs / (self._n_runs - 1).clip(1))
        deviations = np.where(ran, (findings.table - findings.means[:, None]) * bessel[:, None], 0)
        if self._influences is None:
            return deviations
        n_by_block = ran.sum(axis=0)
        own = (deviations - deviations.sum(axis=0) / n_by_block.clip(1))[ran]
        variance = own @ own / max((n_by_block - 1).clip(0).sum(), 1)
        return deviations * np.sqrt(min(self._of_one_fit / variance, 1) if variance else 0)

    @property
    def _least_variance(self) -> float:
        """Two candidates differ by one row's flip at least, even if no tested row shows it."""
        flip = 0.0 if self._influences is None else self._influences.flip
        rounding = 1e-8 * (np.abs(self._findings.means[self._findings.is_sound]).max() or 1)
        return flip**2 / 2 + rounding**2

    @functools.cached_property
    def share_of_fits(self) -> float:
        """The part of the noise in differences that more fits would reduce, and more rows not."""
        if self._influences is None:
            return 1.0
        candidates = np.argsort(self._findings.ranks)[: min(self._findings.is_sound.sum(), 50)]
        of_rows, of_fits = (
            np.trace(covariance) - covariance.sum() / len(candidates)
            for covariance in (self._of_rows(candidates), self._of_fits(candidates))
        )
        return of_fits / (of_rows + of_fits) if of_fits > 0 else 0.0

    @property
    def df(self) -> float:
        """The degrees of freedom of the noise's size, which are 0 where nothing shows it."""
        n_runs = self._n_runs[self._shows_its_noise]
        of_fits = max(n_runs.sum() - len(n_runs) - self._ran.shape[1] + 1, 0)
        if not self._shows_its_noise[self._findings.is_sound].all():
            of_fits = self._analysis.leftover.df
        if self._influences is None:
            return min(of_fits, _MOST_DF)
        of_rows, share = max(self._influences.n_scarcest - 1, 1), self.share_of_fits
        return min(1 / ((1 - share) ** 2 / of_rows + share**2 / max(of_fits, 1)), _MOST_DF)
