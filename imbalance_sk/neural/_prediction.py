"""Class probabilities from a trained net."""

from typing import Any

import numpy as np
import torch

from imbalance_sk.neural._inputs import Standardizer
from imbalance_sk.neural._net import BatchNet
from imbalance_sk.neural._runtime import within_thread_budget

# Small enough for the first layers' maps to stay in the processor's cache.
_VALUES_A_BATCH = 2**17


def predict_probabilities(
    net: BatchNet, standardizer: Standardizer, X: Any, *, mirror: bool
) -> np.ndarray:
    """Predict in float32 whatever the training precision, so that rows do not affect each other."""
    network = net.module_.eval() if net.module_.training else net.module_
    n_values = min(_VALUES_A_BATCH, 1024 * standardizer.mean.size)
    parts = []
    with within_thread_budget(), torch.inference_mode():
        for rows in standardizer.layout.chunks(np.arange(X.shape[0]), n_values):
            images = standardizer.batch(X, rows).to(net.device)
            if mirror:
                images = torch.cat([images, images.flip(3)])
            proba = network(images).cpu().float().softmax(dim=1)
            parts.append(proba.view(-1, len(rows), proba.shape[1]).mean(dim=0).numpy())
    return np.concatenate(parts)
