"""The arguments of `fit`, checked, as training and validation examples."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, column_or_1d

from imbalance_sk._arguments import check_sample_weight
from imbalance_sk._labels import encode_labels, locate_labels
from imbalance_sk.neural._batches import LabelledRows
from imbalance_sk.neural._holdout import choose_holdout
from imbalance_sk.neural._images import Images
from imbalance_sk.neural._inputs import Layout, Rows, as_rows


@dataclass(frozen=True)
class Examples:
    """Some `rows` of `X`. `codes` and `weights` cover all of `X`, which is never copied."""

    X: Rows
    rows: np.ndarray
    classes: np.ndarray
    codes: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def read(cls, X: ArrayLike, y: ArrayLike) -> Self:
        array = as_rows(X)
        labels = column_or_1d(y, warn=True)
        check_consistent_length(array, labels)
        classes, codes = encode_labels(labels)
        if len(classes) < 2:
            raise ValueError(f"y holds one class, {classes.tolist()}; a classifier needs two.")
        return cls(array, np.arange(len(codes)), classes, codes)

    @classmethod
    def read_validation(
        cls,
        X_val: ArrayLike | None,
        y_val: ArrayLike | None,
        X: ArrayLike,
        layout: Layout,
        classes: np.ndarray,
    ) -> Self:
        if X_val is None or y_val is None:
            raise ValueError("Validation rows need both X_val and y_val. Pass both, or neither.")
        columns, expected = (list(getattr(rows, "columns", ())) for rows in (X_val, X))
        if columns and expected and columns != expected:
            raise ValueError(
                f"X_val has the columns {columns[:10]}, but X has {expected[:10]}. Pass the same "
                "columns in the same order."
            )
        array = as_rows(X_val, "X_val")
        layout.check_rows(array, "X_val")
        present, codes = encode_labels(y_val, "y_val")
        if array.shape[0] != len(codes):
            raise ValueError(
                f"X_val has {array.shape[0]} rows but y_val has {len(codes)}; they must match."
            )
        codes = locate_labels("y_val", present, classes)[codes]
        if len(present) < 2:
            raise ValueError(
                f"y_val holds one class, {present.tolist()}, so a network that always predicts it "
                "would score best. Pass rows of two classes or more."
            )
        return cls(array, np.arange(len(codes)), classes, codes)

    def weighted(self, name: str, given: ArrayLike | None) -> Self:
        """Add the weights of the argument `name`, and leave out the rows that weigh nothing."""
        if given is None:
            return self
        weights = check_sample_weight(given, len(self.codes), name)
        return dataclasses.replace(self, rows=np.flatnonzero(weights), weights=weights)

    @property
    def counts(self) -> np.ndarray:
        """Each class's summed sample weights."""
        totals = np.bincount(self.codes[self.rows], self._row_weights, len(self.classes))
        return totals.astype(float)

    @property
    def _row_weights(self) -> np.ndarray | None:
        return None if self.weights is None else self.weights[self.rows]

    def split(self, fraction: float, rng: np.random.Generator) -> tuple[Self, Self]:
        """Return the examples to train on, and a stratified holdout."""
        held = choose_holdout(self.X, self.codes, self.weights, fraction, rng)[self.rows]
        return (
            dataclasses.replace(self, rows=self.rows[~held]),
            dataclasses.replace(self, rows=self.rows[held]),
        )

    def in_batches(self, images: Images, batch_size: int) -> LabelledRows:
        return LabelledRows(images, self.rows, self.codes[self.rows], self._row_weights, batch_size)
