"""Scores of different splits' models are pooled on one scale, and real differences are kept."""

import numpy as np
import pandas as pd
import pytest
from comparisons import words
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, StratifiedKFold

from imbalance_sk import FactorialSearchCV, cost_scorer, plotting, precision_at

pytestmark = pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.AnovaWarning")
TIMID = LogisticRegression(C=1e-5, tol=1e-10)
IDLE = {"max_iter": [200, 300]}


def sites(prevalences, size=60, seed=0):
    """The first feature tells the classes apart alike at every site."""
    rng = np.random.default_rng(seed)
    groups = np.arange(len(prevalences)).repeat(size)
    y = (rng.random(len(groups)) < np.asarray(prevalences)[groups]).astype(int)
    X = rng.normal(size=(len(y), 3))
    X[:, 0] += 1.4 * y
    return X, y, groups


@pytest.fixture(scope="module")
def uneven():
    return sites(np.random.default_rng(1).uniform(0.02, 0.4, 30))


class Rescaled(ClassifierMixin, BaseEstimator):
    """Ranks rows by their first feature, with an offset and a scale that each fit draws."""

    def __init__(self, wobble=0.0, random_state=None):
        self.wobble, self.random_state = wobble, random_state

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.offset_, self.stretch_ = np.random.default_rng(self.random_state).normal(size=2)
        return self

    def decision_function(self, X):
        return X[:, 0] * np.exp(self.wobble * self.stretch_ / 3) + self.wobble * self.offset_

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


@pytest.mark.parametrize("model", [TIMID, RidgeClassifier(alpha=1e7)], ids=["logistic", "ridge"])
@pytest.mark.parametrize("cv", [GroupKFold(5), KFold(5, shuffle=True, random_state=0)], ids=str)
def test_a_strongly_regularised_model_is_expected_to_score_what_its_folds_do(model, cv, uneven):
    X, y, groups = uneven
    params = {"groups": groups} if isinstance(cv, GroupKFold) else {}
    search = FactorialSearchCV(model, IDLE, scoring="roc_auc", cv=cv).fit(X, y, **params)
    table = search.study_.predictions()
    assert roc_auc_score(table["true"], table.iloc[:, -1]) < 0.65
    assert search.study_.expected_score().value == pytest.approx(search.best_score_, abs=0.02)
    by_feature = average_precision_score(y, X[:, 0])
    assert search.study_.expected_score("pr_auc").value == pytest.approx(by_feature, abs=0.03)
    at_half = precision_at(recall=0.5)
    own = at_half(search.best_estimator_, X, y)
    assert search.study_.expected_score(at_half).value == pytest.approx(own, abs=0.04)
    with plotting.detached_figures():
        recall, precision = plotting.plot_precision_recall(search).lines[0].get_data()
    assert np.diff(recall, prepend=0) @ precision == pytest.approx(by_feature, abs=0.03)


def test_models_that_rank_alike_get_the_same_tuned_score(uneven):
    X, y, groups = uneven
    search = FactorialSearchCV(TIMID, {"C": [1e-5, 1]}, scoring="minority_f1", threshold="tune")
    timid, bold = search.fit(X[:, :1], y, groups=groups).cv_results_["mean_test_score"]
    assert timid == pytest.approx(bold, abs=0.02)
    assert bold > 0.5
    untuned = search.set_params(threshold=None).fit(X[:, :1], y, groups=groups)
    assert "Unless you tune the threshold, avoid C=1e-05" in words(untuned)


def test_any_offset_and_scale_of_a_split_is_removed(uneven):
    X, y, _ = uneven
    search = FactorialSearchCV(
        Rescaled(), {"wobble": [0, 3]}, scoring="minority_f1", threshold="tune", random_state=0
    ).fit(X, y)
    steady, wobbly = search.cv_results_["mean_test_score"]
    assert wobbly == pytest.approx(steady, abs=0.03)


@pytest.mark.parametrize("C", [1e-5, 1])
def test_a_model_that_knows_which_sites_are_risky_keeps_that_credit(C):
    risky = np.arange(8) % 3 == 0
    X, y, groups = sites(np.where(risky, 0.45, 0.04), size=200)
    X[:, 1] += 6 * risky[groups]
    model = LogisticRegression(C=C, tol=1e-10)
    search = FactorialSearchCV(model, IDLE, scoring="roc_auc", cv=LeaveOneGroupOut())
    search.fit(X, y, groups=groups)
    assert search.study_.expected_score().value > search.best_score_ + 0.04
    assert search.study_.expected_score().value == pytest.approx(search.score(X, y), abs=0.03)


def test_offsets_of_the_sites_themselves_are_not_forgiven():
    X, y, groups = sites([0.2] * 8, size=200)
    X[:, 0] += np.linspace(-3, 3, 8)[groups]
    search = FactorialSearchCV(Rescaled(), {"wobble": [0, 1e-9]}, scoring="roc_auc")
    search.set_params(cv=LeaveOneGroupOut()).fit(X, y, groups=groups)
    deployed = roc_auc_score(y, X[:, 0])
    assert deployed < search.best_score_ - 0.1
    assert search.study_.expected_score().value == pytest.approx(deployed, abs=0.01)


def test_one_patient_a_split_does_not_reverse_the_ranking():
    X, y, groups = sites(np.arange(24) % 4 == 0, size=20)
    search = FactorialSearchCV(
        TIMID, IDLE, scoring=cost_scorer({"fn": 3, "fp": 1}), threshold="tune"
    ).set_params(cv=LeaveOneGroupOut())
    assert search.fit(X, y, groups=groups).best_score_ > -0.45  # flagging all or none costs 0.75


@pytest.mark.parametrize("n_splits", [1, 2, 5])
def test_tuning_does_not_depend_on_the_order_of_the_rows(n_splits, binary):
    X, y = binary
    splits = list(StratifiedKFold(max(n_splits, 2)).split(X, y))[:n_splits]
    order = np.random.default_rng(0).permutation(len(y))
    moved = [tuple(np.sort(order.argsort()[side]) for side in split) for split in splits]
    search = FactorialSearchCV(
        LogisticRegression(), {"C": [0.01, 0.1, 1, 10]}, scoring="minority_f1", threshold="tune"
    )
    first = search.set_params(cv=splits).fit(X, y).results_["minority_f1"]
    threshold = search.threshold_
    second = search.set_params(cv=moved).fit(X[order], y[order]).results_["minority_f1"]
    pd.testing.assert_series_equal(first, second)
    assert search.threshold_ == pytest.approx(threshold)
