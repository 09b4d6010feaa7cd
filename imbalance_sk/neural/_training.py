"""The training loop. It works on the net's device, and reads numbers from it once an epoch."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import numpy as np
import torch
from skorch.callbacks import EarlyStopping
from skorch.utils import TeeGenerator
from torch import Tensor

from imbalance_sk.exceptions import DivergenceError
from imbalance_sk.neural._augment import Augmenter
from imbalance_sk.neural._batches import Batch, LabelledRows
from imbalance_sk.neural._net import BatchNet
from imbalance_sk.neural._optimizers import SCHEDULES
from imbalance_sk.neural._stopping import BestEpoch, ValidationScore
from imbalance_sk.neural._winograd import Workspace, working_in


@dataclass(frozen=True)
class Plan:
    """What a fit is to do. Without `patience`, validation rows are only watched."""

    n_steps: int
    schedule: str
    bfloat16: bool
    class_weight: np.ndarray
    reweight_step: int
    tol: float | None
    patience: int | None


@dataclass
class Training:
    """One fit, and how far it has come."""

    net: BatchNet
    plan: Plan
    train: LabelledRows
    valid: LabelledRows | None
    score: ValidationScore | None
    augmenter: Augmenter
    rng: np.random.Generator
    step: int = 0
    epoch: int = 0
    weighted: bool = False
    best: BestEpoch = field(default_factory=BestEpoch)
    workspace: Workspace = field(default_factory=Workspace)

    def run(self) -> None:
        """Train. Unlike skorch's `fit`, let Ctrl-C through."""
        net = self.net
        callbacks = [callback for _, callback in net.callbacks_]
        net.notify("on_train_begin", X=self.train, y=self.train.y)
        try:
            self._run_epochs()
        except KeyboardInterrupt:
            # skorch's EarlyStopping ends a fit by raising the same exception as Ctrl-C.
            stoppers = [c for c in callbacks if isinstance(c, EarlyStopping)]
            if not any(stopper.misses_ >= stopper.patience for stopper in stoppers):
                raise
        if self.plan.patience is not None and self.best.n_misses and self.best.epoch is None:
            raise ValueError(
                f"scoring gave {net.history[-1, 'valid_score']} in every epoch, so early_stopping "
                "has no best one. Pass a scorer that is defined on the validation rows."
            )
        callback_restores = any(getattr(c, "load_best", False) for c in callbacks)
        if self.plan.patience is not None and self.best.weights and not callback_restores:
            net.module_.load_state_dict(self.best.weights)
        net.notify("on_train_end", X=self.train, y=self.train.y)
        net.module_.eval()
        net.optimizer_.zero_grad()
        net.optimizer_.state.clear()
        if not torch.stack([p.isfinite().all() for p in net.module_.parameters()]).all().item():
            raise DivergenceError(f"The weights are not finite. Lower lr, which is {net.lr}.")

    def _run_epochs(self) -> None:
        datasets = {"dataset_train": self.train, "dataset_valid": self.valid}
        while self.step < self.plan.n_steps:
            self.epoch += 1
            self.net.notify("on_epoch_begin", **datasets)
            self._run_batches("train", self._training_batches(), self._update)
            if self.valid is not None and self.score is not None:
                self._validate(self.valid, self.score)
            self.net.notify("on_epoch_end", **datasets)
            if self._has_settled():
                if self.weighted or self.step == self.plan.n_steps:
                    return
                # Stopping now would ignore deferred weights, so they start instead.
                self._weigh_classes()

    def _run_batches(
        self, prefix: str, batches: Iterable[Batch], step: Callable[[Batch], tuple[Tensor, Tensor]]
    ) -> None:
        """Record each batch's numbers as tensors, and read them all when the last is done."""
        history, training = self.net.history, prefix == "train"
        numbers = []
        for batch in batches:
            self.net.notify("on_batch_begin", batch=batch, training=training)
            loss, logits = step(batch)
            numbers += [loss, (logits.argmax(dim=1) == batch[1]).sum()]
            history.record_batch(f"{prefix}_loss", loss)
            history.record_batch(f"{prefix}_batch_size", len(logits))
            self.net.notify(
                "on_batch_end", batch=batch, training=training, loss=loss, y_pred=logits
            )
        pairs = torch.stack(numbers).view(-1, 2).cpu().tolist()
        history.record(f"{prefix}_batch_count", len(pairs))
        for entry, (mean_loss, n_right) in zip(
            history[-1]["batches"][-len(pairs) :], pairs, strict=True
        ):
            if not math.isfinite(mean_loss):
                raise DivergenceError(
                    f"{prefix}_loss became {mean_loss} in epoch {self.epoch}. "
                    f"Lower lr, which is {self.net.lr}."
                )
            entry[f"{prefix}_loss"] = mean_loss
            entry[f"{prefix}_acc"] = n_right / entry[f"{prefix}_batch_size"]

    def _training_batches(self) -> Iterator[Batch]:
        plan, share_of_peak = self.plan, SCHEDULES[self.plan.schedule]
        for batch in itertools.islice(self.train.batches(self.rng), plan.n_steps - self.step):
            if not self.weighted and self.step >= plan.reweight_step:
                self._weigh_classes()
            if share_of_peak is not None:
                for group in self.net.optimizer_.param_groups:
                    group["lr"] = self.net.lr * share_of_peak(self.step, plan.n_steps)
            self.step += 1
            augmented = Batch((self.augmenter(batch[0]), batch[1]))
            augmented.weight = batch.weight
            yield augmented

    def _weigh_classes(self) -> None:
        self.net.criterion_.weigh_classes(self.plan.class_weight)
        self.weighted = True
        self.best = BestEpoch()  # an earlier epoch's weights would ignore class_weight

    def _update(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Make one update, from the summed gradients of as many passes as memory demands."""
        net, (images, targets) = self.net, batch
        if not net.module_.training:
            net.module_.train()
        net.optimizer_.zero_grad()
        n_passes = math.ceil(len(targets) / net.rows_a_pass)
        losses, outputs = [], []
        for i in range(n_passes):
            part = slice(i * len(targets) // n_passes, (i + 1) * len(targets) // n_passes)
            with self._arithmetic(images.device):
                logits = net.module_(images[part])
            weight = None if batch.weight is None else batch.weight[part]
            loss = net.criterion_(logits, targets[part], weight)
            if n_passes > 1:
                loss = loss * (len(logits) / len(targets))
            loss.backward()
            losses.append(loss.detach())
            outputs.append(logits.detach().float())
        parameters = TeeGenerator(net.get_all_learnable_params())
        net.notify("on_grad_computed", named_parameters=parameters, batch=batch, training=True)
        net.optimizer_.step()
        return sum(losses[1:], losses[0]), torch.cat(outputs)

    def _arithmetic(self, device: torch.device) -> AbstractContextManager[object]:
        if self.plan.bfloat16:
            return torch.autocast(device.type, torch.bfloat16)
        return working_in(self.workspace)  # Winograd's method needs float32's precision

    def _validate(self, valid: LabelledRows, score_of: ValidationScore) -> None:
        net, predictor, outputs = self.net, self.net.predictor(), []

        def evaluate(batch: Batch) -> tuple[Tensor, Tensor]:
            outputs.append(predictor.logits(batch[0]))
            return net.criterion_(outputs[-1], batch[1], batch.weight), outputs[-1]

        self._run_batches("valid", valid.batches(), evaluate)
        proba = torch.cat(outputs).softmax(dim=1).cpu().numpy()
        score = score_of(proba)
        self.best.observe(self.epoch, score, net.module_)
        net.history.record("valid_score", score)
        net.history.record("valid_score_best", self.best.epoch == self.epoch)

    def _has_settled(self) -> bool:
        plan, history = self.plan, self.net.history
        if plan.patience is not None and self.best.n_misses >= plan.patience:
            return True
        if plan.tol is None or len(history) < 2:
            return False
        return abs(history[-1, "train_acc"] - history[-2, "train_acc"]) < plan.tol
