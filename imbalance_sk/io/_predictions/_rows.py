"""The rows that the runs were tested on, on which all runs must agree."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from imbalance_sk.io._columns import numbers_of
from imbalance_sk.io._predictions._classes import Classes
from imbalance_sk.io._predictions._table import Run, refuse_row

# Single precision, or a file with seven digits, changes a weight by less than this.
_WEIGHT_TOLERANCE = 1e-6


def _numbered(column: pd.Series, known: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Number identifiers in the order in which they are met, and return all that are now known."""
    values = pd.Index(column)
    if isinstance(values, pd.CategoricalIndex):
        values = pd.Index(column.to_numpy())
    if known.empty:
        known = values.unique()
    numbers = known.get_indexer(values)
    if (numbers < 0).any():
        known = known.append(values[numbers < 0].unique())
        numbers = known.get_indexer(values)
    return numbers, known


def natural_order(identifiers: pd.Index) -> np.ndarray:
    """Sort identifiers, with "row 9" before "row 10"."""
    if not pd.api.types.is_string_dtype(identifiers.dtype):
        return identifiers.argsort()
    texts = identifiers.astype(str)
    order = texts.argsort()
    return order[np.argsort(texts.str.len().to_numpy()[order], kind="stable")]


class TestedRows:
    """Collects each row's class, group and weight, and each split's rows.

    Attributes
    ----------
    facts : dict of ndarray
        By column and row number: the number of the class or the group, or the weight.
    splits : dict of ndarray
        The sorted numbers of each split's rows.
    """

    def __init__(self) -> None:
        self.classes = Classes()
        self.facts: dict[str, np.ndarray] = {}
        self.splits: dict[Hashable, np.ndarray] = {}
        self.identifiers, self._groups = pd.Index([]), pd.Index([])
        self._first_on_split: dict[Hashable, str] = {}

    def add(self, run: Run, table: pd.DataFrame) -> np.ndarray:
        """Check a run against the earlier ones, and return the order that sorts its rows."""
        n_known = len(self.identifiers)
        numbers, self.identifiers = _numbered(table["row"], self.identifiers)
        order = np.argsort(numbers)
        numbers = numbers[order]
        repeated = np.flatnonzero(np.diff(numbers) == 0)
        if len(repeated):
            refuse_row(
                run.name,
                self.identifiers[numbers[repeated[0]]],
                "occurs more than once. If the table holds several splits or seeds, tell them "
                "apart with the columns 'split' and 'repeat'.",
            )
        facts = self._facts_of(run, table)
        self._check_columns(run, facts)
        self._check_split(run, numbers)
        is_new = numbers >= n_known
        for column, values in facts.items():
            values = values[order]
            if is_new.any():
                known = self.facts.get(column, values[:0])
                self.facts[column] = np.concatenate([known, values[is_new]])
            self._check_agreement(run, column, numbers, values)
        return order

    def _facts_of(self, run: Run, table: pd.DataFrame) -> dict[str, np.ndarray]:
        codes, labels = pd.factorize(table["true"])
        for label in labels.tolist():
            if isinstance(label, float) and not label.is_integer():
                row = table["row"][table["true"] == label].iloc[0]
                refuse_row(run.name, row, f"has the true value {label}, which is no class label.")
        facts = {"true": np.array([self.classes.add(label) for label in labels.tolist()])[codes]}
        if "group" in table:
            facts["group"], self._groups = _numbered(table["group"], self._groups)
        if "weight" in table:
            weights = numbers_of(table["weight"], run.name).astype(float)
            unusable = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
            if len(unusable):
                refuse_row(
                    run.name,
                    table["row"].iloc[unusable[0]],
                    f"has the weight {weights[unusable[0]]}. It must be finite and not negative.",
                )
            facts["weight"] = weights
        return facts

    def _check_columns(self, run: Run, facts: dict[str, np.ndarray]) -> None:
        if not self.splits:
            return
        differing = sorted(facts.keys() ^ self.facts.keys())
        if (run.split is None) != (None in self.splits):
            differing.append("split")
        if differing:
            first = next(iter(self._first_on_split.values()))
            raise ValueError(
                f"Only one of {run.name} and {first} has the column {differing[0]!r}. Give it to "
                "every run, or to none."
            )

    def _check_split(self, run: Run, numbers: np.ndarray) -> None:
        expected = self.splits.setdefault(run.split, numbers)
        first = self._first_on_split.setdefault(run.split, run.name)
        if np.array_equal(numbers, expected):
            return
        lacking, having, rows = run.name, first, np.setdiff1d(expected, numbers)
        if not len(rows):
            lacking, having, rows = first, run.name, np.setdiff1d(numbers, expected)
        fix = "Test all runs of a split on the same rows."
        if len(set(map(type, self.identifiers))) > 1:
            fix = "The column 'row' has different types in different runs: read it with one dtype."
        elif run.split is None:
            fix += " If these are different folds, add the column 'split'."
        refuse_row(lacking, self.identifiers[rows[0]], f"is missing, but {having} has it. {fix}")

    def _check_agreement(
        self, run: Run, column: str, numbers: np.ndarray, values: np.ndarray
    ) -> None:
        expected = self.facts[column][numbers]
        differs = values != expected
        if column == "weight":
            differs = np.abs(values - expected) > _WEIGHT_TOLERANCE * expected
        if not differs.any():
            return
        position = int(differs.argmax())
        found, earlier = values[position].item(), expected[position].item()
        if column != "weight":
            names = self.classes.labels if column == "true" else self._groups.tolist()
            found, earlier = names[found], names[earlier]
        split = next(split for split, rows in self.splits.items() if numbers[position] in rows)
        refuse_row(
            run.name,
            self.identifiers[numbers[position]],
            f"has {column}={found!r}, but {self._first_on_split[split]} gives it {earlier!r}. "
            "The column 'row' must identify a row in the whole data, not within a split or a file.",
        )
