"""A checked `param_grid`. A candidate is a row of level codes, one for each factor."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from imbalance_sk._arguments import suggestion
from imbalance_sk._levels import Label, level_key, object_array
from imbalance_sk._model_matrix import ModelMatrix, Nest, full_grid, model_terms, n_parameters
from imbalance_sk._types import Rows
from imbalance_sk.design._factor import Factor, read_levels
from imbalance_sk.design._nesting import Product, factors_of

Candidate: TypeAlias = tuple[int, ...]
"""By factor, the position of its level, or -1 where a nested factor does not exist."""
ParamGrid: TypeAlias = Mapping[str, Rows] | Sequence[Mapping[str, Rows]]


@dataclass(frozen=True)
class Grid:
    """Factors, and the products of their levels that are candidates."""

    factors: tuple[Factor, ...]
    products: tuple[Product, ...]

    @classmethod
    def of(cls, param_grid: ParamGrid) -> Self:
        grids = [param_grid] if isinstance(param_grid, Mapping) else param_grid
        if not isinstance(grids, Sequence) or not all(isinstance(g, Mapping) for g in grids):
            raise TypeError(f"param_grid must be a dict or a list of dicts, got {param_grid!r}.")
        levels = [{name: read_levels(name, given) for name, given in g.items()} for g in grids]
        factors, products = factors_of(levels) if levels else ([], [])
        grid = cls(tuple(factors), tuple(products))
        if not grid.varied:
            raise ValueError(
                f"param_grid has no factor: {param_grid!r}. Give some parameter two or more levels."
            )
        return grid

    @functools.cached_property
    def varied(self) -> list[int]:
        """The positions of the tested factors that have two or more levels."""
        return [i for i, f in enumerate(self.factors) if f.is_tested and len(f.levels) > 1]

    @property
    def varied_factors(self) -> list[Factor]:
        return [self.factors[i] for i in self.varied]

    @property
    def n_levels(self) -> list[int]:
        return [len(factor.levels) for factor in self.varied_factors]

    @property
    def nests(self) -> tuple[Nest, ...]:
        names = [factor.name for factor in self.varied_factors]
        return tuple(
            Nest(i, names.index(factor.parent), factor.within)
            for i, factor in enumerate(self.varied_factors)
            if factor.parent is not None
        )

    @property
    def is_crossed(self) -> bool:
        return all(factor.parent is None for factor in self.factors)

    @property
    def size(self) -> int:
        return sum(math.prod(map(len, product)) for product in self.products)

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(f.parameter for f in self.factors if f.parameter is not None))

    def n_parameters(self, order: int) -> int:
        return n_parameters(self.n_levels, order, self.nests)

    def model_matrix(self, order: int) -> ModelMatrix:
        """Return the model with an intercept, for the codes of the varied factors."""
        terms = model_terms(len(self.varied), order, self.nests)
        return ModelMatrix(self.n_levels, [(), *terms], self.nests)

    def all_candidates(self) -> np.ndarray:
        """List them in `GridSearchCV`'s order: names sorted, the last changing fastest."""
        by_name = sorted(range(len(self.factors)), key=lambda i: str(self.factors[i].parameter))
        parts = []
        for product in self.products:
            several = [i for i in by_name if len(product[i]) > 1]
            picks = np.zeros((math.prod(map(len, product)), len(product)), np.intp)
            if several:
                picks[:, several] = full_grid([len(product[i]) for i in several])
            parts.append(_picked(product, picks))
        return np.vstack(parts)

    def some_candidates(self, most: int, rng: np.random.Generator) -> np.ndarray:
        """Return up to `most` distinct candidates in random order, without listing a large grid."""
        if self.size <= 4 * most:
            return rng.permutation(self.all_candidates())[:most]
        shares = [math.prod(map(len, product)) / self.size for product in self.products]
        drawn = [
            _picked(product, rng.integers(list(map(len, product)), size=(n, len(product))))
            for product, n in zip(self.products, rng.multinomial(2 * most, shares), strict=True)
        ]
        return rng.permutation(np.unique(np.vstack(drawn), axis=0))[:most]

    def has_levels_of(self, candidate: Sequence[int] | np.ndarray) -> bool:
        """Tell whether some candidate has these levels of the tested factors."""
        return any(
            all(candidate[i] in product[i] for i in self.varied) for product in self.products
        )

    def params(self, candidate: Sequence[int] | np.ndarray) -> dict[str, object]:
        return {name: factor.levels[i] for name, factor, i in self._settings(candidate)}

    def labels(self, candidate: Sequence[int] | np.ndarray) -> dict[str, Label]:
        return {name: factor.labels[i] for name, factor, i in self._settings(candidate)}

    def _settings(self, candidate: Sequence[int] | np.ndarray) -> list[tuple[str, Factor, int]]:
        pairs = zip(self.factors, candidate, strict=True)
        return [(f.parameter, f, i) for f, i in pairs if i >= 0 and f.parameter is not None]

    def complete(self, varied_codes: np.ndarray) -> np.ndarray:
        """Return whole candidates of a crossed grid, given the codes of the varied factors."""
        candidates = np.zeros((len(varied_codes), len(self.factors)), dtype=np.intp)
        candidates[:, self.varied] = varied_codes
        return candidates

    def column(self, parameter: str, candidates: np.ndarray, *, labels: bool) -> np.ma.MaskedArray:
        """Return a parameter's levels or labels as objects, masked where it is not set."""
        column = np.ma.MaskedArray(np.full(len(candidates), None), mask=True)
        for factor, codes in zip(self.factors, candidates.T, strict=True):
            if factor.parameter == parameter:
                values = object_array(factor.labels if labels else factor.levels)
                column[codes >= 0] = values[codes[codes >= 0]]
        return column

    def level_frame(self, candidates: np.ndarray) -> pd.DataFrame:
        """Return the level objects themselves, and NaN where a parameter is not set."""
        columns = {}
        for name in self.parameters:
            values = self.column(name, candidates, labels=False).filled(np.nan)
            column = pd.Series(values, dtype=object)
            columns[name] = column.infer_objects() if len(set(map(type, values))) == 1 else column
        return pd.DataFrame(columns)

    def described(self) -> Self:
        """Return the grid with levels that can be stored: plain values, or else names or text."""
        factors = [replace(factor, levels=factor.storable_levels()) for factor in self.factors]
        return type(self)(tuple(factors), self.products)

    def encode(self, settings: Sequence[Mapping[str, object]]) -> np.ndarray:
        """Return the codes of a user's own list of candidates."""
        candidates = np.zeros((len(settings), len(self.factors)), dtype=np.intp)
        for row, setting in enumerate(settings):
            if not isinstance(setting, Mapping):
                raise TypeError(f"design[{row}] must be a dict of levels, got {setting!r}.")
            if unknown := [name for name in setting if name not in self.parameters]:
                raise ValueError(
                    f"design[{row}] sets {unknown}, which param_grid lacks."
                    f"{suggestion(unknown[0], self.parameters)}"
                )
            try:
                candidates[row] = self.find(setting)
            except LookupError as error:
                raise ValueError(f"design[{row}] {error.args[0]}") from None
        return candidates

    def find(self, setting: Mapping[str, object], *, exactly: bool = False) -> Candidate:
        """Return the candidate with these levels or labels, or raise LookupError.

        Unless `exactly`, constants may be left out.
        """
        errors = []
        for product in self.products:
            if exactly and setting.keys() != self.params([codes[0] for codes in product]).keys():
                continue
            try:
                return self._find_in(product, setting)
            except LookupError as error:
                errors.append(error)
        raise errors[0] if len(errors) == 1 else LookupError("is in none of param_grid's grids.")

    def _find_in(self, product: Product, setting: Mapping[str, object]) -> Candidate:
        candidate, unused = [], {k for k, v in setting.items() if not _is_nan(v)}
        for factor, positions, codes in zip(self.factors, self._positions, product, strict=True):
            code = codes[0]
            if code >= 0 and factor.parameter is not None and factor.parameter in setting:
                value = setting[factor.parameter]
                code = positions.get(level_key(value), -1)
                if code < 0 and np.isscalar(value) and value in factor.labels:
                    code = factor.labels.index(value)  # a name, or 1.0 for 1 from a table
                if code not in codes:
                    raise LookupError(
                        f"sets {factor.parameter}={value!r}, which is not among its levels "
                        f"{list(factor.labels)}. Add it to param_grid."
                    )
                unused.discard(factor.parameter)
            elif len(codes) > 1:
                raise LookupError(f"has no level of {factor.parameter!r}. Set every factor.")
            candidate.append(code)
        if unused:
            raise LookupError(f"sets {sorted(unused)}, which its grid lacks.")
        return tuple(candidate)

    @functools.cached_property
    def _positions(self) -> list[dict[object, int]]:
        return [{level_key(level): i for i, level in enumerate(f.levels)} for f in self.factors]


def _picked(product: Product, picks: np.ndarray) -> np.ndarray:
    return np.column_stack([np.array(c)[p] for c, p in zip(product, picks.T, strict=True)])


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)
