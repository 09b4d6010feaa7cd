"""The skorch net that callbacks see and that a fitted model holds."""

import sys
from collections.abc import Iterator

import numpy as np
import torch
from skorch import NeuralNetClassifier
from skorch.callbacks import Callback, EpochTimer, PassthroughScoring, PrintLog
from torch import Tensor

from imbalance_sk.neural._batches import LabelledRows
from imbalance_sk.neural._devices import is_present
from imbalance_sk.neural._prediction import Predictor


class BatchNet(NeuralNetClassifier):
    """A `NeuralNetClassifier` that takes standardised images and predicts class labels."""

    # skorch stores attributes with these prefixes so that they load on another device. Its own
    # list misses the instances passed as `module` and `criterion`, and so stores them twice.
    cuda_dependent_attributes_ = ["module", "criterion", "optimizer_"]  # noqa: RUF012
    mirror = False
    rows_a_pass = sys.maxsize

    @property
    def _default_callbacks(self) -> list[tuple[str, Callback]]:
        callbacks: list[tuple[str, Callback]] = [("epoch_timer", EpochTimer())]
        for prefix in ("train", "valid"):
            for name, lower_is_better in ((f"{prefix}_loss", True), (f"{prefix}_acc", False)):
                mean = PassthroughScoring(name, lower_is_better, on_train=prefix == "train")
                callbacks.append((f"mean_{name}", mean))
        return [*callbacks, ("print_log", PrintLog())] if self.verbose else callbacks

    def predictor(self) -> Predictor:
        return Predictor(self.module_, self.mirror, self.rows_a_pass)

    def forward_iter(
        self, X: object, training: bool = False, device: str = "cpu"
    ) -> Iterator[Tensor]:
        if not isinstance(X, LabelledRows):
            return super().forward_iter(X, training, device)
        predictor = self.predictor()
        return (predictor.logits(images).to(device) for images, _ in X.batches())

    def predict(self, X: object) -> np.ndarray:
        return self.classes_[super().predict(X)]

    def __setstate__(self, state: dict[str, object]) -> None:
        if not is_present(torch.device(str(state["device"]))):
            state["device"] = "cpu"
        super().__setstate__(state)
