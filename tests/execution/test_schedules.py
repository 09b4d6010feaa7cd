"""What all schedules share, the race after a fraction, and a schedule that the library lacks."""

import zlib
from dataclasses import dataclass

import numpy as np
import pytest
from comparisons import words
from probes import Probe
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold

from imbalance_sk import FactorialSearchCV, Study
from imbalance_sk.design import Grid
from imbalance_sk.execution import Batch, Schedule
from imbalance_sk.model_selection import _search
from imbalance_sk.trials import Scheme, TrialId

ROWS = np.arange(5.0)[:, None]


class Bowl(BaseEstimator):
    """Scores best where every setting is 2, with a ripple that differs from split to split."""

    def __init__(self, a=2, b=2, c=2, d=2, e=2, f=2):
        self.a, self.b, self.c, self.d, self.e, self.f = a, b, c, d, e, f

    def fit(self, X, y=None):
        return self

    def score(self, X, y=None):
        settings = np.array([self.a, self.b, self.c, self.d, self.e, self.f])
        ripple = np.sin(settings @ np.arange(1, 7) ** 2 + 7 * X[0, 0])
        return -np.abs(settings - 2) @ np.linspace(1, 2, 6) + 0.1 * ripple


def bowl_search(n_factors, n_levels, **settings):
    grid = {name: list(range(n_levels)) for name in "abcdef"[:n_factors]}
    return FactorialSearchCV(Bowl(), grid, order=1, cv=KFold(5), random_state=0, **settings)


@dataclass(frozen=True)
class TwoSplitsThenTheBest(Schedule):
    design: np.ndarray

    @property
    def scheme(self):
        return Scheme("two splits")

    @property
    def n_trials(self):
        return 2 * len(self.design) + self.setup.n_splits - 2

    def forecast_batches(self):
        return [[TrialId(tuple(c), split, 0) for c in self.design.tolist() for split in (0, 1)]]

    def batches(self, runner):
        yield Batch(self.forecast_batches()[0], "Screening")
        findings = runner.results().findings
        best = findings.record.candidates[findings.highest]
        rest = [TrialId(best, split, 0) for split in range(2, self.setup.n_splits)]
        yield Batch(rest, "Finishing", is_follow_up=True)


def test_a_new_schedule_needs_only_its_class_and_the_place_that_picks_it(
    table, tmp_path, monkeypatch
):
    def schedule_for(arguments, preparation, started):
        return TwoSplitsThenTheBest(preparation.setup, preparation.design)

    monkeypatch.setattr(_search, "schedule_for", schedule_for)
    journal = tmp_path / "study.jsonl"
    grid = {"width": [1, 4, 8], "noise": [0, 9]}
    search = FactorialSearchCV(Probe(), grid, refit=False, journal=journal, random_state=0)
    assert search.plan(*table).n_trials == 15
    assert len(search.fit(*table).results_) == 15
    assert search.best_params_ == {"width": 8, "noise": 0}
    assert len(search.analysis_.residuals) == 12
    assert "left out 15 of the grid's 30 trials" in words(search)
    assert Study.from_journal(journal).summary() == search.summary()


@pytest.mark.parametrize(
    ("settings", "n_trials"),
    [
        ({}, 320),
        ({"max_trials": 1000}, 320),
        ({"design": "fractional", "n_runs": 25}, 135),
        ({"design": "fractional", "n_runs": 62}, 320),
        ({"design": "fractional", "n_runs": 25, "max_trials": 130}, 125),
        ({"design": "fractional", "n_runs": 25, "max_time": 1e4}, 125),
    ],
)
def test_a_plan_counts_the_trials_that_run(settings, n_trials):
    search = bowl_search(3, 4, **settings)
    assert search.plan(ROWS).n_trials == len(search.fit(ROWS).results_) == n_trials


def test_after_a_fraction_the_best_of_a_million_wins_without_being_listed(monkeypatch):
    monkeypatch.delattr(Grid, "all_candidates")
    search = bowl_search(6, 10, design="fractional", n_runs=80).fit(ROWS)
    assert search.best_params_ == dict.fromkeys("abcdef", 2)
    assert search.cv_results_["confirmation"].tolist() == [False] * 80 + [True] * 8
    assert search.cv_results_["confirmation"][search.best_index_]
    assert len(search.results_) == 88 * 5


@pytest.mark.parametrize(
    ("n_factors", "n_levels", "max_trials", "checksum"),
    [(3, 5, 100, 1129507163), (6, 10, 150, 585787879)],
)
def test_a_seed_gives_the_trials_that_stored_journals_hold(
    n_factors, n_levels, max_trials, checksum
):
    results = bowl_search(n_factors, n_levels, max_trials=max_trials).fit(ROWS).results_
    trials = results.filter(regex="^(param_|split$)").to_numpy("uint8")
    assert zlib.crc32(trials.tobytes()) == checksum
