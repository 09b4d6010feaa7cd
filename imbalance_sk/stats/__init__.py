"""A table of results to ANOVA and follow-up tests."""

from imbalance_sk.stats._anova import FactorialAnova, Gain
from imbalance_sk.stats._compare import Analysable, analysis_of, compare_studies
from imbalance_sk.stats._error_terms import ERROR_TERMS, ByRows, ErrorTerm, error_term_for
from imbalance_sk.stats._estimates import Estimates, Variation
from imbalance_sk.stats._frames import factorial_anova
from imbalance_sk.stats._influences import Influences
from imbalance_sk.stats._kernel import level_distances
from imbalance_sk.stats._noise import Noise
from imbalance_sk.stats._observations import FactorLevels, Observations
from imbalance_sk.stats._shrinkage import NoisyScores, Shrinkage, gaussian_draws
from imbalance_sk.stats._table import NO_ERROR_DF, Evidence, evidence

__all__ = [
    "ERROR_TERMS",
    "NO_ERROR_DF",
    "Analysable",
    "ByRows",
    "ErrorTerm",
    "Estimates",
    "Evidence",
    "FactorLevels",
    "FactorialAnova",
    "Gain",
    "Influences",
    "Noise",
    "NoisyScores",
    "Observations",
    "Shrinkage",
    "Variation",
    "analysis_of",
    "compare_studies",
    "error_term_for",
    "evidence",
    "factorial_anova",
    "gaussian_draws",
    "level_distances",
]
