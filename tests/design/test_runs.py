"""The list of runs to make elsewhere."""

import pandas as pd
import pytest
from sklearn.model_selection import ShuffleSplit
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV, make_runs

GRID = {"max_depth": [1, 3, None], "min_samples_leaf": [1, 5, 9], "criterion": ["gini", "entropy"]}


def test_without_a_budget_every_candidate_runs_on_every_split_and_seed():
    runs = make_runs(GRID, n_splits=3, n_repeats=2)
    assert list(runs) == [*GRID, "split", "repeat"]
    assert len(runs.drop_duplicates()) == len(runs) == 18 * 3 * 2
    assert set(runs["max_depth"]) == {1, 3, None}
    assert (set(runs["split"]), set(runs["repeat"])) == ({0, 1, 2}, {0, 1})
    pd.testing.assert_frame_equal(make_runs(GRID, n_splits=3, n_repeats=2, max_trials=500), runs)


@pytest.mark.parametrize(("cv", "n_splits", "n_repeats"), [(4, 4, 1), (ShuffleSplit(1), 1, 3)])
def test_a_budget_begins_with_the_spread_of_a_search(cv, n_splits, n_repeats, binary):
    settings = {"n_repeats": n_repeats, "max_trials": 30, "random_state": 3}
    runs = make_runs(GRID, n_splits=n_splits, **settings)
    assert len(runs.drop_duplicates()) == len(runs) == 30
    search = FactorialSearchCV(DecisionTreeClassifier(), GRID, cv=cv, **settings).fit(*binary)
    record = search.study_.record
    spread = {
        (*record.setup.grid.params(trial.id.candidate).values(), *trial.id[1:])
        for trial in record.planned().trials
    }
    assert set(runs[: len(spread)].itertuples(index=False, name=None)) == spread


def test_a_grid_too_large_to_list_needs_a_budget():
    grid = {name: range(10) for name in "abcdefg"}
    with pytest.raises(ValueError, match="max_trials"):
        make_runs(grid)
    runs = make_runs(grid, max_trials=80, random_state=0)
    assert runs[list(grid)].nunique().tolist() == [10] * 7


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match=r"max_trials=5 is too few.*at least 13"):
        make_runs(GRID, n_splits=5, max_trials=5)
    with pytest.raises(ValueError, match="n_splits must be"):
        make_runs(GRID, n_splits=0)
    with pytest.raises(ValueError, match=r"'split'.*another name"):
        make_runs({"split": ["best", "random"]})


def test_a_larger_budget_extends_the_list_by_default():
    fewer, more = (make_runs(GRID, n_splits=5, max_trials=n) for n in (30, 50))
    pd.testing.assert_frame_equal(more[:30], fewer)
