"""What the library asks of the objects that users hand it."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol, Self, TypeAlias

import numpy as np

Rows: TypeAlias = Any
"""Any container with one entry a row: an array, a table, a sparse matrix, a list or a tensor."""

Scorer: TypeAlias = Callable[..., Any]
"""scikit-learn's `scorer(estimator, X, y, **params)`, which returns a number or a dict."""

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


class Estimator(Protocol):
    """A scikit-learn estimator. Which further members it has is only known at run time."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def set_params(self, **params: object) -> Self: ...

    def __getattr__(self, name: str) -> Any: ...


class Splitter(Protocol):
    """A cross-validation splitter."""

    def split(self, X: Rows, y: Rows, **params: Rows) -> Iterable[tuple[Rows, Rows]]: ...
