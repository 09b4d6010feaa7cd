"""A fitted factorial model, and the questions that it answers."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import stats

from imbalance_sk._arguments import check_integer, check_number, check_option, make_rng
from imbalance_sk._levels import object_array
from imbalance_sk._model_matrix import full_grid, term_name
from imbalance_sk._types import RandomState
from imbalance_sk.stats._diagnostics import diagnose
from imbalance_sk.stats._error_terms import ByReplicates, ByResidual, ErrorTerm, error_term_for
from imbalance_sk.stats._estimates import Estimates, Variation
from imbalance_sk.stats._fit import MOST_PARAMETERS
from imbalance_sk.stats._long_table import read_long_table
from imbalance_sk.stats._observations import FactorLevels
from imbalance_sk.stats._permutation import permutation_p_values
from imbalance_sk.stats._table import NO_ERROR_DF, Evidence, anova_table, evidence, holm


class Gain(NamedTuple):
    """A factor's best level against its worst, with an interval that allows for choosing them."""

    best: object
    worst: object
    diff: float
    ci_low: float
    ci_high: float


class FactorialAnova:
    """The analysis that `factorial_anova` returns; see there for the arguments.

    It cannot be changed: its attributes are read-only, and its tables and lists are copies.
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
    ) -> None:
        check_option("error", error, ("auto", ByResidual.name, ByReplicates.name))
        order = check_integer("order", order)
        alpha = check_number("alpha", alpha, 0, 1, ends="()")
        overlap = check_number("overlap", overlap)
        term = error_term_for(error, has_subjects=subject is not None)
        if overlap and term.assumes_independence:
            raise ValueError(f"overlap={overlap!r} needs a subject and error='replicate'.")

        names = list(factors) if pd.api.types.is_list_like(factors) else [factors]  # type: ignore[arg-type]
        observed = read_long_table(
            data, dv, names, subject, nested or {}, by_cell=term.needs_replicates
        )
        fit = term.fitted(observed, order, alpha, was_asked_for=error != "auto")
        self._keep(term(fit, overlap=overlap))

    @classmethod
    def _of(cls, error: ErrorTerm, *, minimize: bool, notes: Sequence[str]) -> Self:
        """Return the analysis of a model that is fitted already, as a study's is."""
        analysis = cls.__new__(cls)
        analysis._keep(error, minimize=minimize, notes=notes)
        return analysis

    def _keep(self, error: ErrorTerm, *, minimize: bool = False, notes: Sequence[str] = ()) -> None:
        self._error, self._fit, self._data = error, error.fit, error.fit.data
        self._sign = -1 if minimize else 1
        self._table = anova_table(error)
        self._evidence = evidence(self._table, self.alpha, for_new_rows=error.covers_new_rows)
        self._notes = [*self._own_notes(), *notes]

    def _own_notes(self) -> Iterator[str]:
        fit = self._fit
        if self._data.n_missing:
            yield f"{self._data.n_missing} rows with missing {self.dv} are left out of the ANOVA."
        if fit.order < fit.asked_order:
            yield (
                f"The unbalanced model of order {fit.asked_order} has over {MOST_PARAMETERS} "
                f"parameters, so order {fit.order} is used."
            )
        lost = [t for t in fit.terms if t in fit.model.confounded or not fit.model.df[t]]
        if lost:
            yield (
                f"The data confound the effects {[term_name(t, self.factors) for t in lost]}, or "
                "lack cells for them. What cannot be estimated is NaN."
            )
        untested = [
            term_name(term, self.factors)
            for term, found in zip(fit.terms, self._evidence, strict=True)
            if found is Evidence.NOT_TESTABLE and fit.model.df[term]
        ]
        if fit.has_too_few_draws:
            yield "The random settings are too few to test the effects, so p is NaN. Draw more."
        elif not self._error.has_df:
            yield NO_ERROR_DF
        elif not self._error.candidates_differ:
            yield f"{self.dv} does not vary with the factors, so F and p are NaN."
        elif untested:
            yield (
                f"The effects {untested} do not vary between replicates, so there is no error to "
                "test them against: F and p are NaN."
            )

    @property
    def table(self) -> pd.DataFrame:
        """One row an effect, and a last row `Residual`.

        The columns are `Source, SS, DF, MS, F, p_unc, np2, n2, SS_error, DF_error, eps, p_corr`.
        """
        return self._table.copy()

    @property
    def effects(self) -> list[tuple[Hashable, ...]]:
        """The factors of each row of `table` but the last."""
        names = self.factors
        return [tuple(names[i] for i in term) for term in self._fit.terms]

    @property
    def evidence(self) -> list[Evidence]:
        """For each of the `effects`, "clear", "likely", "not shown" or "not testable"."""
        return list(self._evidence)

    @property
    def notes(self) -> list[str]:
        """What could not be computed, and why."""
        return list(self._notes)

    @property
    def dv(self) -> Hashable:
        """The name of the response."""
        return self._data.dv

    @property
    def factors(self) -> list[Hashable]:
        """The names of the factors."""
        return self._data.names

    @property
    def subject(self) -> Hashable | None:
        """The name of the splits, seeds or blocks, if there are any."""
        return self._data.subject

    @property
    def order(self) -> int:
        """The highest interaction in the model."""
        return self._fit.order

    @property
    def alpha(self) -> float:
        """The level of the tests, and one minus that of the intervals."""
        return self._fit.alpha

    @property
    def error(self) -> str:
        """The error term's name: "rows", "replicate" or "residual"."""
        return self._error.name

    @property
    def error_term(self) -> type[ErrorTerm]:
        """The error term's traits: `reads_rows`, `needs_replicates` and `assumes_independence`."""
        return type(self._error)

    @property
    def overlap(self) -> float:
        """Test size over training size, where the error term allows for it, and otherwise 0."""
        return self._error.overlap

    @property
    def covers_new_rows(self) -> bool:
        """Whether the verdicts allow for the choice of test rows, as seeds of one split cannot."""
        return self._error.covers_new_rows

    @property
    def added_interaction(self) -> str | None:
        """An omitted interaction that stood out from the lack of fit, and was adjusted for."""
        return term_name(self._fit.added, self.factors) if self._fit.added else None

    @property
    def screening(self) -> bool:
        """Whether the design is an incomplete grid that leaves no lack of fit."""
        return self._fit.lack_of_fit.df == 0 and self._data.n_cells < self._data.n_possible_cells

    @property
    def leftover(self) -> Variation:
        """The sum of squares and degrees of freedom of what varies between single fits."""
        return self._error.leftover

    @property
    def residuals(self) -> pd.DataFrame:
        """The `fitted` value and the `residual` of each observation in the model."""
        residuals = self._fit.residuals.ravel()
        fitted = self._data.offset + self._data.response.ravel() - residuals
        return pd.DataFrame({"fitted": fitted, "residual": residuals}, copy=True)

    def marginal_means(self, *factors: Hashable, labels: bool = False) -> pd.DataFrame:
        """Return the model's mean for each combination of levels, other factors weighted equally.

        Parameters
        ----------
        *factors : str
        labels : bool, default=False
            Whether to give each level's short label, as figures do, instead of its value.

        Returns
        -------
        DataFrame
            The factors, then `mean, se, ci_low, ci_high` at confidence 1 - `alpha`.
        """
        chosen = self._factors_named(factors)
        levels = full_grid([len(factor.labels) for factor in chosen])
        means = self._estimate(chosen, levels)
        margin = means.margin(self.alpha)
        numbers = {
            "mean": means.value,
            "se": means.se,
            "ci_low": means.value - margin,
            "ci_high": means.value + margin,
        }
        columns = {}
        for factor, positions in zip(chosen, levels.T, strict=True):
            name = f"{factor.name}_level" if factor.name in numbers else factor.name
            shown = factor._replace(values=factor.labels) if labels else factor
            columns[name] = _column_of(shown, positions)
        return pd.DataFrame(columns).assign(**numbers)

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
        [chosen] = self._factors_named([factor])
        n_means = len(chosen.labels)
        first, second = np.triu_indices(n_means, 1)
        diffs = self._estimate([chosen], first[:, None], second[:, None])
        t = np.abs(diffs.value) / diffs.se
        p = 2 * stats.t.sf(t, diffs.df)
        if not self._error.assumes_independence:
            p = holm(p)
        elif n_means > 2:
            known = ~np.isnan(t)
            p[known] = stats.studentized_range.sf(t[known] * np.sqrt(2), n_means, diffs.df[known])
        pairs = {"A": _column_of(chosen, first), "B": _column_of(chosen, second)}
        return pd.DataFrame({**pairs, "diff": diffs.value, "se": diffs.se, "p_corr": p})

    def gain(self, factor: Hashable, at: Mapping[Hashable, object] | None = None) -> Gain | None:
        """Compare a factor's best and worst levels.

        Parameters
        ----------
        factor : str
        at : dict, default=None
            The levels, or their labels, at which other factors are held. The rest are averaged
            over.

        Returns
        -------
        Gain or None
            `best, worst, diff, ci_low, ci_high`, with Bonferroni's interval over all pairs. None
            means that no pair can be estimated.
        """
        at = at or {}
        chosen = self._factors_named([factor, *at])
        compared, *others = chosen
        held = [other.position(at[other.name]) for other in others]
        cells = np.array([[i, *held] for i in range(len(compared.labels))])
        # Differences from one level can be estimable where the means themselves are not.
        for reference in cells:
            relative = self._estimate(chosen, cells, np.tile(reference, (len(cells), 1))).value
            n_known = np.count_nonzero(~np.isnan(relative))
            if n_known < 2:
                continue
            worst, *_, best = np.argsort(self._sign * relative, kind="stable")[:n_known]
            pair = self._estimate(chosen, cells[[best]], cells[[worst]])
            diff = self._sign * pair.value.item()
            margin = pair.margin(self.alpha / math.comb(n_known, 2)).item()
            return Gain(
                compared.value(best), compared.value(worst), diff, diff - margin, diff + margin
            )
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
        cells, impossible = self._data.cells_at(np.asarray(levels))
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
        cells, impossible = self._data.cells_at(np.asarray(levels))
        subtracted = None
        if minus is not None:
            subtracted, also_impossible = self._data.cells_at(np.asarray(minus))
            impossible |= also_impossible
        estimates = self._error.estimate(cells, subtracted)
        estimates.value[impossible] = estimates.se[impossible] = np.nan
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
        if not self._error.assumes_independence:
            raise ValueError(
                "The permutation test needs independent replicates and error='residual'; scores "
                "from overlapping splits are not exchangeable."
            )
        n = check_integer("n_permutations", n_permutations)
        p_values = permutation_p_values(self._fit, n, make_rng(random_state))
        return pd.DataFrame({"Source": self._table["Source"].iloc[:-1], "p_perm": p_values})

    def diagnostics(self) -> pd.DataFrame:
        """Check the residuals' normality and their equal variance over cells, with pingouin.

        Returns
        -------
        DataFrame
            One row an assumption: `assumption, test, statistic, p, holds, note`.
        """
        return diagnose(self._fit)

    def _factors_named(self, names: Sequence[Hashable]) -> list[FactorLevels]:
        known = self.factors
        for name in names:
            if name not in known:
                check_option("factor", name, known)
        if not names or len(set(names)) < len(names):
            raise ValueError(f"Name one or more distinct factors of {known}, got {names}.")
        return [self._data.factors[known.index(name)] for name in names]

    def _estimate(self, factors: Sequence[FactorLevels], *levels: np.ndarray) -> Estimates:
        """Do as `compare`, given the levels of some factors only."""
        names = self.factors
        everything = np.full((len(levels), len(levels[0]), len(names)), -1)
        everything[..., [names.index(factor.name) for factor in factors]] = levels
        return self.compare(*everything)

    def __repr__(self) -> str:
        return f"ANOVA of {self.dv} ({self.error} error)\n{self._table.to_string(index=False)}"


def _column_of(factor: FactorLevels, positions: np.ndarray) -> pd.Series:
    values = [factor.value(i) for i in range(len(factor.values))]
    column = pd.Series(object_array(values)[positions], dtype=object)
    # A common type would turn None into NaN, and 1 into 1.0.
    return column.infer_objects() if len(set(map(type, values))) == 1 else column
