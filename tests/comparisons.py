"""Assertions that several test files share."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

from imbalance_sk import FactorialSearchCV


def assert_same_tables(first, second):
    tables = (s.results_.drop(columns=["fit_time", "score_time"]) for s in (first, second))
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    pd.testing.assert_frame_equal(first.anova_, second.anova_, check_exact=True)
    np.testing.assert_array_equal(first.confusion_matrices_, second.confusion_matrices_)


def assert_same_as_grid_search(estimator, grid, X, y=None, fit_params=None, **settings):
    ours, theirs = (
        kind(estimator, grid, **settings).fit(X, y, **fit_params or {})
        for kind in (FactorialSearchCV, GridSearchCV)
    )
    for key, expected in theirs.cv_results_.items():
        found = ours.cv_results_[key]
        if key.startswith("param"):
            assert list(map(str, found)) == list(map(str, expected)) or list(found) == list(
                expected
            )
        elif not key.endswith(("mean_fit_time", "std_fit_time", "score_time")):
            np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-14, err_msg=key)
    assert (ours.best_index_, ours.best_params_) == (theirs.best_index_, theirs.best_params_)
    if hasattr(theirs, "predict"):
        np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))
    return ours


def words(study):
    return " ".join(study.summary().split())
