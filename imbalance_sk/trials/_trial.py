"""One candidate on one split with one seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple, Protocol, Self

from imbalance_sk.design import Candidate
from imbalance_sk.metrics import Confusion, MissingPredictionsError, Predictions, Truth


class Status(StrEnum):
    OK = "ok"
    STUCK = "stuck"
    DIVERGED = "diverged"
    FAILED = "failed"

    @property
    def is_finished(self) -> bool:
        return self in (Status.OK, Status.STUCK)


class TrialId(NamedTuple):
    candidate: Candidate
    split: int
    repeat: int


class Loadable(Protocol):
    """Predictions that are not in memory."""

    def load(self) -> Predictions: ...


@dataclass(frozen=True, slots=True)
class Trial:
    """What became of one fit. `scores` holds the metrics that were known when it ran."""

    id: TrialId
    status: Status
    fit_time: float = 0.0
    score_time: float = 0.0
    scores: Mapping[str, float] = field(default_factory=dict)
    confusion: Confusion | None = None
    predictions: Predictions | Loadable | None = None
    message: str = ""
    seed: int | None = None
    own_names: tuple[str, ...] = ()
    """The keys of the dict that the study's one scorer returned, if it returned one."""
    runtime: Mapping[str, str] = field(default_factory=dict)
    """What it ran on, such as the processor, the number of threads and a network's device."""

    def load(self) -> Predictions:
        if self.predictions is None:
            raise MissingPredictionsError("predictions")
        kept = self.predictions
        return kept if isinstance(kept, Predictions) else kept.load()

    def with_predictions(self, predictions: Predictions, truth: Truth) -> Self:
        """Return the trial with these predictions of its test rows, and what they imply."""
        if truth.classes is None:
            return replace(self, predictions=predictions)
        labels = predictions.labels
        has_one_answer = len(labels) > 1 and labels.min() == labels.max()
        return replace(
            self,
            status=Status.STUCK if has_one_answer else Status.OK,
            confusion=Confusion.of_codes(truth.values, labels, truth.n_classes, truth.weights),
            predictions=predictions,
        )
