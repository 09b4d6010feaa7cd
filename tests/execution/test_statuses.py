"""Trials that fail, diverge, stick or are interrupted."""

import contextlib
import signal

import numpy as np
import pytest
import sklearn
from comparisons import words
from imblearn.over_sampling import SMOTE
from probes import Probe
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.pipeline import Pipeline

from imbalance_sk import FactorialSearchCV
from imbalance_sk.exceptions import AnovaWarning, BaselineWarning, StudyError

GRID = {"width": [2, 5, 8], "noise": [0.1, 3]}


def test_statuses_and_what_follows_from_them(table):
    grid = {"mode": ["fail", "diverge", "stuck", "ok"], "width": [3, 8]}
    search = FactorialSearchCV(Probe(), grid, random_state=0, error_score=99)
    with pytest.warns(FitFailedWarning, match="mode=fail.*broken"), pytest.warns(AnovaWarning):
        search.fit(*table)
    by_mode = search.results_.groupby("param_mode", sort=False)
    assert by_mode["status"].first().tolist() == ["failed", "diverged", "stuck", "ok"]
    worst = search.baselines_.loc["most_frequent", "macro_f1"]
    assert by_mode["macro_f1"].mean().tolist()[:3] == pytest.approx([99, worst, worst])
    assert search.best_params_["mode"] == "ok"
    assert not search.cv_results_["tied_with_best"][:6].any()
    assert search.anova_["DF"][0] == 2
    for status in ("stuck", "diverged", "failed"):
        assert f"10 trials {status}" in words(search)


def test_a_failed_candidate_leaves_an_unbalanced_anova(table):
    grid = {"penalty": ["l1", "l2"], "loss": ["hinge", "squared_hinge"], "C": [0.001, 0.01]}
    search = FactorialSearchCV(sklearn.svm.LinearSVC(), grid, random_state=0)
    with pytest.warns(FitFailedWarning), pytest.warns(AnovaWarning):
        search.fit(*table)
    effects = search.anova_.set_index("Source")
    assert np.isnan(effects.loc["penalty * loss", "F"])
    assert effects.loc["C", "p_unc"] < 0.05
    assert "confound" in words(search)


def test_failures_raise_when_nothing_is_left_or_on_request(table):
    with pytest.raises(StudyError, match=r"All trials failed.*broken"):
        FactorialSearchCV(Probe(mode="fail"), GRID).fit(*table)
    with pytest.raises(RuntimeError, match="broken"):
        FactorialSearchCV(Probe(), {"mode": ["ok", "fail"]}, error_score="raise").fit(*table)
    pipeline = Pipeline([("smote", SMOTE(k_neighbors=50)), ("probe", Probe())])
    with pytest.raises(StudyError, match=r"split 0.*SMOTE got these rows by class: \{2: 2\d"):
        FactorialSearchCV(pipeline, {"probe__width": [2, 3]}).fit(*table)


def test_constant_scores_are_no_effect_and_no_win(table):
    search = FactorialSearchCV(Probe(mode="stuck"), GRID)
    with pytest.warns(BaselineWarning, match="stratified"), pytest.warns(AnovaWarning):
        search.fit(*table)
    assert search.anova_["p_unc"].isna().all()
    assert "no candidate beats guessing" in words(search)


def test_ctrl_c_keeps_finished_trials_and_drops_the_old_fit(table):
    search = FactorialSearchCV(Probe(), GRID).fit(*table)
    with pytest.raises(KeyboardInterrupt):
        search.set_params(param_grid={"mode": ["ok", "stuck", "interrupt"]}).fit(*table)
    assert search.results_["status"].tolist() == ["ok", "stuck"]
    with pytest.raises(NotFittedError):
        search.predict(table[0])


def test_ctrl_c_in_the_first_trial_leaves_an_empty_table(table):
    search = FactorialSearchCV(Probe(mode="interrupt"), GRID)
    with pytest.raises(KeyboardInterrupt):
        search.fit(*table)
    assert search.results_.empty
    assert "partial: 0 of 30" in words(search)


def test_ctrl_c_stops_an_estimator_that_swallows_it(table):
    class Swallowing(Probe):
        def fit(self, X, y):
            with contextlib.suppress(KeyboardInterrupt):
                if self.width == 8:
                    signal.raise_signal(signal.SIGINT)
            return super().fit(X, y)

    search = FactorialSearchCV(Swallowing(), {"width": [2, 8]})
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # CI may ignore the signal
    with pytest.raises(KeyboardInterrupt):
        search.fit(*table)
    assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler
    assert search.results_["param_width"].tolist() == [2]
