"""`class_weight` in every form to one weight a class."""

from collections.abc import Hashable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from imbalance_sk._arguments import check_option
from imbalance_sk._labels import locate_labels

_EFFECTIVE_BETA = 0.9999

ClassWeight: TypeAlias = str | Mapping[Hashable, float] | ArrayLike | None


def resolve_class_weight(
    class_weight: ClassWeight, classes: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return weights in `classes` order. `counts` are the classes' summed sample weights."""
    weights = np.ones(len(classes))
    if class_weight is None:
        return weights
    if isinstance(class_weight, str):
        check_option("class_weight", class_weight, ("balanced", "effective"))
        seen = counts > 0
        if class_weight == "balanced":
            weights[seen] = counts.sum() / (seen.sum() * counts[seen])
        else:
            inverse = -1 / np.expm1(counts[seen] * np.log(_EFFECTIVE_BETA))
            weights[seen] = inverse / inverse.mean()
        return weights

    if isinstance(class_weight, Mapping | pd.Series):
        by_label = dict(class_weight.items())
        if all(label in by_label for label in classes.tolist()):
            # A fold may lack a class. Otherwise a label that is not in y is likely a slip.
            by_label = {label: by_label[label] for label in classes.tolist()}
        weights[locate_labels("class_weight", by_label, classes)] = list(by_label.values())
    elif np.shape(class_weight) == classes.shape:
        weights[:] = class_weight
    else:
        raise ValueError(
            "class_weight must be None, 'balanced', 'effective', a dict by label, or one value "
            f"for each of the {len(classes)} classes, got {class_weight!r}."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights @ counts > 0):
        raise ValueError(
            "class_weight must be finite, not negative, and positive for some class in y, "
            f"got {class_weight!r}."
        )
    return weights
