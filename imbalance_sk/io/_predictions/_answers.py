"""What one run predicted: checked as it is read, and put in the classes' order at the end."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from imbalance_sk.io._columns import numbers_of
from imbalance_sk.io._predictions._classes import Classes
from imbalance_sk.io._predictions._table import Run, refuse_row, score_columns
from imbalance_sk.metrics import Predictions

# Half precision, or a file with two decimals, leaves a row's probabilities this far from adding up.
_SUM_TOLERANCE = 0.03
_ROUNDING = 1e-6


@dataclass(frozen=True)
class _Scores:
    """Columns of probabilities or decision values, under the table's own names."""

    names: Sequence[str]
    values: np.ndarray


@dataclass(frozen=True)
class Answers:
    """One run's columns, before the classes of all runs are known.

    Attributes
    ----------
    labels : list
        The distinct predicted labels; empty where the table has none.
    codes : ndarray
        Each row's position in `labels`.
    """

    run: str
    labels: list[Hashable]
    codes: np.ndarray
    probabilities: _Scores | None
    decisions: _Scores | None

    @classmethod
    def of(cls, run: Run, table: pd.DataFrame, order: np.ndarray) -> Self:
        """Keep only what the run predicted, with the rows in the given order."""
        labels, codes = [], np.empty(0)
        if "predicted" in table:
            codes, found = pd.factorize(table["predicted"])
            labels, codes = found.tolist(), codes.astype(np.min_scalar_type(len(found)))[order]
        probabilities = _read(run, table, "probability", order)
        decisions = _read(run, table, "decision", order)
        # Tables of several models leave blank the kind of score that one of them does not give.
        if probabilities and decisions:
            if np.isnan(probabilities.values).all():
                probabilities = None
            elif np.isnan(decisions.values).all():
                decisions = None
        answers = cls(run.name, labels, codes, probabilities, decisions)
        answers._check_values(pd.Index(table["row"]), order)
        return answers

    def _check_values(self, rows: pd.Index, order: np.ndarray) -> None:
        for scores in filter(None, (self.probabilities, self.decisions)):
            problem = "which is not finite. If the run diverged, leave it out."
            wrong = ~np.isfinite(scores.values)
            if scores is self.probabilities and not wrong.any():
                problem = "which is not from 0 to 1. Name logits 'decision' or 'decision_<class>'."
                wrong = (scores.values < -_ROUNDING) | (scores.values > 1 + _ROUNDING)
            if wrong.any():
                row, column = np.argwhere(wrong)[0]
                found = f"{scores.names[column]}={scores.values[row, column]}"
                refuse_row(self.run, rows[order[row]], f"has {found}, {problem}")


def _read(run: Run, table: pd.DataFrame, kind: str, order: np.ndarray) -> _Scores | None:
    if not (names := score_columns(table, kind)):
        return None
    columns = [numbers_of(table[name], run.name)[order] for name in names]
    # A lone probability will get its complement. Leaving room for it now lets the memory be reused.
    width = max(len(names), 2) if kind == "probability" else len(names)
    values = np.empty((len(order), width), np.result_type(*columns))[:, : len(names)]
    return _Scores(names, np.stack(columns, axis=1, out=values))


class Aligner:
    """Turns answers into predictions of the study's sorted classes."""

    def __init__(self, known: Classes) -> None:
        self._known = known
        self.classes, self.positions = known.in_order()

    def position_of(self, label: Hashable) -> int | None:
        number = self._known.find(label)
        return None if number is None else int(self.positions[number])

    def predictions(self, answers: Answers, rows: pd.Index) -> Predictions:
        """`rows` holds the identifiers of the answers' rows, for errors."""
        probabilities = decisions = None
        if answers.probabilities is not None:
            probabilities = self._probabilities(answers.run, answers.probabilities, rows)
        if answers.decisions is not None:
            decisions = self._decisions(answers.run, answers.decisions, rows)
        if answers.labels:
            labels = self._labels(answers, rows)
        else:
            scores = decisions if probabilities is None else probabilities
            assert scores is not None
            labels = scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)
        narrow = labels.astype(np.min_scalar_type(len(self.classes)))
        return Predictions(narrow, probabilities, decisions)

    def _unknown(self) -> str:
        return f"but no row is truly of that class. The classes are {self.classes[:20].tolist()}."

    def _labels(self, answers: Answers, rows: pd.Index) -> np.ndarray:
        positions = [self.position_of(label) for label in answers.labels]
        if None in positions:
            code = positions.index(None)
            row, label = rows[np.argmax(answers.codes == code)], answers.labels[code]
            refuse_row(answers.run, row, f"is predicted as {label!r}, {self._unknown()}")
        return np.array(positions)[answers.codes]

    def _columns(self, run: str, scores: _Scores, rows: pd.Index) -> list[int]:
        """Return the position of the class that each column is for."""
        positions: list[int] = []
        for name, values in zip(scores.names, scores.values.T, strict=True):
            position = self.position_of(name.partition("_")[2])
            if position is None:
                found = f"{name}={values.max():.3g}"
                refuse_row(run, rows[values.argmax()], f"has {found}, {self._unknown()}")
            if position in positions:
                other = scores.names[positions.index(position)]
                raise ValueError(f"In {run}, {other!r} and {name!r} are for one class. Keep one.")
            positions.append(position)
        return positions

    def _probabilities(self, run: str, scores: _Scores, rows: pd.Index) -> np.ndarray:
        columns = self._columns(run, scores, rows)
        aligned = np.zeros((len(rows), len(self.classes)), scores.values.dtype)
        aligned[:, columns] = scores.values.clip(0, 1)
        lacking = np.setdiff1d(np.arange(len(self.classes)), columns)
        totals = aligned @ np.ones(len(self.classes), aligned.dtype)
        if len(self.classes) == 2 and len(lacking):
            aligned[:, lacking[0]] = 1 - totals
            return aligned
        worst = np.abs(totals - 1).argmax()
        if abs(totals[worst] - 1) > _SUM_TOLERANCE:
            fix = "Normalise them, or name other scores 'decision_<class>'."
            if len(lacking):
                fix = (
                    f"Add the columns of the classes {self.classes[lacking][:20].tolist()}, or "
                    "make 'true' one class against the rest."
                )
            found = f"has probabilities that add up to {totals[worst]:.3g}"
            refuse_row(run, rows[worst], f"{found}, not 1. {fix}")
        return aligned

    def _decisions(self, run: str, scores: _Scores, rows: pd.Index) -> np.ndarray:
        """Return one column a class or, for two classes, one value that favours the second."""
        n_classes = len(self.classes)
        columns = [1] if scores.names == ["decision"] else self._columns(run, scores, rows)
        if n_classes == 2:
            return scores.values @ np.array([-1, 1], scores.values.dtype)[columns]
        if len(columns) < n_classes:
            raise ValueError(
                f"The table of {run} must have a column 'decision_<class>' for each of the "
                f"{n_classes} classes, but has only {list(scores.names)}."
            )
        return scores.values[:, np.argsort(columns)]
