"""Splits that would leak are mended or refused, and honest ones are left alone."""

import numpy as np
import pytest
from comparisons import assert_same_as_grid_search
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV
from imbalance_sk.exceptions import SamplingWarning

TREE, DEPTHS = DecisionTreeClassifier(random_state=0), {"max_depth": [1, None]}


def oversampled(X, y, n_rare, rng):
    rare = np.flatnonzero(y == 1)
    rows = rng.permutation(np.append(np.arange(len(y)), rng.choice(rare, n_rare - len(rare))))
    return X[rows], y[rows]


@pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.BaselineWarning")
@pytest.mark.parametrize("n_rare", [280, 390, 400])
def test_noise_that_was_partly_oversampled_scores_as_noise(n_rare):
    rng = np.random.default_rng(0)
    X, y = oversampled(rng.normal(size=(1000, 5)), np.arange(1000) < 200, n_rare, rng)
    with pytest.warns(SamplingWarning, match=f"{n_rare} rows but only 200 distinct"):
        search = FactorialSearchCV(TREE, DEPTHS, scoring="balanced_accuracy").fit(X, y)
    assert search.best_score_ < 0.55


def test_coarse_features_are_not_taken_for_oversampling():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 8 < 3
    X = rng.integers(0, 10, (2000, 3)) + 2 * y[:, None]
    assert 1 - len(np.unique(X[y], axis=0)) / y.sum() > 0.25
    assert_same_as_grid_search(TREE, DEPTHS, X, y, scoring="f1_macro")


def test_mammography_keeps_its_splits_until_it_is_oversampled(mammography):
    assert_same_as_grid_search(TREE, {"max_depth": [2, 4]}, *mammography, scoring="f1_macro")
    with pytest.warns(SamplingWarning):
        X, y = oversampled(*mammography, 360, np.random.default_rng(0))
        FactorialSearchCV(TREE, {"max_depth": [2, 4]}).fit(X, y)


def test_time_splits_with_days_as_groups_need_only_a_gap(binary):
    days, grid = np.arange(300) // 7, {"C": [0.01, 1]}
    search = FactorialSearchCV(
        LogisticRegression(), grid, scoring="f1_macro", cv=TimeSeriesSplit(3)
    )
    with pytest.raises(ValueError, match=r"on both sides.*TimeSeriesSplit\(gap=6\)") as refusal:
        search.fit(*binary, groups=days)
    assert "GroupKFold" not in str(refusal.value)
    cv = TimeSeriesSplit(3, gap=6)
    search.set_params(cv=cv).fit(*binary, groups=days)
    theirs = GridSearchCV(LogisticRegression(), grid, scoring="f1_macro", cv=cv).fit(*binary)
    assert search.best_score_ == pytest.approx(theirs.best_score_)
