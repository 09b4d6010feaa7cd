"""Type II least squares for any design: unbalanced, blocked or rank-deficient."""

from collections.abc import Sequence

import numpy as np

from imbalance_sk._model_matrix import (
    RANK_TOLERANCE,
    ModelMatrix,
    Nest,
    Term,
    confounded_terms,
    decompose,
)


def block_means(values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    sizes = np.bincount(blocks)
    sums = np.add.reduceat(values[np.argsort(blocks, kind="stable")], np.cumsum(sizes) - sizes)
    return sums / sizes[:, None]


def within_blocks(values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    return values - block_means(values, blocks)[blocks]


class LeastSquares:
    """The geometry of one design and model. Responses have one row a cell and any columns.

    Blocks are removed first. `basis` is then an orthonormal basis of what the model can fit, and
    each term's `directions` are the part of it that the term's sum of squares measures. Changes of
    the coefficients that leave every fitted value the same are "unseen": whatever depends on them
    cannot be estimated.
    """

    def __init__(
        self,
        codes: np.ndarray,
        blocks: np.ndarray,
        n_levels: Sequence[int],
        nests: Sequence[Nest],
        terms: Sequence[Term],
        added: Term | None = None,
    ) -> None:
        self.blocks = blocks
        terms = [*terms, added] if added else terms
        self._matrix = ModelMatrix(n_levels, terms, nests)
        columns = self._matrix(codes)
        self._centre = block_means(columns, blocks).mean(axis=0)
        self.basis, self._to_coefficients, self._unseen = decompose(within_blocks(columns, blocks))
        self.rank = self.basis.shape[1]
        self.directions = {term: self._type_two_directions(term) for term in terms}
        self.df = {term: directions.shape[1] for term, directions in self.directions.items()}
        if added:
            self._pin_down(self._matrix.columns[added])
        self.confounded = confounded_terms(self._matrix, self._unseen)

    def _pin_down(self, columns: np.ndarray) -> None:
        """Take the smallest coefficients that fit for an added interaction, which often lacks
        cells. Otherwise adding it would leave no marginal mean estimable."""
        basis, to_unseen, still_unseen = decompose(self._unseen[columns])
        shift = to_unseen @ (basis.T @ self._to_coefficients[columns])
        self._to_coefficients = self._to_coefficients - self._unseen @ shift
        self._unseen = self._unseen @ still_unseen

    def _type_two_directions(self, term: Term) -> np.ndarray:
        """Return, in `basis` coordinates, what a term adds to all that do not contain it."""
        containing = [other for other in self._matrix.columns if set(term) < set(other)]
        theirs, joint = self._only_of(containing), self._only_of([term, *containing])
        return decompose(joint - theirs @ (theirs.T @ joint))[0]

    def _only_of(self, terms: Sequence[Term]) -> np.ndarray:
        """Return a basis of the part of the model that is orthogonal to all other terms."""
        columns = np.concatenate([np.arange(0), *(self._matrix.columns[term] for term in terms)])
        estimable = decompose(self._unseen[columns].T)[2]
        return np.linalg.qr(self._to_coefficients[columns].T @ estimable)[0]

    def effects(self, response: np.ndarray) -> dict[Term, np.ndarray]:
        """Return, by term, coordinates whose squares add up to its sum of squares."""
        coordinates = self.basis.T @ response
        return {term: directions.T @ coordinates for term, directions in self.directions.items()}

    def explained(self, response: np.ndarray) -> np.ndarray:
        """Return the fitted values, less their block's mean."""
        return self.basis @ (self.basis.T @ response)

    def estimate(
        self, response: np.ndarray, cells: np.ndarray, minus: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return marginal means of `cells`, or their differences from `minus`, and each one's
        variance per unit of error variance. A code of -1 averages over that factor."""
        rows = self._matrix(cells) - (self._centre if minus is None else self._matrix(minus))
        weights = rows @ self._to_coefficients
        values, variance = weights @ (self.basis.T @ response), np.square(weights).sum(axis=1)
        if minus is None:
            sizes = np.bincount(self.blocks)
            values += block_means(response, self.blocks).mean(axis=0)
            variance += (1 / sizes).sum() / len(sizes) ** 2
        unknown = np.abs(rows @ self._unseen).max(axis=1, initial=0) > RANK_TOLERANCE
        values[unknown] = variance[unknown] = np.nan
        return values, variance
