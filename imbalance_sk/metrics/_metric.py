"""What a metric is given, and what it must tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from imbalance_sk._rows import slice_params, take_rows
from imbalance_sk._types import Rows


class MissingPredictionsError(ValueError):
    """A metric needs predictions that were not kept."""


@dataclass(frozen=True, slots=True)
class Predictions:
    """What one model said of some rows. Columns follow the study's sorted classes."""

    labels: np.ndarray
    """Positions among the classes, or a regressor's values."""
    probabilities: np.ndarray | None = None
    decisions: np.ndarray | None = None

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        named = ((name, getattr(self, name)) for name in self.__slots__)
        return {name: array for name, array in named if array is not None}

    @property
    def has_scores(self) -> bool:
        return self.probabilities is not None or self.decisions is not None

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(**{name: array[rows] for name, array in self.arrays.items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the kinds of prediction that all parts have."""
        arrays = [part.arrays for part in parts]
        shared = [name for name in arrays[0] if all(name in other for other in arrays)]
        return cls(**{name: np.concatenate([a[name] for a in arrays]) for name in shared})

    def scores_of(self, position: int, *, decisions_first: bool = False) -> np.ndarray:
        """Return values that rise with the model's belief in one class."""
        if self.decisions is not None and (decisions_first or self.probabilities is None):
            if self.decisions.ndim == 2:
                return self.decisions[:, position]
            return self.decisions if position == 1 else -self.decisions
        if self.probabilities is None:
            raise MissingPredictionsError("probabilities or decision values")
        return self.probabilities[:, position]


@dataclass(frozen=True)
class Truth:
    """The right answers for some rows."""

    values: np.ndarray
    """Positions among `classes`, or a regressor's targets."""
    classes: np.ndarray | None = None
    params: Mapping[str, Rows] = field(default_factory=dict)
    """What the scorer gets besides, such as `sample_weight`."""
    as_given: Rows = None
    """The user's own `y`, where it has an index that a scorer may read."""

    @property
    def weights(self) -> np.ndarray | None:
        return self.params.get("sample_weight")

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def strata(self) -> np.ndarray:
        """Each row's class; a regressor's rows are all of one."""
        return np.zeros(len(self.values), np.intp) if self.classes is None else self.values

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            values=self.values[rows],
            params=slice_params(self.params, len(self.values), rows),
            as_given=take_rows(self.as_given, rows),
        )


@dataclass(frozen=True)
class Metric:
    """A score of predictions, of which more is better.

    This base class stands for a metric of which only recorded scores exist.
    """

    has_gradients: ClassVar[bool] = False

    @property
    def reads_labels(self) -> bool:
        """Whether it judges predicted classes, and so depends on a threshold."""
        return False

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def score(self, truth: Truth, predictions: Predictions) -> float:
        raise MissingPredictionsError("the fitted model")

    def scores(self, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
        return np.array([self.score(truth, predictions) for predictions in models])

    def gradients(self, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
        """Return, by model and row, how the score moves with the row's weight.

        Class sizes count as fixed, so values matter only relative to others of their class.
        """
        raise NotImplementedError

    def needed_classes(self, n_classes: int) -> Sequence[int]:
        """Return the classes without which a set of rows cannot be scored."""
        return ()
