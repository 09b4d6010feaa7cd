import zlib

import numpy as np
import pytest
from test_design import dummy_matrix, grid_of
from threadpoolctl import threadpool_info, threadpool_limits

from imbalance_sk import make_design
from imbalance_sk._model_matrix import ModelMatrix, model_terms
from imbalance_sk.design import _optimal
from imbalance_sk.design._batch_exchange import BatchExchange


@pytest.mark.parametrize(
    ("n_levels", "n_runs", "checksum"),
    [((5, 5, 5, 2), 100, 3359368457), ((4,) * 8, 370, 2625278253)],
)
def test_a_seed_gives_the_runs_that_stored_journals_hold(n_levels, n_runs, checksum):
    runs = _optimal.optimal_fraction(n_levels, n_runs, 2, np.random.default_rng(0))
    assert zlib.crc32(np.unique(runs, axis=0).astype("uint8").tobytes()) == checksum


@pytest.mark.parametrize(
    ("n_levels", "order", "n_runs"),
    [((5, 5, 5, 2), 2, 100), ((5, 5, 5, 2), 2, 245), ((4,) * 6, 2, 154), ((3, 3, 3, 2, 2), 3, 90)],
)
def test_batches_are_as_efficient_as_single_exchanges(n_levels, order, n_runs, monkeypatch):
    settings = {"n_runs": n_runs, "order": order, "random_state": 0}
    single = make_design(grid_of(*n_levels), **settings)
    monkeypatch.setattr(_optimal, "_DEAREST_PASS", 0)
    batched = make_design(grid_of(*n_levels), **settings)
    assert len(batched.drop_duplicates()) == n_runs
    assert batched.equals(make_design(grid_of(*n_levels), **settings))
    assert not batched.equals(single)
    matrices = [dummy_matrix(design, order) for design in (batched, single)]
    ours, reference = (np.linalg.slogdet(m.T @ m)[1] / m.shape[1] for m in matrices)
    # Designs this small get the best of many starts from single exchanges, and one from batches.
    assert np.exp(ours - reference) > 0.97


def test_a_batch_raises_the_determinant_and_keeps_the_inverse_exact():
    n_levels = (4, 3, 5, 2, 3)
    matrix = ModelMatrix(n_levels, [(), *model_terms(5, 2)])
    runs = _optimal._random_runs(n_levels, 150, np.random.default_rng(0))
    before = matrix(runs).T @ matrix(runs)
    inverse, taken = np.linalg.inv(before), {run.tobytes() for run in runs}
    BatchExchange(matrix, n_levels)._exchange(runs[:40], inverse, taken)
    after = matrix(runs).T @ matrix(runs)
    assert np.linalg.slogdet(after)[1] > np.linalg.slogdet(before)[1] + 1
    np.testing.assert_allclose(inverse, np.linalg.inv(after), atol=1e-9)
    assert taken == {run.tobytes() for run in runs}
    assert len(taken) == 150


def test_planning_uses_one_thread_and_gives_the_others_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen = []
    monkeypatch.setattr(_optimal, "_exchange", lambda runs, *_: seen.append(threads()) or runs)
    with threadpool_limits(2, user_api="blas"):
        before = threads()
        _optimal.optimal_fraction((3, 3, 3), 20, 2, np.random.default_rng(0))
        assert threads() == before
    assert seen[0] <= {1}
