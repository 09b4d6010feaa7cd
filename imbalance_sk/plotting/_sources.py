"""What the figures take."""

from typing import TypeAlias

from imbalance_sk.analysis import Results
from imbalance_sk.stats import Analysable

StudyLike: TypeAlias = Analysable
"""A `Study`, a fitted search, or the results of either."""


def results_of(source: StudyLike) -> Results:
    if isinstance(source, Results):
        return source
    if not isinstance(source, Analysable):
        raise TypeError(f"Expected a Study or a fitted search, got {type(source).__name__}.")
    source.analyze()  # raises if it is not fitted
    return getattr(source, "study_", source).analysed  # type: ignore[union-attr]
