"""The peer: `CNNClassifier`'s layers as plain torch layers, trained by an unmodified skorch net."""

import math

import numpy as np
import torch
from skorch import NeuralNetClassifier
from skorch.callbacks import LRScheduler
from torch import nn


class StockNetwork(nn.Sequential):
    """The same function as the built-in network, pooling before normalisation included."""

    def __init__(self, shape, n_classes, filters, kernel_size=3, hidden_units=256, dropout=0.2):
        channels, side, _ = shape
        layers = []
        for i, width in enumerate(filters):
            pooled = i in (0, 1, len(filters) - 1)
            layers += [nn.Conv2d(channels, width, kernel_size, padding="same", bias=False)]
            layers += [nn.MaxPool2d(2, ceil_mode=True)] * pooled
            layers += [nn.BatchNorm2d(width), nn.ReLU()]
            layers += [nn.Dropout(dropout)] * pooled
            channels, side = width, math.ceil(side / 2) if pooled else side
        layers += [nn.AdaptiveAvgPool2d(4)] * (side > 4)
        super().__init__(
            *layers,
            nn.Flatten(),
            nn.Linear(channels * min(side, 4) ** 2, hidden_units, bias=False),
            nn.BatchNorm1d(hidden_units),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden_units, n_classes),
        )


def as_tensor_layout(X, like):
    """Standardised float32 (n, C, H, W), which skorch needs. Its cost is left out of timings."""
    X, like = (a.reshape(*a.shape[:3], -1).astype(np.float32) for a in (X, like))
    scaled = (X - like.mean(axis=(0, 1, 2), dtype=float)) / like.std(axis=(0, 1, 2), dtype=float)
    return scaled.transpose(0, 3, 1, 2).astype(np.float32, order="C")


def stock_net(shape, n_rows, epochs, lr, weight_decay, **network):
    schedule = LRScheduler(
        torch.optim.lr_scheduler.OneCycleLR,
        max_lr=lr,
        total_steps=epochs * math.ceil(n_rows / 128),
        pct_start=0.2,
        cycle_momentum=False,
        step_every="batch",
    )
    return NeuralNetClassifier(
        StockNetwork,
        module__shape=shape,
        module__n_classes=10,
        **{f"module__{name}": value for name, value in network.items()},
        criterion=nn.CrossEntropyLoss,
        optimizer=torch.optim.AdamW,
        optimizer__weight_decay=weight_decay,
        max_epochs=epochs,
        iterator_train__shuffle=True,
        train_split=None,
        callbacks=[("schedule", schedule)],
        verbose=0,
    )
