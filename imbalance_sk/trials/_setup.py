"""All that is known of a study before its first trial."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from imbalance_sk._types import Rows
from imbalance_sk.design import Grid
from imbalance_sk.metrics import Metric, Truth
from imbalance_sk.trials._trial import Trial


class Kind(StrEnum):
    """How the trials were chosen."""

    FULL = "full"
    FRACTIONAL = "fractional"
    LISTED = "listed"
    BUDGET = "budget"
    IMPORTED = "imported"
    UNBLOCKED = "unblocked"
    """Imported, with nothing that says which runs share a split or a seed."""


@dataclass(frozen=True)
class Question:
    """A metric under the name that a study gives it."""

    name: str
    metric: Metric
    params: Mapping[str, Rows] = field(default_factory=dict)
    """What its scorer gets, for all rows."""
    recorded: bool = True
    """Whether a trial's score of this name is this metric's."""


@dataclass(frozen=True)
class Target:
    """The right answers, and which rows each split tests."""

    truth: Truth
    tests: tuple[np.ndarray, ...]
    training: np.ndarray
    """By split, the training rows' class sizes, or their mean target."""
    units: np.ndarray | None = None
    """Each row's group, where rows are not independent."""

    @functools.cached_property
    def tested(self) -> np.ndarray:
        """The rows that some split tests."""
        return np.flatnonzero(np.bincount(np.concatenate(self.tests)))

    def truth_for(self, question: Question, rows: np.ndarray) -> Truth:
        return replace(self.truth, params=question.params).take(rows)


@dataclass(frozen=True)
class Setup:
    """A study's factors, metrics, splits and settings. It holds no estimator and no features."""

    grid: Grid
    questions: Mapping[str, Question]
    primary: str
    kind: Kind
    n_splits: int
    n_repeats: int
    overlap: float
    """Test size over training size."""
    target: Target | None = None
    classes: np.ndarray | None = None
    minority: tuple[int, ...] = ()
    minority_is_named: bool = False
    tuned_for: str | None = None
    """The metric for which each candidate's threshold is tuned."""
    order: int = 2
    error: str = "auto"
    alpha: float = 0.05
    error_score: float = np.nan
    minimize: bool = False
    seed: int | None = None
    notes: tuple[str, ...] = ()
    """What a reader must know about where the trials come from."""
    recipe: Mapping[str, str] = field(default_factory=dict)
    """What else it takes to repeat the study, as text."""
    versions: Mapping[str, str] = field(default_factory=dict)

    @property
    def sign(self) -> int:
        """What scores are multiplied by, so that more is better."""
        return -1 if self.minimize else 1

    @property
    def minority_labels(self) -> list[object]:
        return [] if self.classes is None else self.classes[list(self.minority)].tolist()


def with_scored_names(setup: Setup, trials: Iterable[Trial]) -> Setup:
    """Put the names in a scorer's dict, which only its trials tell, in place of "score"."""
    own = dict.fromkeys(name for trial in trials for name in trial.own_names)
    if not own:
        return setup
    questions = {name: Question(name, Metric()) for name in own}
    questions |= {n: q for n, q in setup.questions.items() if n not in own and n != "score"}
    primary = setup.primary if setup.primary in questions else next(iter(own))
    return replace(setup, questions=questions, primary=primary)
