import time

import numpy as np
import pandas as pd
import pytest
from comparisons import assert_same_tables, words
from probes import Probe, noted
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from imbalance_sk import FactorialSearchCV
from imbalance_sk.exceptions import AnovaWarning

GRID = {"width": [1, 2, 4, 8], "noise": [0, 0.5, 2, 9], "pause": [0, 1e-9, 2e-9]}


def budgeted(max_trials, log=None, grid=GRID, **settings):
    return FactorialSearchCV(
        Probe(log=log), grid, max_trials=max_trials, refit=False, random_state=0, **settings
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"n_repeats": 2, "cv": 3},
        {"n_repeats": 4, "cv": StratifiedShuffleSplit(1, test_size=0.5)},
    ],
)
def test_a_budget_is_kept_and_finds_the_effects_and_a_complete_winner(settings, table, tmp_path):
    search = budgeted(70, tmp_path / "log", **settings).fit(*table)
    results, found = search.results_, search.cv_results_
    n_slots = search.n_splits_ * search.n_repeats
    assert 70 - n_slots < len(noted(tmp_path / "log", "fit")) == len(results) <= 70
    n_trials = results.groupby("candidate").size().to_numpy()
    assert n_trials[search.best_index_] == n_slots
    assert (np.diff(n_trials[np.argsort(found["rank_test_score"], kind="stable")]) <= 0).all()
    assert np.isnan(found[f"split{search.n_splits_ - 1}_test_score"]).any() == (
        search.n_splits_ > 1
    )
    assert search.best_params_["width"] == 8
    assert search.best_params_["noise"] < 1
    assert [str(e) for e in search.analysis_.evidence[:3]] == ["clear", "clear", "not shown"]
    assert len(search.analysis_.residuals) == 56
    assert "The budget left out" in words(search)


def test_a_budget_that_covers_the_grid_runs_it(table):
    grid = {"width": [2, 8], "noise": [0, 2]}
    expected = budgeted(None, grid=grid).fit(*table)
    assert_same_tables(budgeted(20, grid=grid).fit(*table), expected)
    assert_same_tables(budgeted(None, grid=grid, max_time=1e4).fit(*table), expected)


def test_a_small_budget_lowers_the_order_and_a_smaller_one_names_the_least(table):
    with pytest.raises(ValueError, match="at least 21"):
        budgeted(20).fit(*table)
    with pytest.warns(AnovaWarning, match="order 1 is used"):
        search = budgeted(21).fit(*table)
    assert search.anova_["p_unc"][:3].notna().all()
    assert search.results_.groupby("candidate").size()[search.best_index_] == 5


def test_a_larger_budget_reuses_every_finished_trial(table, tmp_path, monkeypatch):
    fits, fit = [], GaussianNB.fit
    monkeypatch.setattr(GaussianNB, "fit", lambda *args: fits.append(1) or fit(*args))
    # Installed code, so that no spot check adds fits of its own.
    pipeline = make_pipeline(SelectKBest(), GaussianNB())
    grid = {
        "selectkbest__k": [1, 2, 4, 8],
        "gaussiannb__var_smoothing": [1e-9, 0.01, 0.1, 0.3],
        "gaussiannb__priors": [None, [0.4, 0.3, 0.3], [0.2, 0.4, 0.4]],
    }
    journal = tmp_path / "study.jsonl"
    search = FactorialSearchCV(pipeline, grid, refit=False, journal=journal, random_state=0)
    for max_trials in (60, 64, 120):
        search.set_params(max_trials=max_trials).fit(*table)
        assert len(fits) == len(search.results_) <= max_trials
    assert len(search.analysis_.residuals) == 90
    assert_same_tables(clone(search).fit(*table), search)
    assert len(fits) == len(search.results_)


def test_failing_candidates_leave_the_race(table):
    grid = {"width": [1, 2, 4, 8], "noise": [0, 0.5, 2], "mode": ["ok", "fail", "stuck"]}
    with pytest.warns(FitFailedWarning), pytest.warns(AnovaWarning):
        search = budgeted(80, grid=grid).fit(*table)
    assert search.best_params_["mode"] == "ok"
    assert "fail" in search.study_.recommendations().loc["mode", "avoid"]


def test_a_grid_too_large_to_list_takes_a_budget(table):
    class Wide(GaussianNB):
        def set_params(self, **params):
            return super().set_params(var_smoothing=params.get("p0", 0) ** 4 / 10)

    grid = {f"p{i}": range(4) for i in range(15)}
    search = FactorialSearchCV(Wide(), grid, max_trials=90, order=1, cv=3, random_state=0).fit(
        *table
    )
    assert len(search.results_) <= 90
    assert search.best_params_["p0"] < 2


class Clocked(GaussianNB):
    """Takes `seconds` on a clock of its own, so that the tests need no real waiting."""

    now = 0.0

    def __init__(self, seconds=1, var_smoothing=1e-9, priors=None):
        super().__init__(priors=priors, var_smoothing=var_smoothing)
        self.seconds = seconds

    def fit(self, X, y):
        Clocked.now += self.seconds
        return super().fit(X, y)


TIMED = {"seconds": [1, 2, 6], "var_smoothing": np.logspace(-2, 1, 12).tolist()}


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(Clocked, "now", 0.0)
    monkeypatch.setattr(time, "perf_counter", lambda: Clocked.now)


@pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.AnovaWarning")
@pytest.mark.parametrize("max_time", [130, 300, 450])
def test_max_time_is_met(max_time, clock, table):
    search = FactorialSearchCV(Clocked(), TIMED, max_time=max_time, random_state=0).fit(*table)
    assert Clocked.now == pytest.approx(max_time, rel=0.1)
    assert search.results_.groupby("candidate").size()[search.best_index_] == 5


def test_too_little_time_names_what_it_takes(clock, table):
    with pytest.raises(ValueError, match=r"max_time=20 is too short.*Pass about \d+"):
        FactorialSearchCV(Clocked(), TIMED, max_time=20).fit(*table)
    assert Clocked.now < 30


@pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.AnovaWarning")
@pytest.mark.parametrize("max_trials", [None, 70])
def test_a_plan_forecasts_the_study_and_a_journal_keeps_its_trials(
    max_trials, clock, table, tmp_path
):
    search = FactorialSearchCV(Clocked(), TIMED, max_trials=max_trials, random_state=0)
    plan = search.plan(*table)
    assert not hasattr(search, "study_")
    assert str(plan).startswith(f"{max_trials or 180} trials will take about")
    assert 0.02 < plan.detectable_effect < 0.3
    Clocked.now = 0.0
    search.fit(*table)
    assert plan.seconds == pytest.approx(Clocked.now, rel=0.3)
    journal = tmp_path / "study.jsonl"
    search.set_params(
        estimator=GaussianNB(),
        param_grid={"var_smoothing": TIMED["var_smoothing"]},
        journal=journal,
        max_trials=max_trials and 40,
    )
    search.plan(*table)
    assert len(pd.read_json(journal, lines=True)) >= 3
    assert len(search.fit(*table).results_) == len(pd.read_json(journal, lines=True))
