"""The classes of many tables, whose labels a file may have turned into other types."""

from collections.abc import Hashable

import numpy as np

from imbalance_sk._labels import encode_labels

_SPELT_BOOLS = {"true": True, "false": False}


def _meaning(label: Hashable) -> Hashable:
    """Return a key that 1, 1.0, True, "1" and "true" share."""
    if not isinstance(label, str):
        return label
    try:
        return float(label)
    except ValueError:
        return _SPELT_BOOLS.get(label.lower(), label)


class Classes:
    """The true labels, numbered in the order in which they were met."""

    def __init__(self) -> None:
        self.labels: list[Hashable] = []
        self._exactly: dict[Hashable, int] = {}
        self._by_meaning: dict[Hashable, int] = {}

    def find(self, label: Hashable) -> int | None:
        return self._exactly.get(label, self._by_meaning.get(_meaning(label)))

    def add(self, label: Hashable) -> int:
        """Return a true label's number. Two texts that differ are always two classes."""
        number = self.find(label)
        if number is not None and isinstance(label, str) and label != self.labels[number]:
            if isinstance(self.labels[number], str):
                number = None
            else:
                self.labels[number] = label  # the text is what the other type was read from
        if number is None:
            number = len(self.labels)
            self.labels.append(label)
        self._exactly[label] = number
        self._by_meaning.setdefault(_meaning(label), number)
        return number

    def in_order(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted classes, and by number each one's position among them."""
        labels = self.labels
        if any(isinstance(label, str) for label in labels):
            labels = list(map(str, labels))
        return encode_labels(labels, "The column 'true'")
