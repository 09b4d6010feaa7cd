"""`factorial_anova` and its result."""

import math
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from imbalance_sk._arguments import check_integer, check_number, check_option, make_rng
from imbalance_sk._model_matrix import full_grid, n_parameters, term_name
from imbalance_sk.exceptions import AnovaWarning
from imbalance_sk.stats._balanced import is_balanced
from imbalance_sk.stats._diagnostics import diagnose
from imbalance_sk.stats._fit import Estimates, Fit
from imbalance_sk.stats._observations import cell_numbers, read_observations
from imbalance_sk.stats._permutation import permutation_p_values
from imbalance_sk.stats._table import NO_ERROR_DF, anova_table, holm

# An unbalanced design needs a dense matrix this wide, whose cost grows with the cube.
_MOST_PARAMETERS = 4096


class Gain(NamedTuple):
    """A factor's best level against its worst, with an interval that allows for choosing them."""

    best: Any
    worst: Any
    diff: float
    ci_low: float
    ci_high: float


class FactorialAnova:
    """The analysis that `factorial_anova` returns; see there for the arguments.

    Attributes
    ----------
    table : DataFrame
        One row an effect and a last row `Residual`, with the columns `Source, SS, DF, MS, F,
        p_unc, np2, n2, SS_error, DF_error, eps, p_corr`.
    effects : list of tuple
        The factors of each row of `table` but the last.
    error : {"residual", "replicate"}
    added_interaction : str or None
        An omitted interaction that stood out from the lack of fit, and was adjusted for.
    screening : bool
        Whether the design is an incomplete grid that leaves no lack of fit.
    notes : list of str
        What could not be computed, and why.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        dv: Hashable,
        factors: Hashable | Sequence[Hashable],
        *,
        order: int = 2,
        subject: Hashable | None = None,
        error: str = "auto",
        overlap: float = 0.0,
        alpha: float = 0.05,
    ) -> None:
        check_option("error", error, ("auto", "residual", "replicate"))
        self.order = check_integer("order", order)
        self.alpha = check_number("alpha", alpha, 0, 1, ends="()")
        self.overlap = check_number("overlap", overlap)
        self.dv, self.subject = dv, subject
        names: Any = factors
        self.factors = list(names) if pd.api.types.is_list_like(names) else [names]
        replicate = error == "replicate" or (error == "auto" and subject is not None)
        self.error = "replicate" if replicate else "residual"
        if replicate and subject is None:
            raise ValueError("error='replicate' needs subject, the column of splits or seeds.")
        if overlap and not replicate:
            raise ValueError(f"overlap={overlap!r} needs a subject and error='replicate'.")

        seen = read_observations(data, dv, self.factors, subject, replicate=replicate)
        if not is_balanced(seen.codes, seen.blocks, seen.n_levels):
            while self.order > 1 and n_parameters(seen.n_levels, self.order) > _MOST_PARAMETERS:
                self.order -= 1
        guard = replicate or (
            error == "auto" and cell_numbers(seen.codes).max() + 1 == len(seen.codes)
        )
        self._fit = fit = Fit(
            seen, self.order, replicate=replicate, guard=guard, overlap=overlap, alpha=alpha
        )
        self.table = anova_table(fit, self.factors)
        self.effects = [tuple(self.factors[i] for i in term) for term in fit.terms]
        self.added_interaction = term_name(fit.added, self.factors) if fit.added else None
        self.screening = fit.lack_of_fit.df == 0 and len(seen.codes) < math.prod(seen.n_levels)
        self.notes = list(self._notes(order))

    def _notes(self, order: int) -> Iterator[str]:
        fit, sources = self._fit, self.table["Source"].tolist()
        if fit.seen.n_missing:
            yield f"{fit.seen.n_missing} rows with missing {self.dv} are left out of the ANOVA."
        if self.order < order:
            yield (
                f"The unbalanced model of order {order} has over {_MOST_PARAMETERS} parameters, "
                f"so order {self.order} is used."
            )
        lost = [t for t in fit.terms if t in fit.model.confounded or not fit.model.df[t]]
        if lost:
            yield (
                f"The data confound the effects {[term_name(t, self.factors) for t in lost]}, or "
                "lack cells for them. What cannot be estimated is NaN."
            )
        exact = (self.table["SS_error"].to_numpy() == 0) & (self.table["DF"].to_numpy() > 0)
        if fit.n_subjects < 2 if fit.replicate else fit.residual.df == 0:
            yield NO_ERROR_DF
        elif fit.total == 0:
            yield f"{self.dv} does not vary with the factors, so F and p are NaN."
        elif exact.any():
            yield (
                f"The effects {[sources[i] for i in np.flatnonzero(exact)]} do not vary between "
                "replicates, so there is no error to test them against: F and p are NaN."
            )

    def marginal_means(self, *factors: Hashable) -> pd.DataFrame:
        """Return the model's mean for each combination of levels, other factors weighted equally.

        Columns: the factors, then `mean, se, ci_low, ci_high` at confidence 1 - `alpha`.
        """
        positions = self._positions(factors)
        labels = [self._fit.seen.labels[i] for i in positions]
        levels = full_grid([len(known) for known in labels])
        means = self._estimate(positions, levels)
        margin = means.margin(self.alpha)
        numbers = {
            "mean": means.value,
            "se": means.se,
            "ci_low": means.value - margin,
            "ci_high": means.value + margin,
        }
        names = [f"{factor}_level" if factor in numbers else factor for factor in factors]
        columns = ([known[i] for i in codes] for known, codes in zip(labels, levels.T, strict=True))
        return pd.DataFrame(dict(zip(names, columns, strict=True))).assign(**numbers)

    def pairwise(self, factor: Hashable) -> pd.DataFrame:
        """Compare each pair of a factor's levels: `A, B, diff` (A - B), `se, p_corr`.

        `p_corr` is Tukey's under the residual error, and Holm's under the replicate error.
        """
        positions = self._positions([factor])
        labels = self._fit.seen.labels[positions[0]]
        first, second = np.triu_indices(len(labels), 1)
        diffs = self._estimate(positions, first[:, None], second[:, None])
        t = np.abs(diffs.value) / diffs.se
        known = ~np.isnan(t)
        p = 2 * stats.t.sf(t, diffs.df)
        n_means = len(labels)
        if self._fit.replicate:
            p = holm(p)
        elif n_means > 2:
            p[known] = stats.studentized_range.sf(t[known] * np.sqrt(2), n_means, diffs.df[known])
        pairs = {"A": [labels[i] for i in first], "B": [labels[i] for i in second]}
        return pd.DataFrame({**pairs, "diff": diffs.value, "se": diffs.se, "p_corr": p})

    def gain(self, factor: Hashable, at: Mapping[Hashable, Any] | None = None) -> Gain | None:
        """Compare a factor's best and worst levels, with other factors held `at` given levels.

        The interval is Bonferroni's over all pairs. None means that no pair can be estimated.
        """
        at = at or {}
        positions = self._positions([factor, *at])
        labels, *others = (self._fit.seen.labels[i] for i in positions)
        for (name, level), known in zip(at.items(), others, strict=True):
            check_option(f"at[{name!r}]", level, known)
        held = [known.index(level) for level, known in zip(at.values(), others, strict=True)]
        cells = np.array([[i, *held] for i in range(len(labels))])
        # Differences from one level can be estimable where the means themselves are not.
        for reference in cells:
            relative = self._estimate(positions, cells, np.tile(reference, (len(cells), 1))).value
            if (n := np.count_nonzero(~np.isnan(relative))) > 1:
                worst, *_, best = np.argsort(relative, kind="stable")[:n]
                pair = self._estimate(positions, cells[[best]], cells[[worst]])
                diff, margin = pair.value.item(), pair.margin(self.alpha / math.comb(n, 2)).item()
                return Gain(labels[best], labels[worst], diff, diff - margin, diff + margin)
        return None

    def predict(self, levels: np.ndarray) -> np.ndarray:
        """Return the model's mean for rows of level positions, one column a factor."""
        return self._estimate(list(range(len(self.factors))), levels).value

    def permutation_test(
        self, n_permutations: int = 9999, random_state: Any = None
    ) -> pd.DataFrame:
        """Test each effect without assuming normality: `Source, p_perm`."""
        if self._fit.replicate:
            raise ValueError(
                "The permutation test needs independent replicates and error='residual'; scores "
                "from overlapping splits are not exchangeable."
            )
        n = check_integer("n_permutations", n_permutations)
        p_values = permutation_p_values(self._fit, n, make_rng(random_state))
        return pd.DataFrame({"Source": self.table["Source"].iloc[:-1], "p_perm": p_values})

    def diagnostics(self) -> pd.DataFrame:
        """Check the residuals' normality and their equal variance over cells, with pingouin."""
        return diagnose(self._fit)

    @property
    def residuals(self) -> pd.DataFrame:
        """The `fitted` value and the `residual` of each observation in the model."""
        seen, residuals = self._fit.seen, self._fit.residuals.ravel()
        fitted = seen.offset + seen.response.ravel() - residuals
        return pd.DataFrame({"fitted": fitted, "residual": residuals})

    def _positions(self, factors: Sequence[Hashable]) -> list[int]:
        for factor in factors:
            if factor not in self.factors:
                check_option("factor", factor, self.factors)
        if not factors or len(set(factors)) < len(factors):
            raise ValueError(f"Name one or more distinct factors of {self.factors}, got {factors}.")
        return [self.factors.index(factor) for factor in factors]

    def _estimate(self, positions: list[int], *levels: np.ndarray) -> Estimates:
        """Estimate means, or differences if given two sets of level positions."""
        cells = np.full((len(levels), len(levels[0]), len(self.factors)), -1)
        for i, columns in zip(positions, np.array(levels).transpose(2, 0, 1), strict=True):
            cells[..., i] = self._fit.seen.level_codes[i][columns]
        estimates = self._fit.estimate(*cells)
        unseen = (cells[..., positions] < 0).any(axis=(0, 2))
        estimates.value[unseen] = estimates.se[unseen] = np.nan
        return estimates

    def __repr__(self) -> str:
        return f"ANOVA of {self.dv} ({self.error} error)\n{self.table.to_string(index=False)}"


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
        data, dv, factors, order=order, subject=subject, error=error, overlap=overlap, alpha=alpha
    )
    for note in analysis.notes:
        warnings.warn(note, AnovaWarning, stacklevel=2)
    return analysis
