"""Losses for imbalanced classes."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

LOSSES = ("cross_entropy", "balanced_softmax", "focal", "ldam")
LDAM_SCALE = 30.0
_LDAM_LARGEST_MARGIN = 0.5
_FOCAL_GAMMA = 2


class ImbalanceLoss(nn.Module):
    """The weighted mean of a per-row loss.

    A weight counts as that many copies of a row. Weights are scaled to average 1 over the
    training set, not over each batch, where a rare row would shrink its own weight.

    Parameters
    ----------
    kind : str
        One of `LOSSES`.
    counts : ndarray of shape (n_classes,)
        Summed sample weights by class.
    n_rows : int
        Size of the training set.
    label_smoothing : float
        Share of each target that is spread over all classes.
    """

    class_weight: Tensor
    log_prior: Tensor
    margin: Tensor

    def __init__(self, kind: str, counts: np.ndarray, n_rows: int, label_smoothing: float) -> None:
        super().__init__()
        self.kind, self.counts, self.n_rows = kind, counts, n_rows
        self.label_smoothing = label_smoothing
        seen = counts > 0
        margin = np.zeros(len(counts))
        margin[seen] = _LDAM_LARGEST_MARGIN * (counts[seen].min() / counts[seen]) ** 0.25
        self.register_buffer("margin", torch.tensor(LDAM_SCALE * margin, dtype=torch.float32))
        self.register_buffer("class_weight", torch.empty_like(self.margin))
        self.register_buffer("log_prior", torch.empty_like(self.margin))
        self.weigh_classes(np.ones(len(counts)))

    def weigh_classes(self, weights: np.ndarray) -> None:
        mass = weights * self.counts
        self.class_weight.copy_(torch.from_numpy(weights * self.n_rows / mass.sum()))
        # The prior is the one that the loss sees, so weights and logit shifts never correct
        # twice. A class without mass keeps its logit, which training then pushes down.
        log_prior = np.log(np.where(mass > 0, mass / mass.max(), 1))
        self.log_prior.copy_(torch.from_numpy(log_prior))

    def forward(self, logits: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
        logits = logits.float()
        if self.kind == "balanced_softmax":
            logits = logits + self.log_prior
        elif self.kind == "ldam":
            logits = logits.scatter_add(1, target[:, None], -self.margin[target, None])
        log_proba = F.log_softmax(logits, dim=1)
        losses = F.nll_loss(log_proba, target, reduction="none")
        row_weight = self.class_weight[target]
        if self.kind == "focal":
            row_weight = row_weight * torch.expm1(-losses) ** _FOCAL_GAMMA
        if self.label_smoothing:
            losses = losses.lerp(-log_proba @ self._smoothing_shares(), self.label_smoothing)
        if weight is not None:
            row_weight = row_weight * weight
        return (losses * row_weight).mean()

    def _smoothing_shares(self) -> Tensor:
        if self.kind == "balanced_softmax":
            return self.log_prior.softmax(0)  # an even spread would favour rare classes
        return torch.zeros_like(self.log_prior).softmax(0)
