"""Coded observations, arranged for the model."""

import copy
import functools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from imbalance_sk._levels import Label, describe_level, level_key
from imbalance_sk._model_matrix import Nest
from imbalance_sk.stats._balanced import is_balanced


class FactorLevels(NamedTuple):
    """A factor, with its levels' values and their short labels."""

    name: Hashable
    values: Sequence[object]
    labels: Sequence[Label]
    parent: Hashable | None = None
    """The name of the factor in which it is nested."""

    def value(self, position: int) -> object:
        """Return a copy, since a level may be a dict or a list."""
        return copy.deepcopy(self.values[position])

    def position(self, level: object) -> int:
        """Find a level by its value, or else by its label."""
        keys = [level_key(value) for value in self.values]
        if level_key(level) in keys:
            return keys.index(level_key(level))
        label = level if np.isscalar(level) else describe_level(level)
        if label in self.labels:
            return self.labels.index(label)
        raise ValueError(
            f"{level!r} is no level of {self.name!r}. Pass one of {list(self.values)}."
        )


@dataclass(frozen=True)
class Observations:
    """What the model is fitted to.

    Either a row is an observation, `response` has one column, and subjects are `blocks`. Or, after
    `by_cell`, a row is a cell and `response` has one column a subject.
    """

    dv: Hashable
    factors: tuple[FactorLevels, ...]
    subject: Hashable | None
    level_codes: list[np.ndarray]
    """By factor, each level's code in `codes`, or -1 where it has no response."""
    nests: tuple[Nest, ...]
    codes: np.ndarray
    blocks: np.ndarray
    response: np.ndarray
    """Less `offset`, which keeps the digits of a response with a large constant part."""
    offset: float
    sources: np.ndarray
    """By row, the position of the first given observation that it stands for."""
    n_missing: int
    draws: np.ndarray | None = None
    """By row, the number of its setting, where settings were drawn at random."""

    @classmethod
    def of(
        cls,
        dv: Hashable,
        response: np.ndarray,
        factors: Sequence[FactorLevels],
        positions: np.ndarray,
        subject: Hashable | None,
        subjects: np.ndarray,
    ) -> Self:
        """Take one response, one row of levels' `positions` and one subject's code an observation.

        A position of -1 means that a nested factor does not exist. NaN responses are left out.
        """
        sources = np.flatnonzero(~np.isnan(response))
        level_codes, columns = [], []
        for factor, column in zip(factors, positions[sources].T, strict=True):
            used = np.bincount(column[column >= 0], minlength=len(factor.labels)) > 0
            level_codes.append(np.where(used, np.cumsum(used) - 1, -1))
            columns.append(_recoded(column, level_codes[-1]))
        codes = np.column_stack(columns)
        blocks = np.zeros(len(sources), np.intp)
        if subject is not None:
            blocks = np.unique(subjects[sources], return_inverse=True)[1]
        offset = float(response[sources[0]])
        return cls(
            dv=dv,
            factors=tuple(factors),
            subject=subject,
            level_codes=level_codes,
            nests=_nests(factors, codes),
            codes=codes,
            blocks=blocks,
            response=response[sources, None] - offset,
            offset=offset,
            sources=sources,
            n_missing=len(response) - len(sources),
        )

    def by_cell(self) -> Self:
        """Return each cell's or draw's mean for each subject. Every subject must have them all."""
        groups = self.cells if self.draws is None else self.draws
        firsts = np.unique(groups, return_index=True)[1]
        slots = groups * self.n_blocks + self.blocks
        means = np.bincount(slots, self.response[:, 0]) / np.bincount(slots)
        return replace(
            self,
            codes=self.codes[firsts],
            blocks=np.zeros(len(firsts), np.intp),
            response=means.reshape(len(firsts), self.n_blocks),
            sources=self.sources[firsts],
            draws=None if self.draws is None else self.draws[firsts],
        )

    def cells_at(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the model's codes for positions of levels, and mark those that cannot exist."""
        cells = np.column_stack(list(map(_recoded, positions.T, self.level_codes)))
        lacks_response = (cells < 0) & (positions >= 0)
        impossible = np.asarray(lacks_response.any(axis=1))
        for parent in {nest.parent for nest in self.nests}:
            # Some level of the parent must go with the given one, and with every given child.
            levels = np.arange(self.n_levels[parent])
            possible = (cells[:, [parent]] == levels) | (cells[:, [parent]] < 0)
            for nest in self.nests:
                if nest.parent == parent:
                    possible &= (cells[:, [nest.child]] < 0) | np.isin(levels, nest.levels)
            impossible |= ~possible.any(axis=1)
        return cells, impossible

    @property
    def names(self) -> list[Hashable]:
        return [factor.name for factor in self.factors]

    @functools.cached_property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(max(int(codes.max()) + 1, 1) for codes in self.level_codes)

    @property
    def n_blocks(self) -> int:
        return int(self.blocks.max()) + 1

    @property
    def is_blocked(self) -> bool:
        return self.n_blocks > 1

    @functools.cached_property
    def cells(self) -> np.ndarray:
        """Each row's number among the distinct rows of `codes`, in sorted order."""
        # Sorting cannot overflow, as an index into the full grid of many factors would.
        order = np.lexsort(self.codes.T[::-1])
        numbers = np.zeros(len(order), dtype=np.intp)
        numbers[order[1:]] = np.cumsum(np.diff(self.codes[order], axis=0).any(axis=1))
        return numbers

    @property
    def n_cells(self) -> int:
        """The number of combinations of levels that occur."""
        return int(self.cells.max()) + 1

    @property
    def n_settings(self) -> int:
        return self.n_cells if self.draws is None else int(self.draws.max()) + 1

    @property
    def n_possible_cells(self) -> int:
        cells_by_level = [[1] * n for n in self.n_levels]
        for child, parent, levels in self.nests:
            cells_by_level[child] = [1]
            for level in levels:
                cells_by_level[parent][level] *= self.n_levels[child]
        return math.prod(map(sum, cells_by_level))

    @property
    def is_replicated(self) -> bool:
        """Whether some cell has several rows."""
        return self.n_cells < len(self.codes)

    @property
    def is_complete(self) -> bool:
        """Whether every possible cell occurs exactly once."""
        return not self.is_blocked and len(self.codes) == self.n_cells == self.n_possible_cells

    @functools.cached_property
    def is_balanced(self) -> bool:
        return not self.nests and is_balanced(self.codes, self.blocks, self.n_levels)

    @functools.cached_property
    def noise_floor(self) -> float:
        """The largest sum of squares that rounding alone could give."""
        of_a_value = 4 * np.finfo(float).eps * (abs(self.offset) + np.abs(self.response).max())
        of_projections = 1e-22 * np.square(self.response).sum()
        return float(self.response.size * of_a_value**2 + of_projections)


def _recoded(positions: np.ndarray, level_codes: np.ndarray) -> np.ndarray:
    return np.where(positions >= 0, level_codes[positions], -1)


def _nests(factors: Sequence[FactorLevels], codes: np.ndarray) -> tuple[Nest, ...]:
    names, nests = [factor.name for factor in factors], []
    for child, factor in enumerate(factors):
        if factor.parent is None:
            continue
        parent = names.index(factor.parent)
        exists = codes[:, child] >= 0
        levels = np.unique(codes[exists, parent])
        if np.isin(codes[~exists, parent], levels).any():
            raise ValueError(
                f"nested puts {factor.name!r} within {factor.parent!r}, but one level of the "
                "latter has rows both with and without it. Fill those in, or drop them."
            )
        nests.append(Nest(child, parent, tuple(levels.tolist())))
    return tuple(nests)
