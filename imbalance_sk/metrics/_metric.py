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

    def gives_decisions(self, decisions_first: bool) -> bool:
        return self.decisions is not None and (decisions_first or self.probabilities is None)

    def scores_of(self, position: int, *, decisions_first: bool = False) -> np.ndarray:
        """Return values that rise with the model's belief in one class."""
        if self.decisions is not None and self.gives_decisions(decisions_first):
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
    units: np.ndarray | None = None
    """Each row's group, where rows are not independent."""

    @property
    def weights(self) -> np.ndarray | None:
        return self.params.get("sample_weight")

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @property
    def row_units(self) -> np.ndarray:
        return np.arange(len(self.values)) if self.units is None else self.units

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def strata(self) -> np.ndarray:
        """Each row's class; a regressor's rows are all of one."""
        return np.zeros(len(self.values), np.intp) if self.classes is None else self.values

    def class_sizes(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Count rows by class, whatever their weights. Unlabelled rows have the value -1."""
        codes = self.values[rows]
        return np.bincount(codes[codes >= 0], minlength=self.n_classes)

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            values=self.values[rows],
            params=slice_params(self.params, len(self.values), rows),
            as_given=take_rows(self.as_given, rows),
            units=take_rows(self.units, rows),
        )


@dataclass(frozen=True)
class Metric:
    """A score of predictions, of which more is better.

    This base class stands for a metric of which only recorded scores exist: one that needs the
    fitted model, or that another tool computed.
    """

    name: str = field(default="", kw_only=True, compare=False)

    has_gradients: ClassVar[bool] = False

    def named(self, name: str) -> Self:
        return replace(self, name=name)

    @property
    def needs_model(self) -> bool:
        return type(self) is Metric

    @property
    def reads_labels(self) -> bool:
        """Whether it judges predicted classes, and so depends on a threshold."""
        return False

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def can_score(self, predictions: Predictions) -> bool:
        """Tell whether these are the kinds of prediction that it reads."""
        return not self.needs_model

    def score(self, truth: Truth, predictions: Predictions) -> float:
        raise MissingPredictionsError("the fitted model")

    def scores(self, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
        return np.array([self.score(truth, predictions) for predictions in models])

    def gradients(self, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
        """Return, by model and row, how the score moves with the row's weight.

        Class sizes count as fixed, so values matter only relative to others of their class.
        """
        raise NotImplementedError

    def of_guesses(self, truth: Truth, shares: np.ndarray) -> float:
        """Score a model that ignores the features, and gives each class a fixed probability."""
        return self.score(truth, guesses(len(truth.values), shares))

    def needed_classes(self, n_classes: int) -> Sequence[int]:
        """Return the classes without which a set of rows cannot be scored."""
        return ()


def guesses(n_rows: int, shares: np.ndarray, tie_breaker: np.ndarray | float = 1.0) -> Predictions:
    """Return labels drawn with these shares, and the shares times `tie_breaker` as scores."""
    labels = np.random.default_rng(0).choice(len(shares), n_rows, p=shares)
    probabilities = np.broadcast_to(shares * tie_breaker, (n_rows, len(shares)))
    decisions = probabilities[:, 1] if len(shares) == 2 else probabilities
    return Predictions(labels, probabilities, decisions)
