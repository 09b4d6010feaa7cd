"""An order of trials in which every beginning is a good blocked design."""

from collections.abc import Iterator

import numpy as np

from imbalance_sk.design._grid import Grid

# Prior precisions. Doubting interactions makes the first trials serve the main effects.
_MAIN_RIDGE, _INTERACTION_RIDGE = 0.01, 4.0
# The determinant alone would let the first trials all share one level of a small factor.
_PRICE_OF_IMBALANCE = 0.02
_MOST_COLUMNS = 1500


def spread_order(
    grid: Grid, pool: np.ndarray, order: int, n_blocks: int
) -> Iterator[tuple[int, int]]:
    """Yield each pair of a row of `pool` and a block once, the most informative first.

    Blocks take turns, and no candidate comes again before the others have had their turn. Each
    step adds the most to the determinant of the information matrix, so a longer design extends a
    shorter one, and a larger budget can reuse a smaller one's trials.
    """
    while order > 1 and grid.n_parameters(order) > _MOST_COLUMNS:
        order -= 1
    matrix = grid.model_matrix(order)
    rows = matrix(pool[:, grid.varied])[:, 1:]
    ridge = [
        _MAIN_RIDGE if len(term) == 1 else _INTERACTION_RIDGE
        for term, columns in matrix.columns.items()
        if term
        for _ in columns
    ]
    n_columns = len(ridge)
    inverse = np.diag(1 / np.array([*ridge, *[_MAIN_RIDGE] * n_blocks]))
    leverage = np.square(rows) @ inverse.diagonal()[:n_columns]
    used = np.zeros((n_blocks, len(pool)), dtype=bool)
    n_uses, overuse = np.zeros((2, len(pool)))
    codes, fair_shares = pool[:, grid.varied], 1 / np.array(grid.n_levels)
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
        row = np.append(rows[best], np.arange(n_blocks) == block)
        # einsum, since BLAS would wake its threads for each of these small products.
        change = np.einsum("ij,j", inverse, row)
        change /= np.sqrt(1 + change @ row)
        inverse -= np.outer(change, change)
        leverage -= np.square(np.einsum("ij,j", rows, change[:n_columns]))
