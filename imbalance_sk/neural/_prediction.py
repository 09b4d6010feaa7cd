"""A network's output for rows that it does not learn from."""

import math
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from imbalance_sk.neural._images import Images
from imbalance_sk.neural._winograd import Workspace, working_in

# Small enough for the first layers' maps to stay in the processor's cache.
_VALUES_A_CPU_PASS = 2**17
_LEAST_ROWS, _MOST_ROWS = 8, 1024


@dataclass
class Predictor:
    """Predicts in float32 whatever the training precision, so rows do not affect each other."""

    network: nn.Module
    mirror: bool
    rows_a_pass: int
    workspace: Workspace = field(default_factory=lambda: Workspace(frozen=True))

    def logits(self, images: Tensor) -> Tensor:
        if self.network.training:
            self.network.eval()
        size = self._pass_size(images.shape[1:].numel(), images.device)
        with torch.inference_mode(), working_in(self.workspace):
            return torch.cat([self._one_pass(part) for part in images.split(size)])

    def probabilities(self, images: Images) -> np.ndarray:
        index = images.index(np.arange(images.X.shape[0]))
        size = self._pass_size(math.prod(images.layout.shape), images.device)
        logits = torch.cat([self.logits(images.take(part)) for part in index.split(size)])
        return logits.softmax(dim=1).cpu().numpy()

    def _pass_size(self, values_a_row: int, device: torch.device) -> int:
        size = min(self.rows_a_pass, _MOST_ROWS)
        if device.type == "cpu":
            return min(size, max(_LEAST_ROWS, _VALUES_A_CPU_PASS // values_a_row))
        return size

    def _one_pass(self, images: Tensor) -> Tensor:
        if not self.mirror:
            return self.network(images).float()
        both = self.network(torch.cat([images, images.flip(3)])).float().log_softmax(dim=1)
        return torch.logaddexp(*both.chunk(2)) - math.log(2)
