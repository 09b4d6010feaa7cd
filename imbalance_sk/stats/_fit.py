"""A factorial model fitted to observations."""

import functools

import numpy as np

from imbalance_sk._model_matrix import Nest, Term, model_terms, n_parameters
from imbalance_sk.stats._balanced import BalancedGrid
from imbalance_sk.stats._estimates import Variation
from imbalance_sk.stats._leakage import inspect_omitted
from imbalance_sk.stats._least_squares import LeastSquares, block_means, within_blocks
from imbalance_sk.stats._observations import Observations

# An unbalanced design needs a dense matrix this wide, whose cost grows with the cube.
MOST_PARAMETERS = 4096


@functools.lru_cache(maxsize=2)
def _shared_geometry(
    codes: bytes,
    blocks: bytes,
    n_levels: tuple[int, ...],
    nests: tuple[Nest, ...],
    terms: tuple[Term, ...],
    added: Term | None,
) -> LeastSquares:
    cells = np.frombuffer(codes, np.intp).reshape(-1, len(n_levels))
    return LeastSquares(cells, np.frombuffer(blocks, np.intp), n_levels, nests, terms, added)


def least_squares(data: Observations, terms: list[Term], added: Term | None = None) -> LeastSquares:
    """Return the design's geometry, which all metrics of a study share."""
    codes, blocks = (a.astype(np.intp).tobytes() for a in (data.codes, data.blocks))
    return _shared_geometry(codes, blocks, data.n_levels, data.nests, tuple(terms), added)


class Fit:
    """Splits the variation within subjects into effects, lack of fit and the rest.

    With `guard`, it looks for omitted interactions, at the level `alpha`.

    Attributes
    ----------
    order : int
        The highest interaction. It is below `asked_order` where the model would be too large.
    leaks : bool
        Whether the lack of fit leaks into the effects: omitted interactions in an irregular
        fraction, or whatever the model misses of settings that were drawn at random.
    added : Term or None
        An omitted interaction that stood out, for which the effects are adjusted.
    """

    def __init__(self, data: Observations, order: int, *, alpha: float, guard: bool) -> None:
        self.data, self.alpha, self.asked_order = data, alpha, order
        self.order = _affordable_order(data, order)
        self.terms = model_terms(len(data.n_levels), self.order, data.nests)
        self.leaks, self.added = False, None
        self.model: BalancedGrid | LeastSquares
        if data.is_balanced:
            self.model = BalancedGrid(data.codes, data.n_levels, self.terms)
        else:
            self.model = least_squares(data, self.terms)
            # Draws always face their misfit, which picking an interaction would understate.
            if guard and not data.is_complete and data.draws is None:
                self.leaks, self.added = inspect_omitted(self.model, data, self.order, alpha)
            if self.added:
                self.model = least_squares(data, self.terms, self.added)

        n_rows, self.n_subjects = data.response.shape
        centred = within_blocks(data.response, data.blocks)
        means = centred.mean(axis=1, keepdims=True)
        explained = self.model.explained(means)
        self.residuals = centred - explained
        self.total = self.sum_of_squares(centred)
        free_rows = n_rows - data.n_blocks
        self.residual = Variation(
            self.sum_of_squares(self.residuals), free_rows * self.n_subjects - self.model.rank
        )
        self.lack_of_fit = Variation(
            self.n_subjects * self.sum_of_squares(means - explained), free_rows - self.model.rank
        )
        if data.draws is not None:
            self.leaks = True
            self.lack_of_fit = self._between_draws(means - explained, data.draws)

    @property
    def has_too_few_draws(self) -> bool:
        """Whether random settings leave no misfit to test the effects against."""
        return self.data.draws is not None and not self.lack_of_fit.df

    def _between_draws(self, misfit: np.ndarray, draws: np.ndarray) -> Variation:
        """The rows of one draw share its misfit, so together they are one piece of evidence."""
        ss = self.n_subjects * self.sum_of_squares(block_means(misfit, draws)[draws])
        df = min(int(draws.max()) - self.model.rank, self.lack_of_fit.df)
        return Variation(ss, max(df, 0))

    def sum_of_squares(self, values: np.ndarray) -> float:
        """Return 0 for what rounding alone could give."""
        total = float(np.vdot(values, values))
        return total if total > self.data.noise_floor else 0.0

    def contrasts(self, columns: np.ndarray) -> list[np.ndarray]:
        """Return, for each term, coordinates whose squares add up to its sum of squares."""
        by_term = self.model.effects(columns)
        return [by_term[term] for term in self.terms]

    @functools.cached_property
    def effects(self) -> list[np.ndarray]:
        """The response's `contrasts`, with one column a subject."""
        return self.contrasts(self.data.response)

    def values(self, cells: np.ndarray) -> np.ndarray:
        """Return marginal means. A code of -1 averages over a factor."""
        by_subject, _ = self.model.estimate(self.data.response, cells, None)
        return by_subject.mean(axis=1) + self.data.offset


def _affordable_order(data: Observations, order: int) -> int:
    if data.is_balanced:
        return order
    while order > 1 and n_parameters(data.n_levels, order, data.nests) > MOST_PARAMETERS:
        order -= 1
    return order
