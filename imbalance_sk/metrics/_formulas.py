"""Formulas on the margins of a confusion matrix. An undefined ratio counts as 0.

They take stacks of tallies, and complex ones, from which their derivatives follow.
"""

from collections.abc import Callable

import numpy as np

from imbalance_sk._labels import as_label_list, locate_labels
from imbalance_sk.metrics._tally import Tally


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    defined = below.real > 0
    return above * defined / np.where(defined, below, 1)


def root(values: np.ndarray) -> np.ndarray:
    return np.sqrt(values * (values.real > 1e-15))


def _precision(tally: Tally) -> np.ndarray:
    return ratio(tally.right, tally.predicted)


def _recall(tally: Tally) -> np.ndarray:
    return ratio(tally.right, tally.actual)


def _specificity(tally: Tally) -> np.ndarray:
    others = tally.actual.sum(axis=-1, keepdims=True) - tally.actual
    rejected = others - (tally.predicted - tally.right)
    return ratio(rejected * (rejected.real >= 0), others)


FORMULAS: dict[str, Callable[[Tally], np.ndarray]] = {
    "precision": _precision,
    "recall": _recall,
    "specificity": _specificity,
    "f1": lambda t: ratio(2 * t.right, t.actual + t.predicted),
    "g_mean": lambda t: root(_recall(t) * _specificity(t)),
    "p_mean": lambda t: root(_precision(t) * _recall(t)),
    "jaccard": lambda t: ratio(t.right, t.actual + t.predicted - t.right),
}
"""Each class against the rest."""


def minority_labels(minority: object) -> tuple[object, ...]:
    if not (labels := as_label_list(minority)):
        raise ValueError("minority is empty. Name a label, or leave it out.")
    return tuple(labels)


def named_minority(minority: object, classes: np.ndarray) -> tuple[int, ...]:
    positions = locate_labels("minority", minority_labels(minority), classes)
    return tuple(np.unique(positions).tolist())


def minority_positions(minority: object, classes: np.ndarray, sizes: np.ndarray) -> tuple[int, ...]:
    """Return the named classes, else those with the fewest rows. If all tie, there are none."""
    if minority is not None:
        return named_minority(minority, classes)
    present = sizes > 0
    smallest = present & (sizes <= sizes[present].min(initial=sizes.max()))
    return tuple(np.flatnonzero(smallest).tolist()) if smallest.sum() < present.sum() else ()


class NoMinorityError(ValueError):
    """A metric is about the minority, but all classes are equally large."""


def require_minority(positions: tuple[int, ...]) -> tuple[int, ...]:
    if not positions:
        raise NoMinorityError(
            "All classes are equally large, so none is the minority. Name one with minority=."
        )
    return positions
