"""The ANOVA table of a fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from imbalance_sk._model_matrix import term_name
from imbalance_sk.stats._fit import Fit, Variation

NO_ERROR_DF = (
    "There are no degrees of freedom for error, so F and p are NaN. Add replicates (more splits "
    "or n_repeats), or lower order."
)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment, skipping NaN. Calling pingouin's would cost a second of imports."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def huynh_feldt(deviations: np.ndarray, df: int) -> float:
    """Estimate sphericity from an effect's deviations, with one column a subject."""
    n_subjects = deviations.shape[1]
    if n_subjects <= 2 or df == 1:
        return 1 / df
    scaled = deviations / np.abs(deviations).max()
    gram = scaled.T @ scaled if n_subjects < len(scaled) else scaled @ scaled.T
    effective_df = np.trace(gram) ** 2 / np.vdot(gram, gram)
    room = max(n_subjects - 1 - effective_df, 1e-12)
    return float(np.clip((n_subjects * effective_df - 2) / (df * room), 1 / df, 1))


def evidence(table: pd.DataFrame, alpha: float) -> list[str]:
    """Return "clear", "likely", "not shown" or "not testable" for each effect of a table."""
    p_unc, p_corr = (table[name].to_numpy()[:-1] for name in ("p_unc", "p_corr"))
    conditions = [np.isnan(p_unc), p_corr < alpha, p_unc < alpha]
    return np.select(conditions, ["not testable", "clear", "likely"], "not shown").tolist()


def _effect_rows(fit: Fit) -> list[tuple[float, int, float, int, float, float]]:
    effects = fit.model.effects(fit.seen.response)
    rows = []
    for term in fit.terms:
        df, mean = fit.model.df[term], effects[term].mean(axis=1, keepdims=True)
        ss = fit.n_subjects * fit.sum_of_squares(mean) if df else np.nan
        error, eps = fit.residual, 1.0
        if fit.replicate:
            deviations = effects[term] - mean
            error = Variation(fit.sum_of_squares(deviations), df * (fit.n_subjects - 1))
            eps = huynh_feldt(deviations, df) if error.ss and df else np.nan
        rows.append((ss, df, error.ss, error.df, error.mean_square, eps))
    return rows


def anova_table(fit: Fit, names: Sequence[object]) -> pd.DataFrame:
    ss, df, ss_error, df_error, ms_error, eps = map(np.array, zip(*_effect_rows(fit), strict=True))
    with np.errstate(invalid="ignore"):
        mean_square = ss / df
        f_ratio = mean_square / ms_error / fit.inflation
        p_unc = fdtrc(df * eps, df_error * eps, f_ratio)
        if fit.leaks:
            p_misfit = fdtrc(df, fit.lack_of_fit.df, mean_square / fit.lack_of_fit.mean_square)
            p_unc = np.where(p_misfit > p_unc, p_misfit, p_unc)
        shares = np.append(ss, fit.residual.ss) / fit.total
        partial_shares = ss / (ss + ss_error)
    residual = fit.residual
    return pd.DataFrame(
        {
            "Source": [*(term_name(term, names) for term in fit.terms), "Residual"],
            "SS": np.append(ss, residual.ss),
            "DF": np.append(df, residual.df),
            "MS": np.append(mean_square, residual.ss / residual.df if residual.df else np.nan),
            "F": np.append(f_ratio, np.nan),
            "p_unc": np.append(p_unc, np.nan),
            "np2": np.append(partial_shares, np.nan),
            "n2": shares,
            "SS_error": np.append(ss_error, np.nan),
            "DF_error": np.append(df_error, np.nan),
            "eps": np.append(eps, np.nan),
            "p_corr": np.append(holm(p_unc), np.nan),
        }
    )
