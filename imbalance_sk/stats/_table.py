"""The ANOVA table of a fit."""

from enum import StrEnum

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from imbalance_sk._model_matrix import term_name
from imbalance_sk.stats._error_terms import ErrorTerm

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


class Evidence(StrEnum):
    """How well an effect is shown, from the strongest."""

    CLEAR = "clear"
    LIKELY = "likely"
    NOT_SHOWN = "not shown"
    NOT_TESTABLE = "not testable"

    @property
    def is_shown(self) -> bool:
        return self in (Evidence.CLEAR, Evidence.LIKELY)


def evidence(table: pd.DataFrame, alpha: float, *, for_new_rows: bool = True) -> list[Evidence]:
    """Classify each effect of a table. A test that is not `for_new_rows` makes none clear."""

    def classify(p_unc: float, p_corr: float) -> Evidence:
        if np.isnan(p_unc):
            return Evidence.NOT_TESTABLE
        if p_corr < alpha and for_new_rows:
            return Evidence.CLEAR
        return Evidence.LIKELY if p_unc < alpha else Evidence.NOT_SHOWN

    return list(map(classify, table["p_unc"].iloc[:-1], table["p_corr"].iloc[:-1]))


def anova_table(error: ErrorTerm) -> pd.DataFrame:
    fit, residual = error.fit, error.fit.residual
    df = np.array([fit.model.df[term] for term in fit.terms])
    ss = np.array([fit.n_subjects * fit.sum_of_squares(e.mean(axis=1)) for e in fit.effects])
    ss[df == 0] = np.nan
    ss_error, df_error, ms_error, eps = map(np.array, zip(*error.of_effects(), strict=True))
    with np.errstate(invalid="ignore"):
        mean_square = ss / df
        f_ratio = mean_square / ms_error
        p_unc = fdtrc(df * eps, df_error * eps, f_ratio)
        if error.reads_rows:
            # Levels that score exactly alike are a finding, unless nothing differs at all.
            f_ratio[ss == 0] = 0 if error.candidates_differ else np.nan
            p_unc[ss == 0] = 1 if error.candidates_differ else np.nan
        if fit.leaks:
            # The effect must also stand out from the omitted interactions that leak into it.
            p_misfit = fdtrc(df, fit.lack_of_fit.df, mean_square / fit.lack_of_fit.mean_square)
            p_unc = np.where(p_misfit > p_unc, p_misfit, p_unc)
        if fit.has_too_few_draws:
            p_unc[:] = np.nan
        # Type II sums of squares of an unbalanced design can add up to more than the total.
        shares = np.append(ss, residual.ss) / max(fit.total, np.nansum(ss) + residual.ss)
        partial_shares = ss / (ss + ss_error)
    return pd.DataFrame(
        {
            "Source": [*(term_name(term, fit.data.names) for term in fit.terms), "Residual"],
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
