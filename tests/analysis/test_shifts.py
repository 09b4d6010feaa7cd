"""Which studies get an allowance for few rare training rows, and how large it is."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import LeaveOneGroupOut

from imbalance_sk import FactorialSearchCV

pytestmark = pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.BaselineWarning")


class Reader(ClassifierMixin, BaseEstimator):
    """Reads its label off one column."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, self.column]


def fitted(sizes, error_rate, *, mistaken_for=0, groups=None, cv=5):
    """Two candidates take rows of the last class for another, independently of each other."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    errs = np.random.default_rng(0).random((len(y), 2)) < error_rate
    X = np.where(errs & (y == y.max())[:, None], mistaken_for, y[:, None])
    search = FactorialSearchCV(Reader(), {"column": [0, 1]}, scoring="accuracy", cv=cv)
    return search.fit(X, y, groups=groups), X, y


def shifts_over_test_rows(search, blocks=None):
    influences = search.study_.analysed.findings.influences.select(np.arange(2), blocks)
    difference = np.diff(influences.matrix, axis=0)
    parts = (influences.shifts(difference), influences.by_tested_unit(difference))
    shifts, test_rows = (np.square(part).sum() for part in parts)
    return shifts / test_rows


@pytest.mark.parametrize(
    ("sizes", "error_rate", "mistaken_for", "expected"),
    [
        pytest.param((25, 2800), 0.2, 0, 2800 / 7 / 20 - 1, id="many errors"),
        pytest.param((50, 20_000), 0.01, 0, 4 * 200 / 40 - 1, id="errors are rare"),
        pytest.param((100, 20_000), 0.0005, 0, 0, id="fewer errors than rare rows"),
        pytest.param((100, 400), 0.2, 0, 0, id="mild imbalance"),
        pytest.param((1250, 70_000), 0.2, 0, 70_000 / 7 / 1000 - 1, id="a sample of rows"),
        pytest.param((25, 1400, 1400), 0.2, 0, 2800 / 7 / 20 - 1, id="taken for the rare class"),
        pytest.param((25, 1400, 1400), 0.2, 1, 0, id="taken for a common class"),
        pytest.param((20, 30, 2800), 0.2, 0, 2800 / 7 / 40 - 1, id="two rare classes"),
    ],
)
def test_shifts_grow_with_the_errors_for_each_rare_row(sizes, error_rate, mistaken_for, expected):
    search, _, _ = fitted(sizes, error_rate, mistaken_for=mistaken_for)
    assert shifts_over_test_rows(search) == pytest.approx(expected, rel=0.25, abs=1e-9)


def test_rare_rows_that_share_a_group_count_as_one():
    groups = np.concatenate([np.arange(100) // 4, 100 + np.arange(2800)])
    search, _, _ = fitted((100, 2800), 0.2, groups=groups)
    assert shifts_over_test_rows(search) == pytest.approx(2800 / 7 / 20 - 1, rel=0.25)


def test_sites_that_differ_do_not_multiply_the_shifts():
    # Each of 100 sites has one rare row, so the sites' own noise is all in the test rows already.
    sites = np.concatenate([np.arange(100), np.arange(100).repeat(100)])
    rates = np.random.default_rng(1).beta(1, 4, (100, 2))[sites]
    alike, _, _ = fitted((100, 10_000), 0.2, groups=sites)
    different, _, _ = fitted((100, 10_000), rates, groups=sites)
    assert shifts_over_test_rows(alike) == pytest.approx(10_000 / 7 / 80 - 1, rel=0.25)
    assert shifts_over_test_rows(different) < 1


def test_groups_that_are_left_out_one_by_one_have_shifts_too():
    by_rows, _, y = fitted((25, 2800), 0.2)
    by_groups, _, _ = fitted((25, 2800), 0.2, groups=np.arange(len(y)) % 5, cv=LeaveOneGroupOut())
    expected, found = (s.analysis_.pairwise("column")["se"][0] for s in (by_rows, by_groups))
    assert found == pytest.approx(expected, rel=0.15)


def test_one_split_of_five_has_more_noise_from_test_rows_but_the_same_shifts():
    search, _, _ = fitted((25, 2800), 0.2)
    whole = shifts_over_test_rows(search)
    assert shifts_over_test_rows(search, np.array([2])) == pytest.approx(whole / 5, rel=0.25)


def test_a_fitted_model_on_held_out_rows_has_no_shifts():
    search, X, y = fitted((25, 2800), 0.2)
    value, low, high = search.evaluate(X[:, ::-1], y).iloc[0]
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(value * (1 - value) / len(y)), rel=0.05)
