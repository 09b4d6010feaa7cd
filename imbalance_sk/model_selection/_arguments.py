"""A search's arguments, and the checks that need no data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import TypeAlias

import numpy as np

from imbalance_sk._arguments import check_integer, check_number, check_option
from imbalance_sk._types import Estimator, RandomState, Rows, Splitter
from imbalance_sk.analysis import ERRORS
from imbalance_sk.design import Design, ParamGrid
from imbalance_sk.metrics import ScoringArgument

CvArgument: TypeAlias = int | Splitter | Sequence[tuple[Rows, Rows]] | None
RefitArgument: TypeAlias = bool | str | Callable[[dict[str, Rows]], int]


@dataclass(frozen=True)
class Arguments:
    """`FactorialSearchCV` describes each."""

    estimator: Estimator
    param_grid: ParamGrid
    design: Design
    n_runs: int | None
    max_trials: int | None
    max_time: float | None
    order: int
    scoring: ScoringArgument
    minority: object
    threshold: str | None
    select: str
    cv: CvArgument
    n_repeats: int
    error: str
    alpha: float
    refit: RefitArgument
    keep_predictions: str | bool
    n_jobs: int | None
    journal: str | PathLike[str] | None
    random_state: RandomState
    error_score: float | str
    verbose: int

    def __post_init__(self) -> None:
        if not hasattr(self.estimator, "fit") or isinstance(self.estimator, type):
            raise TypeError(f"estimator must be an instance with fit, got {self.estimator!r}.")
        check_integer("order", self.order)
        check_integer("n_repeats", self.n_repeats)
        check_number("alpha", self.alpha, 0, 1, ends="()")
        check_option("error", self.error, ERRORS)
        check_option("threshold", self.threshold, (None, "tune"))
        check_option("select", self.select, ("best", "simplest"))
        if self.select != "best" and callable(self.refit):
            raise ValueError(
                f"select={self.select!r} and a callable refit would both pick the winner. Pass one."
            )
        check_option("keep_predictions", self.keep_predictions, ("scores", "labels", False))
        if self.max_trials is not None:
            check_integer("max_trials", self.max_trials)
        if self.max_time is not None:
            check_number("max_time (seconds)", self.max_time, ends="()")
        if not (isinstance(self.refit, bool | np.bool_ | str) or callable(self.refit)):
            raise ValueError(
                f"refit must be a bool, a metric's name or a callable, got {self.refit!r}."
            )
        if not isinstance(self.error_score, Real) and self.error_score != "raise":
            raise ValueError(f"error_score must be a number or 'raise', got {self.error_score!r}.")
        if self.threshold and self.keep_predictions != "scores":
            raise ValueError(
                f"threshold='tune' needs keep_predictions='scores', got {self.keep_predictions!r}."
            )
        if self.error == "rows" and not self.keep_predictions:
            raise ValueError("error='rows' needs predictions. Pass keep_predictions='scores'.")

    @property
    def has_budget(self) -> bool:
        return self.max_trials is not None or self.max_time is not None

    @property
    def design_name(self) -> str:
        return self.design if isinstance(self.design, str) else "listed"

    @property
    def has_several_metrics(self) -> bool:
        return isinstance(self.scoring, list | tuple | set | Mapping)
