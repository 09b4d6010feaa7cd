"""What the figures take."""

from typing import Protocol, TypeAlias

from imbalance_sk.stats import FactorialAnova
from imbalance_sk.study import MetricArgument, Study


class FittedSearch(Protocol):
    study_: Study

    def analyze(self, metric: MetricArgument = None) -> FactorialAnova: ...


StudyLike: TypeAlias = Study | FittedSearch


def study_of(source: StudyLike) -> Study:
    if isinstance(source, Study):
        return source
    if not hasattr(source, "analyze"):
        raise TypeError(f"Expected a Study or a fitted search, got {type(source).__name__}.")
    source.analyze()  # raises if it is not fitted
    return source.study_
