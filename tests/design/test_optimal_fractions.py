import itertools
import zlib

import numpy as np
import pytest
from test_design import dummy_matrix, grid_of
from threadpoolctl import threadpool_info, threadpool_limits

from imbalance_sk import make_design
from imbalance_sk._model_matrix import ModelMatrix, model_terms
from imbalance_sk.design import _optimal


def log_determinant(rows):
    return np.linalg.slogdet(rows.T @ rows / len(rows)).logabsdet


@pytest.mark.parametrize(
    ("n_levels", "n_runs", "checksum"),
    [((5, 5, 5, 2), 100, 2661882696), ((4,) * 8, 370, 2623117530)],
)
def test_a_seed_gives_the_runs_that_stored_journals_hold(n_levels, n_runs, checksum):
    runs = make_design(grid_of(*n_levels), n_runs=n_runs, random_state=0).to_numpy()
    assert zlib.crc32(runs.astype("uint8").tobytes()) == checksum


@pytest.mark.parametrize(
    ("n_levels", "order", "n_runs", "least"),
    [
        ((5, 5, 5, 2), 2, 245, 0.99),
        ((4,) * 6, 2, 154, 0.60),
        ((3, 3, 3, 2, 2), 3, 90, 0.89),
        ((4, 3, 3, 2, 2), 1, 16, 0.95),
    ],
)
def test_fractions_are_efficient_against_the_full_grid(n_levels, order, n_runs, least):
    grid = grid_of(*n_levels)
    design = make_design(grid, n_runs=n_runs, order=order, random_state=0)
    assert len(design.drop_duplicates()) == n_runs
    part, full = dummy_matrix(design, order), dummy_matrix(make_design(grid, design="full"), order)
    assert np.exp((log_determinant(part) - log_determinant(full)) / part.shape[1]) >= least


@pytest.mark.parametrize(("n_levels", "order", "n_runs"), [((3, 3, 2), 1, 7), ((3, 3, 2), 2, 15)])
def test_a_tiny_fraction_is_the_best_of_all_subsets(n_levels, order, n_runs):
    grid = grid_of(*n_levels)
    full = dummy_matrix(make_design(grid, design="full"), order)
    subsets = full[np.array(list(itertools.combinations(range(len(full)), n_runs)))]
    best = np.linalg.det(subsets.mT @ subsets).max()
    rows = dummy_matrix(make_design(grid, n_runs=n_runs, order=order, random_state=0), order)
    assert np.linalg.det(rows.T @ rows) == pytest.approx(best)


def test_a_batch_raises_the_determinant_and_keeps_the_inverse_exact():
    n_levels = (4, 3, 5, 2, 3)
    matrix = ModelMatrix(n_levels, [(), *model_terms(5, 2)])
    runs = _optimal._random_runs(n_levels, 150, np.random.default_rng(0))
    before = matrix(runs).T @ matrix(runs)
    inverse, taken = np.linalg.inv(before), {run.tobytes() for run in runs}
    _optimal._Exchange(n_levels, 2)._exchange(runs[:40], inverse, taken)
    after = matrix(runs).T @ matrix(runs)
    assert np.linalg.slogdet(after)[1] > np.linalg.slogdet(before)[1] + 1
    np.testing.assert_allclose(inverse, np.linalg.inv(after), atol=1e-9)
    assert taken == {run.tobytes() for run in runs}
    assert len(taken) == 150


def test_planning_uses_one_thread_and_gives_the_others_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen = []
    monkeypatch.setattr(_optimal._Exchange, "_exchange", lambda *_: seen.append(threads()))
    with threadpool_limits(2, user_api="blas"):
        before = threads()
        _optimal.optimal_fraction((3, 3, 3), 20, 2, np.random.default_rng(0))
        assert threads() == before
    assert seen[0] <= {1}
