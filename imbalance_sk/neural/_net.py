"""The skorch net: its training loop takes whole batches and a fixed number of updates."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from skorch import NeuralNetClassifier
from skorch.callbacks import EarlyStopping, EpochTimer, PassthroughScoring, PrintLog
from skorch.utils import TeeGenerator

from imbalance_sk.exceptions import DivergenceError
from imbalance_sk.neural._batches import Batch, TrainingRows
from imbalance_sk.neural._optimizers import one_cycle


@dataclass
class Progress:
    """What a fit is to do, and how far it has come."""

    n_steps: int
    schedule: str
    tol: float | None
    bfloat16: bool
    class_weight: np.ndarray
    reweight_step: int
    step: int = 0
    weighted: bool = False


class BatchNet(NeuralNetClassifier):
    """A `NeuralNetClassifier` trained through `train_on`. Its inputs are standardised images."""

    @property
    def _default_callbacks(self) -> list[tuple[str, Any]]:
        callbacks = [
            ("epoch_timer", EpochTimer()),
            ("train_loss", PassthroughScoring(name="train_loss", on_train=True)),
            ("train_acc", PassthroughScoring("train_acc", lower_is_better=False, on_train=True)),
        ]
        return [*callbacks, ("print_log", PrintLog())] if self.verbose else callbacks

    def train_on(self, data: TrainingRows, progress: Progress) -> None:
        """Train for `progress.n_steps` updates. Unlike skorch's `fit`, let Ctrl-C through."""
        self.notify("on_train_begin", X=data, y=data.codes)
        try:
            while progress.step < progress.n_steps:
                self.notify("on_epoch_begin", dataset_train=data, dataset_valid=None)
                self.module_.train()
                self.run_single_epoch(
                    self._scheduled(data, progress), True, "train", self._update, progress=progress
                )
                self.notify("on_epoch_end", dataset_train=data, dataset_valid=None)
                if self._has_settled(progress.tol):
                    if progress.weighted:
                        break
                    # Stopping now would ignore deferred weights, so they start instead.
                    progress.reweight_step = progress.step
        except KeyboardInterrupt:
            # skorch's EarlyStopping ends a fit by raising the same exception as Ctrl-C.
            stoppers = [c for _, c in self.callbacks_ if isinstance(c, EarlyStopping)]
            if not any(stopper.misses_ >= stopper.patience for stopper in stoppers):
                raise
        self.notify("on_train_end", X=data, y=data.codes)
        self.module_.eval()
        self.optimizer_.zero_grad()
        self.optimizer_.state.clear()
        if not all(tensor.isfinite().all() for tensor in self.module_.parameters()):
            raise DivergenceError(f"The weights are not finite. Lower lr, which is {self.lr}.")

    def _scheduled(self, data: TrainingRows, progress: Progress) -> Iterator[Batch]:
        for batch in itertools.islice(data.epoch(self.device), progress.n_steps - progress.step):
            if not progress.weighted and progress.step >= progress.reweight_step:
                self.criterion_.weigh_classes(progress.class_weight)
                progress.weighted = True
            if progress.schedule == "one_cycle":
                for group in self.optimizer_.param_groups:
                    group["lr"] = self.lr * one_cycle(progress.step, progress.n_steps)
            progress.step += 1
            yield batch

    def _update(self, batch: Batch, progress: Progress) -> dict[str, torch.Tensor]:
        images, targets = batch
        if not self.module_.training:  # a callback has predicted
            self.module_.train()
        self.optimizer_.zero_grad()
        with torch.autocast(images.device.type, torch.bfloat16, enabled=progress.bfloat16):
            logits = self.module_(images)
        loss = self.criterion_(logits, targets, batch.weight)
        if not math.isfinite(loss.item()):
            raise DivergenceError(
                f"The loss became {loss.item()} at update {progress.step}. "
                f"Lower lr, which is {self.lr}."
            )
        loss.backward()
        parameters = TeeGenerator(self.get_all_learnable_params())
        self.notify("on_grad_computed", named_parameters=parameters, batch=batch, training=True)
        self.optimizer_.step()
        n_right = (logits.argmax(dim=1) == targets).sum().item()
        self.history.record_batch("train_acc", n_right / len(targets))
        return {"loss": loss.detach(), "y_pred": logits.detach().float()}

    def _has_settled(self, tol: float | None) -> bool:
        if tol is None or len(self.history) < 2:
            return False
        return abs(self.history[-1, "train_acc"] - self.history[-2, "train_acc"]) < tol
