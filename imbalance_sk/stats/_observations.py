"""A long DataFrame to level codes and a centred response."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from imbalance_sk._arguments import suggestion
from imbalance_sk._levels import level_key, level_labels


@dataclass(frozen=True)
class Observations:
    """What the model is fitted to.

    Under the replicate error a row is a cell and `response` has one column a subject. Under
    the residual error a row is an observation, with one column, and subjects are `blocks`.
    """

    labels: list[list[Any]]
    """By factor, every level in the data."""
    level_codes: list[np.ndarray]
    """By factor, each label's code in `codes`, or -1 where it has no response."""
    codes: np.ndarray
    blocks: np.ndarray
    response: np.ndarray
    offset: float
    n_missing: int

    @property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(int(codes.max()) + 1 for codes in self.level_codes)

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
    replicate: bool,
) -> Observations:
    _check_columns(data, dv, factors, subject)
    response = _read_response(data[dv], dv)
    present = ~np.isnan(response)
    # Centring first keeps the digits of a response with a large constant part.
    offset = float(response[present][0])
    response = response[present] - offset

    labels, level_codes, columns = [], [], []
    for factor in factors:
        codes, levels = _encode(data[factor])
        if len(levels) < 2:
            raise ValueError(f"The factor {factor!r} has one level, {levels}. Leave it out.")
        used = np.bincount(codes[present], minlength=len(levels)) > 0
        labels.append(levels)
        level_codes.append(np.where(used, np.cumsum(used) - 1, -1))
        columns.append(level_codes[-1][codes[present]])
    codes = np.column_stack(columns)

    blocks = np.zeros(len(codes), dtype=np.intp)
    if subject is not None:
        if data[subject].isna().any():
            raise ValueError(f"The subject column {subject!r} has missing values. Fill them in.")
        blocks, subjects = _encode(data[subject])
        blocks = blocks[present]
    if not replicate:
        blocks, table = np.unique(blocks, return_inverse=True)[1], response[:, None]
    else:
        cell = cell_numbers(codes)
        codes = codes[np.unique(cell, return_index=True)[1]]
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
            }
            raise ValueError(
                f"Subject {subject}={subjects[column]!r} is incomplete: it lacks the cell {where}, "
                f"one of {(counts == 0).sum()} missing in all. error='replicate' needs every "
                "subject in every cell. Drop that subject or cell, or pass error='residual'."
            )
        table = np.bincount(slot, response).reshape(shape) / counts
        blocks = np.zeros(len(codes), dtype=np.intp)
    return Observations(labels, level_codes, codes, blocks, table, offset, int((~present).sum()))


def cell_numbers(codes: np.ndarray) -> np.ndarray:
    """Number the distinct rows in sorted order, without overflow for any number of factors."""
    order = np.lexsort(codes.T[::-1])
    numbers = np.zeros(len(codes), dtype=np.intp)
    numbers[order[1:]] = np.cumsum(np.diff(codes[order], axis=0).any(axis=1))
    return numbers


def _check_columns(data: Any, dv: Hashable, factors: Sequence[Hashable], subject: Any) -> None:
    if not isinstance(data, pd.DataFrame):
        raise TypeError(f"data must be a pandas DataFrame, got {type(data).__name__}.")
    if not factors:
        raise ValueError("factors is empty. Name at least one column.")
    roles = [("dv", dv), *(("factors", factor) for factor in factors)]
    roles += [("subject", subject)] * (subject is not None)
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


def _encode(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return codes and labels, in category order or else in order of appearance."""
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
