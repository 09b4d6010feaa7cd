"""A fitted factorial model, and the questions that it answers."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from imbalance_sk._arguments import check_integer, check_number, check_option, make_rng
from imbalance_sk._levels import Label
from imbalance_sk._model_matrix import full_grid, n_parameters, term_name
from imbalance_sk._types import RandomState
from imbalance_sk.stats._diagnostics import diagnose
from imbalance_sk.stats._fit import Fit, Provenance
from imbalance_sk.stats._noise import Estimates, Variation
from imbalance_sk.stats._observations import cell_numbers, read_observations
from imbalance_sk.stats._permutation import permutation_p_values
from imbalance_sk.stats._table import NO_ERROR_DF, anova_table, evidence, holm

# An unbalanced design needs a dense matrix this wide, whose cost grows with the cube.
_MOST_PARAMETERS = 4096


class Gain(NamedTuple):
    """A factor's best level against its worst, with an interval that allows for choosing them."""

    best: Label
    worst: Label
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
    evidence : list of str
        For each of those, "clear", "likely", "not shown" or "not testable".
    error : {"rows", "replicate", "residual"}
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
        nested: Mapping[Hashable, Hashable] | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        if provenance is None:
            check_option("error", error, ("auto", "residual", "replicate"))
        self.order = check_integer("order", order)
        self.alpha = check_number("alpha", alpha, 0, 1, ends="()")
        self.overlap = check_number("overlap", overlap)
        self.dv, self.subject = dv, subject
        self._sign = -1 if provenance is not None and provenance.minimize else 1
        self.factors = list(factors) if pd.api.types.is_list_like(factors) else [factors]  # type: ignore[arg-type]
        self.error = error if error != "auto" else "residual" if subject is None else "replicate"
        if self.error == "replicate" and subject is None:
            raise ValueError("error='replicate' needs subject, the column of splits or seeds.")
        if overlap and self.error == "residual":
            raise ValueError(f"overlap={overlap!r} needs a subject and error='replicate'.")

        ragged = provenance is not None and provenance.ragged
        observed = read_observations(
            data,
            dv,
            self.factors,
            subject,
            nested=nested or {},
            by_cell=self.error != "residual" and subject is not None and not ragged,
            designed=provenance is not None,
        )
        while (
            self.order > 1
            and not observed.is_balanced
            and n_parameters(observed.n_levels, self.order, observed.nests) > _MOST_PARAMETERS
        ):
            self.order -= 1
        n_cells = cell_numbers(observed.codes).max() + 1
        self._fit = fit = Fit(
            observed,
            self.order,
            error=self.error,
            guard=self.error != "residual" or (error == "auto" and n_cells == len(observed.codes)),
            overlap=overlap,
            alpha=alpha,
            provenance=provenance,
        )
        self.table = anova_table(fit, self.factors)
        self.effects = [tuple(self.factors[i] for i in term) for term in fit.terms]
        for_new_rows = provenance is None or not provenance.one_split or self.error == "rows"
        self.evidence = evidence(self.table, alpha, for_new_rows=for_new_rows)
        self.added_interaction = term_name(fit.added, self.factors) if fit.added else None
        self.screening = fit.lack_of_fit.df == 0 and n_cells < observed.n_cells
        self.notes = list(self._notes(order))

    def _notes(self, order: int) -> Iterator[str]:
        fit, sources = self._fit, self.table["Source"].tolist()
        if fit.data.n_missing:
            yield f"{fit.data.n_missing} rows with missing {self.dv} are left out of the ANOVA."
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
        untested = (self.table["p_unc"].isna() & (self.table["DF"] > 0)).to_numpy()[:-1]
        by_subject = self.error == "replicate" and fit.noise is None
        if fit.n_subjects < 2 if by_subject else self.error != "rows" and fit.residual.df == 0:
            yield NO_ERROR_DF
        elif not fit.candidates_differ:
            yield f"{self.dv} does not vary with the factors, so F and p are NaN."
        elif untested.any():
            yield (
                f"The effects {[sources[i] for i in np.flatnonzero(untested)]} do not vary between "
                "replicates, so there is no error to test them against: F and p are NaN."
            )

    @property
    def leftover(self) -> Variation:
        """The sum of squares and degrees of freedom of what varies between single fits."""
        return self._fit.leftover

    def marginal_means(self, *factors: Hashable) -> pd.DataFrame:
        """Return the model's mean for each combination of levels, other factors weighted equally.

        Parameters
        ----------
        *factors : str

        Returns
        -------
        DataFrame
            The factors, then `mean, se, ci_low, ci_high` at confidence 1 - `alpha`.
        """
        positions = self._positions(factors)
        labels = [self._fit.data.labels[i] for i in positions]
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
        """Compare each pair of a factor's levels.

        Parameters
        ----------
        factor : str

        Returns
        -------
        DataFrame
            `A, B, diff` (A - B), `se, p_corr`. The correction is Tukey's under the residual
            error, and otherwise Holm's.
        """
        positions = self._positions([factor])
        labels = self._fit.data.labels[positions[0]]
        first, second = np.triu_indices(len(labels), 1)
        diffs = self._estimate(positions, first[:, None], second[:, None])
        t = np.abs(diffs.value) / diffs.se
        known = ~np.isnan(t)
        p = 2 * stats.t.sf(t, diffs.df)
        n_means = len(labels)
        if self.error != "residual":
            p = holm(p)
        elif n_means > 2:
            p[known] = stats.studentized_range.sf(t[known] * np.sqrt(2), n_means, diffs.df[known])
        pairs = {"A": [labels[i] for i in first], "B": [labels[i] for i in second]}
        return pd.DataFrame({**pairs, "diff": diffs.value, "se": diffs.se, "p_corr": p})

    def gain(self, factor: Hashable, at: Mapping[Hashable, Label] | None = None) -> Gain | None:
        """Compare a factor's best and worst levels.

        Parameters
        ----------
        factor : str
        at : dict, default=None
            Labels at which other factors are held. The rest are averaged over.

        Returns
        -------
        Gain or None
            `best, worst, diff, ci_low, ci_high`, with Bonferroni's interval over all pairs. None
            means that no pair can be estimated.
        """
        at = at or {}
        positions = self._positions([factor, *at])
        labels, *others = (self._fit.data.labels[i] for i in positions)
        for (name, level), known in zip(at.items(), others, strict=True):
            check_option(f"at[{name!r}]", level, known)
        held = [known.index(level) for level, known in zip(at.values(), others, strict=True)]
        cells = np.array([[i, *held] for i in range(len(labels))])
        # Differences from one level can be estimable where the means themselves are not.
        for reference in cells:
            relative = self._estimate(positions, cells, np.tile(reference, (len(cells), 1))).value
            if (n := np.count_nonzero(~np.isnan(relative))) > 1:
                worst, *_, best = np.argsort(self._sign * relative, kind="stable")[:n]
                pair = self._estimate(positions, cells[[best]], cells[[worst]])
                diff = self._sign * pair.value.item()
                margin = pair.margin(self.alpha / math.comb(n, 2)).item()
                return Gain(labels[best], labels[worst], diff, diff - margin, diff + margin)
        return None

    def predict(self, levels: np.ndarray) -> np.ndarray:
        """Return the model's means.

        Parameters
        ----------
        levels : ndarray of shape (n, n_factors)
            Positions of levels. -1 averages over that factor.

        Returns
        -------
        ndarray of shape (n,)
            NaN where a mean cannot be estimated.
        """
        cells, impossible = self._cells(levels)
        return np.where(impossible, np.nan, self._fit.values(cells))

    def compare(self, levels: np.ndarray, minus: np.ndarray | None = None) -> Estimates:
        """Estimate the model's means, or differences of them, with their errors.

        Parameters
        ----------
        levels : ndarray of shape (n, n_factors)
            As in `predict`.
        minus : ndarray of shape (n, n_factors), default=None
            The levels whose means are subtracted.

        Returns
        -------
        Estimates
            Arrays `value`, `se` and `df`.
        """
        cells, impossible = zip(
            *(self._cells(x) for x in (levels, minus) if x is not None), strict=True
        )
        estimates = self._fit.estimate(*cells)
        unknown = np.any(impossible, axis=0)
        estimates.value[unknown] = estimates.se[unknown] = np.nan
        return estimates

    def permutation_test(
        self, n_permutations: int = 9999, random_state: RandomState = None
    ) -> pd.DataFrame:
        """Test each effect without assuming normality. It needs the residual error.

        Parameters
        ----------
        n_permutations : int, default=9999
        random_state : int, RandomState or Generator, default=None

        Returns
        -------
        DataFrame
            `Source, p_perm`.
        """
        if self.error != "residual":
            raise ValueError(
                "The permutation test needs independent replicates and error='residual'; scores "
                "from overlapping splits are not exchangeable."
            )
        n = check_integer("n_permutations", n_permutations)
        p_values = permutation_p_values(self._fit, n, make_rng(random_state))
        return pd.DataFrame({"Source": self.table["Source"].iloc[:-1], "p_perm": p_values})

    def diagnostics(self) -> pd.DataFrame:
        """Check the residuals' normality and their equal variance over cells, with pingouin.

        Returns
        -------
        DataFrame
            One row an assumption: `assumption, test, statistic, p, holds, note`.
        """
        return diagnose(self._fit)

    @property
    def residuals(self) -> pd.DataFrame:
        """The `fitted` value and the `residual` of each observation in the model."""
        data, residuals = self._fit.data, self._fit.residuals.ravel()
        fitted = data.offset + data.response.ravel() - residuals
        return pd.DataFrame({"fitted": fitted, "residual": residuals})

    def _positions(self, factors: Sequence[Hashable]) -> list[int]:
        for factor in factors:
            if factor not in self.factors:
                check_option("factor", factor, self.factors)
        if not factors or len(set(factors)) < len(factors):
            raise ValueError(f"Name one or more distinct factors of {self.factors}, got {factors}.")
        return [self.factors.index(factor) for factor in factors]

    def _estimate(self, positions: list[int], *levels: np.ndarray) -> Estimates:
        """Do as `compare`, given the levels of some factors only."""
        everything = np.full((len(levels), len(levels[0]), len(self.factors)), -1)
        everything[..., positions] = levels
        return self.compare(*everything)

    def _cells(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the model's codes for positions of levels, and mark those that cannot exist."""
        data = self._fit.data
        pairs = zip(data.level_codes, np.asarray(levels).T, strict=True)
        cells = np.column_stack([np.append(codes, -1)[column] for codes, column in pairs])
        impossible = np.asarray(((cells < 0) & (levels >= 0)).any(axis=1))
        for parent in {nest.parent for nest in data.nests}:
            codes = np.arange(data.n_levels[parent])
            possible = (cells[:, [parent]] == codes) | (cells[:, [parent]] < 0)
            for nest in (nest for nest in data.nests if nest.parent == parent):
                possible &= (cells[:, [nest.child]] < 0) | np.isin(codes, nest.levels)
            impossible |= ~possible.any(axis=1)
        return cells, impossible

    def __repr__(self) -> str:
        return f"ANOVA of {self.dv} ({self.error} error)\n{self.table.to_string(index=False)}"
