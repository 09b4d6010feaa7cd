import itertools
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from imbalance_sk import make_design
from imbalance_sk.design import Grid, most_promising


def grid_of(*n_levels):
    return {f"f{i}": list(range(n)) for i, n in enumerate(n_levels)}


def dummy_matrix(design, order):
    """A model matrix in treatment coding, made without the library."""
    mains = [pd.get_dummies(design[name], drop_first=True).to_numpy(float).T for name in design]
    terms = (t for k in range(1, order + 1) for t in itertools.combinations(mains, k))
    products = (np.prod(columns, axis=0) for t in terms for columns in itertools.product(*t))
    return np.column_stack([np.ones(len(design)), *products])


def test_the_papers_grid_is_efficient_in_100_runs():
    grid = grid_of(5, 5, 5, 2)
    design = make_design(grid, n_runs=100, random_state=0)
    part, full = dummy_matrix(design, 2), dummy_matrix(make_design(grid, design="full"), 2)
    logs = [np.linalg.slogdet(m.T @ m / len(m))[1] for m in (part, full)]
    assert np.exp((logs[0] - logs[1]) / 74) >= 0.86
    pd.testing.assert_frame_equal(design, make_design(grid, n_runs=100, random_state=0))


@pytest.mark.parametrize(
    ("n_factors", "n_runs", "order"),
    [
        *[(7, 8, 1), (31, 32, 1), (5, 16, 2), (6, 32, 2), (8, 64, 2), (11, 128, 2), (17, 256, 2)],
        *[(7, 64, 3), (11, 512, 3), (15, 1024, 3)],
    ],
)
def test_the_largest_regular_fractions_are_orthogonal(n_factors, n_runs, order):
    design = make_design(grid_of(*[2] * n_factors), n_runs=n_runs, order=order)
    signs = 2.0 * design.to_numpy() - 1
    terms = (t for k in range(order + 1) for t in itertools.combinations(range(n_factors), k))
    columns = np.column_stack([signs[:, list(term)].prod(axis=1) for term in terms])
    np.testing.assert_array_equal(columns.T @ columns, n_runs * np.eye(columns.shape[1]))


def test_spare_runs_raise_the_resolution():
    signs = 2.0 * make_design(grid_of(*[2] * 8), n_runs=16, order=1).to_numpy() - 1
    assert not np.einsum("ni,nj,nk->ijk", signs, signs, signs).any()


@pytest.mark.parametrize("seed", range(10))
def test_default_fractions_estimate_the_model_and_leave_lack_of_fit(seed):
    rng = np.random.default_rng(seed)
    order = seed % 3 + 1
    n_levels = rng.integers(2, 4 if order == 3 else 5, size=rng.integers(4, 7)).tolist()
    design = make_design(grid_of(*n_levels), order=order, random_state=seed)
    matrix = dummy_matrix(design, order)
    assert not design.duplicated().any()
    assert design.nunique().tolist() == n_levels
    assert np.linalg.matrix_rank(matrix) == matrix.shape[1]
    assert len(design) >= min(matrix.shape[1] + 6, math.prod(n_levels))


@pytest.mark.parametrize(
    ("n_levels", "order", "least"), [((5, 5, 5, 2), 2, 74), ((3,) * 45, 1, 91)]
)
def test_the_least_size_is_named_and_works(n_levels, order, least):
    grid = grid_of(*n_levels)
    with pytest.raises(ValueError, match=f"at least {least}"):
        make_design(grid, n_runs=least - 1, order=order)
    design = make_design(grid, n_runs=least, order=order, random_state=0)
    assert np.linalg.matrix_rank(dummy_matrix(design, order)) == least


def test_a_list_that_confounds_effects_names_them():
    runs = [{"f0": a, "f1": a, "f2": c} for a in (0, 1) for c in (0, 1)]
    with pytest.raises(ValueError, match=r"confounds the effects \['f0', 'f1'\]"):
        make_design(grid_of(2, 2, 2), design=runs, order=1)


def test_any_levels_come_back_as_they_are():
    grid = {"a": [None, 1, 1.0, True], "b": [(1, 2), {"x": 1}, SVC()], "fixed": ["only"]}
    design = make_design(grid, n_runs=8, order=1, random_state=0)
    assert {id(level) for level in design["b"]} == {id(level) for level in grid["b"]}
    assert {type(level) for level in design["a"]} == {type(None), int, float, bool}
    pd.testing.assert_frame_equal(make_design(grid, design=design, order=1), design)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"design": "half"}, "fractional"),
        ({"design": "full", "n_runs": 4}, "n_runs=4"),
        ({"n_runs": 9}, "at most 4"),
        ({"design": [{"f0": 0}]}, "no level of 'f1'"),
        ({"design": [{"f0": 0, "f1": 7}]}, "f1=7"),
        ({"design": [{"f0": 0, "f1": 0}] * 4}, "repeats"),
        ({"order": 0}, "order"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        make_design(grid_of(2, 2), **settings)


def test_the_best_of_a_huge_grid_is_found_without_listing_it():
    target = np.arange(20) % 5
    tried = np.random.default_rng(0).integers(5, size=(30, 20))
    grid = Grid.of(grid_of(*[5] * 20))
    best = most_promising(grid, lambda runs: -np.abs(runs - target).sum(axis=1), tried, 3)
    assert np.abs(best - target).sum(axis=1).tolist() == [0, 1, 1]


@pytest.mark.parametrize("seed", range(5))
def test_climbing_finds_the_best_untried_candidates_of_a_model_with_interactions(seed):
    rng, grid = np.random.default_rng(seed), Grid.of(grid_of(4, 3, 5, 3, 2, 4))
    matrix, everyone = grid.model_matrix(2), rng.permutation(grid.all_candidates())
    weights = rng.normal(size=grid.n_parameters(2))
    tried, untried = everyone[:150], everyone[150:]
    expected = untried[np.argsort(-matrix(untried) @ weights)[:10]]
    best = most_promising(grid, lambda runs: matrix(runs) @ weights, tried, 10)
    np.testing.assert_array_equal(best, expected)
