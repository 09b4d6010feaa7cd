"""The scikit-learn face of the network."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from imbalance_sk._arguments import check_sample_weight, draw_seed
from imbalance_sk._labels import encode_labels
from imbalance_sk.exceptions import DivergenceError
from imbalance_sk.neural._augment import Augmenter
from imbalance_sk.neural._batches import TrainingRows
from imbalance_sk.neural._inputs import Layout, Standardizer
from imbalance_sk.neural._losses import LDAM_SCALE, ImbalanceLoss
from imbalance_sk.neural._net import BatchNet, Progress
from imbalance_sk.neural._network import build_network, lend_training_state
from imbalance_sk.neural._optimizers import optimizer_arguments
from imbalance_sk.neural._prediction import predict_probabilities
from imbalance_sk.neural._runtime import (
    keep_freed_pages,
    resolve_device,
    resolve_precision,
    seeded_globally,
    within_thread_budget,
)
from imbalance_sk.neural._settings import check_settings
from imbalance_sk.neural._user_module import adopt_module
from imbalance_sk.neural._weights import resolve_class_weight


class CNNClassifier(ClassifierMixin, BaseEstimator):
    """A convolutional network for imbalanced images, signals and tables.

    Parameters
    ----------
    filters : sequence of int, default=(32, 64, 96, 128, 256)
        Width of each convolution. The first, second and last are followed by 2 x 2 max
        pooling and `conv_dropout`. `()` leaves a dense network, for tables.
    kernel_size : int, default=3
    conv_dropout : float, default=0.0
    dense_dropout : float, default=0.1
        Dropout after the hidden layer.
    hidden_units : int, default=256
    batch_norm : bool, default=True
    residual : bool, default=False
        Add its input to each unpooled convolution that is as wide as the one before.
    global_pool : bool, default=False
        Average the last map over all positions. Otherwise up to 16 positions are kept.
    module : callable, default=None
        `module(in_channels, n_classes)` returns a fresh `torch.nn.Module` that maps
        standardised (n, C, H, W) images to logits. It replaces the arguments above.
    class_weight : {"balanced", "effective"}, dict or array, default=None
        A dict is keyed by label, and labels left out weigh 1. An array follows `classes_`.
    loss : {"cross_entropy", "balanced_softmax", "focal", "ldam"}, default="cross_entropy"
    reweight_after : float, default=None
        Share of the updates that pass before `class_weight` applies.
    label_smoothing : float, default=0.0
    lr : float or "auto", default="auto"
        Peak learning rate. "auto" depends on `optimizer`.
    optimizer : {"adamw", "adam", "sgd"}, default="adamw"
        SGD has momentum 0.9.
    schedule : {"one_cycle", "constant"}, default="one_cycle"
    weight_decay : float or "auto", default="auto"
        "auto" depends on `optimizer`.
    batch_size : int, default=128
        The largest batch. An epoch's batches differ in size by at most one row.
    max_epochs : int, default=20
    max_steps : int, default=None
        Number of updates, in place of `max_epochs`.
    tol : float, default=None
        Stop once training accuracy changes by less than this in an epoch.
    augment : {"shift", "flip_shift"}, default=None
        Random shifts, with or without left-right flips. With flips, a prediction is the mean
        over the image and its mirror image.
    cutout : float, default=0.0
        Side of a rectangle blanked in each training image, as a share of the image's side.
    distort : float, default=0.0
        Strength, below 1, of random changes to contrast, brightness and saturation, and of
        random affine warps of every second image. 0.5 suits long fits on photographs.
    callbacks : list of skorch callbacks, default=None
    image_shape : tuple of int, default=None
        How to read one row: (H, W), (H, W, C) or (C, H, W).
    channel_axis : {0, -1}, default=None
        Which axis of a three-axis row holds the channels, where the shape does not tell.
    device : str, default="auto"
        "auto" is CUDA where present, else the CPU.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        Of training. "auto" is bfloat16 on processors that have it natively.
    random_state : int, RandomState or Generator, default=None
    verbose : int, default=0
        1 prints a line an epoch.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_weight_ : ndarray of shape (n_classes,)
    image_shape_ : tuple of int
        The shape in which one row is read.
    device_, precision_ : str
    n_iter_, n_steps_ : int
        Epochs begun and updates made.
    history_ : skorch.history.History
        One entry an epoch, with `train_loss`, `train_acc` and `dur`.
    net_ : skorch.NeuralNetClassifier

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> cnn = CNNClassifier(filters=(16, 32), max_epochs=5, random_state=0)
    >>> cnn.fit(X[:1200], y[:1200]).score(X[1200:], y[1200:]) > 0.9
    True
    """

    def __init__(
        self,
        *,
        filters: Sequence[int] = (32, 64, 96, 128, 256),
        kernel_size: int = 3,
        conv_dropout: float = 0.0,
        dense_dropout: float = 0.1,
        hidden_units: int = 256,
        batch_norm: bool = True,
        residual: bool = False,
        global_pool: bool = False,
        module: Callable[[int, int], torch.nn.Module] | None = None,
        class_weight: Any = None,
        loss: str = "cross_entropy",
        reweight_after: float | None = None,
        label_smoothing: float = 0.0,
        lr: float | str = "auto",
        optimizer: str = "adamw",
        schedule: str = "one_cycle",
        weight_decay: float | str = "auto",
        batch_size: int = 128,
        max_epochs: int = 20,
        max_steps: int | None = None,
        tol: float | None = None,
        augment: str | None = None,
        cutout: float = 0.0,
        distort: float = 0.0,
        callbacks: Sequence[Any] | None = None,
        image_shape: Sequence[int] | None = None,
        channel_axis: int | None = None,
        device: str = "auto",
        precision: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.filters = filters
        self.kernel_size = kernel_size
        self.conv_dropout = conv_dropout
        self.dense_dropout = dense_dropout
        self.hidden_units = hidden_units
        self.batch_norm = batch_norm
        self.residual = residual
        self.global_pool = global_pool
        self.module = module
        self.class_weight = class_weight
        self.loss = loss
        self.reweight_after = reweight_after
        self.label_smoothing = label_smoothing
        self.lr = lr
        self.optimizer = optimizer
        self.schedule = schedule
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.max_steps = max_steps
        self.tol = tol
        self.augment = augment
        self.cutout = cutout
        self.distort = distort
        self.callbacks = callbacks
        self.image_shape = image_shape
        self.channel_axis = channel_axis
        self.device = device
        self.precision = precision
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a fresh network.

        Parameters
        ----------
        X : array of shape (n, H, W), (n, H, W, C), (n, C, H, W) or (n, n_features)
            Any numeric dtype. Flat rows may be sparse.
        y : array of shape (n,)
        sample_weight : array of shape (n,), default=None
            Multiplies the class weights. Rows of weight zero are left out.
        """
        check_settings(self.get_params(deep=False))
        device = resolve_device(self.device)
        array = self._as_array(X)
        y = column_or_1d(y, warn=True)
        check_consistent_length(array, y)
        classes, codes = encode_labels(y)
        if len(classes) < 2:
            raise ValueError(f"y holds one class, {classes.tolist()}; a classifier needs two.")
        weights = None if sample_weight is None else check_sample_weight(sample_weight, len(y))
        counts = np.bincount(codes, weights).astype(float)
        class_weight = resolve_class_weight(self.class_weight, classes, counts)
        table = self.module is None and len(self.filters) == 0
        layout = Layout.infer(array.shape[1:], self.image_shape, self.channel_axis, table=table)
        if table and len(layout.row_shape) == 1 and (self.augment or self.cutout or self.distort):
            raise ValueError(
                "augment, cutout and distort would mix up a table's "
                "columns (filters=() with flat rows). Leave them out, or pass image_shape."
            )

        rng = np.random.default_rng(draw_seed(self.random_state))
        generator = torch.Generator(device).manual_seed(draw_seed(rng))
        rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        standardizer = Standardizer.fit(layout, array, rows)
        augmenter = Augmenter(self.augment, self.cutout, self.distort, generator)
        data = TrainingRows(
            array, codes, weights, rows, standardizer, augmenter, self.batch_size, rng
        )
        precision = resolve_precision(self.precision, device)
        n_steps = self.max_steps or self.max_epochs * data.steps_an_epoch
        deferred = (self.reweight_after or 0) if self.class_weight is not None else 0
        progress = Progress(
            n_steps,
            self.schedule,
            self.tol,
            precision == "bfloat16",
            class_weight,
            reweight_step=math.floor(deferred * n_steps),
        )
        criterion = ImbalanceLoss(self.loss, counts, len(rows), self.label_smoothing)
        with within_thread_budget():
            net = self._train(data, progress, criterion, device)

        # Set last, so that an interrupted or failed fit leaves no half-trained model behind.
        validate_data(self, X if array.ndim == 2 else array, skip_check_array=True)
        self.n_features_in_ = math.prod(layout.row_shape)
        self._standardizer, self._mirror = standardizer, self.augment == "flip_shift"
        self.net_, self.history_ = net, net.history
        self.classes_, self.class_weight_ = classes, class_weight
        self.image_shape_ = layout.row_shape
        self.device_, self.precision_ = str(device), precision
        self.n_iter_, self.n_steps_ = len(net.history), progress.step
        return self

    def _train(
        self, data: TrainingRows, progress: Progress, criterion: ImbalanceLoss, device: torch.device
    ) -> BatchNet:
        n_classes = len(criterion.counts)
        with seeded_globally(draw_seed(data.rng), device):
            network = self._build(data, n_classes, device)
        net = BatchNet(
            network,
            criterion=criterion,
            classes=np.arange(n_classes),
            predict_nonlinearity=torch.nn.Softmax(dim=1).forward,
            max_epochs=math.ceil(progress.n_steps / data.steps_an_epoch),
            batch_size=int(self.batch_size),
            train_split=None,
            callbacks=list(self.callbacks or ()),
            device=str(device),
            verbose=self.verbose,
            **optimizer_arguments(
                self.optimizer, device, lr=self.lr, weight_decay=self.weight_decay
            ),
        ).initialize()
        keep_freed_pages()
        winograd = device.type == "cpu" and not progress.bfloat16
        # A user's dropout draws from the global generator, so such fits take turns in threads.
        seed = draw_seed(data.rng)
        with (
            nullcontext() if self.module is None else seeded_globally(seed, device),
            lend_training_state(network, data.augmenter.generator, winograd=winograd),
            torch.enable_grad(),
        ):
            net.train_on(data, progress)
        if not progress.weighted and self.class_weight is not None:
            raise ValueError(
                f"A callback stopped training at update {progress.step}, before class_weight "
                f"applied. Lower reweight_after, which is {self.reweight_after}."
            )
        return net

    def _build(self, data: TrainingRows, n_classes: int, device: torch.device) -> torch.nn.Module:
        shape = data.standardizer.layout.shape
        if self.module is not None:
            network = self.module(shape[0], n_classes)
            images = data.standardizer.batch(data.X, data.rows[:2])
            adopt_module(network, images.to(device), n_classes)
            return network
        return build_network(
            shape,
            n_classes,
            filters=[int(width) for width in self.filters],
            kernel_size=int(self.kernel_size),
            conv_dropout=self.conv_dropout,
            dense_dropout=self.dense_dropout,
            hidden_units=int(self.hidden_units),
            batch_norm=self.batch_norm,
            residual=self.residual,
            global_pool=self.global_pool,
            cosine_scale=LDAM_SCALE if self.loss == "ldam" else None,
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return float32 probabilities, of shape (n, n_classes), in `classes_` order."""
        check_is_fitted(self)
        array = self._as_array(X)
        if array.ndim == 2:
            validate_data(self, X, skip_check_array=True, reset=False)
        elif not self._standardizer.layout.reads(array.shape[1:]):
            raise ValueError(
                f"X has images of shape {array.shape[1:]}, but the model was fitted on "
                f"{self.image_shape_}. Resize or transpose them to match."
            )
        proba = predict_probabilities(self.net_, self._standardizer, array, mirror=self._mirror)
        if not np.isfinite(proba).all():
            raise DivergenceError(
                "The network's output is not finite. Lower lr, or check that X is on the scale "
                "of the training data."
            )
        return proba

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _as_array(self, X: Any) -> Any:
        return check_array(X, accept_sparse="csr", allow_nd=True, input_name="X")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        return tags
