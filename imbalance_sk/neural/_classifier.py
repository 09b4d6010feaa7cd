"""The scikit-learn face of the network."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from imbalance_sk._arguments import check_sample_weight, draw_seed, make_rng, suggestion
from imbalance_sk._labels import encode_labels
from imbalance_sk._rows import check_row_counts
from imbalance_sk._types import RandomState
from imbalance_sk.exceptions import DivergenceError
from imbalance_sk.neural._augment import Augmenter
from imbalance_sk.neural._batches import LabelledRows
from imbalance_sk.neural._callbacks import NamedCallback, prepare_callbacks
from imbalance_sk.neural._devices import note_hardware, resolve_device, resolve_precision
from imbalance_sk.neural._examples import Examples
from imbalance_sk.neural._holdout import choose_holdout
from imbalance_sk.neural._images import Images
from imbalance_sk.neural._inputs import Layout, Rows, Standardizer, as_rows
from imbalance_sk.neural._losses import LDAM_SCALE, ImbalanceLoss
from imbalance_sk.neural._memory import naming_batch_size, rows_a_pass
from imbalance_sk.neural._net import BatchNet
from imbalance_sk.neural._network import build_network, lend_generator
from imbalance_sk.neural._optimizers import optimizer_arguments
from imbalance_sk.neural._process import keep_freed_pages, seeded_globally, within_thread_budget
from imbalance_sk.neural._settings import check_settings, normalised_layers
from imbalance_sk.neural._stopping import Scorer, check_scoring, validation_score
from imbalance_sk.neural._training import Plan, Training
from imbalance_sk.neural._user_module import (
    MODULE_PREFIX,
    NO_DEFAULT,
    adopt_module,
    module_defaults,
)
from imbalance_sk.neural._weights import ClassWeight, resolve_class_weight


class CNNClassifier(ClassifierMixin, BaseEstimator):
    """A convolutional network for imbalanced images, signals and tables.

    Parameters
    ----------
    filters : sequence of int, default=(32, 64, 96, 128, 256)
        Width of each convolution. `()` leaves a dense network, for tables.
    kernel_size : int, default=3
    pool_after : sequence of int, default=(0, 1, -1)
        Positions of the convolutions that 2 x 2 max pooling and `conv_dropout` follow.
    pool_first : bool, default=True
        Pool, normalise and then rectify. False is the reverse order, which is slower.
    conv_dropout : float, default=0.0
    dense_dropout : float, default=0.1
        Dropout before the output layer.
    hidden_units : int or None, default=256
        None leaves out the hidden layer.
    batch_norm : bool or sequence of int, default=True
        Whether to normalise every layer, or which: (0, 1) names the first two convolutions.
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
    schedule : {"one_cycle", "step", "constant"}, default="one_cycle"
        "step" cuts the rate tenfold after each quarter of the updates.
    weight_decay : float or "auto", default="auto"
        "auto" depends on `optimizer`.
    batch_size : int, default=128
        The largest batch. An epoch's batches differ in size by at most one row.
    batch_memory : float or None, default=1.5
        Gigabytes for the layers' outputs. A batch that needs more goes through the network in
        parts, of about eight rows or more, whose gradients add up. None never splits a batch.
    max_epochs : int, default=20
    max_steps : int, default=None
        Number of updates, in place of `max_epochs`.
    tol : float, default=None
        Stop once training accuracy changes by less than this in an epoch.
    early_stopping : bool, default=False
        Stop when the score on validation rows stalls, and restore the best epoch's weights.
    validation_fraction : float, default=0.1
        Share of each class that `early_stopping` holds out, unless `fit` gets `X_val`.
    n_iter_no_change : int, default=10
        Epochs without a better score after which `early_stopping` stops.
    scoring : str or scorer, default="balanced_accuracy"
        The score on validation rows: a name of `get_scorer`'s or scikit-learn's, or a scorer.
        The minority is the smallest class of the training rows, unless a scorer names it.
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
        "auto" is the GPU that torch finds, else the CPU. Workers share several GPUs out.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        Of training. "auto" is bfloat16 on processors that have it natively.
    random_state : int, RandomState or Generator, default=None
    verbose : int, default=0
        1 prints a line an epoch.
    **module__arguments
        `module__name=value` passes `name=value` to `module`.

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
        One entry an epoch, with `train_loss`, `train_acc` and `dur`. Validation rows add
        `valid_loss`, `valid_acc` and `valid_score`.
    best_epoch_ : int or None
        The epoch, counted from 1, with the best `valid_score`; None without validation rows.
    net_ : skorch.NeuralNetClassifier

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> cnn = CNNClassifier(filters=(16, 32), max_epochs=5, random_state=0)
    >>> cnn.fit(X[:1200], y[:1200]).score(X[1200:], y[1200:]) > 0.9
    True
    """

    _added_parameters = (
        "pool_after",
        "pool_first",
        "batch_memory",
        "early_stopping",
        "validation_fraction",
        "n_iter_no_change",
        "scoring",
    )

    _is_after_sampler = False

    def __init__(
        self,
        *,
        filters: Sequence[int] = (32, 64, 96, 128, 256),
        kernel_size: int = 3,
        pool_after: Sequence[int] = (0, 1, -1),
        pool_first: bool = True,
        conv_dropout: float = 0.0,
        dense_dropout: float = 0.1,
        hidden_units: int | None = 256,
        batch_norm: bool | Sequence[int] = True,
        residual: bool = False,
        global_pool: bool = False,
        module: Callable[..., torch.nn.Module] | None = None,
        class_weight: ClassWeight = None,
        loss: str = "cross_entropy",
        reweight_after: float | None = None,
        label_smoothing: float = 0.0,
        lr: float | str = "auto",
        optimizer: str = "adamw",
        schedule: str = "one_cycle",
        weight_decay: float | str = "auto",
        batch_size: int = 128,
        batch_memory: float | None = 1.5,
        max_epochs: int = 20,
        max_steps: int | None = None,
        tol: float | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        scoring: str | Scorer = "balanced_accuracy",
        augment: str | None = None,
        cutout: float = 0.0,
        distort: float = 0.0,
        callbacks: Sequence[NamedCallback] | None = None,
        image_shape: Sequence[int] | None = None,
        channel_axis: int | None = None,
        device: str = "auto",
        precision: str = "auto",
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        verbose: int = 0,
        **module__arguments: object,
    ) -> None:
        self.filters = filters
        self.kernel_size = kernel_size
        self.pool_after = pool_after
        self.pool_first = pool_first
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
        self.batch_memory = batch_memory
        self.max_epochs = max_epochs
        self.max_steps = max_steps
        self.tol = tol
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.scoring = scoring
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
        for name, value in module__arguments.items():
            if not name.startswith(MODULE_PREFIX):
                raise TypeError(
                    f"CNNClassifier has no argument {name!r}.{suggestion(name, vars(self))}"
                )
            setattr(self, name, value)

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Return the parameters, with the `module__*` ones.

        Parameters
        ----------
        deep : bool, default=True
            Also list the arguments of `module` that were not given.

        Returns
        -------
        params : dict
        """
        defaults = module_defaults(self.module) if deep and callable(self.module) else {}
        further = defaults | self._module_arguments()
        return super().get_params(deep) | {MODULE_PREFIX + k: v for k, v in further.items()}

    def set_params(self, **params: object) -> Self:
        """Set parameters.

        Parameters
        ----------
        **params
            Arguments of the constructor, `module__*` ones included.

        Returns
        -------
        self : CNNClassifier
        """
        for name in [name for name in params if name.startswith(MODULE_PREFIX)]:
            setattr(self, name, params.pop(name))
        return super().set_params(**params)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train a fresh network.

        Parameters
        ----------
        X : array of shape (n, H, W), (n, H, W, C), (n, C, H, W) or (n, n_features)
            Any numeric dtype. Flat rows may be sparse.
        y : array of shape (n,)
        sample_weight : array of shape (n,), default=None
            Multiplies the class weights. Rows of weight zero are left out.
        X_val, y_val : arrays like `X` and `y`, default=None
            Validation rows, in place of a share of `X`. Without `early_stopping` they only add
            to the history.
        sample_weight_val : array of shape (n_val,), default=None
            Weights of the rows of `X_val`.

        Returns
        -------
        self : CNNClassifier
        """
        check_settings(self.get_params(deep=False))
        check_scoring(self.scoring)
        device = resolve_device(self.device)
        precision = resolve_precision(self.precision, device)
        train = Examples.read(X, y).weighted("sample_weight", sample_weight)
        valid = None
        layout = self._infer_layout(train.X)
        rng, torch_seed = _random_sources(self.random_state)
        generator = torch.Generator(device).manual_seed(torch_seed)
        if any(given is not None for given in (X_val, y_val, sample_weight_val)):
            valid = Examples.read_validation(X_val, y_val, X, layout, train.classes)
            valid = valid.weighted("sample_weight_val", sample_weight_val)
        elif self.early_stopping:
            train, valid = train.split(self.validation_fraction, rng)
        callbacks = prepare_callbacks(
            self.callbacks, train.classes, self.schedule, validates=valid is not None
        )
        plan = self._plan(train, precision)
        standardizer = Standardizer.fit(layout, train.X, train.rows)

        with within_thread_budget(), naming_batch_size(self.batch_size, layout.row_shape):
            note_hardware(device, precision)
            images = Images(train.X, standardizer, device, keep=True)
            rows = train.in_batches(images, self.batch_size)
            valid_rows, score = None, None
            if valid is not None:
                if valid.X is not train.X:
                    images = Images(valid.X, standardizer, device, keep=True)
                valid_rows = valid.in_batches(images, self.batch_size)
                telling_minority = valid_rows if self._is_after_sampler else rows
                score = validation_score(self.scoring, telling_minority, valid_rows, train.classes)
            with seeded_globally(draw_seed(rng), device):
                net = self._make_net(train, rows, plan, callbacks)
            augmenter = Augmenter(self.augment, self.cutout, self.distort, generator, device)
            training = Training(net, plan, rows, valid_rows, score, augmenter, rng)
            self._train(training, device)

        # Set last, so that an interrupted or failed fit leaves no half-trained model behind.
        validate_data(self, X if train.X.ndim == 2 else train.X, skip_check_array=True)
        self.n_features_in_ = math.prod(layout.row_shape)
        self._standardizer, self.image_shape_ = standardizer, layout.row_shape
        self.net_, self.history_, self.precision_ = net, net.history, precision
        self.classes_, self.class_weight_ = train.classes, plan.class_weight
        self.n_iter_, self.n_steps_ = training.epoch, training.step
        self.best_epoch_ = training.best.epoch
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each row's class probabilities.

        Parameters
        ----------
        X : array of rows like those of `fit`

        Returns
        -------
        proba : float32 array of shape (n, n_classes)
            Columns follow `classes_`.
        """
        check_is_fitted(self)
        array = as_rows(X)
        if array.ndim == 2:
            validate_data(self, X, skip_check_array=True, reset=False)
        self._standardizer.layout.check_rows(array, "X")
        with within_thread_budget():
            images = Images(array, self._standardizer, torch.device(self.device_))
            proba = self.net_.predictor().probabilities(images)
        if not np.isfinite(proba).all():
            raise DivergenceError(
                "The network's output is not finite. Lower lr, or check that X is on the scale "
                "of the training data."
            )
        return proba

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's most probable class.

        Parameters
        ----------
        X : array of rows like those of `fit`

        Returns
        -------
        labels : array of shape (n,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @property
    def device_(self) -> str:
        """Where the network is. A model that is loaded without its GPU moves to the CPU."""
        return str(self.net_.device)

    def _choose_validation_rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> np.ndarray:
        """Mark the rows that `fit` would hold out, for a caller that resamples the others.

        `X` may be in any container, since transformers can still lie ahead.
        """
        check_settings(self.get_params(deep=False))
        _, codes = encode_labels(column_or_1d(y))
        check_row_counts(X, len(codes))
        weights = None if sample_weight is None else check_sample_weight(sample_weight, len(codes))
        rng, _ = _random_sources(copy.deepcopy(self.random_state))
        return choose_holdout(X, codes, weights, self.validation_fraction, rng)

    def _fit_after_sampler(self, X: ArrayLike, y: ArrayLike, params: Mapping[str, Any]) -> None:
        """Fit on resampled rows. Only the validation rows still tell which class is rare."""
        self._is_after_sampler = True
        try:
            self.fit(X, y, **params)
        finally:
            del self._is_after_sampler

    def _module_arguments(self) -> dict[str, object]:
        return {
            name.removeprefix(MODULE_PREFIX): value
            for name, value in vars(self).items()
            if name.startswith(MODULE_PREFIX) and value is not NO_DEFAULT
        }

    def _infer_layout(self, X: Rows) -> Layout:
        table = self.module is None and len(self.filters) == 0
        layout = Layout.infer(X.shape[1:], self.image_shape, self.channel_axis, table=table)
        if table and len(layout.row_shape) == 1 and (self.augment or self.cutout or self.distort):
            raise ValueError(
                "augment, cutout and distort would mix up a table's "
                "columns (filters=() with flat rows). Leave them out, or pass image_shape."
            )
        return layout

    def _plan(self, train: Examples, precision: str) -> Plan:
        n_steps = self.max_steps or self.max_epochs * math.ceil(len(train.rows) / self.batch_size)
        reweight_step = 0
        if self.class_weight is not None and self.reweight_after is not None:
            reweight_step = math.floor(self.reweight_after * n_steps)
        return Plan(
            n_steps,
            self.schedule,
            bfloat16=precision == "bfloat16",
            class_weight=resolve_class_weight(self.class_weight, train.classes, train.counts),
            reweight_step=reweight_step,
            tol=self.tol,
            patience=self.n_iter_no_change if self.early_stopping else None,
        )

    def _make_net(
        self, train: Examples, rows: LabelledRows, plan: Plan, callbacks: list[NamedCallback]
    ) -> BatchNet:
        device = rows.images.device
        sample = rows.images.take(rows.images.index(rows.rows[:2]))
        network = self._build(sample, len(train.classes)).to(device)
        net = BatchNet(
            network,
            criterion=ImbalanceLoss(self.loss, train.counts, len(rows), self.label_smoothing),
            classes=train.classes,
            predict_nonlinearity=torch.nn.Softmax(dim=1).forward,
            max_epochs=math.ceil(plan.n_steps / rows.n_batches),
            batch_size=int(self.batch_size),
            train_split=None,
            callbacks=callbacks,
            device=str(device),
            verbose=self.verbose,
            **optimizer_arguments(
                self.optimizer, device, lr=self.lr, weight_decay=self.weight_decay
            ),
        )
        net.mirror = self.augment == "flip_shift"
        net.rows_a_pass = rows_a_pass(network, sample, self.batch_memory)
        return net.initialize()

    def _build(self, sample: torch.Tensor, n_classes: int) -> torch.nn.Module:
        _, channels, height, width = sample.shape
        if self.module is not None:
            network = self.module(channels, n_classes, **self._module_arguments())
            return adopt_module(network, sample, n_classes)
        return build_network(
            (channels, height, width),
            n_classes,
            filters=[int(n_filters) for n_filters in self.filters],
            kernel_size=int(self.kernel_size),
            pool_after=self.pool_after,
            pool_first=self.pool_first,
            conv_dropout=self.conv_dropout,
            dense_dropout=self.dense_dropout,
            hidden_units=None if self.hidden_units is None else int(self.hidden_units),
            normalised=normalised_layers(self.batch_norm, len(self.filters)),
            residual=self.residual,
            global_pool=self.global_pool,
            cosine_scale=LDAM_SCALE if self.loss == "ldam" else None,
        )

    def _train(self, training: Training, device: torch.device) -> None:
        keep_freed_pages()
        seed = draw_seed(training.rng)
        # A user's dropout draws from the global generator, so such fits take turns in threads.
        seeding = nullcontext() if self.module is None else seeded_globally(seed, device)
        with (
            seeding,
            lend_generator(training.net.module_, training.augmenter.generator),
            torch.enable_grad(),
        ):
            training.run()
        if not training.weighted and self.class_weight is not None:
            raise ValueError(
                f"A callback stopped training at update {training.step}, before class_weight "
                f"applied. Lower reweight_after, which is {self.reweight_after}."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        return tags


def _random_sources(random_state: RandomState) -> tuple[np.random.Generator, int]:
    """Return a fit's numpy generator, and the seed of its torch generator."""
    rng = make_rng(random_state)
    return rng, draw_seed(rng)
