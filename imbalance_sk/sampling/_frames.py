"""polars and pyarrow tables to pandas and back: imbalanced-learn keeps only pandas' columns."""

import numpy as np
import pandas as pd

from imbalance_sk._types import Rows


def is_table(X: Rows) -> bool:
    """Tell whether `X` is a table of pandas, polars or pyarrow."""
    return hasattr(X, "columns")


def to_pandas(table: Rows) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if _is_arrow(table):
        return table.to_pandas(ignore_metadata=True)
    # polars' own `to_pandas` needs pyarrow.
    frame = pd.DataFrame({column.name: column.to_numpy() for column in table})
    kinds = {name: dtype.base_type().__name__ for name, dtype in table.schema.items()}
    categorical = [name for name, kind in kinds.items() if kind in ("Categorical", "Enum")]
    return frame.astype(dict.fromkeys(categorical, "category"))


def from_pandas(frame: pd.DataFrame, like: Rows) -> Rows:
    """Return `frame` in the library and with the column types of the table `like`."""
    if isinstance(like, pd.DataFrame):
        return frame
    if _is_arrow(like):
        return type(like).from_pandas(frame, preserve_index=False).cast(like.schema)
    return type(like)({name: _values(frame[name]) for name in frame}).cast(like.schema)


def _is_arrow(table: Rows) -> bool:
    return hasattr(table, "column_names")


def _values(column: pd.Series) -> np.ndarray | list[object]:
    if pd.api.types.is_numeric_dtype(column) and not column.hasnans:
        return column.to_numpy()
    return column.astype(object).where(column.notna(), None).tolist()
