"""pingouin's assumption checks, guarded where they would mislead."""

import numpy as np
import pandas as pd

from imbalance_sk.stats._fit import Fit

# Beyond this, SciPy warns that Shapiro and Wilk's p-value may be wrong.
_MOST_VALUES_FOR_SHAPIRO = 5000
_Result = tuple[float, float, str]


def diagnose(fit: Fit) -> pd.DataFrame:
    residuals = fit.residuals.ravel()
    many = len(residuals) > _MOST_VALUES_FOR_SHAPIRO
    if fit.residual.ss == 0:
        normal = equal = (np.nan, np.nan, "the residuals do not vary")
    else:
        residuals = residuals / residuals.std()
        normal = _normality(residuals, "normaltest" if many else "shapiro")
        equal = _equal_variances(residuals, fit.data.cells.repeat(fit.n_subjects))
    table = pd.DataFrame(
        [
            ("normality", "D'Agostino-Pearson" if many else "Shapiro-Wilk", *normal),
            ("equal variances", "Levene", *equal),
        ],
        columns=["assumption", "test", "statistic", "p", "note"],
    )
    table.insert(4, "holds", (table["p"] > fit.alpha).astype("boolean").mask(table["p"].isna()))
    return table


def _normality(residuals: np.ndarray, method: str) -> _Result:
    import pingouin

    if len(residuals) < 4:
        return np.nan, np.nan, "needs four residuals"
    result = pingouin.normality(residuals, method=method).iloc[0]
    return float(result["W"]), float(result["pval"]), ""


def _equal_variances(residuals: np.ndarray, cells: np.ndarray) -> _Result:
    import pingouin

    sizes = np.bincount(cells)
    groups = np.split(residuals[np.argsort(cells, kind="stable")], np.cumsum(sizes)[:-1])
    if sizes.min() < 3 or len(groups) < 2:
        return np.nan, np.nan, "needs three observations in every cell"
    if max(np.ptp(np.abs(group - np.median(group))) for group in groups) < 1e-9:
        return np.nan, np.nan, "the residuals do not vary within cells"
    result = pingouin.homoscedasticity(groups).iloc[0]
    return float(result["W"]), float(result["pval"]), ""
