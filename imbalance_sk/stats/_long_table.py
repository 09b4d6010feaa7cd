"""A user's long DataFrame, checked and turned into observations."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from imbalance_sk._arguments import suggestion
from imbalance_sk._levels import Label, level_key, level_labels, plain_copy
from imbalance_sk.stats._observations import FactorLevels, Observations

# A factor with more distinct numbers than this, one for nearly every row, was never designed.
_MOST_CONTINUOUS_VALUES = 8


def read_long_table(
    data: pd.DataFrame,
    dv: Hashable,
    factors: Sequence[Hashable],
    subject: Hashable | None,
    nested: Mapping[Hashable, Hashable],
    *,
    by_cell: bool,
) -> Observations:
    _check_columns(data, dv, factors, subject)
    _check_nesting(nested, factors)
    response = _read_response(data[dv], dv)
    read = [_read_factor(data[name], nested.get(name)) for name in factors]
    levels = [factor for factor, _ in read]
    positions = np.column_stack([column for _, column in read])
    _check_discrete(data, levels, positions)

    subjects, subject_names = np.zeros(len(data), np.intp), []
    if subject is not None:
        if data[subject].isna().any():
            raise ValueError(f"The subject column {subject!r} has missing values. Fill them in.")
        subjects, values = _encode(data[subject])
        subject_names = level_labels(values)
    observed = Observations.of(dv, response, levels, positions, subject, subjects)
    if not by_cell:
        return observed
    _check_subjects_are_complete(observed, positions, subjects, subject_names)
    return observed.by_cell()


def _read_factor(column: pd.Series, parent: Hashable | None) -> tuple[FactorLevels, np.ndarray]:
    """Return the levels, and each row's position among them: -1 where a nested one is missing."""
    exists = np.ones(len(column), bool) if parent is None else column.notna().to_numpy()
    positions = np.full(len(column), -1)
    positions[exists], levels = _encode(column[exists])
    labels = level_labels(levels)
    if len(levels) < 2:
        raise ValueError(f"The factor {column.name!r} has one level, {labels}. Leave it out.")
    values = list(map(_value_or_label, levels, labels))
    return FactorLevels(column.name, values, labels, parent), positions


def _value_or_label(level: object, label: Label) -> object:
    try:
        return plain_copy(level)
    except TypeError:
        return label


def _encode(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Return codes and levels, in category order or else in order of appearance."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = [*column.dtype.categories, None]
        # The code of a missing value is -1, which wraps round to None.
        used, codes = np.unique(column.array.codes.astype(int) % len(levels), return_inverse=True)
        return codes, [levels[i] for i in used]
    if column.dtype != object:
        codes, uniques = pd.factorize(column, use_na_sentinel=False)
        return codes, [None if pd.isna(level) else level for level in uniques]

    # A key can be dear to compute, and most rows hold one of a few objects.
    values = column.tolist()
    code_of_object: dict[int, int] = {}
    code_of_key: dict[Hashable, int] = {}
    levels = []
    for address, value in {id(value): value for value in values}.items():
        code = code_of_key.setdefault(level_key(value), len(levels))
        if code == len(levels):
            levels.append(value)
        code_of_object[address] = code
    return np.array([code_of_object[id(value)] for value in values]), levels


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


def _check_nesting(nested: Mapping[Hashable, Hashable], factors: Sequence[Hashable]) -> None:
    for child, parent in nested.items():
        if child not in factors or parent not in factors or parent in nested:
            raise ValueError(
                f"nested must map factors to factors that are not nested themselves, among "
                f"{list(factors)}, got {child!r}: {parent!r}."
            )


def _check_discrete(
    data: pd.DataFrame, factors: Sequence[FactorLevels], positions: np.ndarray
) -> None:
    for factor in factors:
        n_levels = len(factor.labels)
        if n_levels <= _MOST_CONTINUOUS_VALUES:
            continue
        if not pd.api.types.is_numeric_dtype(data[factor.name]):
            continue
        # Replicates of a lone factor's levels make a valid one-way design.
        n_settings = len(data) if len(factors) == 1 else len(np.unique(positions, axis=0))
        if n_levels == n_settings:
            raise ValueError(
                f"The factor {factor.name!r} is continuous: each of its {n_levels} values occurs "
                "with one setting of the rest, so no effect can be tested. Cut it into a few "
                "bins with pandas.qcut, or use Study.from_frame, which does."
            )


def _check_subjects_are_complete(
    observed: Observations, positions: np.ndarray, subjects: np.ndarray, names: Sequence[Label]
) -> None:
    missing = np.ones((observed.n_cells, len(names)), bool)
    missing[observed.cells, subjects[observed.sources]] = False
    if not missing.any():
        return
    cell, subject = np.argwhere(missing)[0]
    row = observed.sources[np.argmax(observed.cells == cell)]
    where = {
        factor.name: factor.labels[position]
        for factor, position in zip(observed.factors, positions[row], strict=True)
        if position >= 0
    }
    raise ValueError(
        f"Subject {observed.subject}={names[subject]!r} is incomplete: it lacks the cell {where}, "
        f"one of {missing.sum()} missing in all. error='replicate' needs every subject in every "
        "cell. Drop that subject or cell, or pass error='residual'."
    )
