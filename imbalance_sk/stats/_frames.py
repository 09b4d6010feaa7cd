"""`factorial_anova`, for any table of results."""

import warnings
from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from imbalance_sk.exceptions import AnovaWarning
from imbalance_sk.stats._anova import FactorialAnova


def factorial_anova(
    data: pd.DataFrame,
    dv: Hashable,
    factors: Hashable | Sequence[Hashable],
    *,
    order: int = 2,
    subject: Hashable | None = None,
    error: str = "auto",
    overlap: float = 0.0,
    alpha: float = 0.05,
    nested: Mapping[Hashable, Hashable] | None = None,
) -> FactorialAnova:
    """Analyse any long table of results, with type II sums of squares.

    Parameters
    ----------
    data : DataFrame
        One row an observation.
    dv : str
        The response. Rows where it is missing are left out, with a warning.
    factors : str or list of str
        Categorical columns. Levels keep their category order, or else their order of appearance.
    order : int, default=2
        The highest interaction in the model.
    subject : str, default=None
        The column of splits, seeds or blocks.
    error : {"auto", "replicate", "residual"}, default="auto"
        "replicate" tests each effect against its own variation over `subject`. "residual" is
        the fixed-effects model with `subject` as an additive block. "auto" is "replicate"
        where there is a `subject`.
    overlap : float, default=0.0
        For cross-validation scores, test size over training size.
    alpha : float, default=0.05
    nested : dict, default=None
        From a factor to the one in which it is nested. It is missing where it does not exist.

    Returns
    -------
    FactorialAnova

    Examples
    --------
    >>> import pandas as pd
    >>> data = pd.DataFrame({"depth": [2, 2, 2, 8, 8, 8], "f1": [.61, .6, .64, .7, .72, .69]})
    >>> factorial_anova(data, "f1", ["depth"]).table[["Source", "DF", "F", "p_unc"]].round(3)
         Source  DF     F  p_unc
    0     depth   1  33.8  0.004
    1  Residual   4   NaN    NaN
    """
    analysis = FactorialAnova(
        data,
        dv,
        factors,
        order=order,
        subject=subject,
        error=error,
        overlap=overlap,
        alpha=alpha,
        nested=nested,
    )
    for note in analysis.notes:
        warnings.warn(note, AnovaWarning, stacklevel=2)
    return analysis
