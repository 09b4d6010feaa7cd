"""The training rows as shuffled, near-equal batches."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from imbalance_sk.neural._augment import Augmenter
from imbalance_sk.neural._inputs import Standardizer


class Batch(tuple[Tensor, Tensor]):
    """The (images, targets) pair that skorch's callbacks unpack, with the rows' weights aside."""

    weight: Tensor | None = None


@dataclass
class TrainingRows(torch.utils.data.Dataset):
    """Holds `X` as the caller gave it; only a batch is ever converted."""

    X: Any
    codes: np.ndarray
    weights: np.ndarray | None
    rows: np.ndarray
    standardizer: Standardizer
    augmenter: Augmenter
    batch_size: int
    rng: np.random.Generator

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        row = self.rows[[index]]
        return self.standardizer.batch(self.X, row)[0], int(self.codes[row[0]])

    @property
    def steps_an_epoch(self) -> int:
        return math.ceil(len(self.rows) / self.batch_size)

    def epoch(self, device: str) -> Iterator[Batch]:
        for rows in np.array_split(self.rng.permutation(self.rows), self.steps_an_epoch):
            images = self.augmenter(self.standardizer.batch(self.X, rows).to(device))
            batch = Batch((images, torch.from_numpy(self.codes[rows]).to(device)))
            if self.weights is not None:
                batch.weight = torch.from_numpy(self.weights[rows]).float().to(device)
            yield batch
