"""The set-up of "Imbalanced Data Parameter Optimization of Convolutional Neural Networks Based on
Analysis of Variance": its class counts, factors and five models."""

from imbalance_sk._arguments import check_option
from imbalance_sk.neural import CNNClassifier, allocate_filters

CLASS_COUNTS = {
    "25:1": dict(enumerate((5000, 200, 500, 1500, 350, 800, 200, 400, 1000, 3000))),
    "15:1": dict(enumerate((5000, 330, 500, 1500, 450, 850, 350, 400, 1000, 3000))),
    "1:1": dict.fromkeys(range(10), 5000),
}
"""Training rows by ratio and label, for `RatioSubsampler(counts=...)`."""

PARAM_GRID: dict[str, list[float]] = {
    "lr": [0.001, 0.003, 0.01, 0.032, 0.1],
    "conv_dropout": [0.01, 0.02, 0.05, 0.11, 0.25],
    "dense_dropout": [0.01, 0.02, 0.05, 0.11, 0.25],
    "kernel_size": [3, 5],
}
"""The four factors, as parameters of `CNNClassifier`."""

_BASE_FILTERS = (32, 64, 96, 128, 256)
# This gives the paper's widths. Model 1 spends 53,344, which would give 178 in place of 179.
_FILTER_BUDGET = 53_424


def make_model(number: int, *, lr: float | None = None, **overrides: object) -> CNNClassifier:
    """Return Model 1 to 5, built and trained as in the authors' published code.

    Model 1 is the baseline. Model 2 shares the same weights out by `allocate_filters`, and
    Model 3 adds 5 x 5 kernels. Models 4 and 5 are 2 and 3 at a tuned learning rate. Training
    stops after ten epochs without a better balanced accuracy on validation rows: `X_val` if `fit`
    gets it, and otherwise a tenth of each class.

    Parameters
    ----------
    number : {1, 2, 3, 4, 5}
    lr : float, default=None
        Models 4 and 5 need it, since the paper gives 0.013, 0.031 and 0.0031 in different
        places. The others default to the text's 0.001, at which Models 1 and 2 miss the rarest
        classes; they reach the paper's figures at 0.1.
    **overrides
        Further arguments of `CNNClassifier`.

    Returns
    -------
    model : CNNClassifier

    Examples
    --------
    >>> make_model(5, lr=0.013).filters
    (103, 105, 107, 109, 179)
    """
    check_option("number", number, range(1, 6))
    if number >= 4 and lr is None:
        raise ValueError(f"Model {number} has a tuned learning rate: pass lr, such as lr=0.013.")
    return CNNClassifier(
        filters=_BASE_FILTERS if number == 1 else allocate_filters(_FILTER_BUDGET),
        kernel_size=5 if number in (3, 5) else 3,
        conv_dropout=0.2,
        dense_dropout=0.2,
        pool_after=(0, 1),
        pool_first=False,
        batch_norm=(0, 1),
        global_pool=True,
        hidden_units=None,
        optimizer="sgd",
        lr=0.001 if lr is None else lr,
        schedule="step",
        weight_decay=0.0,
        max_epochs=200,
        early_stopping=True,
    ).set_params(**overrides)
