"""A model fitted to observations, with its error terms."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from imbalance_sk._model_matrix import Nest, Term, model_terms
from imbalance_sk.stats._balanced import BalancedGrid
from imbalance_sk.stats._influences import Influences
from imbalance_sk.stats._leakage import inspect_omitted
from imbalance_sk.stats._least_squares import LeastSquares, within_blocks
from imbalance_sk.stats._noise import EffectError, Estimates, Noise, Variation
from imbalance_sk.stats._observations import Observations

_VALUES_A_CHUNK = 2**23


@dataclass(frozen=True)
class Provenance:
    """What a study knows about its table of scores, beyond the numbers.

    Attributes
    ----------
    candidates : ndarray
        For each row of the table, its row in `influences`.
    influences : Influences or None
        Its blocks are the subjects' codes.
    one_split : bool
        Whether all scores come from the same test rows.
    ragged : bool
        Whether candidates ran on different subjects.
    minimize : bool
        Whether lower scores are better.
    """

    candidates: np.ndarray
    influences: Influences | None
    one_split: bool
    ragged: bool
    minimize: bool = False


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
    """Splits the variation within subjects into effects, lack of fit and error.

    With `guard`, it allows for omitted interactions.
    """

    def __init__(
        self,
        data: Observations,
        order: int,
        *,
        error: str,
        guard: bool,
        overlap: float,
        alpha: float,
        provenance: Provenance | None = None,
    ) -> None:
        self.data, self.error, self.alpha = data, error, alpha
        n_rows, self.n_subjects = data.response.shape
        # Nadeau and Bengio's correction for training sets that overlap.
        self.inflation = 1 + self.n_subjects * overlap
        self.terms = model_terms(len(data.n_levels), order, data.nests)
        self.leaks, self.added = False, None
        self.model: BalancedGrid | LeastSquares
        if data.is_balanced:
            self.model = BalancedGrid(data.codes, data.n_levels, self.terms)
        else:
            self.model = least_squares(data, self.terms)
            if guard and not data.is_complete:
                self.leaks, self.added = inspect_omitted(self.model, data, order, alpha)
            if self.added:
                self.model = least_squares(data, self.terms, self.added)

        self._noise_floor = data.noise_floor
        centred = within_blocks(data.response, data.blocks)
        means = centred.mean(axis=1, keepdims=True)
        explained = self.model.explained(means)
        self.residuals = centred - explained
        self.total = self.sum_of_squares(centred)
        free_rows = n_rows - int(data.blocks.max()) - 1
        self.residual = Variation(
            self.sum_of_squares(self.residuals), free_rows * self.n_subjects - self.model.rank
        )
        self.lack_of_fit = Variation(
            self.n_subjects * self.sum_of_squares(means - explained), free_rows - self.model.rank
        )
        self.noise: Noise | None = None
        if provenance is not None and error == "rows":
            self.noise = self._row_noise(provenance, overlap)
        elif provenance is not None and error == "replicate" and provenance.ragged:
            self.noise = self._block_noise(provenance, overlap)

    def _row_noise(self, provenance: Provenance, overlap: float) -> Noise:
        assert provenance.influences is not None
        data, scores, pooled, unshared = self.data, self.data.response, None, None
        influences = provenance.influences.select(provenance.candidates[data.sources])
        if self.n_subjects == 1:
            if provenance.ragged:
                own_block = influences.blocks == data.subjects[:, None]
                influences = replace(influences, matrix=influences.matrix * own_block)
            by_unit = within_blocks(influences.by_unit(influences.matrix), data.blocks)
            of_rows = self.sum_of_squares(by_unit - self.model.explained(by_unit))
            pooled = Variation(max(self.residual.ss - of_rows, 0), self.residual.df)
            if provenance.ragged and self.residual.df:
                scores, unshared = self._by_block_alone(), of_rows / self.residual.df
        return Noise(
            scores,
            influences,
            overlap,
            one_split=provenance.one_split,
            pooled=pooled,
            unshared=unshared,
        )

    def _by_block_alone(self) -> np.ndarray:
        """Return one column a block, whose residuals stand for what it would have said alone."""
        blocks = self.data.blocks
        n_blocks = int(blocks.max()) + 1
        scale = n_blocks * math.sqrt(len(blocks) / max(self.residual.df, 1))
        own = self.residuals * (blocks[:, None] == np.arange(n_blocks))
        return self.data.response - self.residuals + scale * own

    def _block_noise(self, provenance: Provenance, overlap: float) -> Noise:
        alone = self._by_block_alone()
        pooled = Variation(alone.shape[1] * self.residual.ss, self.residual.df)
        return Noise(alone, None, overlap, one_split=provenance.one_split, pooled=pooled)

    @property
    def candidates_differ(self) -> bool:
        """Whether they differ in their scores, or at least in the rows that they got right."""
        influences = self.noise.influences if self.noise else None
        return self.total > 0 or bool(influences and np.ptp(influences.matrix, axis=0).any())

    @property
    def leftover(self) -> Variation:
        """What varies between single fits, as far as the model can tell."""
        by_rows = self.noise is not None and self.noise.influences is not None
        return self.noise.pooled if self.noise and by_rows else self.residual

    def sum_of_squares(self, values: np.ndarray) -> float:
        total = float(np.vdot(values, values))
        return total if total > self._noise_floor else 0.0

    def effect_errors(self, noise: Noise) -> Iterator[EffectError]:
        def contrasts(columns: np.ndarray) -> list[np.ndarray]:
            effects = self.model.effects(columns)
            return [effects[term] for term in self.terms]

        dfs, flip_sizes = [self.model.df[term] for term in self.terms], []
        for term, df in zip(self.terms, dfs, strict=True):
            n_rows = (self.data.codes[:, term] >= 0).all(axis=1).sum()
            flip_sizes.append(n_rows * df / math.prod(self.data.n_levels[i] for i in term) ** 2)
        return noise.of_effects(contrasts, dfs, flip_sizes)

    def values(self, cells: np.ndarray) -> np.ndarray:
        """Return marginal means without their errors."""
        by_subject, _ = self.model.estimate(self.data.response, cells, None)
        return by_subject.mean(axis=1) + self.data.offset

    def estimate(self, cells: np.ndarray, minus: np.ndarray | None = None) -> Estimates:
        """Return marginal means, or differences of them. A code of -1 averages over a factor."""
        by_subject, lengths = self.model.estimate(self.data.response, cells, minus)
        value = by_subject.mean(axis=1)
        n = self.n_subjects
        if self.noise is not None:
            se, df = self._errors_by_noise(self.noise, cells, minus, lengths)
        elif self.error == "replicate":
            spread = np.square(by_subject - value[:, None]).sum(axis=1)
            spread[~(spread > self._noise_floor * lengths)] = np.nan
            se, df = (
                np.sqrt(spread / max(n - 1, 1) / n * self.inflation),
                np.full(len(value), n - 1),
            )
        else:
            se = np.sqrt(lengths * self.residual.mean_square)
            df = np.full(len(value), self.residual.df)
        own = Estimates(value + (self.data.offset if minus is None else 0), se, df)
        if not self.leaks:
            return own
        # What leaks in is the same on every subject, so their spread cannot show it.
        se = np.sqrt(lengths * self.lack_of_fit.mean_square / n)
        misfit = Estimates(own.value, se, np.full(len(se), self.lack_of_fit.df))
        wider = misfit.margin(self.alpha) > own.margin(self.alpha)
        return Estimates(
            own.value, np.where(wider, misfit.se, own.se), np.where(wider, misfit.df, own.df)
        )

    def _errors_by_noise(
        self, noise: Noise, cells: np.ndarray, minus: np.ndarray | None, lengths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        def contrasts(rows: slice, columns: np.ndarray) -> list[np.ndarray]:
            subtracted = None if minus is None else minus[rows]
            return [self.model.estimate(columns, cells[rows], subtracted)[0]]

        width = noise.n_blocks if noise.influences is None else noise.influences.matrix.shape[1]
        step = max(1, _VALUES_A_CHUNK // width)
        se, df = np.empty((2, len(cells)))
        for start in range(0, len(cells), step):
            rows = slice(start, start + step)
            found = noise.of_linear(functools.partial(contrasts, rows), lengths[rows])
            se[rows], df[rows] = found.se, found.df
        return se, df
