"""All that is known of a study before its first trial."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from imbalance_sk._types import Rows
from imbalance_sk.design import Grid
from imbalance_sk.metrics import Metric, Truth
from imbalance_sk.trials._scheme import Scheme
from imbalance_sk.trials._trial import Trial


@dataclass(frozen=True)
class Setup:
    """A study's factors, metrics, splits and settings. It holds no estimator and no features.

    Attributes
    ----------
    metrics : mapping
        By name. A trial's score of such a name is that metric's.
    overlap : float
        Test size over training size.
    truth : Truth or None
        The right answers for all rows. None where the study has no predictions to compare.
    tests : tuple of ndarray
        By split, its test rows.
    training : ndarray
        By split, the training rows' class sizes, or their mean target. Empty if unknown.
    row_names : ndarray or None
        The user's identifier of each row, where rows are not known by their position.
    params : mapping
        By metric, what its scorer gets for all rows. Other metrics get the truth's weights.
    tuned_for : str or None
        The metric for which each candidate's threshold is tuned.
    searched_for : str or None
        The search's own primary metric, where another has since been asked about.
    unequal_updates : tuple of str
        The factors that resample the rows of a model which trains for a number of epochs.
    notes : tuple of str
        What a reader must know about where the trials come from.
    recipe : mapping
        What else it takes to repeat the study, as text.
    """

    grid: Grid
    metrics: Mapping[str, Metric]
    primary: str
    scheme: Scheme
    n_splits: int
    n_repeats: int
    overlap: float
    truth: Truth | None = None
    tests: tuple[np.ndarray, ...] = ()
    training: np.ndarray = field(default_factory=lambda: np.empty(0))
    params: Mapping[str, Mapping[str, Rows]] = field(default_factory=dict)
    row_names: np.ndarray | None = None
    classes: np.ndarray | None = None
    minority: tuple[int, ...] = ()
    minority_is_named: bool = False
    tuned_for: str | None = None
    searched_for: str | None = None
    select: str = "best"
    unequal_updates: tuple[str, ...] = ()
    order: int = 2
    error: str = "auto"
    alpha: float = 0.05
    error_score: float = np.nan
    minimize: bool = False
    seed: int | None = None
    notes: tuple[str, ...] = ()
    recipe: Mapping[str, str] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)

    @property
    def metric(self) -> Metric:
        """The primary metric."""
        return self.metrics[self.primary]

    @property
    def sign(self) -> int:
        """What scores are multiplied by, so that more is better."""
        return -1 if self.minimize else 1

    @property
    def n_trials_of_the_grid(self) -> int:
        return self.grid.size * self.n_splits * self.n_repeats

    @property
    def labels(self) -> list[object]:
        """The classes, as the user wrote them."""
        return [] if self.classes is None else self.classes.tolist()

    @property
    def minority_labels(self) -> list[object]:
        return [self.labels[position] for position in self.minority]

    @functools.cached_property
    def tested(self) -> np.ndarray:
        """The rows that some split tests."""
        return np.flatnonzero(np.bincount(np.concatenate(self.tests)))

    def params_of(self, metric: Metric) -> Mapping[str, Rows]:
        usual = {} if self.truth is None else self.truth.params
        return self.params.get(metric.name, usual)

    def truth_for(self, metric: Metric, rows: np.ndarray) -> Truth:
        """Return the right answers for some rows, weighted as this metric weighs them."""
        assert self.truth is not None
        return replace(self.truth, params=self.params_of(metric)).take(rows)


def with_scored_names(setup: Setup, trials: Iterable[Trial]) -> Setup:
    """Put the names in a scorer's dict, which only its trials tell, in place of "score"."""
    metrics = {name: Metric(name=name) for trial in trials for name in trial.own_names}
    if not metrics:
        return setup
    for name, metric in setup.metrics.items():
        if name != "score":
            metrics.setdefault(name, metric)
    primary = setup.primary if setup.primary in metrics else next(iter(metrics))
    return replace(setup, metrics=metrics, primary=primary)
