"""Outcomes to tables: `results_`, `cv_results_` and the ANOVA's input."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from imbalance_sk._levels import object_array
from imbalance_sk.design import Grid
from imbalance_sk.model_selection._trials import FINISHED, Outcome, Study, Trial
from imbalance_sk.stats import FactorialAnova, tied_with_best

Baselines = list[dict[str, dict[str, float]]]
"""By split, baseline and metric."""


def mean_baselines(baselines: Baselines) -> pd.DataFrame:
    first = baselines[0]
    means = {
        kind: {
            name: np.mean([b.get(kind, {}).get(name, np.nan) for b in baselines]) for name in row
        }
        for kind, row in first.items()
    }
    return pd.DataFrame.from_dict(means, orient="index")


def trial_table(
    study: Study, outcomes: Mapping[Trial, Outcome], baselines: Baselines, error_score: float
) -> tuple[pd.DataFrame, list[str]]:
    """Return `results_`, in the order of the sorted trials, and the names of its metrics."""
    grid, trials = study.candidates.grid, sorted(outcomes)
    ordered = [outcomes[trial] for trial in trials]
    runs = np.array([trial.run for trial in trials], dtype=np.intp).reshape(-1, len(grid.names))
    places = np.array([trial[:3] for trial in trials], dtype=np.intp).reshape(-1, 3)
    status = np.array([outcome.status for outcome in ordered], dtype=str)
    scored = dict.fromkeys(name for outcome in ordered for name in outcome.scores)
    metrics = list(dict.fromkeys([*(n for n in study.scoring.scorers if n in scored), *scored]))

    scores = {}
    for name in metrics:
        values = np.array([outcome.scores.get(name, np.nan) for outcome in ordered])
        for split in np.unique(places[status == "diverged", 1]):
            # A bad level should look bad, not vanish from the means.
            here = places[:, 1] == split
            plainest = next(iter(baselines[split].values()), {}).get(name, np.nan)
            values[here & (status == "diverged")] = np.fmin.reduce(values[here], initial=plainest)
        values[status == "failed"] = error_score
        scores[name] = values
    params = zip(grid.names, grid.labels, runs.T, strict=True)
    columns = {
        **{f"param_{name}": np.array(labels)[codes] for name, labels, codes in params},
        **dict(zip(("candidate", "split", "repeat"), places.T, strict=True)),
        "status": status,
        "fit_time": [outcome.fit_time for outcome in ordered],
        **scores,
        "score_time": [outcome.score_time for outcome in ordered],
        "seed": [study.seed_of(trial) for trial in trials],
        "message": [outcome.message for outcome in ordered],
    }
    return pd.DataFrame(columns), metrics


@dataclass(frozen=True)
class Scores:
    """A complete study's scores, as arrays of shape (candidates, splits, repeats)."""

    grid: Grid
    runs: np.ndarray
    n_planned: int
    """The first so many candidates are the design; the rest are confirmation runs."""
    values: dict[str, np.ndarray]
    status: np.ndarray
    overlap: float
    alpha: float

    def by_subject(self, metric: str) -> np.ndarray:
        """Subjects are the splits, or the repeats where there is one split."""
        values = self.values[metric]
        return values[:, 0] if values.shape[1] == 1 else values.mean(axis=2)

    def eligible(self, metric: str) -> np.ndarray:
        sound = np.isin(self.status, FINISHED) & ~np.isnan(self.values[metric])
        return sound.all(axis=(1, 2))

    def usable(self, metric: str) -> np.ndarray:
        """Mark the planned candidates that have every score, and so enter the ANOVA."""
        lacking = (self.status == "failed") | np.isnan(self.values[metric])
        return ~lacking[: self.n_planned].any(axis=(1, 2))

    def analyse(self, metric: str, order: int, error: str) -> FactorialAnova:
        table = self.by_subject(metric)[: self.n_planned]
        table = np.where(self.usable(metric)[:, None], table, np.nan)
        n_subjects = table.shape[1]
        codes = self.runs[: self.n_planned].repeat(n_subjects, axis=0)
        factors = {
            self.grid.names[i]: pd.Categorical.from_codes(codes[:, i], self.grid.labels[i])
            for i in self.grid.factors
        }
        # A parameter may itself be called "split", or share a metric's name.
        dv = f"{metric} (score)" if metric in factors else metric
        subject = f"({'repeat' if self.status.shape[1] == 1 else 'split'})"
        subjects = np.tile(np.arange(n_subjects), len(table))
        return FactorialAnova(
            pd.DataFrame({**factors, subject: subjects, dv: table.ravel()}),
            dv,
            list(factors),
            order=order,
            subject=subject if n_subjects > 1 or error == "replicate" else None,
            error=error,
            overlap=0.0 if error == "residual" else self.overlap,
            alpha=self.alpha,
        )

    def ties(self, metric: str, analysis: FactorialAnova) -> np.ndarray:
        eligible = self.eligible(metric)
        residual = analysis.table[["MS", "DF"]].iloc[-1]
        tied = np.zeros(len(eligible), dtype=bool)
        tied[eligible] = tied_with_best(
            self.by_subject(metric)[eligible],
            overlap=self.overlap,
            alpha=self.alpha,
            residual=tuple(residual),
        )
        return tied


def cv_results(scores: Scores, results: pd.DataFrame, keys: Mapping[str, str]) -> dict[str, Any]:
    """Return GridSearchCV's `cv_results_`. `keys` maps its suffixes to the requested metrics."""
    grid = scores.grid
    table: dict[str, Any] = {}
    for name in ("fit_time", "score_time"):
        times = results[name].to_numpy().reshape(len(scores.runs), -1)
        table |= {f"mean_{name}": times.mean(axis=1), f"std_{name}": times.std(axis=1)}
    for name, levels, codes in zip(grid.names, grid.levels, scores.runs.T, strict=True):
        numeric = all(isinstance(level, int | float | np.number | np.bool_) for level in levels)
        column = (np.array(levels) if numeric else object_array(levels))[codes]
        table[f"param_{name}"] = np.ma.MaskedArray(column, mask=False)
    table["params"] = [grid.params(run) for run in scores.runs.tolist()]
    for key, metric in keys.items():
        by_split = scores.values[metric].mean(axis=2)
        table |= {f"split{i}_test_{key}": column for i, column in enumerate(by_split.T)}
        table[f"mean_test_{key}"] = means = by_split.mean(axis=1)
        table[f"std_test_{key}"] = by_split.std(axis=1)
        ranks = rankdata(np.where(scores.eligible(metric), -means, np.inf), method="min")
        table[f"rank_test_{key}"] = ranks.astype(np.int32)
    for name, values in scores.values.items():
        table.setdefault(f"mean_test_{name}", values.mean(axis=2).mean(axis=1))
    table["confirmation"] = np.arange(len(scores.runs)) >= scores.n_planned
    return table
