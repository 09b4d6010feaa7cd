"""Tables as users hold them, and their columns as numbers."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from imbalance_sk._types import Rows

_NUMBER_WITH_COMMA = re.compile(r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*")


def is_table(value: object) -> bool:
    return isinstance(value, pd.DataFrame | Mapping) or hasattr(value, "get_columns")


def as_frame(argument: str, table: Rows) -> pd.DataFrame:
    if not is_table(table):
        raise TypeError(
            f"{argument} must be a pandas or polars DataFrame, or a dict of columns, got "
            f"{type(table).__module__.partition('.')[0]}'s {type(table).__name__}."
        )
    if hasattr(table, "get_columns"):  # polars, whose own conversion would need pyarrow
        table = {column.name: column.to_numpy() for column in table.get_columns()}
    frame = pd.DataFrame(table)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"{argument} has several columns named {repeated!r}. Keep one.")
    return frame


def list_columns(frame: pd.DataFrame) -> str:
    """Say which columns a table has, for an error about one that it lacks."""
    text = f"It has {list(frame.columns)}."
    if any(";" in str(name) for name in frame.columns):
        text += " If semicolons separate the file's columns, read it with sep=';'."
    return text


def decimal_comma_hint(value: object) -> str:
    if isinstance(value, str) and _NUMBER_WITH_COMMA.fullmatch(value):
        return " That is a decimal comma: read the file with pandas.read_csv(..., decimal=',')."
    return ""


def numbers_of(column: pd.Series, owner: str) -> np.ndarray:
    """Return a column as floats, with NaN for blanks. Single precision stays single."""
    if column.dtype in (np.float32, np.float64):
        return column.to_numpy()
    numbers = pd.to_numeric(column, errors="coerce")
    for value in column[numbers.isna() & column.notna()]:
        if str(value).strip().lower() not in ("", "nan", "none"):
            raise ValueError(
                f"The column {column.name!r} of {owner} must be numeric, but holds {value!r}."
                f"{decimal_comma_hint(value)}"
            )
    return numbers.to_numpy(dtype=float, na_value=np.nan)
