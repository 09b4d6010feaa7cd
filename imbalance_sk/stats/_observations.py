"""A long DataFrame to level codes and a centred response."""

import functools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from imbalance_sk._arguments import suggestion
from imbalance_sk._levels import Label, level_key, level_labels
from imbalance_sk._model_matrix import Nest
from imbalance_sk.stats._balanced import is_balanced

# A factor with more distinct numbers than this, one for nearly every row, was never designed.
_MOST_CONTINUOUS_VALUES = 8


@dataclass(frozen=True)
class Observations:
    """What the model is fitted to.

    Either a row is a cell and `response` has one column a subject, or a row is an observation,
    with one column, and subjects are `blocks`.
    """

    labels: list[list[Label]]
    """By factor, every level in the data."""
    level_codes: list[np.ndarray]
    """By factor, each label's code in `codes`, or -1 where it has no response."""
    codes: np.ndarray
    blocks: np.ndarray
    response: np.ndarray
    offset: float
    n_missing: int
    nests: tuple[Nest, ...]
    sources: np.ndarray
    """By row, the first row of the table that it stands for."""
    subjects: np.ndarray
    """By row, the code of that row's subject."""

    @property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(max(int(codes.max()) + 1, 1) for codes in self.level_codes)

    @functools.cached_property
    def is_balanced(self) -> bool:
        return not self.nests and is_balanced(self.codes, self.blocks, self.n_levels)

    @property
    def n_cells(self) -> int:
        """The number of combinations of levels that can exist."""
        sizes = [[1] * n for n in self.n_levels]
        for child, parent, levels in self.nests:
            sizes[child] = [1]
            for level in levels:
                sizes[parent][level] *= self.n_levels[child]
        return math.prod(map(sum, sizes))

    @property
    def is_complete(self) -> bool:
        """Whether every cell occurs exactly once."""
        distinct = cell_numbers(self.codes).max() + 1
        return not self.blocks.any() and len(self.codes) == distinct == self.n_cells

    @property
    def noise_floor(self) -> float:
        """The largest sum of squares that rounding alone could give."""
        rounding = 4 * np.finfo(float).eps * (abs(self.offset) + np.abs(self.response).max())
        return float(self.response.size * rounding**2 + 1e-22 * np.square(self.response).sum())


def read_observations(
    data: pd.DataFrame,
    dv: Hashable,
    factors: Sequence[Hashable],
    subject: Hashable | None,
    *,
    nested: Mapping[Hashable, Hashable],
    by_cell: bool,
    designed: bool,
) -> Observations:
    """Read a table. `designed` factors keep all their categories, and are never continuous."""
    _check_columns(data, dv, factors, subject)
    _check_nesting(nested, factors)
    response = _read_response(data[dv], dv)
    present = ~np.isnan(response)
    # Centring first keeps the digits of a response with a large constant part.
    offset = float(response[present][0])
    response = response[present] - offset

    labels, level_codes, columns = [], [], []
    for factor in factors:
        exists = data[factor].notna().to_numpy() if factor in nested else np.ones(len(data), bool)
        codes = np.full(len(data), -1)
        codes[exists], levels = _encode(data[factor][exists], keep_unused=designed)
        if len(levels) < 2:
            raise ValueError(f"The factor {factor!r} has one level, {levels}. Leave it out.")
        used = np.bincount(codes[present & exists], minlength=len(levels)) > 0
        labels.append(levels)
        level_codes.append(np.where(used, np.cumsum(used) - 1, -1))
        columns.append(np.append(level_codes[-1], -1)[codes[present]])
    codes, sources = np.column_stack(columns), np.flatnonzero(present)
    if not designed:
        _check_discrete(data, factors, labels)
    nests = tuple(
        Nest(i, j, tuple(np.unique(codes[codes[:, i] >= 0, j]).tolist()))
        for i, j in ((factors.index(a), factors.index(b)) for a, b in nested.items())
    )
    for child, parent, levels_with_child in nests:
        if (codes[np.isin(codes[:, parent], levels_with_child), child] < 0).any():
            raise ValueError(
                f"nested puts {factors[child]!r} within {factors[parent]!r}, but one level of the "
                "latter has rows both with and without it. Fill those in, or drop them."
            )

    blocks = np.zeros(len(codes), dtype=np.intp)
    if subject is not None:
        if data[subject].isna().any():
            raise ValueError(f"The subject column {subject!r} has missing values. Fill them in.")
        blocks, subjects = _encode(data[subject], keep_unused=False)
        blocks = blocks[present]
    subject_codes = blocks
    if not by_cell:
        blocks, table = np.unique(blocks, return_inverse=True)[1], response[:, None]
    else:
        cell = cell_numbers(codes)
        firsts = np.unique(cell, return_index=True)[1]
        codes, sources, subject_codes = codes[firsts], sources[firsts], blocks[firsts]
        shape = len(codes), len(subjects)
        slot = cell * len(subjects) + blocks
        counts = np.bincount(slot, minlength=shape[0] * shape[1]).reshape(shape)
        if not counts.all():
            row, column = np.argwhere(counts == 0)[0]
            where = {
                factor: levels[known.tolist().index(code)]
                for factor, levels, known, code in zip(
                    factors, labels, level_codes, codes[row], strict=True
                )
                if code >= 0
            }
            raise ValueError(
                f"Subject {subject}={subjects[column]!r} is incomplete: it lacks the cell {where}, "
                f"one of {(counts == 0).sum()} missing in all. error='replicate' needs every "
                "subject in every cell. Drop that subject or cell, or pass error='residual'."
            )
        table = np.bincount(slot, response).reshape(shape) / counts
        blocks = np.zeros(len(codes), dtype=np.intp)
    n_missing = int((~present).sum())
    return Observations(
        labels, level_codes, codes, blocks, table, offset, n_missing, nests, sources, subject_codes
    )


def _check_nesting(nested: Mapping[Hashable, Hashable], factors: Sequence[Hashable]) -> None:
    for child, parent in nested.items():
        if child not in factors or parent not in factors or parent in nested:
            raise ValueError(
                f"nested must map factors to factors that are not nested themselves, among "
                f"{list(factors)}, got {child!r}: {parent!r}."
            )


def _check_discrete(
    data: pd.DataFrame,
    factors: Sequence[Hashable],
    labels: Sequence[Sequence[Label]],
) -> None:
    for factor, levels in zip(factors, labels, strict=True):
        if len(levels) <= _MOST_CONTINUOUS_VALUES or not pd.api.types.is_numeric_dtype(
            data[factor]
        ):
            continue
        # Replicates of a lone factor's levels make a valid one-way design.
        alone = len(factors) == 1
        n_settings = len(data) if alone else len(data[list(factors)].astype(str).drop_duplicates())
        if len(levels) == n_settings:
            raise ValueError(
                f"The factor {factor!r} is continuous: each of its {len(levels)} values occurs "
                "with one setting of the rest, so no effect can be tested. Cut it into a few "
                "bins with pandas.qcut, or use Study.from_frame, which does."
            )


def cell_numbers(codes: np.ndarray) -> np.ndarray:
    """Number the distinct rows in sorted order, without overflow for any number of factors."""
    order = np.lexsort(codes.T[::-1])
    numbers = np.zeros(len(codes), dtype=np.intp)
    numbers[order[1:]] = np.cumsum(np.diff(codes[order], axis=0).any(axis=1))
    return numbers


def _check_columns(
    data: pd.DataFrame, dv: Hashable, factors: Sequence[Hashable], subject: Hashable
) -> None:
    if not isinstance(data, pd.DataFrame):
        raise TypeError(f"data must be a pandas DataFrame, got {type(data).__name__}.")
    if not factors:
        raise ValueError("factors is empty. Name at least one column.")
    roles = [("dv", dv), *(("factors", factor) for factor in factors)]
    if subject is not None:
        roles.append(("subject", subject))
    columns = data.columns.tolist()
    for role, name in roles:
        if columns.count(name) != 1:
            raise ValueError(
                f"{role} names {name!r}, which must be exactly one of the columns {columns}."
                f"{suggestion(name, columns)}"
            )
        if sum(name == other for _, other in roles) > 1:
            raise ValueError(f"{name!r} is named twice among dv, factors and subject.")


def _read_response(column: pd.Series, dv: Hashable) -> np.ndarray:
    try:
        response = pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"dv={dv!r} must be a numeric column: {error}") from None
    if np.isinf(response).any():
        raise ValueError(f"dv={dv!r} has infinite values. Set them to NaN, or to a worst score.")
    if np.isnan(response).all():
        raise ValueError(f"dv={dv!r} has no values to analyse.")
    return response


def _encode(column: pd.Series, *, keep_unused: bool) -> tuple[np.ndarray, list[Label]]:
    """Return codes and labels, in category order or else in order of appearance."""
    if keep_unused:
        return column.array.codes, column.dtype.categories.tolist()
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = [*column.dtype.categories, None]
        used, codes = np.unique(column.array.codes.astype(int) % len(levels), return_inverse=True)
        return codes, level_labels([levels[i] for i in used])
    if column.dtype != object:
        codes, uniques = pd.factorize(column, use_na_sentinel=False)
        return codes, level_labels([None if pd.isna(level) else level for level in uniques])
    values = column.tolist()
    distinct = {id(value): value for value in values}
    keys = {address: level_key(value) for address, value in distinct.items()}
    by_key = {keys[address]: value for address, value in distinct.items()}
    position = {key: i for i, key in enumerate(by_key)}
    code = {address: position[key] for address, key in keys.items()}
    return np.array([code[id(value)] for value in values]), level_labels(list(by_key.values()))
