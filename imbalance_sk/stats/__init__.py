"""A table of results to ANOVA and follow-up tests."""

from imbalance_sk.stats._anova import FactorialAnova, Gain, factorial_anova
from imbalance_sk.stats._best import tied_with_best
from imbalance_sk.stats._compare import analysis_of, compare_studies
from imbalance_sk.stats._table import NO_ERROR_DF, evidence

__all__ = [
    "NO_ERROR_DF",
    "FactorialAnova",
    "Gain",
    "analysis_of",
    "compare_studies",
    "evidence",
    "factorial_anova",
    "tied_with_best",
]
