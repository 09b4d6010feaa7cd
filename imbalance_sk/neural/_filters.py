"""Share a budget of weights between convolutional layers."""

import numpy as np
from scipy.optimize import brentq, minimize

from imbalance_sk._arguments import check_integer, check_number


def allocate_filters(
    budget: float, *, n_layers: int = 5, in_channels: int = 3, min_step: int = 2
) -> tuple[int, ...]:
    """Return the layer widths that maximise the product of their logarithms.

    The optimum is found over real numbers and then rounded, so the widths may spend slightly
    more or less than the budget.

    Parameters
    ----------
    budget : float
        The sum over layers of input channels times output channels: the number of
        convolution weights divided by the kernel's area.
    n_layers : int, default=5
    in_channels : int, default=3
    min_step : int, default=2
        The least amount by which a layer is wider than the one before.

    Returns
    -------
    tuple of int
        One width a layer.

    Examples
    --------
    >>> allocate_filters(53_424)
    (103, 105, 107, 109, 179)
    """
    check_number("budget", budget, ends="()")
    check_integer("n_layers", n_layers)
    check_integer("in_channels", in_channels)
    check_integer("min_step", min_step, 0)
    # A width of 1 has logarithm 0, which would make every product equal.
    narrowest = max(in_channels + min_step, 2) + min_step * np.arange(n_layers, dtype=float)

    def cost(widths: np.ndarray) -> float:
        return float(widths @ np.append(in_channels, widths[:-1]))

    if budget < cost(narrowest):
        raise ValueError(
            f"budget={budget!r} is too small for {n_layers} layers with min_step={min_step}. "
            f"Pass at least {cost(narrowest):.0f}."
        )

    def spend(shares: np.ndarray) -> np.ndarray:
        """Widen the layers, in the proportions given, until the budget is used up."""
        positive = shares + 1e-15  # the solver may try all zeros
        growth = np.cumsum(positive) / positive.sum()
        scale = brentq(lambda s: cost(narrowest + s * growth) - budget, 0, budget, xtol=1e-13)
        return narrowest + scale * growth

    def objective(shares: np.ndarray) -> float:
        # Magnified, since the solver's tolerance is absolute and the optimum is flat.
        return -1e3 * float(np.log(np.log(spend(shares))).sum())

    optimum = minimize(
        objective,
        np.eye(n_layers)[0],
        method="SLSQP",
        jac="3-point",
        bounds=[(0, None)] * n_layers,
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        options={"ftol": 1e-12, "maxiter": 500},
    )
    return tuple(int(width) for width in np.floor(spend(optimum.x) + 0.5))
