"""The face of a record of trials, which answers questions without training."""

from imbalance_sk.study._study import Study

__all__ = [
    "Study",
]
