"""Class labels of any type to integer codes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from imbalance_sk._types import Rows

# Integer labels below this are counted directly instead of being hashed.
_SMALL_LABEL = 4096


def label_vector(y: Rows, name: str = "y") -> np.ndarray:
    labels = np.asarray(y)
    if labels.dtype.kind in "US" and isinstance(y, list | tuple):
        # NumPy has spelt out whatever stood among the strings, and so made a class of NaN.
        given = np.array(y, dtype=object)
        if not all(issubclass(kind, str | bytes) for kind in set(map(type, given.flat))):
            labels = given
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1 or not len(labels):
        raise ValueError(
            f"{name} must hold one class label a row, got shape {labels.shape}. "
            "For one-hot rows or probabilities, pass their argmax(axis=1)."
        )
    return labels


def encode_labels(y: Rows, name: str = "y") -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes of `y` and each row's position among them."""
    labels = label_vector(y, name)
    if labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() < _SMALL_LABEL:
        values = labels.astype(np.intp, copy=False)
        present = np.bincount(values) > 0
        codes = values if present.all() else (np.cumsum(present) - 1)[values]
        return np.flatnonzero(present).astype(labels.dtype), codes
    if labels.dtype.kind in "US":
        # Hashing would first turn every fixed-width string into a Python object.
        classes = np.unique(labels)
        return classes, np.searchsorted(classes, labels)
    codes, classes = pd.factorize(labels.astype(labels.dtype.newbyteorder("="), copy=False))
    if codes.min() < 0:
        raise ValueError(
            f"{name} has a missing label (NaN or None) in row {codes.argmin()}. Drop such rows."
        )
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == classes.round())).all()
    ):
        raise ValueError(
            f"Unknown label type: {name} holds continuous values ({classes[:3].tolist()}, ...). "
            "Pass class labels."
        )
    try:
        order = np.argsort(classes)
    except TypeError:
        raise ValueError(
            f"{name} mixes labels of different types: {classes[:10].tolist()}. Use one type."
        ) from None
    return classes[order], np.argsort(order)[codes]


def as_label_list(labels: Rows) -> list[Rows]:
    """Read an argument that is one label or several."""
    several = isinstance(labels, Iterable) and not isinstance(labels, str | bytes)
    return list(labels) if several else [labels]


def locate_labels(name: str, labels: Iterable[object], classes: np.ndarray) -> np.ndarray:
    """Return the positions in `classes` of the labels that the argument `name` holds."""
    position = {label: i for i, label in enumerate(classes.tolist())}
    wanted = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if unknown := [label for label in wanted if label not in position]:
        raise ValueError(
            f"{name} names {unknown}, not among the classes {classes[:20].tolist()}"
            f"{' ...' if len(classes) > 20 else ''}. Use labels exactly as they are in y."
        )
    return np.array([position[label] for label in wanted], dtype=np.intp)
