"""An order of trials in which every beginning is a good blocked design.

A journal resumes a budget by this order, so a change to it makes stored trials train again.
"""

from collections.abc import Iterator

import numpy as np

from imbalance_sk.design._grid import Grid

LEAST_ERROR_DF = 3
"""The degrees of freedom that an incomplete design must leave, or its order is lowered."""

# Prior precisions. Doubting interactions makes the first trials serve the main effects.
_MAIN_RIDGE, _INTERACTION_RIDGE = 0.01, 4.0
# The determinant alone would let the first trials all share one level of a small factor.
_PRICE_OF_IMBALANCE = 0.02
# A step takes the square of the columns in time, so a larger model loses its highest order.
_MOST_COLUMNS = 1500


def least_runs(grid: Grid, order: int, n_splits: int, n_repeats: int) -> int:
    """Return the runs that a model needs, beside the blocks' means and an error."""
    n_blocks = n_splits if n_splits > 1 else n_repeats
    return grid.n_parameters(order) + n_blocks - 1 + LEAST_ERROR_DF


def spread_runs(
    grid: Grid, pool: np.ndarray, order: int, n_splits: int, n_repeats: int
) -> Iterator[tuple[int, int, int]]:
    """Yield each row of `pool` with each split and repeat once, the most informative first."""
    if n_splits == 1:  # its seeds are the blocks
        for row, repeat in spread_order(grid, pool, order, n_repeats):
            yield row, 0, repeat
        return
    for repeat in range(n_repeats):
        for row, split in spread_order(grid, pool, order, n_splits):
            yield row, split, repeat


def spread_order(
    grid: Grid, pool: np.ndarray, order: int, n_blocks: int
) -> Iterator[tuple[int, int]]:
    """Yield each pair of a row of `pool` and a block once, the most informative first.

    Blocks take turns, and no candidate comes again before the others have had their turn. Each
    step adds the most to the determinant of the information matrix, so a longer design extends a
    shorter one, and a larger budget can reuse a smaller one's trials.

    Parameters
    ----------
    grid : Grid
    pool : ndarray of shape (n_candidates, n_factors)
        The level codes of the candidates, in random order, which breaks ties.
    order : int
        The highest interaction in the model.
    n_blocks : int
        The number of splits, or of seeds where there is one split.

    Yields
    ------
    row, block : int
    """
    while order > 1 and grid.n_parameters(order) > _MOST_COLUMNS:
        order -= 1
    matrix, codes = grid.model_matrix(order), pool[:, grid.varied]
    # The blocks' means take the intercept's place, after the columns of the effects.
    rows = matrix(codes)[:, 1:]
    n_columns = rows.shape[1]
    ridge = np.full(n_columns + n_blocks, _MAIN_RIDGE)
    for term, columns in matrix.columns.items():
        if len(term) > 1:
            ridge[columns - 1] = _INTERACTION_RIDGE
    inverse = np.diag(1 / ridge)
    # By candidate: the variance of its prediction without a block's mean, its trials so far, and
    # how far its levels have had more than their share of all trials.
    leverage = np.square(rows) @ inverse.diagonal()[:n_columns]
    n_uses, overuse = np.zeros(len(pool)), np.zeros(len(pool))
    used = np.zeros((n_blocks, len(pool)), dtype=bool)
    fair_shares = 1 / np.array(grid.n_levels)

    # The products use einsum, since BLAS would wake its threads for each of them.
    for step in range(used.size):
        block = step % n_blocks
        own = inverse[n_columns + block]
        variance = leverage + 2 * np.einsum("ij,j", rows, own[:n_columns]) + own[n_columns + block]
        gains = np.log1p(variance) - _PRICE_OF_IMBALANCE * overuse
        turn = np.where(used[block], np.inf, n_uses)
        # Rounded so that ties, which are many, do not hang on the last bits of a product.
        best = int(np.where(turn == turn.min(), gains.round(6), -np.inf).argmax())
        yield best, block

        used[block, best] = True
        n_uses[best] += 1
        both_exist = (codes >= 0) & (codes[best] >= 0)
        overuse += np.einsum("ij,ij->i", (codes == codes[best]) - fair_shares, both_exist)
        # The Sherman-Morrison formula, for the new trial's row.
        row = np.append(rows[best], np.arange(n_blocks) == block)
        change = np.einsum("ij,j", inverse, row)
        change /= np.sqrt(1 + change @ row)
        inverse -= np.outer(change, change)
        leverage -= np.square(np.einsum("ij,j", rows, change[:n_columns]))
