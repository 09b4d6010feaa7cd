"""Labelled rows as near-equal batches."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from skorch.dataset import Dataset
from torch import Tensor

from imbalance_sk.neural._images import Images


class Batch(tuple[Tensor, Tensor]):
    """The (images, targets) pair that skorch's callbacks unpack, with the rows' weights aside."""

    weight: Tensor | None = None


@dataclass(eq=False, repr=False)
class LabelledRows(Dataset):
    """Training or validation rows. `y` holds class codes; it and `weights` follow `rows`."""

    images: Images
    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    batch_size: int

    @property
    def X(self) -> "LabelledRows":
        """What skorch's scoring callbacks ask the net to predict."""
        return self

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> tuple[Tensor, int]:
        return self.images.take(self.images.index(self.rows[[position]]))[0], int(self.y[position])

    @property
    def n_batches(self) -> int:
        return math.ceil(len(self) / self.batch_size)

    def batches(self, shuffle: np.random.Generator | None = None) -> Iterator[Batch]:
        """Yield one epoch, whose order, targets and weights go to the device in one piece each."""
        order = np.arange(len(self)) if shuffle is None else shuffle.permutation(len(self))
        device = self.images.device
        indices = self.images.index(self.rows[order]).tensor_split(self.n_batches)
        targets = torch.from_numpy(self.y[order]).to(device).tensor_split(self.n_batches)
        weights = None
        if self.weights is not None:
            ordered = torch.from_numpy(self.weights[order]).float()
            weights = ordered.to(device).tensor_split(self.n_batches)
        for i, index in enumerate(indices):
            batch = Batch((self.images.take(index), targets[i]))
            batch.weight = None if weights is None else weights[i]
            yield batch
