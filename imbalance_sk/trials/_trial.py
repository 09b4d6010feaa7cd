"""One candidate on one split with one seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Protocol

from imbalance_sk.design import Candidate
from imbalance_sk.metrics import Confusion, MissingPredictionsError, Predictions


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

    def load(self) -> Predictions:
        if self.predictions is None:
            raise MissingPredictionsError("predictions")
        kept = self.predictions
        return kept if isinstance(kept, Predictions) else kept.load()


def status_of(predictions: Predictions) -> Status:
    """Return a classifier's status: stuck if it gave every row one class."""
    labels = predictions.labels
    return Status.STUCK if len(labels) > 1 and labels.min() == labels.max() else Status.OK
